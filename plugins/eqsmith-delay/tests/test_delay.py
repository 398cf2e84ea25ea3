from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr
from eqsmith_delay import Delay, Delayed
from scipy.integrate import solve_ivp

import eqsmith
from eqsmith import Constant, Factor, Field
from eqsmith.datasets import add_noise, delayed_logistic

HILL = eqsmith.Formula("field/(K + field**n)", {"K": (0.3, 3), "n": (2, 14)})


class TestContract(eqsmith.testing.GeneTypeContract):
    parts = (Delay(), Delay(0.3, of=eqsmith.Formula("tanh(k*field)*field", {"k": (0.5, 2)})))


def by_steps(rate, lag, history, t):
    """Integrate x_t = rate(t, x, x(t - lag)) one delay at a time."""
    past, x = history, np.empty(len(t))
    for start in np.arange(0, t[-1] + 1e-9, lag):
        past = solve_ivp(
            lambda now, y, past=past: rate(now, y, past(now - lag)),
            (start, start + lag),
            np.atleast_1d(past(start)),
            dense_output=True,
            rtol=1e-9,
            atol=1e-11,
        ).sol
        later = t >= start
        x[later] = past(np.minimum(t[later], start + lag))[0]
    return xr.Dataset({"x": ("t", x)}, {"t": t})


def law(result):
    """The coefficients, then the fitted constants."""
    (equation,) = result.equations
    return [*equation.coefficients, *(c.value for term in equation.terms for c in term.constants)]


@pytest.fixture(scope="module")
def logistic():
    data = delayed_logistic(rate=1.3, delay=1.37, dt=0.05, duration=40)
    return data, eqsmith.discover(data, genes=["default", "delay"])


def test_delayed_logistic(logistic):
    _, result = logistic
    assert [term.shape for term in result.equations[0].terms] == ["x", "x*x(t - 1.0)"]
    assert law(result) == pytest.approx([1.3, -1.3, 1.37], rel=1e-3)
    assert not result.doubts


def test_the_result_reopens_and_predicts_another_start(logistic, tmp_path):
    data, result = logistic
    result.save(tmp_path / "delay.json")
    reopened = eqsmith.load(tmp_path / "delay.json")
    assert reopened == result
    truth = by_steps(lambda t, x, old: 1.3 * x * (1 - old), 1.37, lambda t: 0.6, data["t"].values)
    predicted = reopened.simulate(xr.Dataset({"x": 0.6}), truth["t"].values)
    assert np.allclose(predicted["x"], truth["x"], atol=0.02)
    assert "x(t - 1.3" in str(reopened.to_sympy()[0])


def test_delayed_logistic_under_noise(logistic):
    result = eqsmith.discover(add_noise(logistic[0], 0.1), plugins=[Delay(longest=3)])
    assert law(result) == pytest.approx([1.3, -1.3, 1.37], rel=0.03)


def test_a_linear_equation_with_an_input_under_noise():
    def drive(t):
        return np.sin(0.05 * t**2) + np.cos(0.7 * t)

    t = np.linspace(0, 40, 800)
    data = by_steps(lambda t, x, old: -0.5 * x - 0.8 * old + drive(t), 1.7, lambda t: 1.0, t)
    data = add_noise(data.assign(f=("t", drive(t))), 0.02)
    result = eqsmith.discover(data, inputs="f", plugins=[Delay(longest=3)])
    assert [term.shape for term in result.equations[0].terms] == ["f", "x", "x(t - 1.0)"]
    assert law(result) == pytest.approx([1, -0.5, -0.8, 1.7], rel=0.03)


def test_mackey_glass_under_noise():
    def rate(t, x, old):
        return 0.2 * old / (1 + old**10) - 0.1 * x

    data = add_noise(by_steps(rate, 17, lambda t: 1.2, np.arange(0, 600.0)), 0.02)
    result = eqsmith.discover(data, plugins=[Delay(30, of=HILL)])
    assert law(result)[:3] == pytest.approx([-0.1, 0.2, 17], rel=0.03)
    assert len(result.equations[0].terms) == 2


def test_it_stays_out_of_a_default_search():
    result = eqsmith.discover(eqsmith.datasets.heat(nx=48, nt=40))
    assert "delay" not in result.settings["genes"]


@dataclass
class Waves:
    times: np.ndarray

    def field(self, field):
        return np.multiply.outer([1, 2], np.sin(self.coordinate("t") + np.arange(3)))

    def coordinate(self, name):
        return self.times[:, None]


def test_interpolation_on_uneven_steps_with_copies_and_space():
    times = np.cumsum(np.random.default_rng(0).uniform(0.03, 0.1, 100))
    factor = Delayed.of(Factor(Field("u")), Constant(0.77), ("t", "x"), longest=1.0)
    assert str(factor) == "u(t - 0.77, x)"
    valid = factor.valid(Waves(times)).ravel()
    assert np.array_equal(valid, times >= times[0] + 1)
    expected = Waves(times - 0.77).field(Field("u"))
    assert np.allclose(factor.values(Waves(times))[:, valid], expected[:, valid], atol=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"longest": -1}, "positive time"),
        ({"longest": "2"}, "positive time"),
        ({"longest": 39}, "leaves too little"),
        ({"longest": 1, "shortest": 2}, "must be below"),
        ({"of": "sin(x)"}, "takes gene types"),
    ],
)
def test_bad_options_are_refused(logistic, options, message):
    with pytest.raises(eqsmith.InputError, match=message):
        eqsmith.discover(logistic[0], plugins=[Delay(**options)])


def test_a_static_problem_is_refused():
    with pytest.raises(eqsmith.InputError, match="needs a time axis"):
        eqsmith.discover(eqsmith.datasets.heat(nx=48, nt=40).rename(t="y"), plugins=[Delay()])
