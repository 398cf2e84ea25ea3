"""The figures of the lesson on SINDy, which ``preset="sindy"`` must reproduce."""

import numpy as np
import pytest
import xarray as xr

import eqsmith
from eqsmith import datasets


def largest_drift(result, truth, position, velocity):
    found = result.simulate(xr.Dataset({"x": position, "x_t": velocity}), truth["t"].values)
    return np.abs(found["x"].values - truth["x"].values).max()


def singular_values(runs):
    return np.array(eqsmith.discover(runs, preset="sindy").diagnostics["x"].singular_values)


@pytest.fixture(scope="module")
def damped():
    return eqsmith.discover(datasets.oscillator(), preset="sindy")


def test_four_orbits_give_the_damped_oscillator(damped):
    assert damped.statistics["rows"] == 3996
    assert format(damped.equations[0], ".4f") == "x_tt = -3.9999*x - 0.3000*x_t"
    assert not damped.doubts


def test_it_follows_a_start_that_it_never_saw(damped):
    (truth,) = datasets.oscillator(starts=[(3.0, -2.0)])
    assert 2e-4 < largest_drift(damped, truth, 3.0, -2.0) < 3e-4


@pytest.mark.parametrize(
    ("amplitude", "text", "drift"),
    [(0.2, "x_tt = -3.983*x", 4.00), (1.5, "x_tt = -3.965*x + 0.5853*x**3", 0.82)],
)
def test_a_pendulum_gives_a_law_of_the_range_it_swung_in(amplitude, text, drift):
    swings = datasets.pendulum(starts=[(amplitude, 0.0), (amplitude / 2, 0.0)])
    result = eqsmith.discover(swings, preset="sindy")
    (truth,) = datasets.pendulum(starts=[(2.0, 0.0)])
    assert format(result.equations[0], ".4g") == text
    assert largest_drift(result, truth, 2.0, 0.0) == pytest.approx(drift, abs=0.005)


def test_one_undamped_orbit_ties_three_combinations_of_terms():
    values = singular_values(datasets.oscillator(damping=0, starts=[(1.0, 0.0)]))
    assert len(values) == 10
    assert (values < 1e-8).sum() == 3


def test_one_undamped_orbit_is_doubted():
    result = eqsmith.discover(datasets.oscillator(damping=0, starts=[(1.0, 0.0)]), preset="sindy")
    assert list(result.equations[0].as_dict()) == ["x"]
    assert eqsmith.DoubtKind.RIVAL in [doubt.kind for doubt in result.doubts]


def test_four_undamped_orbits_remove_the_ties():
    assert singular_values(datasets.oscillator(damping=0)).min() == pytest.approx(0.23, abs=0.005)


def test_the_method_carries_over_to_a_system():
    x, y, z = eqsmith.discover(datasets.lorenz(), preset="sindy").equations
    assert x.as_dict() == pytest.approx({"x": -10, "y": 10}, rel=0.02)
    assert y.as_dict() == pytest.approx({"x": 28, "y": -1, "x*z": -1}, rel=0.02)
    assert z.as_dict() == pytest.approx({"z": -8 / 3, "x*y": 1}, rel=0.02)
