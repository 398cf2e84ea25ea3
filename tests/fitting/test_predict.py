import numpy as np
import pandas as pd
import pytest
import xarray as xr

import eqsmith
from eqsmith import InputError, datasets


def held(forecast, run, name):
    return float(((forecast.low[name] <= run[name]) & (run[name] <= forecast.high[name])).mean())


def miss(forecast, run, name):
    return float(np.sqrt(((forecast.mean[name] - run[name]) ** 2).mean()) / run[name].std())


def test_a_discovered_oscillator_continues_a_noisy_history():
    *seen, clean = datasets.oscillator()
    result = eqsmith.discover([datasets.add_noise(run, 0.05, 1) for run in seen])
    run = datasets.add_noise(clean, 0.05, 2)
    forecast = result.predict(run.isel(t=slice(150)), run.t)
    assert miss(forecast, clean, "x") < 0.02
    assert 0.85 < held(forecast, run, "x") < 0.995


def test_a_hidden_state_is_estimated_from_the_history(infected):
    result = eqsmith.fit(["S_t = -b*S*I", "I_t = b*S*I - g*I"], infected[:2])
    forecast = result.predict(infected[2].isel(t=slice(40)), infected[2].t)
    assert miss(forecast, infected[2], "I") < 0.03
    assert forecast.low.S[0] < 0.9 < forecast.high.S[0]


def test_a_parameter_by_run_is_estimated_from_the_history(solve):
    t = np.linspace(0, 8, 40)
    runs = [solve(lambda t, y, k=k: -k * y, [1], t, "c", 0.01) for k in (0.3, 0.5, 0.8, 0.4, 0.6)]
    result = eqsmith.fit("c_t = -k*c", runs[:4], per_run=["k"])
    assert miss(result.predict(runs[4].isel(t=slice(10)), t), runs[4], "c") < 0.03


def test_the_band_widens_in_chaos_after_a_long_history():
    clean = datasets.lorenz()
    run = datasets.add_noise(clean, 0.01)
    forecast = eqsmith.discover(run).predict(run.isel(t=slice(600)), run.t)
    width = (forecast.high.x - forecast.low.x).values
    assert np.abs(forecast.mean.x - clean.x)[:700].max() < 0.1 * clean.x.std()
    assert width[-300:].mean() > 3 * width[:600].mean()


def test_inputs_as_samples_or_as_a_function(solve):
    t = np.linspace(0, 20, 200)
    run = solve(lambda t, y: 2 * np.sin(t) - y, [3], t, "x").assign(f=("t", np.sin(t)))
    result = eqsmith.fit("x_t = a*f - k*x", run)
    for inputs in (run[["f"]], {"f": np.sin}):
        assert miss(result.predict(run.isel(t=slice(3)), t, inputs), run, "x") < 1e-4
    with pytest.raises(InputError, match=r"input 'f' is given for t from 0 to 0\.2"):
        result.predict(run.isel(t=slice(3)), t)


def test_a_periodic_field():
    clean = datasets.heat(nx=48, nt=40)
    run = datasets.add_noise(clean, 0.05)
    forecast = eqsmith.fit("u_t = D*u_xx", run).predict(run.isel(t=slice(6)), run.t)
    assert miss(forecast, clean, "u") < 0.02
    assert 0.9 < held(forecast, run, "u") < 0.99


def test_a_field_between_measured_edges():
    t, x = np.linspace(0, 3, 8), np.linspace(0, 2, 10)
    u = np.exp(-0.2 * t[:, None]) * np.cos(x) + np.exp(-0.8 * t[:, None]) * np.sin(2 * x)
    rod = xr.Dataset({"u": (("t", "x"), u)}, {"t": t, "x": x})
    result = eqsmith.fit("u_t = D*u_xx", rod)
    forecast = result.predict(rod.isel(t=[0]), t, boundary=rod.isel(x=[0, -1]))
    assert miss(forecast, rod, "u") < 0.01


def test_dates_label_the_forecast(growth):
    days = pd.date_range("2024-03-01", periods=40)
    table = pd.DataFrame({"date": days, "N": growth[0].N.values})
    forecast = eqsmith.fit("N_t = r*N*(1 - N/K)", table).predict(table[:20], days)
    assert (forecast.mean[next(iter(forecast.mean.dims))].values == days.values).all()
    assert float(forecast.mean.N[-1]) == pytest.approx(500, rel=0.03)


def test_a_history_must_come_first(growth):
    result = eqsmith.fit("N_t = r*N*(1 - N/K)", growth)
    with pytest.raises(InputError, match="after the first time asked for"):
        result.predict(growth[0].isel(t=slice(5, 10)), growth[0].t)
    with pytest.raises(InputError, match="lacks 'N'"):
        result.predict(growth[0].rename(N="M"), growth[0].t)


def test_a_lone_sample_keeps_its_time(growth):
    result, run = eqsmith.fit("N_t = r*N*(1 - N/K)", growth), growth[1]
    assert miss(result.predict(run.isel(t=[8]), run.t[16:]), run.isel(t=slice(16, None)), "N") < 0.5
