import numpy as np
import pytest
import xarray as xr

import eqsmith
from eqsmith import DoubtKind, datasets
from eqsmith.likelihood.fit import Fit
from eqsmith.selection.adequacy import is_explained


def kinds(result):
    return {doubt.kind for doubt in result.doubts}


@pytest.mark.parametrize("noise", [0, 0.01])
def test_one_orbit_hides_a_rival_behind_its_energy(noise):
    run = datasets.add_noise(datasets.oscillator(damping=0, starts=[(1, 0)]), noise, 0)
    result = eqsmith.discover(run)
    (doubt,) = result.doubts
    assert doubt.kind == DoubtKind.RIVAL
    assert doubt.relation.as_dict() == pytest.approx({"x**2": 1, "x_t**2": 0.25}, rel=0.01)
    assert doubt.rival.as_dict() == pytest.approx({"x**3": -4, "x*x_t**2": -1}, rel=0.01)
    assert result.relations == (doubt.relation,)


@pytest.mark.parametrize("damping", [0, 0.3])
def test_four_orbits_settle_the_law(damping):
    assert eqsmith.discover(datasets.oscillator(damping=damping)).doubts == ()


@pytest.mark.parametrize("noise", [0, 0.02])
def test_one_soliton_is_doubted(noise):
    result = eqsmith.discover(datasets.add_noise(datasets.soliton(), noise, 0))
    assert DoubtKind.RIVAL in kinds(result)


def test_one_fourier_mode_of_burgers_gives_burgers_with_a_rival(holds):
    t, x = np.linspace(0, 10, 101), np.linspace(-8, 8, 128, endpoint=False)
    k = np.pi / 4
    decay = np.exp(-0.1 * k**2 * t)[:, None]
    u = 0.2 * k * decay * np.sin(k * x) / (1.3 + decay * np.cos(k * x))
    result = eqsmith.discover({"u": u, "t": t, "x": x})
    holds(result, {"u_t": {"u*u_x": -1, "u_xx": 0.1}})
    assert kinds(result) == {DoubtKind.RIVAL}


@pytest.mark.parametrize("steps", [lambda noise: noise, np.cumsum], ids=["white", "walk"])
def test_randomness_has_no_law(steps, series):
    values = steps(np.random.default_rng(0).standard_normal(400))
    assert kinds(eqsmith.discover(series(values))) == {DoubtKind.NO_LAW}


def test_a_missing_term_leaves_an_unexplained_residual():
    result = eqsmith.discover(datasets.oscillator(), forbid=["x_t"], search="library")
    assert DoubtKind.UNEXPLAINED in kinds(result)


def test_a_required_term_that_does_nothing_is_marginal():
    runs = datasets.add_noise(datasets.oscillator(), 0.05, 0)
    doubts = eqsmith.discover(runs, require=["x**2"]).doubts
    assert any(d.kind == DoubtKind.MARGINAL and "x**2" in d.message for d in doubts)


def test_an_oscillator_driven_by_noise_gets_a_plain_equation_and_a_doubt(series):
    x, rate, path = 2.0, 0.0, []
    for kick in np.random.default_rng(1).standard_normal(30_000):
        rate += 0.001 * (-4 * x - 0.3 * rate) + 0.5 * 0.001**0.5 * kick
        x += 0.001 * rate
        path.append(x)
    result = eqsmith.discover(series(np.array(path[::30]), 0.03))
    (equation,) = result.equations
    assert (str(equation.target), equation.is_plain) == ("x_tt", True)
    assert equation.as_dict()["x"] == pytest.approx(-4, rel=0.25)
    assert float(result.diffusion["x"]) == pytest.approx(0.5, rel=0.1)
    assert kinds(result) == {DoubtKind.MARGINAL}  # the record is too short to show the damping


@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
def test_one_decaying_mode_names_diffusion_and_shares_its_probability(noise):
    t, x = np.linspace(0, 2, 101), np.linspace(0, 1, 101)
    u = np.exp(-0.1 * np.pi**2 * t)[:, None] * np.sin(np.pi * x)
    run = xr.Dataset({"u": (("t", "x"), u)}, {"t": t, "x": x})
    result = eqsmith.discover(datasets.add_noise(run, noise, 0))
    rival = result.alternatives[0]
    both = result.equations[0].as_dict() | rival.equations[0].as_dict()
    assert both == pytest.approx({"u": -0.1 * np.pi**2, "u_xx": 0.1}, rel=0.03)
    assert 0.1 < rival.probability <= result.probability < 0.9
    assert any(f"{rival.equations[0]} fits equally well" in d.message for d in result.doubts)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_two_rates_that_one_run_lets_swap_are_both_named(noise, series):
    t = 0.1 * np.arange(150)
    run = datasets.add_noise(series(4 * (np.exp(-0.2 * t) - np.exp(-0.7 * t))), noise, 0)
    result = eqsmith.discover(run, target="x_t")
    (doubt,) = result.doubts
    rates = sorted(equation.as_dict()["x"] for equation in (*result.equations, doubt.rival))
    assert rates == pytest.approx([-0.7, -0.2], rel=0.03)
    assert result.probability == pytest.approx(0.5, abs=0.05)


def test_a_forcing_that_has_no_twin_raises_no_doubt(solve):
    law = {"x_t": {"x": -0.6, "sin(1.7*t)": 1.3}}
    run = solve(law, {"x": 3}, np.linspace(0, 20, 300))
    result = eqsmith.discover(datasets.add_noise(run, 0.01, 0))
    assert result.doubts == ()
    assert result.probability > 0.85


def test_a_polynomial_that_only_mimics_a_function_is_not_sure(solve):
    law, t = {"x_tt": {"x": -1.3, "x*cos(0.6*x_t)": -0.9}}, np.linspace(0, 12, 600)
    runs = [solve(law, {"x": x, "x_t": 0}, t) for x in (0.5, 0.9, -1.1)]
    result = eqsmith.discover(datasets.add_noise(runs, 0.001, 0), genes=["fields", "derivatives"])
    assert result.doubts
    assert result.probability < 0.8


def test_smooth_data_without_a_law_are_not_called_noise(series):
    t = 0.1 * np.arange(150)
    run = series(sum(np.sin(w * t + 7 * w**2) for w in (0.7, 1.13, 1.9, 2.45, 3.1, 3.7)))
    result = eqsmith.discover(run, target="x_t", search="library")
    (doubt,) = result.doubts
    assert doubt.kind == DoubtKind.NO_LAW
    assert "noise" not in str(doubt)
    assert result.probability < 0.01


@pytest.mark.parametrize(
    ("error", "misfit", "verdict"), [(0.3, 1.0, True), (0.3, 0.05, False), (1e-6, 0.05, True)]
)
def test_overestimated_noise_excuses_no_residual(error, misfit, verdict):
    assert is_explained(Fit((), np.empty(0), error, misfit), 0.1) == verdict
