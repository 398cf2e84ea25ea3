import numpy as np
import pytest

import eqsmith
from eqsmith import datasets
from eqsmith.builtin import FiniteDifference, LocalPolynomial, Spectral, Spline

SCHEMES = [FiniteDifference, LocalPolynomial, Spline, Spectral]


def wave(x, order=0):
    return 3**order * np.sin(3 * x + 0.4 + order * np.pi / 2)


def grid(size, uneven=False):
    """Uneven steps alternate in length, so no symmetry is left however fine the grid."""
    steps = np.resize([0.7, 1.4, 0.9] if uneven else [1.0], size)
    return 4 * np.append(0, np.cumsum(steps)) / steps.sum()


def error(scheme, x, order, noise=0.0):
    values = wave(x) + noise * np.random.default_rng(0).standard_normal(len(x))
    inner = slice(len(x) // 4, -len(x) // 4)
    return np.abs(scheme.derivative(values, x, -1, order) - wave(x, order))[inner].max() / 3**order


def convergence(scheme, order, uneven):
    coarse, fine = (error(scheme, grid(size, uneven), order) for size in (36, 72))
    return np.log2(coarse / fine)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("accuracy", [2, 4, 6])
def test_differences_converge_at_their_accuracy(accuracy, order):
    scheme = FiniteDifference(accuracy=accuracy)
    assert convergence(scheme, order, uneven=False) == pytest.approx(accuracy, abs=0.2)
    assert convergence(scheme, order, uneven=True) > accuracy - 0.2


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("degree", [5, 7])
def test_fits_converge_with_their_degree(degree, order, uneven):
    assert convergence(LocalPolynomial(degree=degree), order, uneven) > degree + 1 - order - 0.3
    assert convergence(Spline(degree=degree), order, uneven) > degree - 1 - order - 0.3


@pytest.mark.parametrize("uneven", [False, True])
def test_a_wide_window_of_high_degree_keeps_its_digits(uneven):
    assert error(LocalPolynomial(window=151, degree=10), grid(1200, uneven), 2) < 1e-8


@pytest.mark.parametrize("size", [300, 3000, 30000])
def test_a_spline_finds_its_own_smoothing(size):
    assert error(Spline(), grid(size), 2, noise=0.01) < 0.03


def test_a_spline_smooths_alike_in_any_units():
    x = grid(400, uneven=True)
    values = wave(x) + 0.05 * np.random.default_rng(1).standard_normal(len(x))
    rescaled = Spline().derivative(1e-6 * values + 1, 1e4 * x + 2e5, -1, 2)
    assert 1e14 * rescaled == pytest.approx(Spline().derivative(values, x, -1, 2), abs=1e-4)


@pytest.mark.parametrize("endpoint", [False, True])
@pytest.mark.parametrize("size", [32, 33])
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_spectral_derivatives_are_exact_on_a_periodic_axis(order, size, endpoint):
    x = np.linspace(0, 2 * np.pi, size, endpoint=endpoint)
    assert Spectral().derivative(wave(x), x, -1, order) == pytest.approx(wave(x, order), abs=1e-9)


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (wave, lambda x: wave(x, 1)),
        (lambda x: x * (4 - x), lambda x: 4 - 2 * x),  # the ends meet, with a kink
        (lambda x: np.cos(np.pi * x) + 1e-4 * x, lambda x: 1e-4 - np.pi * np.sin(np.pi * x)),
    ],
)
def test_spectral_derivatives_stay_right_on_other_axes(function, slope):
    x = grid(128)
    assert Spectral().derivative(function(x), x, -1, 1) == pytest.approx(slope(x), abs=1e-7)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_copies_along_a_leading_axis_get_one_linear_map(scheme):
    x, rng = grid(60), np.random.default_rng(0)
    field, change = wave(x)[:, None] + 0.001 * rng.standard_normal((2, len(x), 5))
    copies = np.array([field, field + 1e-3 * change, field + 2e-3 * change])
    first, second, third = scheme().derivative(copies, x, -2, 2)
    assert third - second == pytest.approx(second - first, abs=1e-9)
    assert np.median(np.abs(first - wave(x, 2)[:, None])) < 1


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("size", [4, 5, 6, 9])
def test_a_short_axis_gives_the_orders_that_it_can(scheme, size):
    x = np.arange(float(size))
    assert scheme().derivative(3 * x + 1, x, -1, 1) == pytest.approx(3)
    assert np.isnan(scheme().derivative(x, x, -1, size)).all()


@pytest.mark.parametrize("form", ["pointwise", "frames", "weak"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_finds_burgers_in_each_form(scheme, form):
    result = eqsmith.discover(datasets.burgers(nt=128), differentiator=scheme(form=form))
    assert result.equations[0].as_dict() == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.01)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_bears_noise_in_weak_form(scheme):
    noisy = datasets.add_noise(datasets.burgers(nt=128), 0.1)
    result = eqsmith.discover(noisy, differentiator=scheme(form="weak"))
    assert result.equations[0].as_dict() == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.05)


def test_a_pointwise_fit_of_hardly_more_rows_than_terms_is_doubted():
    few = datasets.lotka_volterra().isel(t=slice(0, 90, 10))
    doubts = eqsmith.discover(few, differentiator="finite-difference").doubts
    assert {doubt.field for doubt in doubts} == {"x", "y"}


@pytest.mark.parametrize(
    ("scheme", "name", "value"),
    [
        (FiniteDifference, "accuracy", 0),
        (FiniteDifference, "form", "strong"),
        (LocalPolynomial, "window", 5),
        (Spline, "smoothing", float("nan")),
        (Spectral, "accuracy", 2.5),
    ],
)
def test_a_bad_parameter_is_named(scheme, name, value):
    with pytest.raises(eqsmith.InputError, match=f"`{name}` of {scheme.__name__}"):
        scheme(**{name: value})
