"""The one evolutionary loop. A DEAP toolbox says what its individuals are, and how they vary."""

import math
import random
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from deap import base, tools


class TradeOff(base.Fitness):
    """Error and complexity, both to be lowered. ``deap.creator`` would make this a global."""

    weights = (-1.0, -1.0)


@dataclass(frozen=True, eq=False)
class Individual:
    """A fitted equation. Those with one ``key`` differ at most in their numbers."""

    genome: Any
    key: Hashable
    niche: int  # its size: only a few of each take part in selection
    score: float
    error: float
    complexity: float

    @cached_property
    def fitness(self) -> TradeOff:
        return TradeOff((self.error, self.complexity))

    def __deepcopy__(self, memo: dict[int, Any]) -> Individual:
        return self


class Breeding(NamedTuple):
    population: int
    generations: int
    patience: int  # generations without a better individual before the loop stops
    tournament_size: int
    crossover_rate: float
    mutation_rate: float
    elite: int


class History(NamedTuple):
    ranked: list[Individual]  # the best of each key, best first
    logbook: tools.Logbook


def evolve(
    toolbox: base.Toolbox,
    founders: Iterable[Any],
    breeding: Breeding,
    rng: random.Random,
    least_gain: float = 1e-5,
) -> History:
    """The toolbox holds:

    - ``evaluate(genomes)``: individuals, for those that are viable;
    - ``mate(mother, father)`` and ``mutate(parent)``: a genome from genomes;
    - ``improve(population)``: further genomes, from greedy steps;
    - ``admits(genome, best)``: whether it is small enough, beside the best one, to take part.
    """
    archive: dict[Hashable, Individual] = {}
    population: list[Individual] = []
    logbook, genomes, idle = tools.Logbook(), list(founders), 0
    while True:
        before = population[0].score if population else -math.inf
        new = {}
        for one in toolbox.evaluate(genomes):
            if one.key not in archive or one.score > archive[one.key].score + least_gain:
                new[one.key] = archive[one.key] = one
        if not archive:
            break
        population = _survivors(toolbox, {one.key: one for one in population} | new, breeding)
        best = population[0]
        logbook.record(new=len(new), score=best.score, error=best.error, complexity=best.complexity)
        idle = 0 if best.score > before + least_gain else idle + 1
        if idle >= breeding.patience or len(logbook) > breeding.generations:
            break
        children = [_child(toolbox, population, breeding, rng) for _ in range(breeding.population)]
        children += toolbox.improve(population)
        genomes = [child for child in children if toolbox.admits(child, best.genome)]
    return History(sorted(archive.values(), key=lambda one: -one.score), logbook)


def hall_of_fame(individuals: Iterable[Individual]) -> tools.ParetoFront:
    """Those that no other beats in both error and complexity, the closest first."""
    hall, least = tools.ParetoFront(lambda one, other: one.key == other.key), math.inf
    for one in sorted(individuals, key=lambda one: (one.complexity, one.error)):
        if one.error < least:  # in this order, so that the hall need not compare each with all
            hall.insert(one)
            least = one.error
    return hall


def _child(
    toolbox: base.Toolbox, population: Sequence[Individual], breeding: Breeding, rng: random.Random
) -> Any:
    """As DEAP's tournaments and ``varAnd``, which would draw from the global random state."""

    def parent() -> Any:
        entrants = rng.choices(population, k=breeding.tournament_size)
        return max(entrants, key=lambda one: one.score).genome

    child = parent()
    if rng.random() < breeding.crossover_rate:
        child = toolbox.mate(child, parent())
    return toolbox.mutate(child) if rng.random() < breeding.mutation_rate else child


def _survivors(
    toolbox: base.Toolbox, contenders: Mapping[Hashable, Individual], breeding: Breeding
) -> list[Individual]:
    """The elite, best first, then a spread along the front of error against complexity."""
    best, *others = sorted(contenders.values(), key=lambda one: -one.score)
    # Sorting into fronts is the slow part, so only the best of each niche take part.
    admitted, taken = [best], Counter([best.niche])
    for one in others:
        taken[one.niche] += 1
        if taken[one.niche] <= breeding.population // 4 + 1 and toolbox.admits(
            one.genome, best.genome
        ):
            admitted.append(one)
    count = max(min(breeding.elite, breeding.population), 1)
    elite, rest, room = admitted[:count], admitted[count:], breeding.population - count
    return elite + (tools.selNSGA2(rest, room, nd="log") if len(rest) > room > 0 else rest[:room])
