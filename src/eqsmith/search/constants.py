"""The last approach: the same terms with fewer constants, and the sums that they conserve."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from eqsmith.data import Observations
from eqsmith.model import Equation, Field, Number, Uncertainty
from eqsmith.model.calculus import plus, times
from eqsmith.model.estimate import Estimate
from eqsmith.model.monomials import value_of
from eqsmith.model.notation import text
from eqsmith.search.problem import Problem
from eqsmith.selection.coincidences import round_whole, tie_alike, tie_any
from eqsmith.selection.conservation import Balance, Sum, as_relation, derived, is_steady, is_whole
from eqsmith.selection.constraints import Constraints
from eqsmith.selection.doubts import passed_over
from eqsmith.selection.outcome import Doubt, DoubtKind, Outcome
from eqsmith.selection.reactions import reaction_text, reactions_of

GRID_PRECISION = 1e-4  # of a value, at most: on clean data it errs by about the residual


def share_constants(problem: Problem) -> Iterator[None]:
    if (outcome := problem.outcome) and not (outcome.estimate and outcome.estimate.model.curves):
        data, sums = problem.observations, problem.conserved
        if sums:
            others = tuple(_conserving(other, sums, data) for other in outcome.alternatives)
            outcome = replace(_conserving(outcome, sums, data), alternatives=others)
        problem.outcome = _shared(outcome, problem)
    yield from ()


def _shared(outcome: Outcome, problem: Problem) -> Outcome:
    """Standard errors say little where no law fits, so there the outcome stays as it is. Nothing
    is tied unasked in a fixed library's answer, nor among the user's parameters."""
    data, may_tie = problem.observations, problem.is_open and not problem.known.laws
    is_lawless = any(d.kind in (DoubtKind.UNEXPLAINED, DoubtKind.NO_LAW) for d in outcome.doubts)
    if is_lawless or not (constraints := _constraints(outcome)).is_free.any():
        return outcome
    if may_tie:
        tie_alike(constraints)
    is_series = bool(data.domain.time) and not data.domain.space
    sums: list[Sum] = []
    if is_series and len(data.domain.modelled) > 1:
        sums = (balance := Balance(constraints)).sums(data)
        for weights in filter(is_whole, sums if may_tie else ()):
            balance.impose(weights)
    is_network = is_series and _are_amounts(data) and not problem.origin.offsets
    reactions = reactions_of(constraints) if is_network else []
    if may_tie:
        round_whole(constraints)
        tie_any(constraints)
    relations = (as_relation(weights, data) for weights in sums if weights not in problem.conserved)
    outcome = replace(_under(outcome, constraints), relations=(*outcome.relations, *relations))
    if reactions:
        listed = "; ".join(reaction_text(reaction, constraints) for reaction in reactions)
        outcome = replace(outcome, notes=(*outcome.notes, f"As reactions: {listed}."))
    return outcome


def _conserving(outcome: Outcome, sums: Sequence[Sum], data: Observations) -> Outcome:
    """Terms that cancel within their errors are made to cancel exactly. Where the terms do not
    match, the field that is fitted worst takes its law from the others."""
    constraints = _constraints(outcome)
    tie_alike(constraints)
    balance = Balance(constraints)
    usable = [weights for weights in sums if weights.keys() <= set(balance.fields)]
    for weights in usable:
        balance.impose(weights)
    outcome = _under(outcome, constraints)
    if not all(map(balance.keeps, usable)):
        order = sorted(balance.fields, key=lambda name: -outcome.diagnostics[name].error)
        outcome = _rewritten(outcome, derived(constraints.reduced()[0], usable, order))
    for weights in sums:
        name = text(plus(*(times(Number(w), Field(field)) for field, w in weights.items())))
        if weights not in usable:
            message = f"{name} is not conserved: its fields' equations have unlike left sides."
            remedy = "Set their left sides with `target`."
        elif not is_steady(weights, data):
            message = f"The equations conserve {name}, but in the data it varies beyond the noise."
            remedy = "Check the sum's weights and the fields' units, or drop `conserved`."
        else:
            outcome = replace(outcome, relations=(*outcome.relations, as_relation(weights, data)))
            continue
        doubt = Doubt(DoubtKind.UNEXPLAINED, next(iter(weights)), message, remedy)
        outcome = replace(outcome, doubts=(*outcome.doubts, doubt))
    return outcome


def _constraints(outcome: Outcome) -> Constraints:
    """A parameter that varies by run takes no part."""
    estimate = outcome.estimate or Estimate.of(outcome.equations)
    residual = max((own.error for own in outcome.diagnostics.values()), default=0.0)
    constraints = Constraints(estimate, min(residual, GRID_PRECISION))
    if any(p.by_run for p in estimate.model.parameters) or np.isnan(estimate.covariance).any():
        constraints.is_free[:] = False
    return constraints


def _are_amounts(data: Observations) -> bool:
    """Whether no field falls further below zero than noise would take it."""
    fields = (run.fields[name] for run in data.runs for name in data.domain.modelled)
    return len(data.domain.modelled) > 1 and all(
        np.nanmin(own, initial=0) >= -0.25 * np.nanmax(own, initial=0)
        for own in (np.asarray(field[:: len(field) // 1000 + 1]) for field in fields)
    )


def _under(outcome: Outcome, constraints: Constraints) -> Outcome:
    """The equations keep their terms. Their numbers are told by their values."""
    if not constraints:
        return outcome
    (estimate, values), free = constraints.reduced(), constraints.estimate.model
    before = dict(zip(free.names, free.values.tolist(), strict=True))
    numbers = {before[name]: values[name] for name in values}
    errors = dict(zip(free.values.tolist(), constraints.errors(), strict=True))
    for coefficient, _ in (monomial for law in free.laws for monomial in law.monomials):
        old = value_of(coefficient, before)
        numbers[old] = value_of(coefficient, values)
        (errors[old],) = constraints.errors(constraints.linear(coefficient)[0][None])
    changed = {e: _renumbered(e, numbers, errors, estimate.reach) for e in outcome.equations}
    return replace(
        outcome,
        equations=tuple(changed.values()),
        front=tuple(
            replace(e, equation=changed.get(e.equation, e.equation)) for e in outcome.front
        ),
        estimate=estimate,
        alternatives=tuple(_facing(other, changed) for other in outcome.alternatives),
    )


def _facing(other: Outcome, changed: Mapping[Equation, Equation]) -> Outcome:
    """An alternative names the answer as it now stands."""
    doubts = (
        passed_over(changed[d.rival]) if d.rival and d.rival in changed else d for d in other.doubts
    )
    return replace(other, doubts=tuple(doubts))


def _renumbered(
    equation: Equation, numbers: Mapping[float, float], errors: Mapping[float, float], reach: float
) -> Equation:
    """An exact coefficient keeps the error with which it was measured."""
    known = []
    for old, own in zip(equation.coefficients, equation.uncertainties, strict=False):
        value, (low, high) = numbers.get(old, old), own.interval
        if error := errors.get(old):
            ends = value - reach * error, value + reach * error
            known.append(Uncertainty(error, ends, abs(value) / error))
        else:
            known.append(replace(own, interval=(min(low, value), max(high, value))))
    terms = (
        term.with_constants([numbers.get(c.value, c.value) for c in term.constants])
        for term in equation.terms
    )
    values = tuple(numbers.get(old, old) for old in equation.coefficients)
    return replace(equation, terms=tuple(terms), coefficients=values, uncertainties=tuple(known))


def _rewritten(outcome: Outcome, estimate: Estimate) -> Outcome:
    before = outcome.estimate.model.laws if outcome.estimate else ()
    laws = zip(estimate.model.laws, estimate.equations(), strict=True)
    new = {law.field: equation.ordered() for law, equation in laws if law not in before}
    return replace(
        outcome,
        equations=tuple(new.get(e.field, e) for e in outcome.equations),
        estimate=estimate,
        diagnostics={
            name: replace(own, contributions=()) if name in new else own
            for name, own in outcome.diagnostics.items()
        },
        notes=(
            *outcome.notes,
            *(f"The equation for {name} follows from the others and `conserved`." for name in new),
        ),
    )
