"""The outcome of a discovery in which some coefficients are functions."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from eqsmith.likelihood.stated_rows import fit_to_rows
from eqsmith.model import Call, Equation, Factor, Model, Term
from eqsmith.model.bases import filled, written_out
from eqsmith.model.calculus import plus, times
from eqsmith.model.curves import PRIME, stand_in, stands_for
from eqsmith.model.model import Law
from eqsmith.search.curves.candidates import Candidate, Contest, uses
from eqsmith.search.curves.naming import named
from eqsmith.search.state import SearchState
from eqsmith.selection.adequacy import is_explained
from eqsmith.selection.doubts import OTHER_STARTS, RIVAL_MARGIN, passed_over
from eqsmith.selection.outcome import Doubt, DoubtKind, FrontEntry, Outcome
from eqsmith.selection.probability import LISTED, shares, verdict_on


def with_functions(plain: Outcome, state: SearchState, contests: Mapping[str, Contest]) -> Outcome:
    """``plain`` is the answer with constants, which becomes the alternative."""
    winners = {field: own.best for field, own in contests.items() if own.best}
    model = _model(plain, state, winners)
    found = fit_to_rows(written_out(model), state.columns.discretisation, state.seed)
    fits = {fit.equation.field: fit for fit in found.fits}
    selections = state.selections or [own.selection() for own in state.populations]
    probability, costs = 1.0, Counter[str]()
    for population, selection in zip(state.populations, selections, strict=True):
        if contest := contests.get(population.field):
            listed = LISTED[is_explained(contest.ranking.best, found.chance)]
            probability *= listed * shares(entry.score for entry in contest.ranking.ranked)[0]
        else:
            probability *= verdict_on(selection, (), state.domain, False).probability
        costs.update((contest.ranking if contest else selection).ranked[0].costs)
    doubts = [doubt for doubt in plain.doubts if doubt.field not in winners]
    doubts += [d for field, own in contests.items() for d in _doubts(field, own, found.chance)]
    diagnostics = {
        field: replace(own, error=fits[field].error, misfit=fits[field].misfit)
        for field, own in plain.diagnostics.items()
    }
    outcome = replace(plain, estimate=found.estimate, doubts=tuple(doubts), diagnostics=diagnostics)
    outcome = named(replace(outcome, probability=probability, costs=dict(costs)), model)
    chosen = [equation for equation in outcome.equations if equation.field in winners]
    entries = [FrontEntry(e, fits[e.field].error, fits[e.field].misfit) for e in chosen]
    order = list(fits).index
    front = sorted((*plain.front, *entries), key=lambda e: (order(e.equation.field), e.complexity))
    passed = replace(
        plain.qualified([passed_over(chosen[0])]),
        probability=min(plain.probability or 0.0, math.prod(map(_plain_share, contests.values()))),
        alternatives=(),
    )
    return replace(outcome, front=tuple(front), alternatives=(passed,))


def _model(plain: Outcome, state: SearchState, winners: Mapping[str, Candidate]) -> Model:
    equations = [
        Equation(own.proposal.target, tuple(own.proposal.constants), tuple(own.coefficients))
        if (own := winners.get(equation.field))
        else equation
        for equation in plain.equations
    ]
    model, domain = Model.of(equations), state.domain
    taken, laws, chosen = {*domain.names, *domain.axes}, [], {}
    for law in model.laws:
        own, right = winners.get(law.field), law.right
        for part, curve in zip(own.proposal.functions, own.curves, strict=True) if own else ():
            name = _name(part.term, taken)
            taken.add(name)
            chosen[name] = curve[0], curve[1].tolist()
            for order, term in uses(part, domain):
                function = stand_in(name + PRIME * order, part.span.argument)
                right = plus(right, times(function, term.expression))
        laws.append(Law(law.target, right))
    return filled(replace(model, laws=tuple(laws)), chosen)


def _name(term: Term, taken: set[str]) -> str:
    """D for a diffusivity, and otherwise the first free letter."""
    axes = term.as_field.axes if term.as_field else ()
    letters = "D" * (len(axes) == 2) + "fghpq"
    names = (letter + str(number or "") for number in range(len(taken) + 1) for letter in letters)
    return next(name for name in names if name not in taken)


def _plain_share(contest: Contest) -> float:
    ranked = contest.ranking.ranked
    pairs = zip(shares(entry.score for entry in ranked), ranked, strict=True)
    return next((share for share, entry in pairs if entry.fit not in contest.candidates), 0.0)


def _doubts(field: str, contest: Contest, chance: float | None) -> Iterator[Doubt]:
    best, *others = contest.ranking.ranked
    if not is_explained(best.fit, chance):
        yield Doubt(
            DoubtKind.UNEXPLAINED,
            field,
            f"Even with unknown functions, the equation for {field} leaves a residual of "
            f"{best.fit.error:.2g} times its left side, which is more than noise explains.",
            "Leave `functions` to the data, or include further fields and inputs.",
        )
    for rival in (other.fit for other in others[:1] if best.score - other.score < RIVAL_MARGIN):
        terms = ", ".join(f"{_readable(term):.4g}" for term in rival.equation.terms)
        message = f"An equation for {field} with the terms {terms} fits about as well."
        yield Doubt(DoubtKind.RIVAL, field, message, OTHER_STARTS)


def _readable(term: Term) -> Term:
    def shown(factor: Factor) -> Factor:
        node = factor.expression
        found = stands_for(node)
        return Factor(replace(node, name=found[0])) if found and isinstance(node, Call) else factor

    return Term(tuple(map(shown, term.factors)))
