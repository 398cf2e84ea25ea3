import numpy as np
import pytest
import sympy as sp
import xarray as xr
from pytest import approx  # noqa: PT013
from scipy import signal

import eqsmith
from eqsmith.errors import InputError
from eqsmith.likelihood.sequential.chain import Chain
from eqsmith.search.sequential import signs
from eqsmith.selection.outcome import DoubtKind


def laws(result):
    return {str(equation.target): equation.as_dict() for equation in result.equations}


@pytest.fixture(scope="module")
def relaxing(kicked):
    return kicked(lambda x: [-1.5 * x], lambda x: [0.6], [0], sensor=0.15)


@pytest.fixture(scope="module")
def found(relaxing):
    return eqsmith.discover(relaxing)


def test_driving_noise_is_told_from_the_sensors(found):
    assert laws(found) == {"x_t": approx({"x": -1.5}, rel=0.15)}
    assert float(found.diffusion["x"]) == approx(0.6, rel=0.05)
    assert found.noise["x"] == approx(0.15 * 0.6 / 3**0.5, rel=0.2)
    assert not found.doubts
    assert found.probability > 0.7


def test_the_amplitude_may_depend_on_the_state(kicked):
    result = eqsmith.discover(kicked(lambda x: [2 * x - 0.5 * x**2], lambda x: [0.5 * x], [4]))
    assert laws(result) == {"x_t": approx({"x": 2, "x**2": -0.5}, rel=0.15)}
    assert float(result.diffusion["x"] / sp.Function("x")(sp.Symbol("t"))) == approx(0.5, rel=0.05)


def test_noise_may_drive_a_second_derivative(kicked):
    data = kicked(lambda x, v: [v, -5 * x - 1.2 * v], lambda x, v: [0, 2], [0, 0], sensor=0.02)
    result = eqsmith.discover(data)
    assert laws(result) == {"x_tt": approx({"x": -5, "x_t": -1.2}, rel=0.2)}
    assert float(result.diffusion["x"]) == approx(2, rel=0.07)
    forecast = result.predict(data[0].isel(t=slice(40)), data[0].t[:44])
    assert np.allclose(forecast.mean.x[40:], data[0].x[40:44], atol=0.25)
    with pytest.raises(InputError, match="needs 'x_t'"):
        result.simulate({"x": 0}, [0, 1])


def test_a_field_that_only_follows_a_driven_one_gets_no_noise(kicked):
    data = kicked(lambda x, y: [-x - 2 * y, x - 0.5 * y], lambda x, y: [1, 0], [0, 0], "xy", 0.02)
    result = eqsmith.discover(data)
    assert laws(result)["y_t"] == approx({"x": 1, "y": -0.5}, rel=0.03)
    assert list(result.diffusion) == ["x"]


def test_missing_samples_make_longer_steps(relaxing):
    rng = np.random.default_rng(0)
    result = eqsmith.discover([run.where(rng.random(1000) > 0.25) for run in relaxing])
    assert laws(result) == {"x_t": approx({"x": -1.5}, rel=0.15)}
    assert float(result.diffusion["x"]) == approx(0.6, rel=0.05)


def test_it_prints_exports_and_reopens(found, tmp_path):
    assert str(found).splitlines()[0].endswith("*xi")
    assert "std. error" in str(found)
    assert r"\xi" in found.to_latex()
    assert float(found.to_dict()["diffusion"]["x"]) == float(found.diffusion["x"])
    assert "xi" not in str(found.to_sympy())
    found.save(tmp_path / "result.json")
    assert eqsmith.load(tmp_path / "result.json").diffusion == found.diffusion


def test_a_seed_draws_a_path_and_none_gives_the_drift(found):
    rate, size, t = laws(found)["x_t"]["x"], float(found.diffusion["x"]), np.arange(0, 300, 0.5)
    path = found.simulate({"x": 0}, t, seed=3)
    assert path.equals(found.simulate({"x": 0}, t, seed=3))
    assert not path.isel(t=slice(9)).equals(found.simulate({"x": 0}, t[:9], seed=4))
    assert float(path.x.std()) == approx(size / (-2 * rate) ** 0.5, rel=0.12)
    assert found.simulate({"x": 1}, t[:3]).x.values == approx(np.exp(rate * t[:3]), rel=1e-3)


