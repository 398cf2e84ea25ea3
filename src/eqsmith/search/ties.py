"""Other laws that the data cannot tell from one field's answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from eqsmith.deadline import heed_deadline
from eqsmith.model import Equation, Term
from eqsmith.search.population import Population
from eqsmith.search.state import SearchState
from eqsmith.selection.adequacy import fits_as_well
from eqsmith.selection.probability import MOST_LAWS, Verdict, verdict_on
from eqsmith.selection.ranking import Ranked, Selection
from eqsmith.selection.relations import BLURRED, EXACT, Disguise, disguises
from eqsmith.selection.twins import twin_of


def with_ties(
    state: SearchState, population: Population, selection: Selection
) -> tuple[Selection, list[Disguise]]:
    """Only the stencils' errors part exact equations of one length, so the plainest wins."""
    heed_deadline()
    ties, best = _ties_of(state, population, selection), selection.fit
    if ties and state.domain.space and len(ties[0].rival.terms) == len(best.equation.terms):
        rival = _ranked(state, population, selection, ties[0].rival)
        if rival.score > selection.ranked[0].score and max(rival.fit.error, best.error) < EXACT:
            first = rival._replace(fit=state.rows.assessed(rival.fit, population.knowledge.fixed))
            selection = replace(selection, ranked=[first, *selection.ranked])
            ties = _ties_of(state, population, selection)
    return selection, ties


def _ties_of(state: SearchState, population: Population, selection: Selection) -> list[Disguise]:
    """The plainest first."""
    knowledge, equation = population.knowledge, selection.fit.equation.ordered()
    on_rows = state.rows.fit(equation, population.best.state.weights, knowledge.fixed)
    library = plain_terms(state, population, equation.target)
    ties = list(
        disguises(state.rows, state.method, knowledge, on_rows, population.is_explained, library)
    )
    if state.domain.space:
        told = [tie.rival.terms for tie in ties]
        ties += [tie for tie in _multiples(selection) if tie.rival.terms not in told]
    is_timed = any(f.coordinates and f.constants for term in equation.terms for f in term.factors)
    if is_timed and state.is_series and selection.is_explained:
        twin = twin_of(state.rows, on_rows, knowledge.fixed)
        ties += [Disguise(None, twin.equation.ordered())] if twin else []
    return sorted(ties, key=lambda tie: tie.rival.complexity)


def _multiples(selection: Selection) -> Iterator[Disguise]:
    """Two terms that each explain the left side alone are multiples of each other."""
    best, *others = (fit for _, fit, _ in selection.ranked[:MOST_LAWS])
    own = best.equation
    for fit in others if len(own.terms) == 1 and selection.is_explained else ():
        rival = fit.equation
        is_single = rival.target == own.target and len(rival.terms) == 1 and rival.is_plain
        is_close = fit.error < BLURRED and fits_as_well(fit, best, selection.chance)
        if is_single and is_close and rival.terms[0].fields != own.terms[0].fields:
            ratio = rival.coefficients[0] / own.coefficients[0]
            yield Disguise(Equation(own.terms[0], rival.terms, (ratio,)), rival)


def plain_terms(state: SearchState, population: Population, target: Term) -> list[Term]:
    first = state.library.first
    listed = first.get(target) or next(iter(first.values()), [])
    return [term for term in listed if term.is_plain and population.knowledge.allows(term, target)]


def verdict_with(
    state: SearchState, population: Population, selection: Selection, ties: Sequence[Disguise]
) -> Verdict:
    rivals = {frozenset(tie.rival.terms): tie.rival for tie in ties}.values()
    entries = [_ranked(state, population, selection, rival) for rival in rivals]
    return verdict_on(selection, entries, state.domain, not state.library.width)


def _ranked(
    state: SearchState, population: Population, selection: Selection, rival: Equation
) -> Ranked:
    """A tie fits as the answer does, so their scores differ by their complexity alone."""
    top, best, costs = selection.ranked[0]
    fit = next((fit for _, fit, _ in selection.ranked if fit.equation == rival), None)
    fit = fit or state.rows.fit(rival, population.best.state.weights, population.knowledge.fixed)
    more = rival.complexity - best.equation.complexity
    return Ranked(top - more, fit, {**costs, "terms": costs.get("terms", 0) + more})
