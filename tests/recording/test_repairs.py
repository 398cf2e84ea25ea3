import dask.array
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import eqsmith
from eqsmith.data.observations import Observations, Run
from eqsmith.recording import repair, repair_with_sources

T = np.linspace(0, 12, 600)


def spring(x, v):
    return v, -6 * x - 0.3 * v


@pytest.fixture(scope="module")
def swing(solve):
    return solve(spring, [1, 0], T, noise=0.004)


@pytest.mark.parametrize("turn", [2 * np.pi, 360])
def test_an_angle_is_unwrapped(swing, repaired, turn):
    angle = swing * turn / 3
    (run,), notes = repaired(angle % turn)
    assert run.fields["x"] == pytest.approx(angle.x.values)
    assert "wraps" in notes


@pytest.mark.parametrize("code", [0, -999, 9.9e37])
def test_a_code_is_left_out(swing, repaired, code):
    coded = (swing.t > 2.4) & (swing.t < 2.6)
    (run,), notes = repaired(swing.where(~coded, code))
    assert (np.isnan(run.fields["x"]) == coded.values).all()
    assert f"exactly {code:g}" in notes


def test_clipped_samples_are_left_out(swing, repaired):
    (run,), notes = repaired(swing.clip(min=-0.4))
    assert np.nanmin(run.fields["x"]) > -0.4
    assert np.isfinite(run.fields["x"][swing.x.values > -0.35]).all()
    assert "clipped at -0.4" in notes


def test_repeated_and_interpolated_samples_give_back_the_readings(swing, repaired):
    readings = swing.isel(t=slice(None, None, 5))
    for flawed in (
        readings.reindex(t=T, method="ffill"),
        readings.interp(t=np.linspace(0, T[595], 901)),
    ):
        (run,), _ = repaired(flawed)
        assert run.axes["t"] == pytest.approx(readings.t.values, abs=1e-3)
        assert run.fields["x"] == pytest.approx(readings.x.values, abs=1e-3)


def test_filtered_noise_is_thinned_until_it_is_independent(solve, repaired):
    t = np.linspace(0, 12, 2000)
    noise = signal.filtfilt(
        *signal.butter(4, 0.1), np.random.default_rng(0).normal(0, 0.02, len(t))
    )
    (run,), notes = repaired(solve(spring, [1, 0], t) + xr.DataArray(noise, dims="t"))
    kept = noise[np.isin(t, run.axes["t"])]
    assert abs(np.corrcoef(kept[1:], kept[:-1])[0, 1]) < 0.3
    assert len(kept) > 100
    assert "filtered" in notes


def test_coarse_readings_give_the_law(solve, discovered):
    data = solve(lambda x: [2 - 0.1 * x], [70], np.linspace(0, 40, 1500)).round()
    assert discovered(data)[0].as_dict() == pytest.approx({"1": 2, "x": -0.1}, rel=0.03)


def test_a_loose_solver_is_named(solve, repaired):
    assert "loose tolerance" in repaired(solve(spring, [1, 0], T, method="RK45", rtol=1e-3))[1]


@pytest.mark.parametrize(("kick", "word"), [((0.6, 0), "dose"), ((0, 2), "tap")])
@pytest.mark.parametrize("noise", [0, 0.005])
def test_a_run_is_cut_at_a_jump(solve, kick, word, noise):
    x, v = solve(spring, [1, 0], T[:301], "xv").isel(t=-1).to_dataarray().values + kick
    parts = solve(spring, [1, 0], T[:300], noise=noise), solve(spring, [x, v], T[300:], noise=noise)
    observations, sources = repair_with_sources(eqsmith.read([parts[0], xr.concat(parts, "t")]))
    _, before, after = (run.axes["t"] for run in observations.runs)
    assert sources == (0, 1, 1)
    assert T[285] < before[-1] <= T[300] <= after[0] < T[315]
    assert word in observations.notes[-1]


def test_a_new_zero_is_undone(swing, repaired):
    runs, notes = repaired(swing + 0.25 * (swing.t > 5))
    assert np.concatenate([run.fields["x"] for run in runs]) == pytest.approx(
        swing.x.values, abs=0.003
    )
    assert "zero of x" in notes


def test_a_wait_is_left_out(solve, repaired):
    held = solve(spring, [1, 0], T[100:]).reindex(t=T, method="nearest")
    (run,), _ = repaired(
        held + xr.DataArray(np.random.default_rng(0).normal(0, 0.004, 600), dims="t")
    )
    assert T[100] <= run.axes["t"][0] < T[110]