def test_a_forecast_widens_to_the_stationary_spread(found, relaxing):
    run = relaxing[0].isel(t=slice(150))
    forecast = found.predict(run.isel(t=slice(20)), run.t)
    width = (forecast.high - forecast.low).x.values
    assert width[20] < width[-1] / 2
    assert width[-1] == approx(2 * 1.96 * 0.6 / 3**0.5, rel=0.15)
    assert forecast.free_from == run.t[19]


def test_a_drift_can_be_stated(found, relaxing):
    for model, options in (("x_t = -k*x", {"stochastic": True}), (found, {})):
        result = eqsmith.fit(model, relaxing, **options)
        (k,) = result.parameters.values()
        assert abs(abs(k.value) - 1.5) < 3 * k.standard_error < 0.4
        assert float(result.diffusion["x"]) == approx(0.6, rel=0.05)
    table = eqsmith.compare(["x_t = -k*x**3", "x_t = -k*x"], relaxing, stochastic=True)
    assert table.model[0] == "x_t = -k*x"


def test_the_users_knowledge_holds(relaxing):
    assert "x" not in laws(eqsmith.discover(relaxing, forbid="x"))["x_t"]
    assert eqsmith.discover(relaxing, known="x_t = -k*x").parameters["k"].value == approx(1.5, 0.15)
    assert not eqsmith.Search(relaxing[0], stochastic=False).result().diffusion


def test_a_demand_that_cannot_be_met_is_refused(relaxing):
    with pytest.raises(InputError, match="over 60 samples"):
        eqsmith.discover(relaxing[0].isel(t=slice(30)), stochastic=True)
    with pytest.raises(InputError, match="first or second derivative"):
        eqsmith.discover(relaxing[0], stochastic=True, target="x_ttt")
    with pytest.raises(InputError, match="`hidden` cannot be combined"):
        eqsmith.discover(relaxing[0], stochastic=True, hidden=1)


@pytest.mark.parametrize(("steps", "words"), [(np.array, "white noise"), (np.cumsum, "walk")])
def test_long_randomness_has_no_law(steps, words):
    values = steps(np.random.default_rng(0).standard_normal(20_000))
    (doubt,) = eqsmith.discover({"x": values, "t": np.arange(20_000)}).doubts
    assert doubt.kind == DoubtKind.NO_LAW
    assert words in doubt.message


T = np.linspace(0, 60, 3000)
WHITE = np.random.default_rng(2).standard_normal(3000)
CURVES = {
    "heavy white noise": np.sin(T) + 2 * WHITE,
    "a sensor with a memory": np.sin(T) + 0.05 * signal.lfilter([1], [1, -0.8], WHITE),
    "a sensor with a memory, on a decay": np.exp(-T / 20)
    + 0.02 * signal.lfilter([1], [1, -0.8], WHITE),
    "coarse samples": np.sin(90 * T) + 0.01 * WHITE,
    "a missing state": np.sin(T) + np.sin(2.7 * T) + 0.01 * WHITE,
    "jumps": np.exp(-(T % 5)) + 0.003 * WHITE,
    "few counts": np.random.default_rng(2).poisson(20 + 15 * np.sin(T[::100] / 5)),
}


@pytest.mark.parametrize("name", CURVES)
def test_a_badly_recorded_curve_shows_no_signs(name):
    values = CURVES[name].astype(float)
    chain = Chain.of(eqsmith.read(xr.Dataset({"x": ("t", values)}, {"t": T[: len(values)]})), 3000)
    assert not signs.signs_of_a_map(chain)
    assert not signs.is_white(chain)
    assert not signs.are_driven(signs.orders_of_kicks(chain, {}))
