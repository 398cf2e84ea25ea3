import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import eqsmith
from eqsmith import InputError, datasets

LOGISTIC = "N_t = r*N*(1 - N/K)"
SIR = ["S_t = -b*S*I", "I_t = b*S*I - g*I"]


def values(result):
    return {name: own.value for name, own in result.parameters.items()}


@settings(max_examples=8)
@given(size=st.integers(-6, 6), pace=st.integers(-6, 6))
def test_no_start_is_needed_in_any_units(growth, size, pace):
    runs = [(run * 10.0**size).assign_coords(t=run.t * 10.0**pace) for run in growth]
    result = eqsmith.fit(LOGISTIC, runs)
    assert values(result) == pytest.approx({"r": 0.8 / 10**pace, "K": 500 * 10**size}, rel=0.03)
    assert not result.doubts


def test_the_printed_result_lists_the_parameters(growth):
    text = str(eqsmith.fit("N_t = r*N*(1 - N/n)", growth))
    assert "N_t = r*N*(1 - N/n)" in text
    assert "Taken as parameters: r, n." in text
    assert "n is a parameter, and not the data's field N." in text


def test_a_hidden_state_and_a_shared_parameter(infected, tmp_path):
    result = eqsmith.fit(SIR, infected)
    assert values(result) == pytest.approx({"b": 0.5, "g": 0.2}, rel=0.02)
    assert [str(equation.lhs.expr) for equation in result.to_sympy()] == ["S(t)", "I(t)"]
    result.save(tmp_path / "sir.json")
    reopened = eqsmith.load(tmp_path / "sir.json")
    assert reopened == result
    assert reopened.covariance.equals(result.covariance)
    assert reopened.to_dict()["covariance"] == result.covariance.values.tolist()
    assert float(reopened.simulate({"S": 1, "I": 0.01}, [0, 50]).S[-1]) < 0.2


def test_a_delay_in_a_stepped_input():
    t = np.arange(300.0)
    f = np.repeat([0, 1, 0.3, 0.8, 0, 0.6], 50)
    changes = zip(np.diff(f)[49::50], t[50::50], strict=True)
    x = sum(4 * step * -np.expm1(-0.05 * (t - when - 7.4).clip(0)) for step, when in changes)
    data = xr.Dataset({"x": ("t", x), "f": ("t", f)}, {"t": t})
    result = eqsmith.fit("x_t = k*(g*f(t - d) - x)", data)
    assert values(result) == pytest.approx({"k": 0.05, "g": 4, "d": 7.4}, rel=2e-3)
    assert result.domain.inputs == ("f",)


def test_a_delay_in_the_state():
    data = datasets.add_noise(datasets.delayed_logistic().isel(t=slice(300, None, 5)), 0.01)
    found = values(eqsmith.fit("x_t = r*x*(1 - x(t - d))", data))
    assert found == pytest.approx({"r": 0.9, "d": 2}, rel=0.01)


def test_a_kink_at_a_fitted_place(solve):
    def rates(t, y):
        return [y[1], -y[0] - 0.1 * y[1] - 5 * max(y[0] - 0.4, 0)]

    data = solve(rates, [-2, 0], np.linspace(0, 20, 300), "x", 0.01)
    found = values(eqsmith.fit("x_tt = -a*x - c*x_t - k*Max(x - gap, 0)", data))
    assert found == pytest.approx({"a": 1, "c": 0.1, "k": 5, "gap": 0.4}, rel=0.03)


def test_coupled_accelerations(solve):
    def rates(t, y):
        mass = [[1, 0.4 * np.cos(y[0] - y[1])], [0.4 * np.cos(y[0] - y[1]), 1]]
        return [*y[2:], *np.linalg.solve(mass, [-3 * np.sin(y[0]), -5 * np.sin(y[1])])]

    data = solve(rates, [1, -0.3, 0, 0], np.linspace(0, 12, 300), "xy", 0.005)
    model = "x_tt + m*cos(x - y)*y_tt = -a*sin(x); y_tt + m*cos(x - y)*x_tt = -b*sin(y)"
    assert values(eqsmith.fit(model, data)) == pytest.approx({"m": 0.4, "a": 3, "b": 5}, rel=0.01)


def test_a_forcing_frequency(solve):
    data = solve(lambda t, y: np.sin(2.7 * t) - 0.5 * y, [1], np.linspace(0, 60, 600), "x", 0.02)
    found = values(eqsmith.fit("x_t = a*sin(w*t) - k*x", data))
    assert found == pytest.approx({"a": 1, "w": 2.7, "k": 0.5}, rel=0.03)


