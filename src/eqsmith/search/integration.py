"""A last stage for ODEs: choose among the finalists by how closely solutions follow the data."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from eqsmith.evaluation.arena import Rules
from eqsmith.likelihood.defects import crude_error, states_of
from eqsmith.likelihood.fit import NEEDLESS_GAIN, UNLUCKY_MISFIT, Fit, fit_and_round
from eqsmith.likelihood.shooting import MultipleShot, ShootingLikelihood
from eqsmith.likelihood.track import Track
from eqsmith.likelihood.tuning import tightest_shot
from eqsmith.model import Equation, Term
from eqsmith.plugin.contracts import Candidate
from eqsmith.search.evolution.islands import Island
from eqsmith.search.population import Population
from eqsmith.search.state import SearchState
from eqsmith.selection.adequacy import NOISE_DOUBT, OVERESTIMATE, POOR_ERROR, USELESS_ERROR
from eqsmith.selection.ranking import Ranked, Ranking, Selection, shape

# Samples times squared states, beyond which the rows decide. Where only that times the fields is
# beyond it, their choice is refitted.
MOST_WORK = 300_000
MOST_POOL_VALUES = 4_000_000  # of the columns that are screened again: 32 MB
MOST_SWEEPS = 4  # over the fields; two usually settle them
CONFIRMING_MISFIT = 1.1  # confirming ends the search, so it asks for more than passing
CLEAN = 1e-4  # of the left side: below it, integrating cannot change the choice of terms
FINALISTS = 6  # of the earlier ranking; twice as many come from screening again


def choose_by_integration(state: SearchState) -> Iterator[None]:
    """Improve one field's equation at a time, until none changes."""
    if not state.track or not (shot := _first_shot(state, state.track)):
        return
    populations = state.populations
    is_dear = _work(state.track, shot.system) * len(populations) > MOST_WORK
    is_clean = all(own.is_exact and own.best.error < CLEAN for own in populations)
    if is_dear or (is_clean and _is_explained(state, shot) and _holds_the_best(state, shot)):
        _select(state, shot, [own.ranking.ranked for own in populations])
        return
    rankings: dict[int, Ranking] = {}
    settled = 0
    for turn in range(MOST_SWEEPS * len(populations)):
        position = turn % len(populations)
        ranking = _contest(state, shot, position, rankings.get(position), turn)
        rankings[position], settled = ranking, settled + 1
        if ranking.best.state is not shot:
            shot, settled = _retuned(state, ranking.best.state), 0
        if len(rankings) == len(populations):
            _select(state, shot, [own.ranked for own in rankings.values()])
        yield
        if settled == len(populations):
            return


def confirm(state: SearchState) -> None:
    """A series has few rows, so its law may look poor by chance. Integrating it is surer."""
    if not state.track or not (shot := _first_shot(state, state.track)):
        return
    is_close = shot.misfit <= CONFIRMING_MISFIT and _is_explained(state, shot)
    if is_close and _holds_the_best(state, shot):
        for population in state.populations:
            population.confirmed = population.best


def _select(state: SearchState, shot: MultipleShot, rankings: Sequence[Sequence[Ranked]]) -> None:
    """Only a solution that follows the data to within their noise, as the fit assumes, counts."""
    chance = NEEDLESS_GAIN / shot.defects.track.count
    state.selections = [
        Selection([first._replace(fit=shot.fit(position)), *others], chance, True)
        for position, (first, *others) in enumerate(rankings if _is_explained(state, shot) else ())
    ]


def _is_explained(state: SearchState, shot: MultipleShot) -> bool:
    track = shot.defects.track
    chance = NEEDLESS_GAIN / track.count
    # Few samples fix the noise poorly, but that must not excuse a contorted equation.
    rough = sum(own.best.equation.complexity for own in state.populations)
    is_brief = round(sum(equation.complexity for equation in shot.system) - rough, 2) <= 0
    return not track.looseness and shot.misfit < NOISE_DOUBT + chance / 2 + 2 * chance**2 * is_brief


def _holds_the_best(state: SearchState, shot: MultipleShot) -> bool:
    pairs = zip(shot.system, state.populations, strict=True)
    return all(equation.target == own.best.equation.target for equation, own in pairs)


def _first_shot(state: SearchState, track: Track) -> MultipleShot | None:
    """From the best equations or, if those stray from the data, from the best plain ones."""
    shots: list[MultipleShot] = []
    fixed = [own.knowledge.fixed for own in state.populations]
    systems = ([_start(own, plain) for own in state.populations] for plain in (False, True))
    for system in dict.fromkeys(map(tuple, systems)):
        is_empty = not any(equation.terms for equation in system)
        if is_empty or not _can_integrate(system) or _work(track, system) > MOST_WORK:
            continue
        path = {field: track.smooth(field) for field in states_of(system)}
        shots += filter(None, [tightest_shot(track, system, fixed, path)])
        if shots and _slack(shots[-1]) < (0, 2):
            break
    return _retuned(state, min(shots, key=_slack)) if shots else None


def _start(population: Population, plain: bool) -> Equation:
    """Of the lowest order that explains anything: higher ones get their turn later."""
    fits = list(population.ranking)
    fits = [fit for fit in fits if not plain or fit.equation.is_plain] or fits
    useful = [fit for fit in fits if fit.error < USELESS_ERROR or fit is fits[0]]
    humblest = min(useful, key=lambda fit: fit.equation.target.complexity)
    is_contested = len(population.domain.modelled) > 1 or not population.is_explained
    return (humblest if is_contested else fits[0]).equation


