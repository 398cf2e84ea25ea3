from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr
from scipy.integrate import solve_ivp

import eqsmith
from eqsmith import datasets
from eqsmith.search import approaches, loop

SPRING = datasets.add_noise(datasets.oscillator(dt=0.05)[0], 0.02)


def saturating():
    t = np.linspace(0, 12, 150)
    paths = (
        solve_ivp(lambda _, c: -1.1 * c / (0.7 + c), (0, 12), [c], t_eval=t, rtol=1e-9)
        for c in (9, 5)
    )
    return datasets.add_noise([xr.Dataset({"c": ("t", p.y[0])}, {"t": t}) for p in paths], 0.001)


def test_alternatives_are_whole_outcomes_that_are_less_likely():
    outcome = eqsmith.discover(SPRING).outcome
    chances = [each.probability for each in (outcome, *outcome.alternatives)]
    assert chances == sorted(chances, reverse=True)
    assert 0.5 < chances[0] < sum(chances) <= 1
    assert outcome.costs == pytest.approx({"terms": 2.3, "order in time": 2.5})
    for other in outcome.alternatives:
        (equation,) = other.equations
        assert set(equation.terms) != set(outcome.equations[0].terms)
        assert len(equation.uncertainties) == len(equation.terms)
        assert other.doubts[0].rival == outcome.equations[0]


def test_the_covariance_holds_the_inner_constants_too():
    outcome = eqsmith.discover(saturating()).outcome
    (equation,), (rate, half) = outcome.equations, outcome.estimate.parameters().values()
    assert rate.standard_error == pytest.approx(equation.uncertainties[0].standard_error)
    assert abs(half.value - 0.7) < 4 * half.standard_error < 0.02
    assert outcome.estimate.covariance[0, 1] < -0.8 * rate.standard_error * half.standard_error


@dataclass
class Checking:
    """Scores by the residuals, and prefers equations without damping."""

    name: str = "checking"

    def score(self, fits):
        assert len(fits.equations) == len(fits.residuals) == len(fits.error)
        assert np.isfinite(fits.residuals[-1]).all()
        damped = np.array([any(term.order for term in e.terms) for e in fits.equations])
        return -(np.log(fits.error + 0.01) + fits.complexity / 4 + 99 * damped)


def test_a_fitness_function_sees_the_equations_wherever_it_is_called():
    result = eqsmith.discover(SPRING, target="x_tt", fitness=Checking(), search="library")
    assert list(result.equations[0].as_dict()) == ["x"]


def test_a_stage_can_propose_an_equation(monkeypatch):
    def propose(state):
        (population,) = state.populations
        term = eqsmith.parse_term("c/(0.7 + c)", state.domain)
        population.fit([eqsmith.Equation(population.targets[0], (term,), ())])
        yield

    monkeypatch.setattr(approaches, "STAGES", [loop.STAGES[0], propose])
    (equation,) = eqsmith.discover(saturating(), search="library").equations
    assert equation.as_dict() == pytest.approx({"c/(0.7 + c)": -1.1}, rel=0.01)


@pytest.mark.parametrize("name", ["constants", "correlated rows"])
def test_every_kind_of_fit_runs_elsewhere_and_is_replayed(name, tmp_path):
    class Elsewhere:
        _max_workers, batches = 1, 0

        def submit(self, function, parcel):
            self.batches += 1
            future = Future()
            future.set_result(function(parcel))
            return future

    data = saturating() if name == "constants" else datasets.add_noise(datasets.burgers(), 0.3)
    first, second, path = Elsewhere(), Elsewhere(), tmp_path / "search.json"
    here = eqsmith.discover(data)
    assert eqsmith.discover(data, executor=first, checkpoint=path) == here
    assert eqsmith.discover(data, executor=second, checkpoint=path) == here
    assert second.batches <= 3 < first.batches  # only the data are read again
