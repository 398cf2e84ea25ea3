"""One population of trees, for one left side. It can run in any process."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from deap import base

from eqsmith.evaluation.sketch import Rows
from eqsmith.plugin.primitive import Mutation
from eqsmith.search.evolution.loop import Breeding, Individual, evolve, hall_of_fame
from eqsmith.search.trees import genome, neighbours, operators
from eqsmith.search.trees.fitting import NATS, SMOOTH_ROWS, Fit, Fitter
from eqsmith.search.trees.genome import UNITY, Product
from eqsmith.search.trees.grammar import Grammar
from eqsmith.search.trees.habitat import Habitat
from eqsmith.search.trees.nursery import Nursery
from eqsmith.search.trees.translation import Untranslatable, Writer, read
from eqsmith.search.trees.values import Values

FUNCTIONS = 300  # random ones, in the pool
FOUNDERS = 32  # equations made from the pool
FINALISTS = 6  # by score, besides the hall of fame
LEAST_GAIN = 1.0  # in nats
ATTEMPTS = 8  # to find a mutation that applies
PLUGIN_SHARE = 2.0  # of a plugin's mutation, against those in ``operators.MUTATIONS``
INAPPLICABLE = IndexError, ArithmeticError, np.linalg.LinAlgError, Untranslatable


class Finalist(NamedTuple):
    terms: Sequence[Product]
    coefficients: Sequence[float]
    complexity: float
    loss: float  # in nats; comparable only under the same rows
    error: float  # the residual's length over the left side's
    misfit: float  # the squared residual over that predicted by noise


class Brood(NamedTuple):
    finalists: Sequence[Finalist]  # best first
    settlers: Sequence[Finalist]  # the best of them as it came, if there were any
    logbook: Sequence[Mapping[str, float]]
    fitted: int


@dataclass(frozen=True)
class TreeIsland:
    habitat: Habitat
    rows: Rows
    settlers: Sequence[Sequence[Product]]  # equations to start from, the best first
    borrowed: Sequence[Product]  # functions that other equations of the system hold
    breeding: Breeding
    longest: float  # complexity
    seed: str

    @np.errstate(all="ignore")  # candidates overflow all the time, and simply lose
    def __call__(self) -> Brood:
        habitat, rng = self.habitat, random.Random(self.seed)
        values = Values(habitat.values, habitat.primitives)
        write = Writer(habitat.leaves, values)
        familiar = frozenset(genome.shape((node,), ".1e") for f in self.borrowed for node in f)
        fitter = Fitter(values, self.rows, habitat.required, self._veto(write), familiar)
        fitter.longest = self.longest
        if not self.settlers:  # far from the noise, brevity then counts double
            fitter.smooth_rows //= 2
        grammar = Grammar(values, habitat.variables, habitat.primitives, rng)
        nursery = Nursery(
            fitter, grammar, habitat.listed, habitat.offered, self.borrowed, habitat.left_side, rng
        )
        nursery.stock(FUNCTIONS)
        mutations = operators.MUTATIONS | {
            partial(self._plugin_mutation, mutation, write): PLUGIN_SHARE
            for mutation in habitat.mutations
        }
        toolbox = base.Toolbox()
        toolbox.register("evaluate", _individuals, fitter)
        toolbox.register("mate", _mated, nursery)
        toolbox.register("mutate", _mutated, nursery, list(mutations), list(mutations.values()))
        toolbox.register("improve", _improved, nursery, set())
        toolbox.register("admits", lambda one, best: True)
        settled = sorted(filter(None, map(fitter, self.settlers)), key=lambda fit: fit.loss)
        founders = [fitter([]), *settled, *self._founders(nursery, settled)]
        history = evolve(toolbox, founders, self.breeding, rng, LEAST_GAIN)
        chosen = dict.fromkeys([*history.ranked[:FINALISTS], *hall_of_fame(history.ranked)])
        fitter.smooth_rows = SMOOTH_ROWS  # so that islands can be compared
        finalists = sorted((_finalist(fitter, one.genome) for one in chosen), key=lambda f: f.loss)
        settlers = [_finalist(fitter, fit) for fit in settled[:1]]
        return Brood(finalists, settlers, list(history.logbook), fitter.fitted)

    def _founders(self, nursery: Nursery, settled: Sequence[Fit]) -> Iterator[Fit | None]:
        """Functions from the pool in their best company, grown from a few stems."""
        stems: list[list[Product]] = [[]]
        linear = [term for term in self.habitat.listed if sum(map(genome.repeats, term)) <= 1]
        if len(linear) <= 6:
            stems.append(linear)
        stems += [[part] for part in self.borrowed[:2]]
        if settled:
            terms = settled[0].terms
            stems.append([term for term in terms if not genome.functions_of(term)])
            # Several terms in one variable may be standing in for one function of it.
            bent = sorted({leaf for t in terms if t not in linear for leaf in genome.leaves_of(t)})
            for leaf in nursery.rng.sample(bent, min(len(bent), 3)):
                stems.append([term for term in terms if leaf not in genome.leaves_of(term)])
        stems = list({tuple(sorted(stem)): stem for stem in stems}.values())
        broad = nursery.rng.choice(stems[:2])
        for stem in stems:
            steps, count = 4 if len(stem) < 2 else 2, FOUNDERS // len(stems)
            yield from map(nursery.fitter, nursery.founders(stem, steps, count, stem is broad))
        with suppress(*INAPPLICABLE):
            yield nursery.fitter(nursery.rebuilt([UNITY] * (UNITY in self.habitat.listed), []))

    def _veto(self, write: Writer) -> Callable[[Product], bool] | None:
        allows, answers = self.habitat.allows, {}
        if allows is None:
            return None

        def is_allowed(term: Product) -> bool:
            if (shape := genome.shape(term)) not in answers:
                answers[shape] = False
                with suppress(Untranslatable):
                    answers[shape] = allows(write(term))
            return answers[shape]

        return is_allowed

    def _plugin_mutation(
        self, mutation: Mutation, write: Writer, nursery: Nursery, fit: Fit
    ) -> list[Product]:
        child = mutation([write(term) for term in fit.terms], nursery.rng)
        return [read(term, self.habitat.leaves, self.habitat.primitives) for term in child]


def _error(fit: Fit) -> float:
    return math.sqrt(fit.rss / (fit.left @ fit.left))


def _finalist(fitter: Fitter, fit: Fit) -> Finalist:
    loss, numbers = fitter.misfit(fit.rss) + NATS * fit.complexity, fit.coefficients.tolist()
    return Finalist(fit.terms, numbers, fit.complexity, loss, _error(fit), fit.rss / fitter.count)


def _individuals(fitter: Fitter, fits: Iterable[Fit | None]) -> Iterator[Individual]:
    for fit in fits:
        if fit and math.isfinite(fit.loss):
            niche = round(fit.complexity)
            yield Individual(fit, fit.shape, niche, -fit.loss, _error(fit), fit.complexity)


def _improved(
    nursery: Nursery, done: set[object], population: Sequence[Individual]
) -> list[Fit | None]:
    """Try the best equation's neighbours, and the variants of any function that is new to it."""
    best = population[0].genome
    children: list[operators.Terms] = []
    if best not in done:
        done.add(best)
        children += neighbours.shortenings(best)
    for node in dict.fromkeys(node for node, *_ in best.slots if node.argument):
        if (kind := (node.head, *sorted(genome.leaves_of((node,))))) not in done:
            done.add(kind)
            children += neighbours.variants(nursery, best, node)
    return list(map(nursery.fitter, children))


def _mated(nursery: Nursery, mother: Fit, father: Fit) -> Fit:
    return nursery.fitter(operators.crossover(nursery, mother, father)) or mother


def _mutated(
    nursery: Nursery, mutations: Sequence[operators.Operator], shares: Sequence[float], parent: Fit
) -> Fit:
    for mutation in nursery.rng.choices(mutations, shares, k=ATTEMPTS):
        with suppress(*INAPPLICABLE):
            if child := nursery.fitter(mutation(nursery, parent)):
                return child
    return parent
