"""Try unknown functions as coefficients, where constants leave the rows unexplained."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from eqsmith.errors import InputError
from eqsmith.likelihood.fit import Fit
from eqsmith.model import Coordinate, Field, Term
from eqsmith.model.bases import Span
from eqsmith.search.conclusion import conclude
from eqsmith.search.curves.answer import with_functions
from eqsmith.search.curves.candidates import Candidate, Contest
from eqsmith.search.curves.formulas import short_equations
from eqsmith.search.curves.screening import FUNCTION_COST, Proposal, Varying, screened
from eqsmith.search.curves.sizing import Products, smooth_basis, span_of
from eqsmith.search.population import Population
from eqsmith.search.problem import Problem
from eqsmith.search.state import SearchState
from eqsmith.selection.adequacy import is_explained
from eqsmith.selection.outcome import DoubtKind, Outcome
from eqsmith.selection.prior import ORDER_COST

FEWEST_VALUES, MOST_FIELDS = 12, 4  # of an argument; fields that are tried as arguments
PLIABLE = 3  # constants inside one factor, with which it can mimic a function of time or place
HOPEFUL = 3.0  # the fall in misfit that a better basis and better weights may still bring
LEAST_GAIN = 0.8  # the share of the squared residual that a useful function leaves at most
ROWS_PER_NUMBER = 3  # rows with signal, for each number that is fitted
TRACING = 3  # times as many numbers, with which a bare function of time must fail


def search_functions(problem: Problem) -> Iterator[None]:
    outcome, wishes, wish = problem.outcome, problem.wishes, problem.wishes.functions
    if wish is False or not (wish or (outcome and problem.is_open)):
        return
    fields = list(_suspects(outcome)) if outcome and not wish else problem.domain.modelled
    others = problem.known.laws, wishes.hidden, wishes.delays, wishes.per_run
    is_other = outcome is not problem.on_rows or any(others)
    state = problem.rows if fields and not is_other else None
    if not (state and outcome):
        if wish:
            raise InputError(
                "`functions` needs scalar differential equations on well-sampled runs, without "
                "`known`, hidden states, delays, parameters by run or driving noise. State the "
                "model to `fit` instead, with a function such as D(x)."
            )
        return
    if not (wish or state.columns.noisy):  # nothing then tells a law from a traced curve
        return
    products, spans = Products(state.columns), list(_spans(state))
    winners: dict[str, Contest] = {}
    for place, population in enumerate(state.populations):
        if population.field not in fields:
            continue
        before = population.best
        contest = yield from _contest(state, population, spans, products, bool(wish))
        if population.best is not before and population.is_explained:  # a short formula
            kept = list(state.selections or [own.selection() for own in state.populations])
            state.selections = [*kept[:place], population.selection(), *kept[place + 1 :]]
            problem.outcome = problem.on_rows = outcome = conclude(state)
        if contest:
            winners[population.field] = contest
    if winners:
        problem.outcome = with_functions(outcome, state, winners)


def _suspects(outcome: Outcome) -> Iterator[str]:
    """The fields whose equations are unexplained, lean on a coordinate or on a formula so pliable
    that it may stand in for one, or are dubious though they cost as much as a function."""
    failed = {DoubtKind.UNEXPLAINED, DoubtKind.NO_LAW}
    for equation in outcome.equations:
        doubts = {doubt.kind for doubt in outcome.doubts if doubt.field == equation.field}
        leans = any(
            len(f.constants) >= PLIABLE or f.coordinates for t in equation.terms for f in t.factors
        )
        is_dear = equation.complexity + ORDER_COST * (equation.target.order - 1) > FUNCTION_COST
        is_mixed = any(len({*own.axes}) > 1 for t in equation.terms for own in t.fields)
        is_mimic = is_mixed and equation.target.order > 1  # such terms fit any narrow band of waves
        if doubts & failed or leans or (is_dear and (doubts or is_mimic)):
            yield equation.field


def _spans(state: SearchState) -> Iterator[Span]:
    domain, samples = state.domain, state.columns.discretisation.samples
    arguments: list[Coordinate | Field] = list(map(Coordinate, domain.axes))
    for argument in arguments + [Field(name) for name in domain.fields[:MOST_FIELDS]]:
        span = span_of(argument, state.observations, samples)
        if span and span.count >= FEWEST_VALUES:
            yield span


def _contest(
    state: SearchState,
    population: Population,
    spans: list[Span],
    products: Products,
    is_demanded: bool,
) -> Generator[None, None, Contest | None]:
    """None unless a function wins. Short formulas that it suggests join the population."""
    contest, chance = Contest(population, products, is_demanded), population.rows.chance
    for leader in population.leaders:
        library = state.library.first.get(leader.equation.target, ())
        for own in screened(population, leader, library, spans, products):
            may_win = own.of_leader < 1 / HOPEFUL or _is_near(leader, chance)
            if is_demanded or (may_win and own.of_constants < LEAST_GAIN):
                contest.enter(own.proposal, leader.state.weights)
            yield
    if is_demanded:
        yield from contest.simplify()
        return contest if contest.best else None
    if not any(_is_near(fit, chance) for fit in contest.candidates):
        return None
    yield from contest.simplify()
    best = contest.best
    if not (best and is_explained(best.fit, chance)) or _traces(best, contest, state, spans):
        return None
    short = [
        e for e in short_equations(best, state.library.primitives) if population.knowledge.admits(e)
    ]
    population.polish(short, best.fit.state.weights)
    population.fit([e for e in short if not any(t.constants for t in e.terms)])
    population.prune()
    contest.ranking.add([population.best])
    return contest if contest.ranking.best is best.fit else None


def _is_near(fit: Fit, chance: float | None) -> bool:
    return is_explained(replace(fit, misfit=max((fit.misfit or 0.0) / HOPEFUL, 1.0)), chance)


def _traces(best: Candidate, contest: Contest, state: SearchState, spans: list[Span]) -> bool:
    """Whether the data hold so little that a function would fit them whatever their law."""
    fit, target = best.fit, best.proposal.target
    heights = state.columns.column(target) ** 2 * fit.state.weights
    if (heights > 4 * max(fit.misfit or 0.0, 1.0)).sum() < ROWS_PER_NUMBER * best.size:
        return True
    if not (state.is_series and spans and isinstance(spans[0].argument, Coordinate)):
        return False
    bare = Proposal(target, frozenset([Varying(Term(), spans[0])]))
    traced = contest.fitted(bare, [smooth_basis(spans[0], TRACING * best.size)], fit.state.weights)
    return is_explained(traced.fit, state.rows.chance)