def _retuned(state: SearchState, shot: MultipleShot) -> MultipleShot:
    track, path = shot.defects.track, shot.defects.path
    if not track.looseness and shot.misfit < UNLUCKY_MISFIT:
        track = track.with_noise_about(path)
    fixed = [own.knowledge.fixed for own in state.populations]
    return tightest_shot(track, shot.system, fixed, path) or shot


def _contest(
    state: SearchState, shot: MultipleShot, position: int, earlier: Ranking | None, turn: int
) -> Ranking:
    """Rank other equations for one field against its present one."""
    population, fixed = state.populations[position], [p.knowledge.fixed for p in state.populations]
    knowledge = population.knowledge
    grid_error = 0.0
    if shot.misfit > OVERESTIMATE:
        grid_error = min(crude_error(shot.defects, shot.system), 1.0)
    likelihood = ShootingLikelihood(shot, position, fixed, grid_error)
    ranking = Ranking(likelihood, knowledge, state.method.fitness, shape)
    ranking.add([shot.fit(position, grid_error)])

    def attempt(equations: Iterable[Equation], near: Fit) -> None:
        def fit(starts: Sequence[tuple[Equation, Fit | None]]) -> Sequence[Fit | None]:
            jobs = [
                job
                for equation, origin in starts
                if _can_integrate([*shot.system[:position], equation, *shot.system[position + 1 :]])
                and ranking.untried([equation])
                and (job := likelihood.job(equation, (origin or near).state))
            ]
            state.fitted += len(jobs)
            return [f for f in state.run.fits(jobs) if f and knowledge.has_signs(f.equation)]

        ranking.add(fit_and_round(list(equations), fit, knowledge.admits))

    finalists = _distinct(fit.equation for fit in earlier or population.ranking)
    if not earlier:  # their rows are sharper than those of the ranking
        finalists += population.bred.get(shot.system[position].target, [])[: FINALISTS // 2]
    if not earlier and len(state.populations) == 1:
        finalists += [fit.equation for fit in population.leaders if fit.error < POOR_ERROR]
    attempt([*finalists, *_proposals(state, shot, position, turn)], ranking.best)
    ranking.eliminate(attempt)
    return ranking


def _proposals(state: SearchState, shot: MultipleShot, position: int, turn: int) -> list[Equation]:
    """Screen all evaluated terms again, under the fit linearised about the current path."""
    population, equation = state.populations[position], shot.system[position]
    if state.method.search.scope.listed:
        return []
    knowledge, count = population.knowledge, shot.defects.track.count
    allowed = (state.columns.terms[i] for i in population.rules(equation.target).allowed)
    usable = [term for term in allowed if _can_read(term, shot.system)]
    offered = sorted(usable, key=lambda term: term.complexity)
    offered = offered[: MOST_POOL_VALUES // len(shot.residual)]
    required = knowledge.required_in(equation)
    if not (terms := list(dict.fromkeys([*equation.terms, *required, *offered]))):
        return []
    rows = shot.defects.columns(terms, equation.target.fields[0])
    rows[~np.isfinite(rows).all(axis=1)] = 0.0
    rows = np.vstack([rows, equation.coefficients @ rows[: len(equation.terms)] - shot.residual])
    others = [part for index, part in enumerate(shot.design) if index != position and len(part)]
    if others:  # the other equations' coefficients are free to follow
        basis = np.linalg.qr(np.vstack(others).T)[0]
        rows -= (rows @ basis) @ basis.T
    index = {term: number for number, term in enumerate(terms)}
    rules = Rules(
        len(terms),
        np.flatnonzero(rows[:-1].any(axis=1)).tolist(),
        [index[term] for term in required],
        {index[term]: sign for term, sign in knowledge.signs.items() if term in index},
    )
    # Scaled so that the present fit is a little worse than perfect, and a better one shows.
    chance = NEEDLESS_GAIN / count
    scale = 1 + 2 * chance if _is_explained(state, shot) else shot.misfit
    island = Island(
        state.method,
        [*terms, equation.target],
        rows,
        np.full(rows.shape[1], scale / shot.misfit),
        rules,
        [Candidate(rules.target, tuple(range(len(equation.terms))))],
        f"{state.seed} path {turn}",
        count,
        chance,
    )
    (found,) = state.run.islands([island])
    state.fitted += found.fitted
    chosen = (scored.candidate.terms for scored in found.scored[: 2 * FINALISTS])
    return [Equation(equation.target, tuple(terms[i] for i in own), ()) for own in chosen]


def _work(track: Track, system: Sequence[Equation]) -> int:
    return len(track.times) * len(states_of(system)) ** 2


def _can_integrate(system: Sequence[Equation]) -> bool:
    if not all(e.target.as_field and e.target.as_field.axes for e in system):
        return False
    return all(_can_read(term, system) for equation in system for term in equation.terms)


def _can_read(term: Term, system: Sequence[Equation]) -> bool:
    orders = {e.field: len(e.target.fields[0].axes) for e in system}
    is_state = all(len(f.axes) < orders.get(f.name, math.inf) for f in term.fields)
    return is_state and all(factor.is_pointwise for factor in term.factors)


def _slack(shot: MultipleShot) -> tuple[float, float]:
    return shot.defects.track.looseness, shot.misfit


def _distinct(equations: Iterable[Equation]) -> list[Equation]:
    """The first few that differ in more than their fitted constants."""
    found: dict[object, Equation] = {}
    for equation in equations:
        found.setdefault(shape(equation), equation)
        if len(found) == FINALISTS:
            break
    return list(found.values())
