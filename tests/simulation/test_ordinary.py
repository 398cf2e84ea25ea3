import pickle

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from eqsmith.errors import InputError, SimulationError
from eqsmith.model import Call, Equation, Field, Term
from eqsmith.simulation import rate_function, simulate

T = np.linspace(0, 10, 201)
SPRING = {"x_tt": {"x": -4}}


def series(t=T, **fields):
    return xr.Dataset({name: ("t", values) for name, values in fields.items()}, {"t": t})


@given(st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([(1, 0), (0, 2), (3, -2)]))
def test_accuracy_does_not_depend_on_units(law, size, pace, start):
    size, pace = 10.0**size, 10.0**pace
    initial = {"x": start[0] * size, "x_t": start[1] * size * pace}
    found = simulate(*law({"x_tt": {"x": -4 * pace**2}}), initial, T / pace)
    exact = start[0] * np.cos(2 * T) + start[1] / 2 * np.sin(2 * T)
    assert_allclose(found.x / size, exact, atol=1e-7)


def test_stiff_kinetics_over_many_decades(law):
    robertson = {
        "a_t": {"a": -0.04, "b*c": 1e4},
        "b_t": {"a": 0.04, "b*c": -1e4, "b**2": -3e7},
        "c_t": {"b**2": 3e7},
    }
    found = simulate(*law(robertson), {"a": 1, "b": 0, "c": 0}, [0, 40, 4e8])
    assert float(found.a[1]) == pytest.approx(0.715827, rel=1e-5)
    assert_allclose(found.a + found.b + found.c, 1, rtol=1e-8)


def test_relaxation_oscillations_have_their_period(law):
    t = np.linspace(0, 5000, 5001)
    van_der_pol = {"x_tt": {"x_t": 1000, "x**2*x_t": -1000, "x": -1}}
    x = simulate(*law(van_der_pol), {"x": 2, "x_t": 0}, t).x.values
    assert_allclose(np.diff(t[1:][x[1:] * x[:-1] < 0]), (1.5 - np.log(2)) * 1000, rtol=2e-3)


def test_third_order_with_explicit_time(law):
    found = simulate(*law({"x_ttt": {"cos(t)": -1}}), {"x": 0, "x_t": 1, "x_tt": 0}, T)
    assert_allclose(found.x, np.sin(T), atol=1e-7)


def test_accelerations_on_both_sides(law):
    coupled = {"x_tt": {"y_tt": 3, "x": 2}, "y_tt": {"x_tt": 2, "y": 1}}
    found = simulate(*law(coupled), {"x": 1, "y": 1, "x_t": 0, "y_t": 0}, T)
    assert_allclose([found.x, found.y], [np.cos(T)] * 2, atol=1e-6)


@pytest.mark.parametrize("frames", [slice(None), slice(92, 101), slice(80, 120), slice(90, 97)])
def test_a_history_shares_the_clock_of_the_times(law, frames):
    history = series(x=np.sin(2 * T)).isel(t=frames)
    assert_allclose(simulate(*law(SPRING), history, T[100:]).x, np.sin(2 * T[100:]), atol=2e-6)


def test_a_whole_run_restarts_at_its_first_frame_and_a_single_frame_at_any_time(law):
    run = series(x=np.sin(2 * T))
    assert_allclose(simulate(*law(SPRING), run, run.t).x, run.x, atol=1e-7)
    frame = series(np.array([7.0]), x=[0], x_t=[2])
    assert_allclose(simulate(*law(SPRING), frame, T).x, run.x, atol=1e-7)


def test_estimated_rates_converge_at_high_order(law):
    def error(step):
        t = step * np.arange(-8, 1)
        return abs(simulate(*law(SPRING), series(t, x=np.sin(2 * t)), [0, np.pi / 4]).x[1] - 1)

    assert np.log2(error(0.1) / error(0.05)) > 7


@pytest.mark.parametrize("given_as", ["samples", "function", "history"])
def test_inputs_up_to_their_last_sample(law, given_as):
    model, exact = law({"x_t": {"x": -1, "f": 2}}, inputs="f"), np.sin(T) + np.cos(T)
    run = series(x=exact, f=np.cos(T))
    inputs = {"samples": run, "function": {"f": np.cos}, "history": None}[given_as]
    found = simulate(*model, {"x": 1} if inputs else run, T, inputs=inputs)
    assert_allclose(found.x, exact, atol=1e-7)
    assert list(found) == ["x"]


def test_rates_and_delays_of_inputs(law):
    model = law({"x_t": {"f_t": 1, "f(t - 1)": 1}}, inputs="f")
    found = simulate(*model, {"x": 0}, T[20:], inputs=series(f=np.cos(T)))
    assert_allclose(found.x, np.cos(T[20:]) - np.cos(1) + np.sin(T[20:] - 1), atol=1e-7)


def test_a_brief_pulse_is_not_stepped_over(law):
    t = np.linspace(0, 100, 2001)
    pulse = series(t, f=np.exp(-(((t - 70) / 0.2) ** 2)))
    found = simulate(*law({"x_t": {"f": 1}}, inputs="f"), {"x": 0}, [0, 100], inputs=pulse)
    assert float(found.x[-1]) == pytest.approx(0.2 * np.sqrt(np.pi), rel=1e-6)


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("start", "rest"), [(1.05, -0.05), (0.05, 0.05), (0.75, -0.05)])
def test_dry_friction_sticks(law, size, start, rest):
    model = law({"x_tt": {"x": -1, "sign(x_t)": -0.1 * size}})
    found = simulate(*model, {"x": start * size, "x_t": 0}, [0, 20, 40])
    assert_allclose(found.x[1:] / size, rest, atol=1e-5)