def test_a_long_rest_is_shortened(solve, repaired):
    (run,), _ = repaired(solve(lambda x: [-x], [1], np.linspace(0, 200, 4000), noise=0.003))
    assert 10 < run.axes["t"][-1] < 25


def test_flaws_of_a_grid(repaired):
    t, x = np.linspace(0, 2, 80), np.linspace(0, 6, 40)
    u = np.exp(-t[:, None]) * np.sin(x - t[:, None]) + np.random.default_rng(0).normal(
        0, 0.003, (80, 40)
    )
    flawed = u.clip(max=0.6)
    flawed[50:53, 7] = -999
    (run,), _ = repaired(xr.Dataset({"u": (("t", "x"), flawed)}, {"t": t, "x": x}))
    assert np.isnan(run.fields["u"][flawed != u]).all()
    assert np.isnan(run.fields["u"]).sum() < 1.1 * (flawed != u).sum()


LAWS = {
    "relaxation": (lambda x, v: (v, 8 * (1 - x**2) * v - x), [2, 0], 60, "x"),
    "spikes": (lambda x, y: (x - x * y, x * y - y), [8, 0.2], 50, "xy"),
    "slow start and capacity": (lambda x: [x - x**2], [1e-5], 30, "x"),
    "stick-slip": (
        lambda x, v: (v, -x - np.tanh(200 * (v - 0.2)) / (1 + abs(v - 0.2))),
        [0, 0.2],
        50,
        "x",
    ),
    "close passes": (lambda r, v: (v, 0.1 / r**3 - 1 / r**2), [1, 0], 8, "r"),
}


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("noise", [0, 0.01])
def test_true_dynamics_pass_untouched(solve, name, noise):
    rates, start, end, names = LAWS[name]
    data = eqsmith.read(solve(rates, start, np.linspace(0, end, 900), names, noise, method="LSODA"))
    assert repair(data) is data


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(8, 900))
def test_walks_and_maps_pass_untouched(seed, size):
    rng = np.random.default_rng(seed)
    orbit = [rng.uniform(0.1, 0.9)]
    while len(orbit) < size:
        orbit.append(3.9 * orbit[-1] * (1 - orbit[-1]))
    for values in (rng.standard_normal(size).cumsum(), 2 * np.pi * np.array(orbit)):
        data = eqsmith.read({"t": np.arange(size), "x": values})
        assert repair(data) is data


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6), st.integers(8, 200), st.sampled_from([0, 0.3, 0.9]), st.integers(0, 3)
)
def test_odd_data_leave_valid_runs(seed, size, missing, digits):
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.uniform(1, 1 + 3 * (seed % 2), size))
    x = (np.sin(t / 20) * (t > rng.uniform(0, size)) + 0.002 * rng.standard_normal(size)).round(
        digits
    )
    x[8:][rng.random(size - 8) < missing] = np.nan
    runs = [{"t": t, "x": x, "y": 0 * t}, {"t": t, "x": np.cos(t / 9), "y": np.sqrt(t)}]
    for run in repair(eqsmith.read(runs)).runs:
        assert (np.diff(run.axes["t"]) > 0).all()
        assert run.fields["x"].shape == run.shape >= (8,)


def test_a_chunked_run_is_repaired_like_one_in_memory(swing, repaired):
    (run,), _ = repaired((swing % (2 * np.pi)).chunk(100))
    assert run.fields["x"] == pytest.approx(swing.x.values)


def test_a_large_lazy_run_is_not_read():
    def refuse(block):
        raise AssertionError("read")

    values = dask.array.zeros((3000, 1000)).map_blocks(refuse, dtype=float, meta=np.empty((0, 0)))
    run = Run({"t": np.arange(3000.0), "x": np.arange(1000.0)}, {"u": values})
    data = Observations(eqsmith.Domain(("u",), "t", ("x",)), (run,))
    assert repair(data) is data


def test_a_shock_into_a_level_state_passes_untouched():
    t, x = np.linspace(1, 3, 100)[:, None], np.linspace(-1, 3, 120)
    u = np.where((x > 0) & (x < np.sqrt(t)), x / t, 0.0)
    data = eqsmith.read(xr.Dataset({"u": (("t", "x"), u)}, {"t": t[:, 0], "x": x}))
    assert repair(data) is data
