"""The values of trees at the points of a sketch, and their slopes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from eqsmith.model import Array
from eqsmith.plugin.primitive import ABS, RAMP, SATURATION, Primitive
from eqsmith.search.trees import genome
from eqsmith.search.trees.genome import SUM, Head, Node, Product

KINKED = {ABS.formula, RAMP.formula, SATURATION.formula}
MOST_KEPT = 600  # fitting leaves a trail of values that are never asked for again


class Undefined(ArithmeticError):
    """A tree has a pole or no real value among the data, or a fit has no solution."""


class NodeValues(NamedTuple):
    argument: Array
    base: Array  # before the exponent
    value: Array


class Values:
    def __init__(self, leaves: Mapping[Head, Array], primitives: Iterable[Primitive]) -> None:
        self._leaves = leaves
        self.primitives = {genome.head_of(primitive): primitive for primitive in primitives}
        self._ones = np.ones(len(next(iter(leaves.values()))))
        self._nodes: dict[Node, NodeValues] = {}
        self._products: dict[Product, Array] = {}

    def product(self, product: Product) -> Array:
        if len(product) < 2:
            return self.node(product[0]).value if product else self._ones
        if (known := self._products.get(product)) is None:
            known = self.product(product[:-1]) * self.node(product[-1]).value
            self._products[product] = known
        return known

    def node(self, node: Node) -> NodeValues:
        if (known := self._nodes.get(node)) is None:
            if len(self._nodes) + len(self._products) > MOST_KEPT:
                self._nodes.clear()
                self._products.clear()
            if node.argument:
                argument = self.sum(node.argument)
                base = argument if node.head == SUM else self.primitives[node.head].values(argument)
                if node.head.name in KINKED and _is_straight(argument, base):
                    raise Undefined  # with no kink among the data, it is only a pair of brackets
            else:
                argument = base = self._leaves[node.head]
            known = self._nodes[node] = NodeValues(argument, base, _power(base, node.exponent))
        return known

    def sum(self, summands: Iterable[tuple[Product, float]]) -> Array:
        total: Any = None
        for product, weight in summands:
            part = weight * self.product(product) if product else weight
            total = part if total is None else total + part
        return total if isinstance(total, np.ndarray) else self._ones * (total or 0.0)

    def slopes(
        self, terms: Sequence[Product], coefficients: Sequence[float], wanted: set[Node]
    ) -> dict[Node, tuple[Array, Array]]:
        """For each wanted node, the derivatives of a sum of terms by its argument and its value."""
        pulls: dict[Node, Array] = {}

        def pass_down(product: Product, pull: Any) -> None:
            for place, node in enumerate(product):
                if node in wanted:
                    share = pull * self.product(product[:place] + product[place + 1 :])
                    pulls[node] = pulls[node] + share if node in pulls else share

        for term, coefficient in zip(terms, coefficients, strict=True):
            pass_down(term, coefficient)
        slopes = {}
        for node in genome.nodes_of(terms):
            if (pull := pulls.get(node)) is None:
                continue
            argument, base, value = self.node(node)
            slope = pull
            if node.exponent != 1:
                slope = slope * (node.exponent * value / (base + 1e-300))
            if node.argument and node.head != SUM:
                slope = slope * self.primitives[node.head].slope(argument)
            slopes[node] = slope, pull
            for product, weight in node.argument:
                if not wanted.isdisjoint(product):
                    pass_down(product, weight * slope)
        return slopes


def _is_straight(argument: Array, base: Array) -> bool:
    return bool((base == argument).all() or (base == -argument).all())


def _power(base: Array, exponent: float) -> Array:
    if exponent == 1:
        return base
    if exponent % 1:
        if not base.min() > 0:
            raise Undefined
        return np.sqrt(base) if exponent == 0.5 else base**exponent
    if exponent < 0:
        if not (base.min() > 0 or base.max() < 0):
            raise Undefined
        base = 1 / base
    if abs(exponent) > 12:
        raise Undefined
    return math.prod([base] * (int(abs(exponent)) - 1), start=base)  # far faster than a power
