"""Propose terms: the simplest that the gene types offer, and offspring of the leading ones."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from eqsmith.deadline import heed_deadline
from eqsmith.errors import InputError
from eqsmith.evaluation.survey import take_survey
from eqsmith.model import Array, Domain, Equation, Factor, Sample, Term
from eqsmith.plugin.contracts import GeneType, MutatingGeneType, Scope
from eqsmith.plugin.primitive import SIN, NestingGeneType, VaryingGeneType
from eqsmith.search.evolution.vocabulary import Vocabulary
from eqsmith.selection.knowledge import is_coupled, is_explicit, lead_order

MANY_FIELDS = 8  # with more, most products of fields cannot be listed
MOST_COUPLED = 4
LARGEST_LIBRARY = 5000  # terms: their Gram matrix takes 200 MB


@dataclass(frozen=True)
class Effort:
    listed: int  # terms listed per target
    bred: int  # terms bred per field and epoch
    patience: int  # epochs of breeding without a better equation
    polished: int  # candidates per island whose constants are fitted


# A column costs a hundred times more on a grid.
SERIES_EFFORT, GRID_EFFORT = Effort(400, 200, 2, 24), Effort(64, 12, 1, 5)


class Library:
    def __init__(
        self,
        domain: Domain,
        genes: Sequence[GeneType],
        scope: Scope,
        samples: Sequence[Sample],
        may_nest: bool,
    ) -> None:
        self._domain, self._genes, self._scope = domain, genes, scope
        self.effort = GRID_EFFORT if domain.axes[1:] else SERIES_EFFORT
        self.width = 0
        self.grows_trees = may_nest and scope.widest == 2 and not scope.listed
        self.is_vast = len(domain.fields) > MANY_FIELDS
        self.primitives = [
            p for g in genes if isinstance(g, NestingGeneType) for p in g.primitives()
        ]
        self.mutations = [m for g in genes if isinstance(g, VaryingGeneType) for m in g.mutations()]
        self.is_mutating = any(isinstance(gene, MutatingGeneType) for gene in genes)
        self.first: dict[Term, list[Term]] = {}  # by target, the terms that were tried first
        self._listed: dict[tuple[Factor, ...], list[Term]] = {}
        self._sketched: dict[tuple[Factor, ...], list[Term]] = {}
        self._vocabulary = self._offer(samples, ())

    def widen(self, samples: Sequence[Sample], leaders: Sequence[Equation]) -> None:
        self.width += 1
        self._vocabulary = self._offer(samples, sorted(leaders, key=lambda e: e.target.complexity))

    def valid(self, sample: Sample) -> Array | None:
        """Where all offered factors hold."""
        masks = [m for f in self._vocabulary.factors if (m := f.valid(sample)) is not None]
        return np.logical_and.reduce(np.broadcast_arrays(*masks)) if masks else None

    def listed(self, field: str, target: Term) -> list[Term]:
        factors = self.factors(field, target)
        if factors not in self._listed:
            heed_deadline()
            self._listed[factors] = (
                self._every_product(factors)
                if self._scope.listed
                else self._vocabulary.simplest(factors, self.effort.listed)
            )
        return self._listed[factors]

    def suits_trees(self, term: Term, target: Term) -> bool:
        """Whether trees may hold the term. They keep to no bounds, so not all constants are theirs
        to fit. And a mixed derivative of the left side's order fits any narrow band of waves, which
        would hide the laws that they are after."""
        order = lead_order(target.fields, self._domain)
        if self._domain.space and order and lead_order(term.fields, self._domain) >= order:
            return not self._domain.time
        return all(
            factor.is_pointwise and (not factor.constants or self._is_nestable(factor))
            for factor in term.factors
        )

    def _is_nestable(self, factor: Factor) -> bool:
        is_sine = getattr(factor.expression, "name", "") == "sin"
        is_forcing = is_sine and not factor.fields and SIN in self.primitives
        return is_forcing or self._vocabulary.is_nestable(factor)

    def for_sketch(self, field: str, target: Term) -> list[Term]:
        """The simplest terms with nothing to fit. On a sketch a grid's columns are cheap too."""
        factors = self.factors(field, target)
        factors = tuple(
            f for f in factors if not f.constants and self.suits_trees(Term((f,)), target)
        )
        if factors not in self._sketched:
            self._sketched[factors] = self._vocabulary.simplest(factors, SERIES_EFFORT.listed)
        return self._sketched[factors] + self._mechanics(target, factors)

    def _mechanics(self, target: Term, factors: Sequence[Factor]) -> list[Term]:
        """As Lagrange's equations have them: a function of the positions, times two velocities or
        another field's acceleration."""
        domain = self._domain
        if not is_coupled(target, domain) or len(domain.modelled) > MOST_COUPLED:
            return []
        velocities = [f for f in factors if getattr(f.expression, "axes", ())]
        positions = [f for f in factors if f.fields and not f.order]
        pairs = map(Term, itertools.combinations_with_replacement(velocities, 2))
        others = [Term.of(domain.derivative(name, *domain.axes * 2)) for name in domain.modelled]
        motions = [*pairs, *(term for term in others if term != target)]
        return [motion * Term((position,)) for motion in motions for position in positions]

    def offspring(
        self, field: str, target: Term, parents: Sequence[Term], rng: random.Random
    ) -> Iterator[Term]:
        """Among many fields, functions are too many to breed with, and are left to the trees."""
        factors = self.factors(field, target)
        if self.grows_trees and self.is_vast:
            factors = tuple(
                f for f in factors if not (f.cost and self.suits_trees(Term((f,)), target))
            )
        return self._vocabulary.offspring(parents, factors, rng)

    def _offer(self, samples: Sequence[Sample], leaders: Sequence[Equation]) -> Vocabulary:
        survey = take_survey(self._domain, samples, self.width, leaders)
        return Vocabulary(self._genes, survey, self._scope.degree)

    def factors(self, field: str, target: Term) -> tuple[Factor, ...]:
        """The offered factors that suit a target, with the field's rates below it."""
        domain = self._domain
        orders = range(1, lead_order(target.fields, domain))
        rates = [Factor(domain.derivative(field, *domain.axes[:1] * n)) for n in orders]
        offered = dict.fromkeys([*self._vocabulary.factors, *rates])
        return tuple(f for f in offered if is_explicit(Term((f,)), target, domain))

    def _every_product(self, factors: Sequence[Factor]) -> list[Term]:
        terms = list(itertools.islice(self._vocabulary.library(factors), LARGEST_LIBRARY + 1))
        if len(terms) > LARGEST_LIBRARY:
            raise InputError(
                f"The library would have over {LARGEST_LIBRARY} terms. Use "
                "search='evolution', fewer fields or fewer gene types."
            )
        return terms
