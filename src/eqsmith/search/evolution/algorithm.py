"""The genetic search over sets of terms."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from deap import base

from eqsmith.plugin.contracts import Arena, Candidate, Exploration, Scope, Scored
from eqsmith.search.evolution.loop import Breeding, Individual, evolve
from eqsmith.search.evolution.variation import crossover, mutate, retarget

CROWDED = 60  # terms
PRUNED = 40  # plain terms that backward elimination starts from


@dataclass(frozen=True)
class Evolution:
    """A ``SearchMethod``. ``guided`` adds the best single changes to the random ones."""

    name: str = "evolution"
    scope: Scope = Scope(degree=5, widest=2, listed=False)  # noqa: RUF009 (it is immutable)
    population: int = 20
    generations: int = 40
    patience: int = 2  # generations without a better individual before the search stops
    tournament_size: int = 3
    crossover_rate: float = 0.5
    mutation_rate: float = 0.7
    elite: int = 4
    terms: int = 0  # mutation refills an individual to this many terms
    most_terms: int = 8  # unless the best individual has nearly as many
    guided: bool = True

    @property
    def breeding(self) -> Breeding:
        return Breeding(**{name: getattr(self, name) for name in Breeding._fields})

    def explore(self, arena: Arena, seeds: Sequence[Candidate], rng: random.Random) -> Exploration:
        if not arena.allowed:
            return Exploration(arena.fit([Candidate(arena.target, ())]), fitted=1)
        tried: set[Candidate] = set()
        improved: set[Candidate] = set()

        def evaluate(candidates: Iterable[Candidate]) -> Iterator[Individual]:
            fresh = [candidate for candidate in dict.fromkeys(candidates) if candidate not in tried]
            tried.update(fresh)
            for own, *figures in arena.fit(fresh):
                yield Individual(own, own, len(own.terms), *figures)

        def improve(population: Sequence[Individual]) -> list[Candidate]:
            fresh = [one.genome for one in population if one.genome not in improved]
            improved.update(fresh)
            return arena.best_moves(fresh) if self.guided else []

        toolbox = base.Toolbox()
        toolbox.register("evaluate", evaluate)
        toolbox.register("improve", improve)
        toolbox.register("mate", crossover, rng=rng)
        toolbox.register("mutate", self._mutated, arena, rng=rng)
        toolbox.register("admits", self._admits)
        history = evolve(toolbox, self._founders(arena, seeds, rng), self.breeding, rng)
        ranked = [
            Scored(one.genome, one.score, one.error, one.complexity) for one in history.ranked
        ]
        return Exploration(ranked, history.logbook.select("error"), len(tried))

    def _founders(
        self, arena: Arena, seeds: Sequence[Candidate], rng: random.Random
    ) -> list[Candidate]:
        empty = Candidate(arena.target, ())
        founders = list(seeds)
        if self.guided:
            founders += arena.stepwise(empty, 2 * self.most_terms)
        if self.guided and len(arena.allowed) >= CROWDED:
            simplest = sorted(arena.allowed, key=lambda i: arena.terms[i].complexity)
            founders += _simple_with_one_rare(arena, simplest) + _pruned_products(arena, simplest)
        for _ in range(self.population):
            founder = mutate(empty, arena.allowed, self.terms or rng.randint(1, 4), rng)
            founders.append(retarget(founder, rng) if self.scope.free_target else founder)
        return founders

    def _mutated(self, arena: Arena, parent: Candidate, rng: random.Random) -> Candidate:
        child = mutate(parent, arena.allowed, self.terms, rng)
        return retarget(child, rng) if self.scope.free_target else child

    def _admits(self, candidate: Candidate, best: Candidate) -> bool:
        size = len(best.terms)
        return len(candidate.terms) <= max(min(self.most_terms, size + 4), size + 2, self.terms)


def _simple_with_one_rare(arena: Arena, simplest: Sequence[int]) -> list[Candidate]:
    """Each few of the simplest terms, with their best partner.

    Among many functions some decoy always matches a whole law better than its true parts do,
    so greedy growth from nothing goes astray.
    """
    stems = [
        Candidate(arena.target, tuple(sorted(chosen)))
        for size, among in enumerate((0, 12, 9, 7, 5))
        for chosen in itertools.combinations(simplest[:among], size)
    ]
    return arena.best_additions(stems)


def _pruned_products(arena: Arena, simplest: Sequence[int]) -> list[Candidate]:
    """The plain products, dropped one by one: terms that mostly cancel only help together."""
    plain = (i for i in simplest if arena.terms[i].is_plain)
    start = tuple(itertools.islice(plain, PRUNED))
    path = arena.stepwise(Candidate(arena.target, start), len(start))
    return [candidate for candidate in path if len(candidate.terms) <= PRUNED // 4]
