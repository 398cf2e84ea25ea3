"""One epoch: islands screen the evaluated terms, and their finalists are fitted and ranked."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from eqsmith.evaluation.columns import equation_of
from eqsmith.model import Array, Equation, Term
from eqsmith.plugin.contracts import Candidate
from eqsmith.search.evolution.islands import LARGEST_OUTSIDER, Island
from eqsmith.search.population import Population
from eqsmith.search.state import SearchState

STARTING_BANDS = (0.5, 0.08)  # the shares of the rows, smoothest first, that islands start from
FEWEST_ROWS = 24  # in a band: twice the terms of a long equation
SURVIVORS = 12  # the best fits, from which the next islands start
LONGER_THAN_A_FIT = 1.5  # the complexity that rounding constants or a closer fit may make up for


def run_epoch(state: SearchState, populations: Sequence[Population]) -> bool:
    """False if there was nothing new to screen."""
    seed = f"{state.seed} {state.epoch}"
    tasks = [(own, island) for own in populations for island in _islands(own, seed)]
    if not tasks:
        return False
    screened = state.run.islands([island for _, island in tasks])
    for (population, island), found in zip(tasks, screened, strict=True):
        candidates = [scored.candidate for scored in found.scored]
        candidates = candidates or [Candidate(island.rules.target, tuple(island.rules.required))]
        finalists = [equation_of(candidate, island.terms) for candidate in candidates]
        population.fit(finalists, island.weights)
        population.polish(
            _promising(population, finalists)[: state.library.effort.polished], island.weights
        )
        population.prune()
        errors = ({"error": error} for error in found.progress)
        state.record(population, island.terms[island.rules.target], errors, found.fitted)
    state.epoch += 1
    return True


def _islands(population: Population, seed: str) -> Iterator[Island]:
    """One for each target that has a new best equation or new terms to try."""
    columns, rows = population.columns, population.rows
    for target in population.open_targets:
        rules = population.rules(target)
        rivals = [fit for fit in population.ranking if fit.equation.target == target][:SURVIVORS]
        leader = rivals[0] if rivals and columns.noisy else None
        if population.screened.get(target) == (start := (leader, len(rules.allowed))):
            continue
        population.screened[target] = start
        seeds = [columns.candidate(fit.equation) for fit in rivals]
        weightings = [leader.state.weights] if leader else _starting_weights(population, target)
        kept, rules, seeds = rules.renumbered(seeds)
        terms, matrix = [columns.terms[index] for index in kept], columns.matrix[kept]
        for band, weights in enumerate(weightings):
            yield Island(
                population.method,
                terms,
                matrix,
                weights,
                rules,
                seeds,
                f"{seed} {population.field} {population.targets.index(target)} {band}",
                rows.rows,
                rows.chance if leader else None,
                0 if population.is_settled else LARGEST_OUTSIDER,
            )


def _starting_weights(population: Population, target: Term) -> list[Array]:
    """Until some equation says how noisy each row is, the smooth ones are trusted."""
    noisy, weights = (
        population.columns.noisy,
        population.rows.starting_weights(target),
    )
    if not noisy:
        return [weights]
    ordered = np.sort(noisy.roughness)
    counts = (max(int(share * len(ordered)), FEWEST_ROWS) for share in STARTING_BANDS)
    cuts = {ordered[min(count, len(ordered) - 1)] for count in counts}
    return [weights / (1 + (noisy.roughness / cut) ** 4) for cut in sorted(cuts)]


def _promising(population: Population, finalists: Sequence[Equation]) -> list[Equation]:
    """Fitting constants may remove any residual, so short candidates promise most."""
    fits = [population.ranking.get(e) for e in finalists if population.is_rough(e)]
    longest = math.inf
    if fits and population.is_settled:  # then only a shorter equation can win
        longest = population.best.equation.complexity + LONGER_THAN_A_FIT
    short = [fit for fit in fits if fit and fit.equation.complexity < longest]
    short.sort(key=lambda fit: np.log(fit.error) + fit.equation.complexity)
    return [fit.equation for fit in short]
