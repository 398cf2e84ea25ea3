"""What trees may be built from, and random functions that bend within the data."""

import itertools
import math
import random
from collections.abc import Sequence

import numpy as np

from eqsmith.plugin.primitive import ABS, EXP, LOG, RAMP, RECIPROCAL, ROOT, SIGMOID, Primitive
from eqsmith.search.trees import genome
from eqsmith.search.trees.genome import SUM, UNITY, Head, Node, Product, Summand, multiplied, raised
from eqsmith.search.trees.values import Undefined, Values

ROOTS = 0.5, 0.5, 0.5, -0.5, 1.5, -1.5
RECIPROCALS = -1.0, -1.0, -1.0, -1.0, -1.0, -2.0
MOST_COMBINED = 6  # variables whose pairs and sums are all tried


class Grammar:
    """``variables`` may stand inside functions, each with a weight that says how often."""

    def __init__(
        self,
        values: Values,
        variables: Sequence[tuple[Head, float]],
        primitives: Sequence[Primitive],
        rng: random.Random,
    ) -> None:
        self._values, self.primitives, self._rng = values, primitives, rng
        self.divides, self.takes_roots = RECIPROCAL in primitives, ROOT in primitives
        self.variables: list[Product] = [(Node(head),) for head, _ in variables]
        self._weights = [weight for _, weight in variables]
        self.positive = [x for x in self.variables if values.product(x).min() > 0]
        common = [x for x, weight in zip(self.variables, self._weights, strict=True) if weight >= 1]
        pairs = itertools.combinations(common[:MOST_COMBINED], 2)
        self.inverses = [raised(x, -1) for x in self.positive] if self.takes_roots else []
        self.atoms = [  # the products that arguments are sums of
            *(raised(x, power) for power in (1, 2, 3) for x in self.variables),
            *self.inverses,
            *itertools.starmap(multiplied, pairs),
        ]

    def variable(self) -> Product:
        return self._rng.choices(self.variables, self._weights)[0]

    def atom(self) -> Product:
        x, chance = self.variable(), self._rng.random()
        if chance < 0.08 and len(self.variables) > 1:
            return multiplied(x, self.variable())
        if chance < 0.16 and raised(x, -1) in self.inverses:
            return raised(x, -1)
        if chance < 0.24 and x in self.positive and self.takes_roots:
            return raised(x, self._between(1.2, 8))
        return raised(x, self._rng.choices((1, 2, 3, 4), (10, 6, 1, 0.7))[0])

    def argument(self) -> list[Product]:
        """One product, a quadratic in one variable, or a few products that are alike."""
        rng = self._rng
        if rng.random() < 0.1:
            return [x := self.variable(), raised(x, 2)]
        if len(self.variables) < 2 or rng.random() < 0.65:
            return [self.atom()]
        power, count = rng.choice((1, 1, 2)), rng.choice((2, 2, 2, 3))
        return list(dict.fromkeys(raised(self.variable(), power) for _ in range(count + 1)))[:count]

    def function(
        self, summands: Sequence[Summand] = (), primitive: Primitive | None = None
    ) -> Product:
        """A random function of a multiple of this sum, or of a random one. It may be undefined."""
        rng, primitives = self._rng, self.primitives
        if not (primitives and self.variables):
            raise Undefined
        primitive = primitive or rng.choices(primitives, [p.share for p in primitives])[0]
        if primitive == ROOT and self.positive and not summands and rng.random() < 0.25:
            bases = rng.choices(self.positive, k=rng.choice((1, 2)))
            return multiplied(*(raised(x, rng.gauss(0.5, 1.5 / len(bases) ** 2)) for x in bases))
        if primitive in (RECIPROCAL, ROOT, LOG):
            return self._of_positive(primitive, summands or self.sum(self.argument(), 0.15))
        summands, head = summands or self.sum(self.argument()), genome.head_of(primitive)
        if rng.random() < (0.4 if head.name in genome.WAVES else 0.2 if primitive == ABS else 0.05):
            sizes = [rng.choice((1.0, 1.0, 1.0, 2.0)) for _ in summands]
            pairs = zip(summands, sizes, strict=True)
            return genome.applied(head, [(p, math.copysign(size, w)) for (p, w), size in pairs])
        steepness = self._between(*(0.2, 2.5) if primitive == EXP else (0.5, 5))
        summands = self._scaled(summands, rng.choice((1, -1)) * steepness)
        if rng.random() < (0.9 if primitive in (ABS, RAMP, SIGMOID) else 0.25):
            summands.append((UNITY, -float(rng.choice(self._values.sum(summands)))))
        return genome.applied(head, summands)

    def primitive_of(self, node: Node) -> Primitive | None:
        if node.head == SUM:
            return ROOT if node.exponent % 1 else RECIPROCAL
        return self._values.primitives.get(node.head)

    def sum(self, atoms: Sequence[Product], negative: float = 0.5) -> list[Summand]:
        """Random weights, under which each atom counts. ``negative`` is the chance of that sign."""
        is_even = self._rng.random() < 0.3
        summands = []
        for atom in atoms:
            size = self._between(0.5, 2) / float(np.std(self._values.product(atom)))
            sign = -1.0 if self._rng.random() < negative else 1.0
            summands.append((atom, sign if is_even else sign * size))
        return summands

    def _of_positive(self, primitive: Primitive, summands: Sequence[Summand]) -> Product:
        """A power or logarithm, of a sum that keeps clear of zero."""
        rng, total, summands = self._rng, self._values.sum(summands), list(summands)
        if total.min() <= 0 or rng.random() < (0.85 if len(summands) == 1 else 0.4):
            offset = self._between(0.05, 4) * total.std() - min(total.min(), 0.0)
            summands.append((UNITY, float(offset)))
        if primitive == LOG:
            return genome.applied(genome.head_of(LOG), summands)
        exponent = rng.choice(ROOTS if primitive == ROOT else RECIPROCALS)
        if primitive == ROOT and len(summands) == 1 and rng.random() < 0.5:
            exponent = rng.uniform(-4, 4)
        return genome.applied(SUM, summands, exponent)

    def _scaled(self, summands: Sequence[Summand], spread: float) -> list[Summand]:
        factor = spread / float(np.std(self._values.sum(summands)))
        return [(product, weight * factor) for product, weight in summands]

    def _between(self, low: float, high: float) -> float:
        return low * math.exp(self._rng.random() * math.log(high / low))
