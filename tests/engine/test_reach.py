"""Laws that no fixed polynomial library holds, and prior knowledge."""

import numpy as np
import pytest
import xarray as xr

import eqsmith
from eqsmith import InputError, datasets

X = np.arange(96) * 2 * np.pi / 96
PROFILE = np.sin(X) + 0.6 * np.cos(2 * X + 1) + 0.3 * np.sin(3 * X + 2)


@pytest.mark.parametrize(
    ("law", "starts"),
    [
        ({"x_tt": {"sin(x)": -6, "x_t": -0.2}}, [{"x": 2.4, "x_t": 0}]),
        ({"x_tt": {"x": -5, "x_t*Abs(x_t)": -0.3}}, [{"x": 1.5, "x_t": 0}]),
        ({"x_tt": {"x": -3, "x_t": -0.4, "cos(2*t)": 1}}, [{"x": 1, "x_t": 0}]),
        ({"n_t": {"n": 0.9, "n*log(n)": -0.4}}, [{"n": 0.2}, {"n": 20}]),
        ({"r_tt": {"1/r**3": 0.8, "1/r**2": -1}}, [{"r": 1.6, "r_t": 0}, {"r": 1, "r_t": 0}]),
    ],
    ids=["sine", "drag", "forcing", "logarithm", "negative powers"],
)
def test_functions_in_odes(law, starts, solve, holds):
    runs = [solve(law, start, np.linspace(0, 12, 400)) for start in starts]
    holds(eqsmith.discover(datasets.add_noise(runs, 0.001, 0)), law)


def test_a_constant_inside_a_rational_law_is_fitted(solve):
    law = {"c_t": {"c/(0.45 + c)": -2}}
    runs = [solve(law, {"c": c}, np.linspace(0, 2.5, 200)) for c in (4, 1.5)]
    (equation,) = eqsmith.discover(runs).equations
    assert str(equation) == "c_t = -2.000*c/(0.4500 + c)"


def test_the_same_law_in_partial_fractions_is_no_rival(solve):
    law = {"c_t": {"1": 0.5, "c/(0.4 + c)": -1.2}}
    runs = [solve(law, {"c": c}, np.linspace(0, 5, 200)) for c in (2.5, 0.02)]
    result = eqsmith.discover(runs)
    assert result.rate_function()(0, [10.0]) == pytest.approx([0.5 - 12 / 10.4], rel=1e-3)
    assert result.doubts == ()


def test_terms_that_mostly_cancel_are_found_together(solve, holds):
    law = {"u_t": {"u_xx": -1, "u_xxxx": -0.5, "u**2*u_xx": 3, "u*u_x**2": 6}}
    start = 0.3 * np.sin(2 * X + 1) + 0.2 * np.cos(3 * X) + 0.25 * np.sin(5 * X + 2)
    result = eqsmith.discover(solve(law, {"u": start}, np.linspace(0, 6, 121), x=4 * X))
    holds(result, {"u_t": {"u_xx": -1, "u_xxxx": -0.5, "div(u**2*grad(u))": 3}})