def test_a_relay_slides_along_its_set_point(law):
    found = simulate(*law({"x_t": {"Heaviside(20 - x)": 3, "1": -1}}), {"x": 14}, T)
    assert_allclose(found.x, np.minimum(14 + 2 * T, 20), atol=1e-4)


def test_delay_from_a_history_or_a_held_state(law):
    model = law({"x_t": {"x(t - 1)": -np.pi / 2}})
    run = series(x=np.cos(np.pi / 2 * T))
    assert_allclose(simulate(*model, run.sel(t=slice(0, 1)), T[20:]).x, run.x[20:], atol=1e-7)
    assert_allclose(simulate(*model, run, T).x, run.x, atol=1e-7)
    held = simulate(*law({"x_t": {"x(t - 1)": -1}}), {"x": 1}, [0, 1, 2, 3])
    assert_allclose(held.x, [1, 0, -1 / 2, -1 / 6], atol=1e-7)
    with pytest.raises(InputError, match="less than the delay"):
        simulate(*model, run.isel(t=slice(5)), T)


def test_delay_inside_a_function(law):
    found = simulate(*law({"x_t": {"exp(x(t - 1))": 1}}), {"x": 0}, [0, 1, 2])
    assert_allclose(found.x, [0, 1, np.e], atol=1e-7)


def test_a_static_line_is_integrated_along_its_axis(law):
    found = simulate(*law({"u_xx": {"u": -1}}, "x", time=None), {"u": 0, "u_x": 1}, T)
    assert found.u.dims == ("x",)
    assert_allclose(found.u, np.sin(T), atol=1e-7)


def test_a_blow_up_gives_its_time_and_what_came_before(law):
    with pytest.raises(SimulationError, match=r"at t = 2: .* blows up") as caught:
        simulate(*law({"x_t": {"x**2": 1}}), {"x": 0.5}, T)
    error = pickle.loads(pickle.dumps(caught.value))
    assert_allclose(error.partial.x[:39], 1 / (2 - T[:39]), rtol=1e-6)
    assert error.partial.x[41:].isnull().all()


@pytest.mark.parametrize(
    "laws",
    [
        {"x_tt": {"x**3": -1, "x_t": 1}},  # ever larger and ever faster
        {"x_t": {"1/x": -1}},
        {"x_t": {"sqrt(x)": -1, "1": -1}},
        {"x_t": {"exp(x)": 1}},
    ],
)
def test_other_breakdowns_end(law, laws):
    with pytest.raises(SimulationError):
        simulate(*law(laws), {"x": 1, "x_t": 0}, [0, 100])


def test_mere_growth_is_no_blow_up(law):
    found = simulate(*law({"x_t": {"x": 1}}), {"x": 1}, [0, 100])
    assert float(found.x[-1]) == pytest.approx(np.exp(100), rel=1e-6)


def test_rate_function_for_scipy(law):
    rate = rate_function(*law({"x_tt": {"x": -4, "f": 3}}, inputs="f"), inputs={"f": np.sin})
    assert rate.state == ("x", "x_t")
    found = solve_ivp(rate, (0, 10), [0, 1], t_eval=T, rtol=1e-9, atol=1e-9)
    assert_allclose(found.y, [np.sin(T), np.cos(T)], atol=1e-6)
    with pytest.raises(InputError, match="simulate"):
        rate_function(*law({"u_t": {"u_xx": 1}}, "x"))


@pytest.mark.parametrize(
    ("laws", "initial", "t", "message"),
    [
        (SPRING, {"x": 1}, T, "needs 'x_t'.*history"),
        (SPRING, {"y": 1}, T, "lacks 'x'"),
        (SPRING, {"x": np.nan, "x_t": 0}, T, "missing"),
        (SPRING, {"x": "one", "x_t": 0}, T, "real numbers"),
        (SPRING, [1, 0], T, "Dataset"),
        (SPRING, {"x": 1, "x_t": 0}, T[::-1], "increasing"),
        (SPRING, series(x=T), T - 1, "begins at"),
        ({"x_t*x": {"1": 1}}, {"x": 1}, T, "plain derivative"),
        ({"x_t": {"x_tt": 1}}, {"x": 1}, T, "higher order"),
        ({"x_t": {"x(t + 1)": 1}}, {"x": 1}, T, "future"),
        ({"x_t": {"f": 1}}, {"x": 1}, T, "need the input 'f'"),
        ({"x_t": {"f": 1}}, series(x=T, f=T), [0, 10.01], "from 0 to 10, but is needed at 10.01"),
    ],
)
def test_bad_input_is_explained(law, laws, initial, t, message):
    with pytest.raises(InputError, match=message):
        simulate(*law(laws, inputs="f"), initial, t)


def test_a_general_factor_is_refused(law):
    (equation,), domain = law({"x_t": {"x": 1}})
    memory = Equation(equation.target, (Term.of(Call("memory", (Field("x"),))),), (1.0,))
    with pytest.raises(InputError, match=r"memory.* pointwise"):
        simulate([memory], domain, {"x": 1}, T)
