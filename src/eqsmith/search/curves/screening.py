"""Propose which terms have a varying coefficient, by stepwise search on one Gram matrix."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from eqsmith.likelihood.fit import Fit
from eqsmith.model import Factor, Term
from eqsmith.model.bases import Span
from eqsmith.model.term import CONSTANT_COST
from eqsmith.search.curves.sizing import FINEST, Products, smooth_basis
from eqsmith.search.population import Population

FUNCTION_COST = 5 * CONSTANT_COST
MOST_FUNCTIONS, MOST_TERMS = 3, 8  # in one equation
LEADING, CARRIERS, CONSTANTS = 6, 8, 40  # equations read; terms that may vary; terms that may not
SCREENED_BASIS, STARTS, PROPOSALS = 11, 3, 2
FIT_WEIGHT = 6.0  # of the residual's logarithm against complexity: generous, as the score decides


@dataclass(frozen=True)
class Varying:
    """A term times a function. As a flux, the function stands inside the term's last derivative."""

    term: Term
    span: Span
    is_flux: bool = False

    @property
    def complexity(self) -> float:
        return self.term.complexity + FUNCTION_COST


Part = Term | Varying


@dataclass(frozen=True)
class Proposal:
    target: Term
    parts: frozenset[Part]

    @property
    def constants(self) -> list[Term]:
        return sorted(part for part in self.parts if isinstance(part, Term))

    @property
    def functions(self) -> list[Varying]:
        own = (part for part in self.parts if isinstance(part, Varying))
        return sorted(own, key=lambda part: part.term)


class Screened(NamedTuple):
    """With its squared residual, as a share of the leader's and of its own with constants."""

    proposal: Proposal
    of_leader: float
    of_constants: float


def screened(
    population: Population,
    leader: Fit,
    library: Sequence[Term],
    spans: Sequence[Span],
    products: Products,
) -> list[Screened]:
    """For the leader's left side, the few that are worth a fit."""
    target, knowledge = leader.equation.target, population.knowledge
    rivals = islice((fit for fit in population.ranking if fit.equation.target == target), LEADING)
    led = [own for fit in rivals for t in fit.equation.terms for own in (_plain(t), _stripped(t))]
    simplest = sorted(library, key=lambda term: term.complexity)[:CONSTANTS]
    terms = [
        term
        for term in dict.fromkeys([*knowledge.required, *led, *simplest])
        if knowledge.allows(term, target) and population.columns.is_usable(term)
    ]
    own = [term for term in dict.fromkeys(map(_plain, leader.equation.terms)) if term in terms]
    bare = [term for term in terms if len(term.factors) < 2 and term.is_plain and term.order < 3]
    carriers = [t for t in dict.fromkeys([*own[:4], *bare[:5], *terms]) if t.is_plain][:CARRIERS]
    blocks: dict[Part, list[np.ndarray]] = {term: [products.column(term)] for term in terms}
    for span in spans:
        for term in (_without(Factor(span.argument), carrier) for carrier in carriers):
            if knowledge.allows(term, target):
                elements = smooth_basis(span, SCREENED_BASIS).elements
                blocks.setdefault(term, [products.column(term)])
                blocks[Varying(term, span)] = [products.of(e, span, [(0, term)]) for e in elements]
    weights, left = leader.state.weights, products.column(target)
    search = _Stepwise(blocks, left, weights, frozenset(knowledge.required), population.rows.rows)
    for start in dict.fromkeys([frozenset([*own, *knowledge.required]), search.required]):
        search.descend_from(start)
    found = []
    ranked = sorted(search.visited, key=search.price)
    # Two smooth functions may together mimic one that is sharper than the screen's basis.
    single = [parts for parts in ranked if len(Proposal(target, parts).functions) == 1]
    for parts in dict.fromkeys(ranked[:PROPOSALS] + single[:PROPOSALS]):
        residual, steady = search.residual(parts), search.residual(frozenset(map(_term, parts)))
        found.append(
            Screened(
                Proposal(target, parts), residual / (leader.error**2 + FINEST**2), residual / steady
            )
        )
    return found


def _plain(term: Term) -> Term:
    return Term(tuple(factor for factor in term.factors if not (factor.cost or factor.coordinates)))


def _stripped(term: Term) -> Term:
    """Less the factors that may have stood in for a function."""
    return Term(tuple(f for f in term.factors if not (f.coordinates or f.constants)))


def _without(argument: Factor, term: Term) -> Term:
    """A function of a field holds that field's powers."""
    return Term(tuple(factor for factor in term.factors if factor != argument))


class _Stepwise:
    def __init__(
        self,
        blocks: dict[Part, list[np.ndarray]],
        left: np.ndarray,
        weights: np.ndarray,
        required: frozenset[Part],
        rows: float,
    ) -> None:
        table = np.array([*(c for block in blocks.values() for c in block), left]) * weights**0.5
        table /= np.linalg.norm(table, axis=1)[:, None] + 1e-300
        self._gram = table @ table.T + 1e-11 * np.eye(len(table))
        ends = np.cumsum([len(block) for block in blocks.values()])
        self._places = {p: range(e - len(blocks[p]), e) for p, e in zip(blocks, ends, strict=True)}
        self.required, self._rows = required, rows
        self.visited: dict[frozenset[Part], None] = {}
        self.residual = cache(self._residual)

    def _residual(self, parts: frozenset[Part]) -> float:
        """Squared, as a share of the left side, and allowing for the numbers that were fitted."""
        places = sorted(place for part in parts for place in self._places[part])
        if len(places) > self._rows / 2:
            return math.inf
        moments = self._gram[places, -1]
        gain = moments @ np.linalg.solve(self._gram[np.ix_(places, places)], moments)
        return (max(1 - gain, 0) + FINEST**2) / (1 - len(places) / self._rows)

    def price(self, parts: frozenset[Part]) -> float:
        cost = math.fsum(part.complexity for part in parts)
        return FIT_WEIGHT * math.log(self.residual(parts)) + cost

    def descend_from(self, start: frozenset[Part]) -> None:
        """Force in each of the likeliest functions, then take the best move while one gains."""
        for parts in sorted(self._moves(start), key=self.price)[:STARTS]:
            while parts not in self.visited:
                self.visited[parts] = None
                parts = min([parts, *self._moves(parts)], key=self.price)

    def _moves(self, parts: frozenset[Part]) -> Iterator[frozenset[Part]]:
        """Those that leave at least one function. A term comes once, whether it varies or not."""
        for part in self._places:
            others = frozenset(own for own in parts if _term(own) != _term(part))
            if part in parts and _term(part) in self.required:
                continue
            moved = others if part in parts else others | {part}
            count = sum(isinstance(own, Varying) for own in moved)
            if 0 < count <= MOST_FUNCTIONS and len(moved) <= max(MOST_TERMS, len(parts)):
                yield moved


def _term(part: Part) -> Term:
    return part if isinstance(part, Term) else part.term
