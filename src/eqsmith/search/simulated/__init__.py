"""Choose by simulation error, where no equation fits to the noise or the runs are short."""

import math
from collections.abc import Iterator

from eqsmith.errors import InputError
from eqsmith.model import Call
from eqsmith.search.problem import FEWEST_TIMES, Problem
from eqsmith.selection.outcome import DoubtKind

SHORT_SERIES, SHORT_GRID = 50, 16  # times in a run: with fewer, derivatives are poorly known
COARSE_GRID = 20  # points: the stencils of the rows are crude on so few
MOST_FIELDS = 6
MOST_POINTS = 64  # of a grid whose rows were searched; a finer one is too dear to simulate often
LEAST_MISFIT = 0.6  # a lower one shows that the noise was overestimated, and so proves nothing
IMPLAUSIBLE = 0.02  # a probability
CLEAN = 1e-3  # of the left side: rows that fit so closely leave nothing to choose


def choose_by_simulation(problem: Problem) -> Iterator[None]:
    wishes, obstacle = problem.wishes, _obstacle(problem)
    if (outcome := problem.outcome) is not problem.on_rows:
        is_open = problem.on_rows and not (obstacle or problem.domain.space or wishes.functions)
        if is_open and outcome and outcome.estimate and outcome.estimate.model.curves:
            from eqsmith.search.simulated import contests  # the compiler is slow to load

            yield from contests.contest_functions(problem, outcome)
        return
    is_demanded = bool(wishes.hidden or wishes.delays or wishes.per_run)
    if problem.outcome is None and (obstacle or not problem.is_open):
        raise InputError(
            f"Too few samples: derivatives need {FEWEST_TIMES} times in a run, and shorter runs "
            f"cannot be searched by simulation, since {obstacle or 'the library is fixed'}."
        )
    if is_demanded and obstacle:
        raise InputError(
            f"`hidden`, `delays` and `per_run` need a search by simulation, but {obstacle}."
        )
    if not (is_demanded or (problem.is_open and not obstacle)):
        return
    is_proven = not is_demanded and _is_proven(problem)
    if not is_proven or _may_hide_a_state(problem):
        from eqsmith.search.simulated import contests  # the compiler is slow to load

        if is_proven:
            yield from contests.challenge(problem)
        else:
            yield from contests.climb(problem, is_checking=not is_demanded and _may_hold(problem))


def _may_hide_a_state(problem: Problem) -> bool:
    """Eliminating a hidden state, or a coefficient by run, divides a rate by some function."""
    assert problem.outcome
    (equation, *others), wishes = problem.outcome.equations, problem.wishes
    if others or problem.domain.space or problem.known.laws or problem.knowledge[0].target:
        return False
    return (wishes.hidden != 0 or wishes.per_run is not False) and any(
        term.order
        and any(
            isinstance(f.expression, Call) and f.expression.name in ("/", "**")
            for f in term.factors
        )
        for term in equation.terms
    )


def _obstacle(problem: Problem) -> str:
    domain, shapes = problem.domain, [run.shape for run in problem.observations.runs]
    targets = [own.target.as_field for own in problem.knowledge if own.target]
    most = MOST_POINTS * (1 if problem.rows else 8)
    if domain.time is None:
        return "a static problem has no time to simulate through"
    if domain.vectors:
        return "vector laws are searched on their rows"
    if len(domain.modelled) > MOST_FIELDS:
        return f"there are over {MOST_FIELDS} fields"
    if max(math.prod(shape[1:]) for shape in shapes) > most:
        return f"the grid has over {most} points"
    if any(not target or set(target.axes) != {domain.time} for target in targets):
        return "the target is not a plain derivative in time"
    return ""


def _is_proven(problem: Problem) -> bool:
    """Whether the rows' answer is as good as exact, or was integrated down to the noise."""
    outcome, rows = problem.outcome, problem.rows
    if outcome is None or rows is None:
        return False
    figures = outcome.diagnostics.values()
    if problem.known.laws or not outcome.noise or max(own.error for own in figures) < CLEAN:
        return True
    if problem.domain.space:  # noisy frames are a poor start for a wave, or for fine detail
        is_wave = any(equation.target.order > 1 for equation in outcome.equations)
        is_fine = max(math.prod(run.shape[1:]) for run in problem.observations.runs) > COARSE_GRID
        return is_fine and (is_wave or _may_hold(problem))
    is_white = min(own.misfit or 0.0 for own in figures) > LEAST_MISFIT
    return _may_hold(problem) and bool(rows.selections) and is_white


def _may_hold(problem: Problem) -> bool:
    """Whether the rows' answer stands if its simulation turns out to leave only noise."""
    longest = max(run.shape[0] for run in problem.observations.runs)
    if problem.outcome is None or longest < (SHORT_GRID if problem.domain.space else SHORT_SERIES):
        return False
    domain, terms = problem.domain, [t for e in problem.outcome.equations for t in e.terms]
    if domain.inputs and any(domain.time in f.coordinates for t in terms for f in t.factors):
        return False  # where inputs drive a system, a function of time mostly traces a flaw
    if not domain.space and (problem.outcome.probability or 1) < IMPLAUSIBLE:
        return False  # enough faint terms will trace any one curve down to its noise
    kinds = {doubt.kind for doubt in problem.outcome.doubts}
    return kinds.isdisjoint({DoubtKind.UNEXPLAINED, DoubtKind.NO_LAW})
