"""Discovery by simulation error: short runs, real flaws, and what is not measured."""

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

import eqsmith
from eqsmith import InputError, datasets
from eqsmith.model import Domain
from eqsmith.model.stating import read_model
from eqsmith.selection.model_prior import model_costs


def terms(result):
    return [set(equation.as_dict()) for equation in result.equations]


def test_several_runs_of_four_times(solve):
    t = np.array([0, 2, 5, 9.0])
    runs = [solve(lambda t, y: -0.3 * np.sqrt(y), [h], t, "h", 0.003, h) for h in (3, 4, 6, 9, 12)]
    result = eqsmith.discover(runs)
    assert result.equations[0].as_dict() == pytest.approx({"sqrt(h)": -0.3}, rel=0.01)
    assert result.probability > sum(other.probability for other in result.alternatives)
    assert all(other.doubts for other in result.alternatives)


def test_the_user_s_knowledge_binds_a_search_by_simulation(solve):
    t = np.array([0, 1, 2, 4, 6.0])
    runs = [solve(lambda t, y: 2 - 0.5 * y, [x], t, "x", 0.003, x) for x in (0, 1, 7, 9)]
    result = eqsmith.discover(runs, require="x**2", forbid="1", target="x_t")
    assert "x**2" in terms(result)[0]
    assert "1" not in terms(result)[0]


def test_a_field_from_five_frames():
    t, x = np.linspace(0, 3, 5)[:, None], np.linspace(0, 2, 12)
    u = np.exp(-0.2 * t) * np.cos(x) + np.exp(-0.8 * t) * np.sin(2 * x + 1)
    result = eqsmith.discover(xr.Dataset({"u": (("t", "x"), u)}, {"t": t.ravel(), "x": x}))
    assert result.equations[0].as_dict()["u_xx"] == pytest.approx(0.2, rel=0.05)


def test_sensors_with_offsets_of_their_own():
    rng, t, x = np.random.default_rng(3), np.linspace(0, 4, 120)[:, None], np.linspace(0, 2, 8)
    u = 9 * np.exp(-0.2 * t) * np.cos(x) + 6 * np.exp(-1.8 * t) * np.sin(3 * x + 1)
    u = u + rng.normal(0, 0.15, 8) + rng.normal(0, 0.01, u.shape)
    result = eqsmith.discover(xr.Dataset({"u": (("t", "x"), u)}, {"t": t.ravel(), "x": x}))
    assert result.equations[0].as_dict() == pytest.approx({"u_xx": 0.2}, rel=0.05)
    assert "Each sensor has an offset" in str(result)


def test_the_susceptibles_are_found_from_the_infected(infected):
    result = eqsmith.discover(infected, hidden=1, target="I_t")
    assert result.equations[0].as_dict() == pytest.approx({"I": -0.2, "I*h": 1}, rel=0.03)
    assert result.equations[1].as_dict() == pytest.approx({"I*h": -0.5}, rel=0.03)
    assert "The scale of h is arbitrary" in str(result)
    assert result.validate(infected[0]).relative_error["I"] < 0.015


def test_a_dead_time():
    t, f = np.arange(240.0), np.repeat([0, 1, 0.3, 0.8, 0, 0.6], 40)
    changes = zip(np.diff(f)[39::40], t[40::40], strict=True)
    x = sum(4 * step * -np.expm1(-0.05 * (t - when - 9).clip(0)) for step, when in changes)
    x += np.random.default_rng(0).normal(0, 0.005, len(t))
    data = xr.Dataset({"x": ("t", x), "f": ("t", f)}, {"t": t})
    result = eqsmith.discover(data, inputs="f", delays=True, target="x_t")
    found = sorted(own.value for own in result.parameters.values())
    assert found == pytest.approx([-0.05, 0.2, 9], rel=0.01)


def test_one_rate_that_differs_between_subjects(solve):
    rates, t = [0.5, 0.9, 0.7, 1.2, 0.6], np.linspace(0, 10, 7)
    runs = [solve(lambda t, y, r=r: r * y - 0.1 * y**2, [r], t, "n", 0.003) for r in rates]
    result = eqsmith.discover(runs)
    assert terms(result) == [{"n", "n**2"}]
    (varying,) = [own.by_run for own in result.parameters.values() if own.by_run]
    assert varying == pytest.approx(rates, rel=0.02)


