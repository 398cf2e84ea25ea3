"""Untidy data give the law that tidy data give."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import eqsmith
from eqsmith import datasets
from eqsmith.evaluation.stencils import along, difference_matrix, interpolation_matrix

BURGERS = {"u_t": {"u*u_x": -1, "u_xx": 0.1}}
PREDATION = {"a_t": {"a": 1, "a*b": -0.5}, "b_t": {"b": -0.8, "a*b": 0.2}}


def chosen(count, among):
    return np.sort(np.random.default_rng(0).choice(among, count, replace=False))


@pytest.fixture(scope="module")
def burgers():
    return datasets.add_noise(datasets.burgers(), 0.02, 0)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda d: d.isel(t=chosen(150, 256), x=chosen(170, 256)),
        lambda d: d.where(np.random.default_rng(0).random(d.u.shape) > 0.4),
        lambda d: d.where((abs(d.x) > 1) | (abs(d.t - 5) > 1)),
        lambda d: d.where(abs(d.t - 5) > 1),
        lambda d: [d.isel(t=slice(120)), d.isel(t=slice(120, None, 2), x=slice(0, None, 2))],
        lambda d: d.assign_coords(t=d.t + 2000),
    ],
    ids=["uneven", "missing", "hole", "gap", "two grids", "calendar years"],
)
def test_grids(spoil, burgers, holds):
    holds(eqsmith.discover(spoil(burgers)), BURGERS)


@settings(max_examples=5)
@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(-9, 9))
def test_units_change_only_the_coefficients(burgers, holds, field, time, space):
    u, t, x = 10.0**field, 10.0**time, 10.0**space
    result = eqsmith.discover((burgers * u).assign_coords(t=burgers.t * t, x=burgers.x * x))
    found = result.equations[0].as_dict()
    assert found.keys() == {"u*u_x", "u_xx"}
    assert [found["u*u_x"] * t * u / x, found["u_xx"] * t / x**2] == pytest.approx([-1, 0.1], 0.02)


def test_an_offset_changes_no_term(burgers, holds):
    holds(eqsmith.discover(burgers + 300), {"u_t": {"u_x*(u - 300)": -1, "u_xx": 0.1}})


@pytest.mark.parametrize(
    "times",
    [
        np.sort(np.random.default_rng(0).uniform(0, 30, 400)),
        np.r_[np.arange(0, 10, 0.02), np.arange(10, 30, 0.2)],
        np.linspace(0, 12, 40),
    ],
    ids=["random", "two rates", "few"],
)
def test_times(times, solve, holds):
    run = solve(PREDATION, {"a": 5, "b": 1}, times)
    holds(eqsmith.discover(datasets.add_noise(run, 0.01, 0)), PREDATION)


def test_fields_that_are_never_measured_together(solve, holds):
    run = solve(PREDATION, {"a": 5, "b": 1}, np.linspace(0, 30, 600))
    even = np.arange(600) % 2 == 0
    holds(eqsmith.discover(run.assign(a=run.a.where(even), b=run.b.where(~even))), PREDATION)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_an_input_that_switches(noise, holds):
    t = np.linspace(0, 30, 1501)
    f = np.sign(np.sin(0.7 * t + 0.1))
    x = signal.lsim(([2], [1, 1]), f, t, interp=False)[1]
    run = datasets.add_noise(xr.Dataset({"x": ("t", x), "f": ("t", f)}, {"t": t}), noise, 0)
    holds(eqsmith.discover(run, inputs="f"), {"x_t": {"x": -1, "f": 2}})


def test_a_long_series_is_averaged_down(series, holds):
    t = np.arange(200_000) * 2e-4
    run = datasets.add_noise(series(np.exp(-0.1 * t) * np.cos(2 * t), 2e-4), 0.5, 0)
    holds(eqsmith.discover(run), {"x_tt": {"x": -4.01, "x_t": -0.2}})


@given(st.integers(0, 99), st.integers(1, 4))
def test_stencils_are_exact_for_polynomials_on_any_grid(seed, order):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.uniform(0.5, 1.5, 70)) / 70
    polynomial = np.polynomial.Polynomial(rng.standard_normal(7))
    lines = np.tile(polynomial(x), (30, 1))
    derivative = along(difference_matrix(x, order, 7), lines, 1)
    np.testing.assert_allclose(derivative[-1], polynomial.deriv(order)(x), atol=1e-3)
    between = (x[1:] + x[:-1]) / 2
    values = along(interpolation_matrix(x, between, 7), lines.T, 0)
    np.testing.assert_allclose(values[:, 0], polynomial(between), atol=1e-9)


@pytest.mark.parametrize("noise", [0.001, 0.05])
def test_a_noisy_switch_as_input_gains_no_powers(noise, holds):
    t = np.linspace(0, 30, 1200)
    switch = np.sign(np.sin(1.3 * t + 0.1))
    kept = np.exp(-0.7 * t[1])
    x = signal.lfilter([0, (1 - kept) * 2 / 0.7], [1, -kept], switch)
    data = datasets.add_noise(xr.Dataset({"x": ("t", x), "f": ("t", switch)}, {"t": t}), noise, 0)
    holds(eqsmith.discover(data, inputs="f"), {"x_t": {"x": -0.7, "f": 2}}, 0.05)


def test_a_flickering_last_digit_is_no_outlier():
    t = np.arange(1500.0)
    drift = 20 + 6 * np.exp(-t / 500) + 0.03 * np.random.default_rng(0).standard_normal(len(t))
    result = eqsmith.discover({"T": np.round(drift / 0.3) * 0.3, "t": t}, search="library")
    assert "outlier" not in str(result)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_noisy_counts_get_no_rare_function(seed):
    t = np.arange(25.0)
    counts = 500 / (1 + 200 * np.exp(-0.8 * t))
    counts *= 1 + 0.07 * np.random.default_rng(seed).standard_normal(len(t))
    (equation,) = eqsmith.discover({"N": counts.round(), "t": t}).equations
    assert equation.is_plain
    assert equation.as_dict()["N"] == pytest.approx(0.8, rel=0.2)
    assert equation.as_dict()["N**2"] == pytest.approx(-0.8 / 500, rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_yearly_counts_keep_the_simple_law(seed, solve, holds):
    run = solve(PREDATION, {"a": 7, "b": 1}, 0.7 * np.arange(22))
    rng = np.random.default_rng(1)
    counts = run.map(lambda field: field * np.exp(0.1 * rng.standard_normal(field.shape)))
    holds(eqsmith.discover(counts, seed=seed), PREDATION, 0.2)
