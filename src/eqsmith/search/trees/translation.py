"""Trees to the package's terms, and back."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from eqsmith.model import Call, Constant, Coordinate, Expression, Factor, Field, Number, Term
from eqsmith.model.calculus import plus, substituted, times
from eqsmith.model.expression import ONE, QUARTER_TURN, call
from eqsmith.model.term import CONSTANT_COST, DERIVATIVE_COST
from eqsmith.plugin.primitive import ARGUMENT, COS, RECIPROCAL, ROOT, SIN, Primitive
from eqsmith.search.trees import genome
from eqsmith.search.trees.genome import SUM, UNITY, Head, Node, Product, Summand
from eqsmith.search.trees.values import Values


class Untranslatable(Exception):
    """The formula holds something that the trees of this search cannot."""


def leaf_of(factor: Factor) -> Head:
    return Head(
        str(factor), Term((factor,)).complexity - 1, isinstance(factor.expression, Coordinate)
    )


def read(term: Term, leaves: Mapping[Factor, Head], primitives: Iterable[Primitive]) -> Product:
    """The term as a tree, up to a constant factor."""
    reader = _Reader(leaves, [p for p in primitives if p not in (RECIPROCAL, ROOT)])
    parts = (
        (Node(leaves[factor]),) if factor in leaves else reader.factor(factor)
        for factor in term.factors
    )
    return genome.tidied(genome.multiplied(*parts))


class _Reader:
    def __init__(self, leaves: Mapping[Factor, Head], primitives: list[Primitive]) -> None:
        self._leaves, self._primitives = leaves, primitives

    def factor(self, factor: Factor) -> Product:
        if not factor.is_pointwise:
            raise Untranslatable
        return self._product(factor.expression)[0]

    def _sum(self, expression: Expression) -> list[Summand]:
        match expression:
            case Call("+", (left, right)):
                return self._sum(left) + self._sum(right)
            case Call("*", (Number(weight) | Constant(weight) as first, Call("+") as inner)):
                return [(p, _unrounded(weight * w, first)) for p, w in self._sum(inner)]
        return [self._product(expression)]

    def _product(self, expression: Expression) -> Summand:
        match expression:
            case Number(value) | Constant(value):
                return UNITY, _unrounded(value, expression)
            case Field() | Coordinate() if Factor(expression) in self._leaves:
                return (Node(self._leaves[Factor(expression)]),), 1.0
            case Call("+", _):
                return (Node(SUM, tuple(sorted(self._sum(expression)))),), 1.0
            case Call("sqrt", (base,)):
                return self._product(Call("**", (base, Number(0.5))))
            case Call("**", (base, Number(power) | Constant(power) as exponent)):
                product, weight = self._product(base)
                if weight > 0 or (weight and not power % 1):
                    return genome.raised(product, _unrounded(power, exponent)), weight**power
        for primitive in self._primitives:
            if argument := _argument_in(expression, primitive.expression):
                return (Node(genome.head_of(primitive), tuple(sorted(self._sum(argument)))),), 1.0
        match expression:
            case Call("*" | "/" as name, (left, right)):
                (first, a), (second, b) = self._product(left), self._product(right)
                sign = 1 if name == "*" else -1
                return genome.multiplied(first, genome.raised(second, sign)), a * b**sign
        raise Untranslatable


def _unrounded(value: float, source: Expression) -> float:
    """A fitted constant must not pass for a fixed one."""
    return value * (1 + 1e-9) if isinstance(source, Constant) and genome.is_round(value) else value


def _argument_in(expression: Expression, template: Expression) -> Expression | None:
    """What stands for the argument, if the formula is the template applied to something."""
    found: list[Expression] = []

    def matches(part: Expression, pattern: Expression) -> bool:
        if pattern == ARGUMENT:
            found.append(part)
            return part == found[0]
        if isinstance(part, Call) and isinstance(pattern, Call) and part.name == pattern.name:
            return all(map(matches, part.arguments, pattern.arguments, strict=True))
        return part == pattern

    return found[0] if matches(expression, template) else None


class Writer:
    """Writes trees as terms of the same complexity. The values give each constant its scale."""

    def __init__(self, leaves: Mapping[Factor, Head], values: Values) -> None:
        self._factors = {head: factor for factor, head in leaves.items()}
        self._values = values

    def __call__(self, product: Product) -> Term:
        return Term(
            tuple(f for node in product for f in [self._factor(node)] * genome.repeats(node))
        )

    def _factor(self, node: Node) -> Factor:
        if not node.argument and node.exponent > 0 and not node.exponent % 1:
            return self._factors[node.head]
        single = node._replace(exponent=node.exponent / genome.repeats(node))
        bare = Factor(self._formula(single))
        counted = CONSTANT_COST * len(bare.constants) + DERIVATIVE_COST * bare.order
        cost = genome.node_cost(single) - counted
        return Factor(bare.expression, max(cost, 0.2))

    def _formula(self, node: Node) -> Expression:
        base, exponent = self._base(node), node.exponent
        if not genome.is_round(exponent):
            return call("**", base, Constant(exponent, unit=0))
        size = abs(exponent)
        power = call("sqrt", base) if size == 0.5 else call("**", base, Number(size))
        return power if exponent > 0 else Call("/", (ONE, power))

    def _base(self, node: Node) -> Expression:
        if not node.argument:
            factor = self._factors[node.head]
            if not factor.is_pointwise:
                raise Untranslatable
            return factor.expression
        spread = float(np.std(self._values.node(node).argument)) or 1.0
        parts = [self._summand(product, weight, spread) for product, weight in node.argument]
        if node.head == SUM:
            return plus(*_positive_first(parts, node))
        primitive = self._values.primitives[node.head]
        has_offset = not node.argument[0][0]
        if has_offset and node.head.name in genome.WAVES:
            phase = node.argument[0][1] + QUARTER_TURN * (primitive == COS)
            primitive, parts[0] = SIN, Constant(phase, unit=QUARTER_TURN)
        is_offset_last = has_offset and (primitive == SIN or node.argument[0][1] < 0)
        parts = [*parts[1:], parts[0]] if is_offset_last else _positive_first(parts, node)
        return substituted(primitive.expression, {ARGUMENT: plus(*parts)})

    def _summand(self, product: Product, weight: float, spread: float) -> Expression:
        body = self(product).expression
        number: Expression = Number(weight)
        if not genome.is_round(weight):
            values = self._values.product(product)
            scale = spread / (float(np.std(values)) or math.sqrt(np.mean(values**2)))
            number = Constant(weight, scale=scale, unit=0)
        match body:
            case Call("/", (Number(1.0), divisor)):
                return call("/", number, divisor)
        return times(number, body)


def _positive_first(parts: list[Expression], node: Node) -> list[Expression]:
    order = sorted(range(len(parts)), key=lambda place: node.argument[place][1] < 0)
    return [parts[place] for place in order]
