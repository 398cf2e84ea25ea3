"""The first stage: screen ever rarer terms and higher orders, for as long as the data ask."""

import itertools
from collections.abc import Iterator, Sequence

from eqsmith.deadline import heed_deadline
from eqsmith.likelihood.fit import NEEDLESS_GAIN, UNLUCKY_MISFIT
from eqsmith.model import Equation, Term
from eqsmith.search.breeding import breed
from eqsmith.search.epoch import run_epoch
from eqsmith.search.integration import confirm
from eqsmith.search.nesting import nest
from eqsmith.search.population import Population
from eqsmith.search.shortlists import draw_up_shortlists
from eqsmith.search.state import SearchState
from eqsmith.selection.adequacy import POOR_ERROR, TOLERABLE_ERROR
from eqsmith.selection.prior import FLAWS, clocks
from eqsmith.selection.spelling import series_in

MOST_REWEIGHTINGS = 4  # epochs on the same terms; the best equation seldom changes after two
RUNNERS_UP = 8
FEW_SAMPLES = 50  # among so few noisy ones, some rare function always fits by accident
FEW_FIELDS = 4  # with more, functions of them are too many to try on a law that fits
# Complexities. Three simple terms are no disguise for a higher order. Four terms, or one above
# the third degree, may be the power series of a function.
BRIEF, LONG, CUBIC = 3.9, 5.0, 1.7


def widen(state: SearchState) -> Iterator[None]:
    library, active = state.library, state.populations
    heed_deadline()
    draw_up_shortlists(state)
    while True:
        yield from _converge(state, active)
        misfits = [own.best.misfit or 0 for own in state.populations if not own.is_explained]
        if misfits and not library.width and max(misfits) < UNLUCKY_MISFIT:
            confirm(state)
        if missed := [own for own in active if own.shortlist and not own.is_explained]:
            for own in missed:
                own.drop_shortlist()
            yield from _converge(state, missed)
        for order in _higher_orders(state):
            higher = [own for own in active if _may_be_higher(own, order)]
            yield from _converge(state, [own for own in higher if own.add_target(order)])
        if library.width:
            yield from breed(state, active)
        active = [own for own in state.populations if _wants_more(state, own)]
        if not active or library.width == state.method.search.scope.widest:
            break
        for own in active:
            own.drop_shortlist()
        leaders = [fit.equation for own in active for fit in own.leaders]
        library.widen(state.columns.discretisation.samples, leaders)
    if active and library.grows_trees:
        # A function in one equation of a system is likely to be in another too.
        is_small = state.is_series and len(state.populations) <= FEW_FIELDS
        yield from nest(state, active, state.populations if is_small else ())


def _converge(state: SearchState, populations: Sequence[Population]) -> Iterator[None]:
    """List the terms, then run epochs until renewing the weights finds nothing better."""
    for population in populations:
        for target in population.open_targets:
            terms = _worth_trying(state, population, target)
            terms = [term for term in terms if population.knowledge.allows(term, target)]
            for term in terms:
                heed_deadline()
                population.foreign.discard(state.columns.index(term))
            state.library.first.setdefault(target, terms)
    for _ in range(MOST_REWEIGHTINGS):
        if not run_epoch(state, populations):
            return
        yield


def _higher_orders(state: SearchState) -> tuple[int, ...]:
    is_simple = state.is_series and len(state.domain.modelled) == 1
    is_widest = state.library.width == 2
    return (2, 3, 4) if is_widest and (is_simple or state.domain.time is None) else (2,)


def _may_be_higher(population: Population, order: int) -> bool:
    """Whether an equation of this order could win."""
    equation, error, domain = population.best.equation, population.best.error, population.domain
    if order > 2:  # rare, and dear to search
        is_contrived = any(term.constants for term in equation.terms) or clocks(equation, domain)
        return not population.is_explained and bool(error > TOLERABLE_ERROR or is_contrived)
    is_weak = equation.complexity > BRIEF or error > POOR_ERROR
    is_alone = len(domain.modelled) == 1 and population.columns.noisy is not None
    return not population.is_explained or (is_weak and is_alone)


def _wants_more(state: SearchState, population: Population) -> bool:
    best = population.best
    is_scant = state.track is not None and len(state.track.times) < FEW_SAMPLES
    is_noisy = best.error > FLAWS and (best.misfit or 0) < 2 * UNLUCKY_MISFIT
    if population.is_exact or (is_scant and is_noisy):
        return False
    if not population.is_settled or _may_be_series(state, best.equation):
        return True
    if _has_structure_left(population):
        return True
    if state.library.width and state.library.grows_trees and best.equation.complexity > BRIEF:
        return True  # it took rare terms, and those of trees have not been tried yet
    is_long = best.equation.complexity > LONG or any(
        t.complexity > CUBIC for t in best.equation.terms
    )
    return is_long and state.is_series and len(state.domain.modelled) <= FEW_FIELDS


def _has_structure_left(population: Population) -> bool:
    """Whether a longer equation fits far better than its further terms would by chance. Too dear
    to be chosen, they may still be tracing one function."""
    best, ranking = population.best, population.ranking
    for fit in itertools.islice(ranking, RUNNERS_UP) if best.misfit else ():
        further = len(set(fit.equation.terms) - set(best.equation.terms))
        gain = ranking.rows * (best.misfit or 0) / max(fit.misfit or 0, 0.5) - ranking.rows
        if fit.equation.target == best.equation.target and gain > NEEDLESS_GAIN * (1 + further):
            return not ranking.prior.is_suspect(fit)
    return False


def _may_be_series(state: SearchState, equation: Equation) -> bool:
    """Whether some terms may be the start of a function's power series. In an ODE, any two
    products that share a factor look so, and there the equation's length is the better sign."""
    groups = series_in(equation)
    return any(not (v.axes or state.is_series) or not cofactor.factors for v, cofactor in groups)


def _worth_trying(state: SearchState, population: Population, target: Term) -> list[Term]:
    """Columns are dear, so whatever trees can try on their sketch is left to them."""
    library = state.library
    if population.shortlist:
        return population.shortlist
    terms = library.listed(population.field, target)
    if not (library.width and library.grows_trees):
        return terms
    is_new = target not in library.first or library.is_vast
    # A sketch of a grid is blurred, so there the commonest terms get their columns all the same.
    is_blurred = not state.is_series and library.width == 1 and not population.is_settled
    return [
        term
        for term in terms
        if (is_new and term.is_plain)
        or (is_blurred and not term.constants)
        or not library.suits_trees(term, target)
    ]
