"""The contract suite catches broken parts, each by the test meant for its fault."""

import itertools
import random
import threading
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

import eqsmith
from eqsmith import Call, Constant, Factor, Field, builtin, testing


def gene(make, width=0, **members):
    def factors(survey):
        return [make(Field(survey.domain.fields[0]))] if survey.width >= width else []

    return SimpleNamespace(name="broken", factors=factors, **members)


def subclass(**methods):
    return dataclass(frozen=True, eq=False)(type("Custom", (Factor,), methods))


def wave(field, low=0.0, kind=Factor):
    return kind(Call("sin", (Call("*", (Constant(1.0, low, 9.0), field)),)))


def plain(factor, sample):
    return sample.field(factor.fields[0])


def in_place(factor, sample):
    return np.abs(plain(factor, sample), out=plain(factor, sample))


def regressor(fit, **members):
    return SimpleNamespace(name="broken", fit=fit, **members)


def fitness(score):
    return SimpleNamespace(name="broken", score=score)


def differentiator(change=lambda values: values, edit=lambda request: request):
    def derivative(*arguments):
        return change(builtin.FiniteDifference().derivative(*arguments))

    return SimpleNamespace(
        name="broken", discretise=lambda request: eqsmith.Pointwise(edit(request), derivative)
    )


def assumes_even_steps(values, positions, axis, order):
    for _ in range(order):
        values = np.gradient(values, positions[1] - positions[0], axis=axis)
    return values


def term_filter(allows):
    return SimpleNamespace(name="broken", allows=allows)


solve, counter = builtin.LeastSquares().fit, itertools.count()
BROKEN = {
    testing.GeneTypeContract: [
        ("has_the_members_of_its_protocol", SimpleNamespace(name="broken")),
        ("can_be_sent_to_a_worker", gene(Factor, lock=threading.Lock())),
        ("offers_the_same_factors_each_time", gene(Factor, width=9)),
        ("offers_the_same_factors_each_time", gene(lambda field: field)),
        ("values_are_finite_where_valid", gene(lambda field: Factor(Call("log", (field,))))),
        ("values_are_finite_where_valid", gene(subclass(values=in_place))),
        ("copies_are_kept_apart", gene(subclass(values=lambda *a: np.cumsum(plain(*a), axis=0)))),
        ("values_agree_with_the_formula", gene(subclass(values=lambda *a: 2 * plain(*a)))),
        (
            "limits_of_validity_are_known_from_the_start",
            gene(subclass(valid=lambda factor, sample: sample.coordinate("t") > 1), width=1),
        ),
        ("constants_can_be_fitted", gene(lambda field: wave(field, low=2.0))),
        ("constants_can_be_fitted", gene(lambda field: wave(field, kind=subclass(values=plain)))),
        ("factors_can_be_saved", gene(lambda field: Factor(Field("unknown")))),
        (
            "mutation_draws_only_from_its_generator",
            gene(wave, mutate=lambda factor, *_: factor.with_constants([random.random()])),
        ),
        ("takes_part_in_a_search", gene(subclass(values=lambda *_: 1 / 0))),
    ],
    testing.DifferentiatorContract: [
        ("gives_one_weight_and_one_value_per_row", differentiator(lambda d: d * np.nan)),
        ("an_ordinary_equation_holds", differentiator(lambda d: 1.1 * d)),
        ("a_partial_equation_holds", differentiator(lambda d: d + 0.1)),
        (
            "rows_keep_to_where_factors_are_valid",
            differentiator(edit=lambda request: replace(request, valid=lambda sample: None)),
        ),
        (
            "uneven_steps_are_handled_or_refused",
            SimpleNamespace(discretise=lambda r: eqsmith.Pointwise(r, assumes_even_steps)),
        ),
        ("repeats_and_leaves_the_data_alone", differentiator(lambda d: d + next(counter))),
    ],
    testing.RegressorContract: [
        ("gives_one_finite_coefficient_per_column", regressor(lambda r: solve(r)[:1])),
        ("keeps_the_terms_that_matter", regressor(lambda r: np.maximum(solve(r), 0))),
        ("copes_with_twin_columns", regressor(lambda r: np.array([0.0, 0, 1, 0, 0]))),
        ("repeats_and_leaves_its_input_alone", regressor(lambda r: solve(r) + next(counter))),
        ("repeats_and_leaves_its_input_alone", regressor(lambda r: np.abs(r.target, r.target))),
        (
            "a_batch_is_fitted_like_single_regressions",
            regressor(solve, fit_many=lambda triangles, targets, unexplained: targets),
        ),
        ("takes_part_in_a_search", regressor(lambda r: 0 * r.target)),
    ],
    testing.FitnessFunctionContract: [
        ("gives_one_finite_score_per_equation", fitness(lambda f: -np.log(f.error))),
        ("gives_one_finite_score_per_equation", fitness(lambda f: -f.misfit)),
        ("prefers_the_smaller_error", fitness(lambda f: f.error)),
        ("never_rewards_a_needless_term", fitness(lambda f: f.size - f.error)),
        ("scores_each_equation_on_its_own", fitness(lambda f: -f.error / f.error.max())),
    ],
    testing.TermFilterContract: [
        ("answers_for_any_term_in_any_order", term_filter(lambda *_: False)),
        ("answers_for_any_term_in_any_order", term_filter(lambda *_: next(counter) % 7 > 0)),
        ("takes_part_in_a_search", term_filter(lambda term, *_: bool(term.factors[0]))),
    ],
}
CASES = [(contract, *case) for contract, cases in BROKEN.items() for case in cases]


@pytest.mark.filterwarnings("ignore:.*encountered in log")
@pytest.mark.parametrize(("contract", "name", "part"), CASES, ids=[case[1] for case in CASES])
def test_a_broken_part_is_caught(contract, name, part):
    check = getattr(contract(), f"test_{name}")
    complaints = "pickle|read-only|left out|NoneType|not a valid"
    with pytest.raises((AssertionError, TypeError, ValueError, RuntimeWarning)) as caught:
        check(part)
    assert caught.type is AssertionError or caught.match(complaints)


def test_the_sound_parts_that_those_are_made_from_pass():
    assert testing.GeneTypeContract().failures(gene(wave)) == {}
    assert testing.DifferentiatorContract().failures(differentiator()) == {}
    assert testing.RegressorContract().failures(regressor(solve)) == {}


def test_failures_are_listed_with_their_cause():
    failures = testing.FitnessFunctionContract().failures(fitness(lambda fits: fits.error))
    assert "Higher is better" in failures["test_prefers_the_smaller_error"]
    assert "test_gives_one_finite_score_per_equation" not in failures


def test_a_contract_without_parts_does_not_pass_silently():
    with pytest.raises(AssertionError, match="Set `parts`"):
        testing.RegressorContract().pytest_generate_tests(SimpleNamespace(fixturenames=["part"]))
