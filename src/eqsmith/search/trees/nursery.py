"""What the operators draw on: shelves of ready terms, and ways to complete an equation."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from eqsmith.model import Array
from eqsmith.plugin.primitive import Primitive
from eqsmith.search.trees import genome
from eqsmith.search.trees.fitting import NATS, Fitter, orthonormal
from eqsmith.search.trees.genome import SUM, UNITY, Node, Product, Summand, multiplied, raised
from eqsmith.search.trees.grammar import Grammar
from eqsmith.search.trees.screening import Shelf, completions, survivors
from eqsmith.search.trees.values import Undefined

COMPANY = 40  # of the simplest listed terms, that may complete an equation
FIXED_COMPANY = 12  # and of the functions with nothing to fit
RELATIVES = 24  # in the pool, of each function that another equation holds
PARTNERS = 16  # of those, that functions are multiplied by
POOL_PARTNERS = 7
AT_ONCE = 16  # functions that are projected: fewer would wait on memory, and more overflow caches
SLICE = 500  # of the pool, screened by one mutation


def _has_constants(node: Node) -> bool:
    return not all(genome.is_round(value) for _, value in genome.constants_of(node))


class Nursery:
    """``listed`` are plain terms, simplest first; ``borrowed`` are other equations' functions."""

    def __init__(
        self,
        fitter: Fitter,
        grammar: Grammar,
        listed: Sequence[Product],
        offered: Sequence[Product],
        borrowed: Sequence[Product],
        left_side: Array,
        rng: random.Random,
    ) -> None:
        self.fitter, self.values, self.grammar, self.rng = fitter, fitter.values, grammar, rng
        self.borrowed, self._offered, self._left_side = borrowed, offered, left_side
        self.library = self.shelved(listed)
        fixed = [part for part in offered if not any(map(_has_constants, part))]
        fixed.sort(key=lambda part: genome.complexity([part]))
        self._company = self.shelved([*borrowed, *listed[:COMPANY], *fixed[:FIXED_COMPANY]])
        singles = [term for term in listed if sum(map(genome.repeats, term)) == 1]
        self.steps = [
            UNITY,
            *singles,
            *grammar.inverses,
            *fixed[:COMPANY],
        ]  # by which products grow
        self._partners = list(dict.fromkeys([UNITY, *listed[:PARTNERS], *singles[:PARTNERS]]))
        self._pool = self.library

    def shelved(self, terms: Sequence[Product], columns: Array | None = None) -> Shelf:
        if columns is None:
            terms = [term for term in dict.fromkeys(terms) if self._is_defined(term)]
            columns = self.fitter.columns(terms)
        return Shelf.of(terms, columns, [genome.complexity([term]) for term in terms])

    def _is_defined(self, term: Product) -> bool:
        try:
            for node in term:
                self.values.node(node)
        except Undefined:
            return False
        return True

    def functions(
        self,
        count: int,
        atoms: Sequence[Product] = (),
        summands: Sequence[Summand] = (),
        primitive: Primitive | None = None,
    ) -> list[Product]:
        """Of so many random functions, those that are defined. They take a multiple of the given
        sum, or else any sum of the given atoms."""
        found = []
        for _ in range(count):
            with suppress(ArithmeticError):
                function = self.grammar.function(
                    summands or self.grammar.sum(atoms, 0.4), primitive
                )
                self.values.product(function)
                found.append(function)
        return [function for function in dict.fromkeys(found) if function]

    def stock(self, count: int) -> None:
        """Fill the pool with functions, each times a few partners."""
        rng, partners = self.rng, self._partners
        values = np.array([self.values.product(partner) for partner in partners])
        sizes = np.array([genome.complexity([partner]) for partner in partners])
        sizes[1:] += genome.FURTHER_FACTOR_COST
        simplest = min(1 + len(self.grammar.variables), POOL_PARTNERS - 1, len(partners))
        terms: list[Product] = []
        costs: list[float] = []
        columns, waiting = [np.empty((0, self.fitter.count))], []
        parts = [
            *filter(self._is_defined, [*self.borrowed, *self._offered]),
            *self.functions(count),
        ]
        for node in dict.fromkeys(node for part in self.borrowed for node in part if node.argument):
            atoms = [product for product, _ in node.argument if product]
            for own in (atoms, ()):
                parts += self.functions(RELATIVES // 2, own, (), self.grammar.primitive_of(node))
        rng.shuffle(parts)
        parts = list(dict.fromkeys(parts))
        for part in parts:
            others = range(simplest, len(partners))
            chosen = [*range(simplest), *rng.sample(others, min(len(others), POOL_PARTNERS - 3))]
            waiting.append(values[chosen] * self.values.product(part))
            if len(waiting) == AT_ONCE or part is parts[-1]:
                columns.append(self.fitter.rows.project(np.concatenate(waiting)))
                waiting.clear()
            terms += [(*partners[index], *part) for index in chosen]
            costs += (sizes[chosen] + self.fitter.complexity([part]) - 1).tolist()
        self._pool = Shelf.of(terms, np.concatenate(columns), costs)

    def some_functions(self) -> Shelf:
        start = self.rng.randrange(max(len(self._pool.terms) - SLICE, 1))
        return self._pool.part(start, start + SLICE)

    def founders(
        self, stem: list[Product], steps: int, count: int, is_broad: bool
    ) -> Iterator[list[Product]]:
        """The stem with the pool's most promising functions, each in its best company.

        With several constants, a function seldom looks good before it is fitted. So a broad choice
        also holds the best of each primitive, of one variable and of several.
        """
        try:
            basis = self._basis(stem)
        except ArithmeticError:
            return
        losses, company = self._completions(basis, self._pool, steps)
        shapes: set[str] = set()
        kinds = set()
        for index in np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()].tolist():
            term = self._pool.terms[index]
            kind = term[-1].head, sum(bool(part) for part, _ in term[-1].argument) > 1
            if len(shapes) >= count and not is_broad:
                return
            is_wanted = len(shapes) < count or (kind not in kinds and term[-1].argument)
            if is_wanted and (shape := genome.shape(head := multiplied(term))) not in shapes:
                shapes.add(shape)
                kinds.add(kind)
                yield [*stem, head, *self._named(company[index])]

    def choose(self, basis: Array, shelf: Shelf, steps: int) -> list[Product]:
        """One of the shelf's most promising terms, with up to ``steps`` listed ones."""
        losses, company = self._completions(basis, shelf, steps)
        ranked = np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()]
        index = ranked[min(int(self.rng.expovariate(0.7)), len(ranked) - 1)]
        return [shelf.terms[index], *self._named(company[index])]

    def best(self, stem: list[Product], terms: Sequence[Product]) -> list[Product]:
        """The most promising of the terms beside the stem, with a listed one if that helps."""
        shelf = self.shelved(terms)
        losses, company = self._completions(self._basis(stem), shelf, 1)
        index = np.argsort(losses, kind="stable")[0]
        return [shelf.terms[index], *self._named(company[index])]

    def joined(self, stem: list[Product], shelf: Shelf, steps: int) -> list[Product]:
        return stem + self.choose(self._basis(stem), shelf, steps)

    def partnered(self, stem: list[Product], part: Product) -> list[Product]:
        """The stem, with the function times its best partner."""
        partners = [*self._partners, *self.rng.choices(self.library.terms, k=4)]
        shelf = self.shelved([multiplied(part, partner) for partner in partners])
        return self.joined(stem, shelf, self.rng.randrange(3))

    def rebuilt(self, terms: list[Product], parts: Sequence[Product]) -> list[Product]:
        """The best few of these terms, the listed ones, and the parts times their partners."""
        reach = self.rng.choice((8, 14, 24))
        options = [*terms, *self._company.terms[:reach]]
        options += [
            multiplied(part, partner) for part in parts for partner in self._partners[:reach]
        ]
        shelf = self.shelved(options[: self.fitter.count // 2])
        basis = orthonormal(self.fitter.columns(self.fitter.required))
        return survivors(basis, self.fitter.rows.left, shelf, self.fitter.misfit)

    def divisor(self, terms: list[Product], functions: Sequence[Node]) -> Product:
        """``1/(1 + c*a + ...)``. Multiplied through by it, an equation is linear in each ``c``."""
        grammar, fitter, values = self.grammar, self.fitter, self.values
        if not grammar.divides:
            raise Undefined
        groups = [grammar.argument() for _ in range(5)]
        groups += [[raised((n,), 2)] for n in functions if n.head.name in genome.WAVES][:2]
        options = []
        for group in groups:
            above = dict.fromkeys(multiplied(t, a) for t in terms for a in (UNITY, *group))
            atoms = np.array([values.product(atom) for atom in group])
            implicit = fitter.rows.project(-atoms * self._left_side)
            basis = orthonormal(fitter.columns(list(above)[: fitter.count // 2]))
            rows = np.vstack([implicit, fitter.rows.left])
            rows -= (rows @ basis.T) @ basis
            weights = np.linalg.lstsq(rows[:-1].T, rows[-1])[0]
            below, residual = 1 + weights @ atoms, rows[-1] - weights @ rows[:-1]
            if below.min() * below.max() > 0:
                loss = fitter.misfit(float(residual @ residual / np.mean(below**2)))
                summands = [(UNITY, 1.0), *zip(group, weights.tolist(), strict=True)]
                options.append(
                    (loss + 1.3 * NATS * len(group), genome.applied(SUM, summands, -1.0))
                )
        return sorted(options)[0][1]

    def _basis(self, stem: list[Product]) -> Array:
        return self.fitter.linear(list(dict.fromkeys([*self.fitter.required, *stem]))).basis

    def _completions(self, basis: Array, shelf: Shelf, steps: int) -> tuple[Array, Array]:
        fitter = self.fitter
        return completions(basis, fitter.rows.left, shelf, self._company, steps, fitter.misfit)

    def _named(self, company: Array) -> list[Product]:
        return [self._company.terms[index] for index in company if index >= 0]
