"""Fit proposals with functions to the rows, and rank them beside the ordinary equations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

import numpy as np

from eqsmith.likelihood.fit import Fit
from eqsmith.likelihood.parameters import numbers_of
from eqsmith.likelihood.regression import solve
from eqsmith.likelihood.rows import REWEIGHTINGS, measured
from eqsmith.model import Array, Coordinate, Domain, Equation, Expression, Factor, Field, Term
from eqsmith.model.bases import Basis, slope
from eqsmith.model.curves import stand_in
from eqsmith.model.expression import ZERO
from eqsmith.model.term import CONSTANT_COST
from eqsmith.search.curves.screening import FUNCTION_COST, Proposal, Varying
from eqsmith.search.curves.sizing import ELEMENT_PRICE, Products, Slot, chosen_bases, product
from eqsmith.search.population import Population
from eqsmith.selection.adequacy import is_explained
from eqsmith.selection.ranking import Ranking

RIVALS = 20  # ordinary equations that are ranked along
STEP_COST = 2 * CONSTANT_COST + 0.7  # a second value and a time, in a common function


@dataclass(frozen=True)
class Candidate:
    proposal: Proposal
    coefficients: Array  # of the constant terms
    curves: Sequence[tuple[Basis, Array]]  # each function's basis with its weights
    fit: Fit

    @property
    def size(self) -> int:
        return len(self.coefficients) + sum(len(weights) for _, weights in self.curves)


def uses(part: Varying, domain: Domain) -> list[tuple[int, Term]]:
    """The terms that the function multiplies, and those that its derivative does."""
    if not (part.is_flux and (field := part.term.as_field)):
        return [(0, part.term)]
    *inner, last = field.axes
    argument = part.span.argument
    chain = [domain.derivative(argument.name, last)] if isinstance(argument, Field) else []
    return [(0, part.term), (1, Term.of(domain.derivative(field.name, *inner), *chain))]


class Contest:
    """One field's ranking, with the candidates in it."""

    def __init__(self, population: Population, products: Products, is_demanded: bool) -> None:
        self._population, self._products, self._domain = population, products, population.domain
        self.ranking = Ranking(population.rows, population.knowledge, population.method.fitness)
        self.ranking.add(() if is_demanded else islice(population.ranking, RIVALS))
        self.candidates: dict[Fit, Candidate] = {}
        self._tried: set[Proposal] = set()
        rows = population.columns
        self._responses = cache(
            lambda term: (
                np.nan_to_num(rows.noisy.responses(term))
                if rows.noisy
                else products.column(term)[None]
            )
        )

    @property
    def best(self) -> Candidate | None:
        """The best with a function, even if an ordinary equation is better."""
        return next((self.candidates[fit] for fit in self.ranking if fit in self.candidates), None)

    def enter(self, proposal: Proposal, weights: Array) -> None:
        if proposal not in self._tried and proposal.functions:
            self._tried.add(proposal)
            found = self.fitted(proposal, self._bases(proposal, weights), weights)
            weights = found.fit.state.weights  # the first were another equation's
            if (bases := self._bases(proposal, weights)) != [basis for basis, _ in found.curves]:
                found = min(found, self.fitted(proposal, bases, weights), key=self._price)
            self.candidates[found.fit] = found
            self.ranking.add([found.fit])

    def simplify(self) -> Iterator[None]:
        """Try what is near the two best candidates and the best explained one, until no more."""
        done, chance = set[Fit](), self.ranking.chance
        while True:
            fits = [own for own in self.ranking if own in self.candidates]
            leaders = fits[:2] + [own for own in fits if is_explained(own, chance)][:1]
            if not (fit := next((own for own in leaders if own not in done), None)):
                return
            done.add(fit)
            for proposal in self._near(self.candidates[fit].proposal):
                self.enter(proposal, fit.state.weights)
                yield

    def _price(self, candidate: Candidate) -> float:
        misfit = candidate.fit.misfit or candidate.fit.error**2
        return self.ranking.rows * np.log(misfit) + (ELEMENT_PRICE - 1) * candidate.size

    def _near(self, proposal: Proposal) -> Iterator[Proposal]:
        parts, requires = proposal.parts, self._population.knowledge.requires
        for term in (term for term in proposal.constants if not requires(term)):
            yield replace(proposal, parts=parts - {term})
        for part in proposal.functions:
            yield replace(proposal, parts=parts - {part} | {part.term})
            if not requires(part.term):
                yield replace(proposal, parts=parts - {part})
            field, argument = part.term.as_field, part.span.argument
            last = field.axes[-1] if field and field.axes else None
            if last in self._domain.space and (
                isinstance(argument, Field) or argument.name == last
            ):
                flux = replace(part, is_flux=True)
                _, (_, beside) = uses(flux, self._domain)
                rest = parts - {part, *(own for own in proposal.functions if own.term == beside)}
                yield replace(proposal, parts=rest | {flux, beside})
                if not requires(beside):
                    yield replace(proposal, parts=rest - {beside} | {flux})

    def _bases(self, proposal: Proposal, weights: Array) -> list[Basis]:
        root, column = np.sqrt(weights), self._products.column

        def weighted(part: Varying, element: Expression) -> Array:
            return self._products.of(element, part.span, uses(part, self._domain)) * root

        clock = Coordinate(self._domain.time or "")
        slots = [
            Slot(part.span, cache(partial(weighted, part)), part.span.argument == clock)
            for part in proposal.functions
        ]
        others = [column(term) * root for term in proposal.constants]
        left = column(proposal.target) * root
        return chosen_bases(slots, others, left, self._population.rows.rows)

    def fitted(self, proposal: Proposal, bases: Sequence[Basis], weights: Array) -> Candidate:
        """A function counts as one term, with a coefficient of one."""
        constants, pairs = proposal.constants, list(zip(proposal.functions, bases, strict=True))
        blocks = [[self._responses(term)] for term in constants]
        blocks += [[self._element(e, part) for e in basis.elements] for part, basis in pairs]
        left, noise = self._responses(proposal.target), self._population.rows.noise
        table, misfit = np.array([*(own for block in blocks for own in block), left]), 0.0
        for _ in range(REWEIGHTINGS if noise else 1):
            values, spread = solve(table, weights, min(misfit, 1.0))
            if noise:
                weights, misfit, _ = noise.weigh(table, np.append(-values, 1.0))
        count, cuts = len(constants), np.cumsum([len(block) for block in blocks])[:-1]
        curves = list(zip(bases, np.split(values, cuts)[count:], strict=True))
        sums = [np.tensordot(w, b, 1) for (_, w), b in zip(curves, blocks[count:], strict=True)]
        numbers = np.append(values[:count], np.ones(len(sums)))
        labelled = map(_labelled, proposal.functions, bases, "fgh", strict=False)
        terms = (*constants, *labelled)
        equation = Equation(proposal.target, terms, tuple(numbers.tolist()))
        support = np.abs(values[:count]) / (np.linalg.norm(spread[:count], axis=1) + 1e-300)
        responses, mix = np.array([*table[:count], *sums, left]), np.append(-numbers, 1.0)
        fit = measured((equation,), numbers_of([equation]), responses, mix, noise, support)
        if fit.misfit:  # each element takes its share of the noise away
            spare = max(1 - (len(values) - len(terms)) / self._population.rows.rows, 0.1)
            fit = replace(fit, misfit=fit.misfit / spare)
        return Candidate(proposal, values[:count], curves, fit)

    def _element(self, element: Expression, part: Varying) -> Array:
        pairs = ((slope(element, part.span.argument, n), t) for n, t in uses(part, self._domain))
        return np.sum([self._responses(product(e, t)) for e, t in pairs if e != ZERO], axis=0)


def _labelled(part: Varying, basis: Basis, name: str) -> Term:
    """The term as the prior sees it."""
    function = stand_in(name + "_flux" * part.is_flux, part.span.argument)
    cost = STEP_COST if basis.kind == "step" else FUNCTION_COST
    return Term.of(Factor(function, cost)) * part.term
