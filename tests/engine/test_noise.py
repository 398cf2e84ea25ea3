"""The default search under noise of every kind."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

import eqsmith
from eqsmith import datasets
from eqsmith.evaluation.noise import estimate_noise
from eqsmith.evaluation.outliers import find_outliers

BURGERS = {"u_t": {"u*u_x": -1, "u_xx": 0.1}}
OSCILLATOR = {"x_tt": {"x": -4, "x_t": -0.3}}
TIMES = np.linspace(0, 20, 3000)


def proportional(values, rng):
    return values * (1 + 0.05 * rng.standard_normal(values.shape))


def quantised(values, rng):
    step = np.ptp(values) / 128
    return np.round(values / step) * step


def correlated(values, rng):
    noise = rng.standard_normal(values.shape)
    for axis in range(values.ndim):
        noise = signal.lfilter([1], [1, -0.5], noise, axis=axis)
    return values + 0.05 * values.std() * noise / noise.std()


def with_outliers(values, rng):
    spikes = (rng.random(values.shape) < 0.01) * rng.choice([-5, 5], values.shape)
    return values + values.std() * (spikes + 0.02 * rng.standard_normal(values.shape))


@pytest.mark.parametrize("spoil", [proportional, quantised, correlated, with_outliers])
def test_noise_that_is_not_white_and_gaussian(spoil, holds):
    rng = np.random.default_rng(0)
    grid, runs = datasets.burgers(), datasets.oscillator()
    holds(eqsmith.discover(grid.copy(data={"u": spoil(grid.u.values, rng)})), BURGERS, 0.03)
    runs = [run.copy(data={"x": spoil(run.x.values, rng)}) for run in runs]
    holds(eqsmith.discover(runs), OSCILLATOR, 0.03)


@pytest.mark.parametrize(
    ("make", "law"),
    [
        (datasets.burgers, BURGERS),
        (datasets.kdv, {"u_t": {"u*u_x": -6, "u_xxx": -1}}),
        (datasets.kuramoto_sivashinsky, {"u_t": {"u*u_x": -1, "u_xx": -1, "u_xxxx": -1}}),
        (datasets.wave, {"u_tt": {"u_xx": 0.25}}),
    ],
)
def test_noise_half_as_large_as_the_field(make, law, holds):
    holds(eqsmith.discover(datasets.add_noise(make(), 0.5, 1)), law, 0.1)


def test_chaos_under_noise_is_fitted_by_integration(holds):
    law = {
        "x_t": {"x": -10, "y": 10},
        "y_t": {"x": 28, "y": -1, "x*z": -1},
        "z_t": {"x*y": 1, "z": -8 / 3},
    }
    holds(eqsmith.discover(datasets.add_noise(datasets.lorenz(), 0.1, 0)), law, 0.04)


def test_a_weak_true_term_is_kept(holds):
    runs = datasets.add_noise(datasets.oscillator(damping=0.012), 0.01, 0)
    holds(eqsmith.discover(runs), {"x_tt": {"x": -4, "x_t": -0.012}}, 0.05)


def test_a_decay_with_proportional_noise(solve, holds):
    law = {"s_t": {"s*i": -0.5}, "i_t": {"s*i": 0.5, "i": -0.2}}
    run = solve(law, {"s": 6, "i": 0.8}, np.linspace(0, 10, 500))
    rng = np.random.default_rng(0)
    holds(eqsmith.discover(run.map(lambda f: proportional(f, rng))), law)


def test_the_error_of_a_crude_solver_is_not_a_term(holds):
    x = np.arange(160) * 0.1
    u, frames = 0.4 * np.exp(-((x - 8) ** 2)), []
    for step in range(400):
        frames += [u] * (step % 4 == 0)
        u = u + 0.01 * (0.1 * ndimage.laplace(u, mode="wrap") / 0.01 + 3 * u * (1 - u))
    result = eqsmith.discover({"u": np.array(frames), "t": np.arange(100) * 0.04, "x": x})
    holds(result, {"u_t": {"u": 3, "u**2": -3, "u_xx": 0.1}}, 0.1)


def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    run, hits = datasets.oscillator(starts=[(1, 0)]), []
    for seed in range(30):
        (equation,) = eqsmith.discover(datasets.add_noise(run, 0.05, seed), seed=seed).equations
        known = dict(zip(map(str, equation.terms), equation.uncertainties, strict=True))
        hits += [
            known[t].interval[0] < c < known[t].interval[1] for t, c in OSCILLATOR["x_tt"].items()
        ]
    assert 0.85 <= np.mean(hits) < 1


@given(st.floats(1e-4, 3), st.integers(0, 99))
def test_the_noise_level_is_read_off_the_data(level, seed):
    noise = level * np.random.default_rng(seed).standard_normal(len(TIMES))
    assert estimate_noise(np.sin(TIMES) + noise, [TIMES]).level == pytest.approx(level, rel=0.1)


def test_outliers_are_spikes_and_not_fronts():
    values = np.sin(TIMES) + (TIMES > 7)
    values[[100, 2000]] += 3
    assert find_outliers(values, [TIMES])[0].tolist() == [100, 2000]
