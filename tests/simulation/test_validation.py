import numpy as np
import pytest
import xarray as xr

from eqsmith import datasets
from eqsmith.errors import InputError, SimulationError
from eqsmith.simulation import simulate, validate
from eqsmith.simulation.seams import distinct_points, joins_up

SPRING = {"x_tt": {"x": -4, "x_t": -0.3}}
BURGERS = {"u_t": {"u*u_x": -1, "u_xx": 0.1}}
WAVE = {"u_tt": {"u_xx": 0.25}}
CASES = {
    "spring": (SPRING, "", lambda: datasets.oscillator(starts=[(3, -2)])[0]),
    "predators": (
        {"x_t": {"x": 1.1, "x*y": -0.4}, "y_t": {"y": -0.4, "x*y": 0.1}},
        "",
        datasets.lotka_volterra,
    ),
    "delay": ({"x_t": {"x": 0.9, "x*x(t - 2)": -0.9}}, "", datasets.delayed_logistic),
    "burgers": (BURGERS, "x", lambda: datasets.burgers(nt=100)),
    "part of burgers": (BURGERS, "x", lambda: datasets.burgers(nt=100).isel(x=slice(30, 170))),
    "wave": (WAVE, "x", datasets.wave),
    "part of a wave": (WAVE, "x", lambda: datasets.wave().isel(x=slice(100))),
    "kdv": ({"u_t": {"u*u_x": -6, "u_xxx": -1}}, "x", lambda: datasets.kdv(nx=256, nt=100)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_true_law_follows_a_clean_run(law, name):
    laws, space, make = CASES[name]
    assert max(validate(*law(laws, space), make()).relative_error.values()) < 5e-4


@pytest.mark.parametrize("name", CASES)
def test_the_start_is_found_under_noise_and_gaps(law, name):
    laws, space, make = CASES[name]
    clean = make()
    noisy = datasets.add_noise(clean, 0.05, seed=1)
    present = np.random.default_rng(2).random(clean[next(iter(clean))].shape) > 0.1
    noisy = noisy.where(xr.DataArray(present, dims=("t", *space)))
    found = validate(*law(laws, space), noisy)
    for field in clean:
        allowed = 0.2 if "wave" in name else 0.05  # a wave's starting rate is estimated, too
        assert (
            np.sqrt(((found.simulated - clean)[field] ** 2).mean()) < allowed * clean[field].std()
        )
        assert 0.04 < found.relative_error[field] < allowed + 0.02


def test_a_wrong_law_shows_with_or_without_noise(law):
    (run,) = datasets.oscillator(starts=[(3, -2)])
    for data in (run, datasets.add_noise(run, 0.05)):
        found = validate(*law({"x_tt": {"x": -4.4, "x_t": -0.3}}), data)
        assert found.relative_error["x"] > 0.2
        xr.testing.assert_allclose(found.difference, found.simulated - data)
        assert found.largest_difference["x"] == abs(found.difference.x).max()
        assert str(found).startswith("x: relative RMS error")


def test_inputs_come_from_the_run_in_any_order_of_time(law):
    t = np.linspace(10, 0, 201)
    run = xr.Dataset({"x": ("t", np.sin(t) + np.cos(t)), "f": ("t", np.cos(t))}, {"t": t})
    run.x[-3:] = np.nan
    found = validate(*law({"x_t": {"x": -1, "f": 2}}, inputs="f"), run)
    assert found.largest_difference["x"] < 1e-6
    assert list(found.simulated.t) == list(t)
    with pytest.raises(InputError, match="lacks 'f'"):
        validate(*law({"x_t": {"f": 2}}, inputs="f"), run[["x"]])


def test_a_blow_up_keeps_the_run_so_far(law):
    (run,) = datasets.oscillator(starts=[(1, 0)])
    with pytest.raises(SimulationError) as caught:
        validate(*law({"x_t": {"x**2": 1}}), run)
    assert caught.value.partial.sizes == run.sizes


@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
@pytest.mark.parametrize("endpoint", [False, True])
def test_periodic_runs_are_told_from_pinned_ones(noise, endpoint):
    t, x = np.linspace(0, 5, 80)[:, None], np.linspace(0, 2, 128, endpoint=endpoint)
    draws = noise * np.random.default_rng(0).standard_normal((80, 128))
    travelling = np.sin(np.pi * (x - t)) + draws
    count = distinct_points("x", x, [travelling], 1)
    assert count == 128 - endpoint
    assert joins_up(travelling, 1, count)
    assert not joins_up(np.sin(np.pi * x / 2) * np.cos(t) + draws, 1, count)


def test_a_dead_sensor_at_the_edge_moves_the_edge_inwards(law):
    run = datasets.burgers(nx=96, nt=60)
    run["u"][:, -1] = np.nan
    validation = validate(*law(BURGERS, "x"), run)
    assert validation.relative_error["u"] < 1e-3
    assert validation.simulated["u"].shape == (60, 96)


def test_a_noisy_stiff_start_is_found(law):
    relaxation = law({"x_tt": {"x": -1, "x_t": 20, "x**2*x_t": -20}})
    run = simulate(*relaxation, {"x": 1.3, "x_t": 0}, np.linspace(0, 60, 12001))
    assert validate(*relaxation, datasets.add_noise(run, 0.01, 3)).relative_error["x"] < 0.02