def test_a_large_offset_changes_no_forecast(solve):
    def rates(t, y):
        return [y[1], -4 * y[0] - 0.5 * y[1]]

    run = solve(rates, [1, 0], np.linspace(0, 8, 40), "p", 0.01) + 101325
    forecast = eqsmith.discover(run).predict(run.isel(t=slice(10)), run.t)
    assert np.abs(forecast.mean.p - run.p).max() < 0.03


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden": 3}, "number of states up to 2"),
        ({"delays": "yes"}, "True, False or None"),
        ({"hidden": 1}, "grid has over 64 points"),
    ],
)
def test_what_cannot_be_demanded(options, message):
    with pytest.raises(InputError, match=message):
        eqsmith.discover(datasets.heat(nx=80, nt=20), **options)


def test_a_fixed_library_refuses_short_runs(solve):
    run = solve(lambda t, y: -y, [1], np.arange(5.0), "x")
    with pytest.raises(InputError, match="Too few samples"):
        eqsmith.discover(run, preset="sindy")


def test_the_prior_orders_models_as_an_expert_would():
    domain = Domain(("x", "f"), "t", inputs=("f",))
    models = ["x_t = a", "x_t = a*x", "x_t = a*x**2", "x_t = a*x**3", "x_t = a*sin(t)"]
    costs = [sum(model_costs(read_model(model, domain), domain).values()) for model in models]
    assert costs == sorted(set(costs))


def test_a_needless_term_is_no_rival_where_only_noise_is_left(solve):
    t = np.linspace(0, 12, 40)
    runs = [solve(lambda t, y: y * (0.9 - 0.3 * y), [x], t, "x", 0.01, x) for x in (1, 2, 5)]
    result = eqsmith.discover(runs)
    assert terms(result) == [{"x", "x**2"}]
    assert result.probability > 0.85
    assert not result.doubts


def test_a_cubic_spring_is_not_spelt_with_a_sine():
    domain = Domain(("x",), "t")
    pendulum, cubic, disguised = (
        sum(model_costs(read_model(f"x_tt = {side}", domain), domain).values())
        for side in ("a*sin(x)", "a*x + b*x**3", "a*x + b*sin(x)")
    )
    assert pendulum < cubic < disguised


def test_an_input_before_the_record_is_not_guessed():
    power = np.repeat([1, 0.2, 0.7, 0, 0.5, 0.9], 40)
    heat = lfilter([0] * 7 + [0.2], [1, -0.9], power) + np.random.default_rng(0).normal(
        0, 0.003, 240
    )
    data = xr.Dataset({"T": ("t", heat), "f": ("t", power)}, {"t": np.arange(240.0)})
    result = eqsmith.fit("T_t = -k*T + g*f(t - d)", data)
    assert result.parameters["d"].value == pytest.approx(6, abs=0.05)
    assert result.parameters["k"].value == pytest.approx(-np.log(0.9), rel=0.005)


@pytest.fixture(scope="module")
def disturbed(solve):
    """A tank with a stepped inflow, and a slow disturbance that no input records."""
    t, inflow = np.arange(0, 90, 0.25), np.repeat(np.random.default_rng(2).uniform(0.2, 1, 12), 30)

    def rates(now, h):
        surge = 1 + 0.03 * (np.exp(-((now - 30) ** 2) / 60) + np.exp(-((now - 70) ** 2) / 20))
        drift = 1 + 0.02 * np.sin(now**1.4 / 20)
        return (0.8 * inflow[int(4 * now)] * surge - 0.45 * np.sqrt(h)) * drift

    return solve(rates, [3], t, "h", 0.002).assign(f=("t", inflow))


def test_a_law_beside_a_disturbance_is_probable_and_doubted(disturbed):
    """On the rows, an unknown function of the inflow traces the disturbance."""
    result = eqsmith.discover(disturbed, inputs="f")
    assert terms(result) == [{"f", "sqrt(h)"}]
    assert result.probability > 0.3
    assert eqsmith.DoubtKind.UNEXPLAINED in {doubt.kind for doubt in result.doubts}
    front = {entry.equation: entry.error for entry in result.outcome.front}
    assert front.pop(result.equations[0]) == result.diagnostics["h"].error
    assert list(front.values()) == sorted(front.values(), reverse=True)
