from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from eqsmith import Domain, Equation, parse_term
from eqsmith.builtin.fitness.evidence import Evidence
from eqsmith.likelihood.fit import Fit
from eqsmith.selection.knowledge import read_knowledge
from eqsmith.selection.prior import Prior
from eqsmith.selection.probability import verdict_on
from eqsmith.selection.ranking import Ranking, Selection

SERIES, GRID = Domain(("u",), "t"), Domain(("u",), "t", ("x",))


def fit(target, *terms, misfit=1.0, domain=SERIES, **figures):
    equation = Equation(parse_term(target, domain), tuple(parse_term(t, domain) for t in terms), ())
    arrays = {name: np.array(values) for name, values in figures.items()}
    return Fit((equation,), np.ones(len(terms)), 0.01 * misfit**0.5, misfit, **arrays)


def ranking(*fits, fitness=None, require=None, signs=None):
    (knowledge,) = read_knowledge(SERIES, (), None, None, require, None, signs)
    ranked = Ranking(SimpleNamespace(rows=200, chance=0.07), knowledge, fitness or Evidence())
    ranked.add(fits)
    return ranked


@pytest.mark.parametrize(
    ("reason", "charged"),
    [
        ("order in time", fit("u_tt", "u")),
        ("explicit time", fit("u_t", "t*u")),
        ("terms within the noise", fit("u_t", "u", support=[1.0])),
        ("tiny terms", fit("u_t", "u", "u**2", sizes=[1, 1e-4])),
        ("terms that cancel", fit("u_t", "u", "u**2", sizes=[90, 90])),
        ("repeats a grid error", fit("u_t", "u", "1", echoes=[9, 0.01])),
    ],
)
def test_each_rule_gives_its_reason(reason, charged):
    costs = Prior(SERIES, 0.07).costs(charged)
    assert costs.keys() == {"terms", reason}
    assert costs["terms"] == charged.equation.complexity
    assert costs[reason] > 0


@pytest.mark.parametrize(("size", "is_charged"), [(0.005, True), (0.5, False)])
def test_only_a_small_higher_derivative_passes_for_truncation(size, is_charged):
    figures = {"sizes": [1, size], "grid_sizes": [0.002, 0, 0.002]}
    costs = Prior(GRID, 0.07).costs(fit("u_t", "u_xx", "u_xxxx", domain=GRID, **figures))
    assert ("a solver's truncation error" in costs) == is_charged


def test_a_term_must_earn_its_cost():
    short = fit("u_t", "u")
    assert ranking(short, fit("u_t", "u", "u**2", misfit=0.98)).best is short
    assert ranking(replace(short, misfit=3.0), long := fit("u_t", "u", "u**2")).best is long


def test_a_higher_order_that_restates_a_close_law_pays_for_it():
    lower, higher = fit("u_t", "u", "u**2", misfit=3.0), fit("u_tt", "u_t", misfit=1.0)
    first, second = ranking(higher, lower).ranked
    assert (first.fit, "restates a lower order" in second.costs) == (lower, True)
    assert "restates a lower order" not in ranking(higher).ranked[0].costs


@dataclass
class Contrary:
    name: str = "contrary"

    def score(self, fits):
        return np.array([10.0 * equation.target.order for equation in fits.equations])


def test_the_fitness_function_has_the_last_word():
    ranked = ranking(fit("u_t", "u"), fit("u_tt", "u_t"), fitness=Contrary()).ranked
    assert [entry.score for entry in ranked] == [20, 10]


def test_a_wrong_sign_loses_to_any_fit():
    wrong, poor = fit("u_t", "u"), fit("u_t", "u**2", misfit=50.0)
    assert list(ranking(wrong, poor, signs={"u": "-"})) == [poor]


@pytest.mark.parametrize(("require", "left"), [(None, ["u"]), ("u**3", ["u", "u**3"])])
def test_elimination_drops_what_it_can_spare(require, left):
    ranked = ranking(fit("u_t", "u", "u**2", "u**3"), require=require)

    def fit_near(equations, best):
        for names in ([str(term) for term in equation.terms] for equation in equations):
            ranked.add([fit("u_t", *names, misfit=1.0 if "u" in names else 99.0)])

    ranked.eliminate(fit_near)
    assert list(ranked.best.equation.as_dict()) == left


def test_equal_scores_share_the_probability_and_a_misfit_lowers_it():
    fits = fit("u_t", "u**2"), fit("u_t", "u*sin(u)"), fit("u_t", "u", misfit=9.0)
    ranked = ranking(*(replace(own, covariance=1e-4 * np.eye(1)) for own in fits)).ranked
    explained, unexplained = (
        verdict_on(Selection(ranked, 0.07, is_explained), (), SERIES, False)
        for is_explained in (True, False)
    )
    one, two, poor = (probability for probability, _ in explained.laws)
    assert one == pytest.approx(two)
    assert poor < 0.01 < 0.4 < one < 0.5
    assert unexplained.probability < one / 2
