import numpy as np
import pytest
import sympy as sp
from pytest import approx  # noqa: PT013

import eqsmith
from eqsmith.errors import InputError, SimulationError
from eqsmith.selection.outcome import DoubtKind


def logistic(x, before, u):
    return 3.9 * x * (1 - x)


def henon(x, before, u):
    return 1 - 1.4 * x**2 + 0.3 * before


def driven(x, before, u):
    return 1.5 * x - 0.7 * before + u


def law(result):
    (equation,) = result.equations
    return equation.as_dict()


@pytest.fixture(scope="module")
def orbit(iterated):
    return iterated(henon, sensor=0.002)


@pytest.fixture(scope="module")
def found(orbit):
    return eqsmith.discover(orbit)


def test_a_map_reads_earlier_samples_and_the_sensors_noise_is_measured(found, orbit):
    assert law(found) == approx({"1": 1, "x**2": -1.4, "x(t - 1)": 0.3}, rel=0.01)
    assert found.noise["x"] == approx(0.002 * float(orbit.x.std()), rel=0.2)
    assert not found.doubts
    assert not found.diffusion
    assert found.probability > 0.8 > found.alternatives[0].probability


def test_a_noisy_sensor_brings_no_earlier_samples_in(iterated):
    result = eqsmith.discover(iterated(logistic, sensor=0.08))
    assert law(result) == approx({"x": 3.9, "x**2": -3.9}, rel=0.02)


def test_kicks_are_told_from_the_sensors_noise(iterated):
    result = eqsmith.discover(iterated(lambda x, *_: -0.7 * x, 600, sensor=0, kick=0.5))
    assert law(result) == approx({"x": -0.7}, rel=0.1)
    assert float(result.diffusion["x"]) == approx(0.5, rel=0.1)
    assert result.noise == {"x": 0}


def test_an_input_that_changes_at_every_sample_drives_a_map(iterated):
    data = iterated(driven, step=0.25, has_input=True)
    result = eqsmith.discover(data, inputs="u")
    assert law(result) == approx({"x": 1.5, "x(t - 0.25)": -0.7, "u": 1}, rel=0.02)
    path = result.simulate(data.isel(t=slice(2)), data.t, inputs=data)
    assert np.allclose(path.x, data.x, atol=0.2)


def test_no_field_reads_the_next_value_of_another(iterated):
    x = iterated(logistic, 100, sensor=0, kick=0.001).x
    result = eqsmith.discover({"x": x.values, "y": 2 * x.values**2, "t": x.t.values})
    assert not any("t + 1" in str(term) for e in result.equations for term in e.terms)


def test_missing_samples_and_outliers_are_passed_over(iterated):
    data = iterated(logistic)
    data.x[[40, 200]] = 3.0
    result = eqsmith.discover(data.where(np.arange(300) % 11 != 5))
    assert law(result) == approx({"x": 3.9, "x**2": -3.9}, rel=0.01)


def test_it_prints_exports_and_reopens(found, tmp_path):
    assert str(found).startswith("x(t + 1) = ")
    assert found.to_latex().startswith(r"x\left(t + 1\right) = ")
    assert found.to_sympy()[0].lhs == sp.Function("x")(sp.Symbol("t") + 1)
    found.save(tmp_path / "map.json")
    assert eqsmith.load(tmp_path / "map.json") == found


def test_a_simulation_iterates_the_map(found):
    c, x = law(found), [0.1, 0.1]
    for _ in range(6):
        x.append(c["1"] + c["x**2"] * x[-1] ** 2 + c["x(t - 1)"] * x[-2])
    assert found.simulate({"x": 0.1}, [0, 2, 6]).x.values == approx([x[1], x[3], x[7]])
    with pytest.raises(InputError, match="whole steps"):
        found.simulate({"x": 0.1}, [0, 0.5])
    with pytest.raises(SimulationError, match="blows up"):
        found.simulate({"x": 50}, range(40))


def test_a_forecast_is_sharp_at_first_and_then_spans_the_attractor(found, orbit):
    run = orbit.isel(t=slice(100, 160))
    forecast = found.predict(run.isel(t=slice(5)), run.t)
    width = (forecast.high - forecast.low).x.values
    assert np.allclose(forecast.mean.x[:8], run.x[:8], atol=0.03)
    assert width[5] < 0.05 < 2 < width[-1]
    assert ((forecast.low <= run) & (run <= forecast.high)).x.mean() > 0.85
    with pytest.raises(InputError, match="2 sample"):
        found.predict(run.isel(t=slice(1)), run.t)


def test_a_stated_map_is_fitted_and_compared(iterated):
    data, right = iterated(logistic, sensor=0.02), "x(t + 1) = r*x*(1 - x)"
    r = eqsmith.fit(right, data).parameters["r"]
    assert abs(r.value - 3.9) < 3 * r.standard_error < 0.03
    table = eqsmith.compare(["x(t + 1) = a*sin(3.14*x)", right], data)
    assert table.model[0] == right
    assert DoubtKind.UNEXPLAINED in {doubt.kind for doubt in table.result[1].doubts}


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("x(t + 2) = r*x", "1 apart"),
        ("x(t + 1) = r*x(t - 0.5)", "between the samples"),
        ("x(t + 1) = r*x_t", "no derivatives"),
        ("x(t + 1) = r*x(t + 3)", "look ahead"),
        ("x(t + 1) = r*x(t - d)", "cannot hold"),
    ],
)
def test_a_map_that_cannot_be_stepped_is_refused(model, reason, orbit):
    with pytest.raises(InputError, match=reason):
        eqsmith.fit(model, orbit)


def test_the_users_knowledge_holds(orbit):
    result = eqsmith.discover(orbit, known="x(t + 1) = 1 - a*x**2")
    assert result.parameters["a"].value == approx(1.4, rel=0.01)
    assert law(result)["x(t - 1)"] == approx(0.3, rel=0.01)
    assert "x(t - 3)" in law(eqsmith.discover(orbit, discrete=True, require="x(t - 3)"))


def test_a_smooth_series_is_a_map_only_on_demand(iterated):
    data = iterated(lambda x, *_: x + 0.2 * x * (1 - x / 5), 40, sensor=1e-4)
    assert eqsmith.Search(data).result().equations[0].target.order
    assert law(eqsmith.discover(data, discrete=True)) == approx({"x": 1.2, "x**2": -0.04}, rel=0.01)


def test_a_map_can_be_ruled_out(iterated):
    assert eqsmith.Search(iterated(logistic, 60), discrete=False).result().equations[0].target.order
