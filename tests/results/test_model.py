import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.integrate import solve_ivp

from eqsmith.errors import InputError
from eqsmith.model import Domain


def test_simulation_from_a_state(make):
    t = np.linspace(0, 5, 11)
    simulated = make.decay_by_date().simulate(xr.Dataset({"N": 7.0}), t)
    np.testing.assert_allclose(simulated["N"], 7 * np.exp(-0.1 * t), rtol=1e-5)


def test_dates_go_in_and_come_out(make):
    dates = pd.date_range("2021-01-01", periods=5, freq="12h")
    simulated = make.decay_by_date().simulate(xr.Dataset({"N": 7.0}), dates)
    np.testing.assert_allclose(simulated["N"], 7 * np.exp(-0.05 * np.arange(5)), rtol=1e-5)
    np.testing.assert_array_equal(simulated["t"], dates)


def test_dates_are_refused_if_the_data_had_none(make):
    with pytest.raises(InputError, match="Give numbers"):
        make.blow_up().simulate(xr.Dataset({"y": 0.1}), ["2021-01-01", "2021-01-02"])


def test_the_rate_function_suits_scipy(make):
    solution = solve_ivp(make.oscillator().rate_function(), (0, 1), [1, 0], rtol=1e-8, atol=1e-10)
    assert solution.y[0, -1] == pytest.approx(np.cos(2))


def test_dated_inputs_are_counted_from_the_origin_of_the_data(make):
    t = np.arange(9.0)
    reading = {"units": {"t": "days"}, "time_origin": "2020-03-01"}
    domain = Domain(("y", "f"), "t", inputs=("f",))
    result = make.build(domain, {"t": t}, {"y": t, "f": t}, {"y_t": {"f": 1.0}}, **reading)
    inputs = xr.Dataset({"f": ("t", t)}, {"t": pd.date_range("2020-03-11", periods=9)})
    simulated = result.simulate(pd.DataFrame({"y": [0.0]}), [10, 14], inputs=inputs)
    assert float(simulated["y"][-1]) == pytest.approx(8)


@pytest.mark.parametrize(("rate", "agrees"), [(-0.1, True), (-0.2, False)])
def test_validation_on_a_run_with_other_dates_and_steps(make, rate, agrees):
    dates = pd.date_range("2022-05-01", periods=60, freq="6h")
    run = xr.Dataset({"N": ("t", 3 * np.exp(rate * np.arange(60) / 4))}, {"t": dates})
    error = make.decay_by_date().validate(run).relative_error["N"]
    assert error < 1e-4 if agrees else error > 0.3


def test_pinned_ends_are_not_taken_for_periodic_in_silence(make):
    x = np.linspace(0, np.pi, 64)
    start = xr.Dataset({"u": ("x", np.sin(x)), "u_t": 0.0}, {"x": x})
    with pytest.warns(UserWarning, match="does not join up across the ends of x"):
        make.wave().simulate(start, [0, 0.1])
