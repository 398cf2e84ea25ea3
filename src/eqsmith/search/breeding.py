"""Breed products where trees cannot: among very many fields, or by a gene type's own rule."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import ndimage

from eqsmith.deadline import heed_deadline
from eqsmith.evaluation.arena import GramArena
from eqsmith.evaluation.columns import equation_of
from eqsmith.model import Term
from eqsmith.plugin.contracts import Candidate
from eqsmith.search.epoch import run_epoch
from eqsmith.search.population import Population
from eqsmith.search.state import SearchState
from eqsmith.selection.adequacy import POOR_ERROR

MOST_EPOCHS = 24  # a bound on the time; patience ends it far sooner
LEAST_GAIN = 0.1  # in score: less than the cheapest change to a term
SCOUTED_TERMS = 20  # twice a long law, so that decoys leave room for its parts
NOISE_POWER = 30  # a band counts fully once the left side has this many times the noise's power


def breed(state: SearchState, populations: Sequence[Population]) -> Iterator[None]:
    """Mutate the terms of the leading equations, for as long as that helps."""
    idle, scouted = dict.fromkeys(populations, 0), dict.fromkeys(populations, math.inf)
    library = state.library
    effort, is_vast = library.effort, library.is_vast
    # Beside trees, only products of fields are bred, and a wider vocabulary has no more of those.
    has_work = library.is_mutating or not library.grows_trees or (is_vast and library.width == 1)
    if state.method.search.scope.listed or not has_work:
        return
    for _ in range(MOST_EPOCHS):
        active = [
            p for p in populations if idle[p] < effort.patience + is_vast and not p.is_settled
        ]
        if not active:
            return
        before = {own: (own.best, scouted[own]) for own in active}
        count = effort.bred // min(len(active), 4) * (1 + is_vast)
        for own in active:
            heed_deadline()
            target, parents = own.best.equation.target, _leading_terms(own)
            if is_vast and not own.is_explained:
                target, (parents, error) = own.targets[0], _scout(own)
                scouted[own] = min(scouted[own], error)
            rng = random.Random(f"{state.seed} {state.epoch} {own.field}")
            children = state.library.offspring(own.field, target, parents, rng)
            new = (t for t in children if _is_new(own, t) and own.knowledge.allows(t, target))
            _adopt(state, own, itertools.islice(new, count))
        run_epoch(state, active)
        for own, (best, error) in before.items():
            scores = {entry.fit: entry.score for entry in own.ranking.ranked}
            gain = scores[own.best] - scores.get(best, -math.inf)
            idle[own] = 0 if gain > LEAST_GAIN or scouted[own] < 0.98 * error else idle[own] + 1
        yield


def _is_new(population: Population, term: Term) -> bool:
    return term not in population.columns or population.columns.index(term) in population.foreign


def _adopt(state: SearchState, population: Population, terms: Iterable[Term]) -> None:
    """If each of many fields screened what all breed, the time would grow as their square. So they
    share only the terms of their best equations."""
    first = len(state.columns.terms)
    indices = state.columns.add(terms)
    if state.library.is_vast:
        for other in state.populations:
            other.foreign.update(range(first, len(state.columns.terms)))
        leading = (term for other in state.populations for term in other.best.equation.terms)
        population.foreign.difference_update(indices, state.columns.add(leading))


def _leading_terms(population: Population) -> list[Term]:
    best = population.best
    leaders = [fit for fit in population.ranking if fit.equation.target == best.equation.target]
    leaders = [*leaders[:3], min(leaders, key=lambda fit: fit.error)]
    # A law that fits only when differentiated still holds the right factors.
    leaders += [fit for fit in population.leaders if fit.error < POOR_ERROR * best.error]
    return list(dict.fromkeys(t for fit in leaders for t in fit.equation.terms)) or [Term()]


def _scout(population: Population) -> tuple[list[Term], float]:
    """The terms that lower the error most, whatever they cost, and the error that they leave.

    Among very many factors, part of a true product seldom pays for its complexity, so it never
    reaches a leading equation. It still points the way.
    """
    columns, method, target = population.columns, population.method, population.targets[0]
    kept, rules, _ = population.rules(target).renumbered()
    terms = [columns.terms[index] for index in kept]
    own = next(fit for fit in population.leaders if fit.equation.target == target)
    weighted = columns.matrix[kept] * np.sqrt(own.state.weights)
    if columns.noisy:  # a few strong rows would favour decoys, so let every band count alike
        order = np.argsort(columns.noisy.roughness, kind="stable")
        power = ndimage.uniform_filter1d(weighted[rules.target, order] ** 2, 31)
        weighted[:, order] /= np.sqrt(power.clip(0) + NOISE_POWER)
    arena = GramArena(terms, weighted, rules, method.regressor, method.fitness, 1)
    path = arena.stepwise(Candidate(rules.target, ()), SCOUTED_TERMS)
    shrinking = path[int(np.argmax([len(candidate.terms) for candidate in path])) :]
    population.fit(equation_of(candidate, terms) for candidate in shrinking)
    ranked = dict.fromkeys(index for candidate in reversed(shrinking) for index in candidate.terms)
    return [terms[i] for i in ranked], arena.errors(shrinking[:1])[0]