def test_a_solver_that_holds_the_clock_adds_no_term_to_a_pde(holds):
    t, k = np.linspace(0, 3, 101), np.arange(len(X) // 2 + 1)
    # On three Fourier modes, a sum of u_xx, u_xxxx and u_xxxxxx equals the true operator exactly.
    profile = PROFILE + 0.3 * np.cos(4 * X) + 0.2 * np.sin(5 * X + 1) + 0.2 * np.cos(6 * X + 2)
    decay, modes = 0.1 * k**2 + 1, [np.fft.rfft(profile)]
    kept = np.exp(-decay * t[1])
    for time in t[:-1]:
        modes.append(kept * modes[-1] + (1 - kept) / decay * 0.5 * time * len(X) * (k == 0))
    result = eqsmith.discover({"u": np.fft.irfft(modes), "t": t, "x": X})
    holds(result, {"u_t": {"u_xx": 0.1, "u": -1, "t": 0.5}}, 0.03)


def test_an_exact_polynomial_law_ends_the_search_at_once(solve):
    law = {"x_tt": {"x": -1, "x**3": -0.5, "x_t": -0.1}}
    result = eqsmith.discover(solve(law, {"x": 2, "x_t": 0}, np.linspace(0, 20, 800)))
    assert result.statistics["width"] == 0


def test_a_frequency_and_a_phase_are_fitted(solve):
    law = {"x_t": {"x": -0.5, "sin(1.73*t + 0.6)": 2}}
    (equation,) = eqsmith.discover(
        solve(law, {"x": 4}, np.linspace(0, 20, 800)), target="x_t"
    ).equations
    assert [c.value for c in equation.terms[-1].constants] == pytest.approx([1.73, 0.6], rel=1e-3)


@pytest.mark.parametrize(
    "law",
    [
        {"u_t": {"sin(x)*u_x": -1, "u_xx": 0.1}},
        {"u_t": {"u_txx": 0.5, "u_x": -1, "u*u_x": -0.7}},
        {"u_t": {"u_xx": 0.2, "u*u_x": -1, "sin(2*x)": 0.5}},
        {"u_t": {"u_xx": 0.25, "sin(2*x)": 0.8}},
    ],
    ids=["varying coefficient", "mixed derivative", "steady source", "source in a linear law"],
)
def test_wider_pdes(law, solve, holds):
    run = solve(law, {"u": PROFILE}, np.linspace(0, 2, 101), x=X)
    holds(eqsmith.discover(datasets.add_noise(run, 0.002, 0)), law)


def test_a_static_problem(holds):
    x, y = np.meshgrid(*[np.linspace(0, 1, 50)] * 2, indexing="ij")
    u = np.exp(2 * x) * np.sin(2 * y) + np.log((x + 0.3) ** 2 + (y - 0.4) ** 2)
    result = eqsmith.discover(xr.Dataset({"u": (("x", "y"), u)}, {"x": x[:, 0], "y": y[0]}))
    holds(result, {"u_xx": {"u_yy": -1}})


def test_a_complex_field_is_two_real_ones(holds):
    t, k = np.linspace(0, 2, 81)[:, None, None], np.arange(-3, 5)
    psi = (np.exp(1j * (k * X[:, None] - 0.5 * k**2 * t + k**3)) / (1 + k**2)).sum(axis=2)
    result = eqsmith.discover(xr.Dataset({"psi": (("t", "x"), psi)}, {"t": t.ravel(), "x": X}))
    holds(result, {"psiRe_t": {"psiIm_xx": -0.5}, "psiIm_t": {"psiRe_xx": 0.5}})


def test_an_extra_term_reaches_what_the_genes_do_not(solve, holds):
    law = {"x_tt": {"atan(3*x)": -2}}
    runs = [solve(law, {"x": x, "x_t": 0}, np.linspace(0, 10, 400)) for x in (1, 2.5)]
    holds(eqsmith.discover(runs, terms=["atan(3*x)"]), law)


def test_priors_apply_per_equation():
    data = datasets.lorenz()
    result = eqsmith.discover(data, require={"x": "z"}, forbid={"z": ["z"]}, search="library")
    x, y, z = (equation.as_dict() for equation in result.equations)
    assert ("z" in x, "z" in y, "z" in z) == (True, False, False)


def test_signs_are_kept():
    result = eqsmith.discover(datasets.oscillator(), signs={"x_t": "+"}, search="library")
    assert result.equations[0].as_dict().get("x_t", 0) >= 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "y_t"}, "Unknown name 'y_t'"),
        ({"require": "x", "forbid": "x"}, "also forbidden"),
        ({"terms": {"y": "x"}}, "gets no equation"),
        ({"signs": {"x": "up"}}, "A sign is"),
        ({"require": "log(x)"}, "not finite"),
    ],
)
def test_bad_priors_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        eqsmith.discover(datasets.oscillator(), **options)


def test_a_system_is_not_differentiated_to_be_rid_of_its_functions(solve, holds):
    law = {"v_t": {"v**2": -0.05, "sin(a)": -1}, "a_t": {"v": 1, "cos(a)/v": -1}}
    run = solve(law, {"v": 3, "a": 0.5}, np.linspace(0, 15, 600))
    holds(eqsmith.discover(datasets.add_noise(run, 0.001, 0)), law)


def test_a_third_order_is_found_unaided(solve, holds):
    law = {"x_ttt": {"x_tt": -1, "x_t": -2, "x": -1.5, "x**3": -0.3}}
    starts = [{"x": 1, "x_t": 0, "x_tt": 0}, {"x": 0.2, "x_t": 0, "x_tt": 2}]
    runs = [solve(law, start, np.linspace(0, 20, 600)) for start in starts]
    holds(eqsmith.discover(datasets.add_noise(runs, 1e-4, 0)), law)


def test_a_forcing_is_not_restated_as_a_fourth_order():
    """A solver that holds its clock through each step leaves only the fourth order exact."""
    t, state, values = 0.015 * np.arange(800), np.array([1.011, 0.195]), []

    def rates(state, now):
        return np.array(
            [state[1], -1.751 * state[0] - 0.228 * state[1] + 1.242 * np.sin(1.956 * now)]
        )

    for now in t:
        values.append(state[0])
        state = state + 0.015 * rates(state + 0.0075 * rates(state, now), now)
    (equation,) = eqsmith.discover(xr.Dataset({"x": ("t", values[::2])}, {"t": t[::2]})).equations
    assert str(equation.target) == "x_tt"
    assert equation.as_dict()["x"] == pytest.approx(-1.75, rel=0.01)