def test_chaos_with_holes():
    data = datasets.add_noise(datasets.lorenz(), 0.02)
    data = data.where(np.random.default_rng(0).random(data.sizes["t"]) > 0.2 + 0 * data.x)
    found = values(eqsmith.fit("x_t = s*(y - x); y_t = x*(r - z) - y; z_t = x*y - b*z", data))
    assert found == pytest.approx({"s": 10, "r": 28, "b": 8 / 3}, rel=0.01)


def test_runs_of_three_times_with_a_rate_each(solve):
    rates = [0.3, 0.5, 0.8, 0.4]
    runs = [solve(lambda t, y, k=k: k * (20 - y), [60], np.array([0, 1, 4.0]), "T") for k in rates]
    result = eqsmith.fit("T_t = k*(room - T)", runs, per_run="k")
    assert result.parameters["k"].by_run == pytest.approx(rates, rel=1e-4)
    assert result.parameters["k"].value == pytest.approx(0.5, rel=1e-4)
    assert result.parameters["room"].value == pytest.approx(20, rel=1e-4)
    assert result.parameters["room"].by_run is None
    assert "By run:" in str(result)


def test_a_bound_holds(growth):
    result = eqsmith.fit(LOGISTIC, growth, bounds={"K": (None, 450)}, start={"r": 2})
    assert result.parameters["K"].value == result.parameters["K"].interval[1] == 450
    assert [doubt.kind for doubt in result.doubts] == ["unexplained"]


@pytest.mark.parametrize(
    ("model", "fixed"),
    [
        ("N_t = a*b*N*(1 - N/K)", "a*b = 0.8"),
        ("N_t = (a + b)*N*(1 - N/K)", "a + b = 0.8"),
        ("N_t = r*N - a*N**2/b", "a/b = 0.0016"),
    ],
)
def test_a_doubt_names_what_the_data_can_fix(growth, model, fixed):
    (doubt,) = eqsmith.fit(model, growth).doubts
    assert doubt.kind == "unidentified"
    combination, value = fixed.split(" = ")
    told = doubt.message.split(f"only {combination} = ")[1].rstrip(".")
    assert float(told) == pytest.approx(float(value), rel=0.03)


def test_a_field_on_its_rows_and_from_five_frames():
    model = "u_t = nu*u_xx - c*u*u_x"
    data = datasets.add_noise(datasets.burgers(), 0.05)
    assert values(eqsmith.fit(model, data)) == pytest.approx({"nu": 0.1, "c": 1}, rel=0.01)
    t, x = np.linspace(0, 3, 5)[:, None], np.linspace(0, 2, 12)
    u = np.exp(-0.2 * t) * np.cos(x) + np.exp(-1.8 * t) * np.sin(3 * x + 1)
    rod = xr.Dataset({"u": (("t", "x"), u)}, {"t": t.ravel(), "x": x})
    assert values(eqsmith.fit("u_t = D*u_xx", rod)) == pytest.approx({"D": 0.2}, rel=0.05)


def test_a_result_is_refitted_on_other_data():
    found = eqsmith.discover(datasets.oscillator())
    other = eqsmith.fit(found, datasets.oscillator(damping=0.6))
    assert other.equations[0].as_dict() == pytest.approx({"x": -4, "x_t": -0.6}, rel=1e-5)


def test_compare_prefers_the_law_to_too_little_and_too_much(growth):
    models = ["N_t = r*N", "N_t = r*N*(1 - N/K) + c*N**3", LOGISTIC, "N_t = r*N*log(K/N)"]
    table = eqsmith.compare(models, growth)
    assert table.model[0] == LOGISTIC
    assert table.probability[0] > 0.9
    assert table.probability.sum() == pytest.approx(1)
    assert values(table.result[0])["K"] == pytest.approx(500, rel=0.01)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("M_t = r*M", {}, "model is for M, but the data hold N"),
        (LOGISTIC, {"start": {"q": 1}}, "names 'q', which is no parameter"),
        (LOGISTIC, {"start": {"r": "fast"}}, "must be a number"),
        (LOGISTIC, {"bounds": {"r": (2, 1)}}, "low one first"),
        (LOGISTIC, {"bounds": {"r": (0, 1)}, "start": {"r": 3}}, "within its bounds"),
        (LOGISTIC, {"per_run": "r", "differentiator": "weak"}, "fitted by simulation"),
        ([LOGISTIC, "N_t = a"], {}, "has an equation already"),
        (3, {}, "A model is text"),
    ],
)
def test_bad_input_is_explained(growth, model, options, message):
    with pytest.raises(InputError, match=message):
        eqsmith.fit(model, growth, **options)
