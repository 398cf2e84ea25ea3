"""The genome: terms as small immutable trees, each formula spelt in one way.

A term is a product of nodes. A node is a power of a leaf, or of a function of a weighted sum of
products. A constant that is a multiple of a half is fixed and any other is fitted, so that rounding
a constant and setting it free are both plain changes of value. Equal nodes share their constants.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from eqsmith.model.expression import QUARTER_TURN
from eqsmith.model.factor import ROUND_CONSTANT_COST
from eqsmith.model.term import CONSTANT_COST, FURTHER_FACTOR_COST, REPEAT_COST
from eqsmith.plugin.primitive import ABS, COS, EXP, LOG, RAMP, SATURATION, SIN, TANH, Primitive


class Head(NamedTuple):
    """A leaf or a function, by its text."""

    name: str
    cost: float
    is_axis: bool = False


class Node(NamedTuple):
    """``head(argument)**exponent``. A leaf has no argument."""

    head: Head
    argument: tuple[tuple[Product, float], ...] = ()
    exponent: float = 1.0


Product = tuple[Node, ...]
Summand = tuple[Product, float]
UNITY: Product = ()
EXPONENT = -1  # its place among a node's constants; the others are numbered by summand

SUM = Head("(z)", 0.4)  # the bare argument, for powers of sums
SCALE_FREE = {SUM.name, ABS.formula, LOG.formula, RAMP.formula}
SYMMETRIC = {SIN.formula, COS.formula, TANH.formula, ABS.formula, SATURATION.formula}  # odd or even
WAVES = {SIN.formula: COS, COS.formula: SIN}  # each with what a quarter turn makes of it

SUMMAND_COST = 0.15
RECIPROCAL_COST = 0.6
ROOT_COST = 0.4
FORCING_COST = 0.2  # of a wave along an axis, the commonest use of either


def head_of(primitive: Primitive) -> Head:
    return Head(primitive.formula, primitive.cost)


def restored(written: Sequence[Any]) -> Product:
    """A product from the nested lists that JSON makes of it."""
    return tuple(
        Node(Head(*head), tuple((restored(part), weight) for part, weight in argument), exponent)
        for head, argument, exponent in written
    )


def is_round(constant: float) -> bool:
    return not 2 * constant % 1


def multiplied(*products: Iterable[Node]) -> Product:
    exponents: dict[tuple[Head, tuple[Summand, ...]], float] = {}
    for head, argument, exponent in itertools.chain(*products):
        exponents[head, argument] = exponents.get((head, argument), 0.0) + exponent
    return tuple(sorted(Node(*base, power) for base, power in exponents.items() if power))


def raised(product: Product, exponent: float) -> Product:
    return tuple(Node(head, argument, power * exponent) for head, argument, power in product)


def applied(head: Head, summands: Iterable[Summand], exponent: float = 1.0) -> Product:
    """``head(sum)**exponent``, less any scale, sign or offset that a coefficient can supply."""
    name = head.name
    merged: dict[Product, float] = {}
    for product, weight in summands:
        merged[product] = merged.get(product, 0.0) + weight
    if name == EXP.formula:
        merged, exponent = {p: w * exponent for p, w in merged.items() if p}, 1.0
    argument = sorted((product, weight) for product, weight in merged.items() if weight)
    if not exponent or not argument or not argument[-1][0]:
        return UNITY
    if name == SUM.name and len(argument) == 1:
        return raised(argument[0][0], exponent)
    if name == SUM.name and (common := _common_factor([product for product, _ in argument])):
        rest = [(multiplied(product, raised(common, -1)), weight) for product, weight in argument]
        return multiplied(raised(common, exponent), applied(head, rest, exponent))
    if name == ABS.formula and len(argument) == 1:
        even = tuple(node for node in argument[0][0] if node.exponent % 2 != 1)
        if even:
            odd = multiplied(argument[0][0], raised(even, -1))
            return multiplied(raised(even, exponent), applied(head, [(odd, 1.0)], exponent))
    if name == LOG.formula and len(argument) == 1 and len(argument[0][0]) == 1:
        (inner,) = argument[0][0]
        argument = [((inner._replace(exponent=1.0 if inner.exponent % 2 else 2.0),), 1.0)]
    scale = 1.0
    is_lone = len(argument) - (not argument[0][0]) == 1 and not is_round(argument[-1][1])
    if name in SCALE_FREE and (is_lone or all(abs(weight) != 1 for _, weight in argument)):
        scale = abs(argument[-1][1])
    if name in SYMMETRIC or (name == SUM.name and not exponent % 1):
        scale = math.copysign(scale, argument[-1][1])
        if name == SUM.name and not argument[0][0]:  # 1 - x, and not -1 + x
            scale = math.copysign(scale, argument[0][1])
    argument = [(product, weight / scale) for product, weight in argument]
    if name in WAVES and not argument[0][0]:
        turns = round(argument[0][1] / QUARTER_TURN)
        argument[0] = UNITY, argument[0][1] - turns * QUARTER_TURN
        head = head_of(WAVES[name]) if turns % 2 else head
        argument = argument if abs(argument[0][1]) > 1e-12 else argument[1:]
    return (Node(head, tuple(argument), exponent),)


def _common_factor(products: Sequence[Product]) -> Product:
    """Of whole powers of leaves. Dividing by it also clears a sum of its reciprocals."""
    powers = [
        {n.head: n.exponent for n in p if not n.argument and not n.exponent % 1} for p in products
    ]
    heads = sorted({head for own in powers for head in own})
    return multiplied(Node(head, (), min(own.get(head, 0.0) for own in powers)) for head in heads)


def tidied(product: Product) -> Product:
    """The same function up to a constant factor, in its one spelling."""
    parts: list[Product] = []
    growth: list[Summand] = []
    for node in product:
        inner = [(multiplied(p), weight) for p, weight in node.argument]
        if node.head.name == EXP.formula:
            growth += [(p, weight * node.exponent) for p, weight in inner]
        else:
            parts.append(applied(node.head, inner, node.exponent) if inner else (node,))
    return multiplied(*parts, applied(head_of(EXP), growth) if growth else UNITY)


def nodes_of(terms: Iterable[Product]) -> list[Node]:
    """Each distinct node once, and after every node that holds it."""
    order: dict[Node, None] = {}
    for node in _walk(itertools.chain(*terms)):
        order.pop(node, None)
        order[node] = None
    return list(order)


def _walk(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        for product, _ in node.argument:
            yield from _walk(product)


def functions_of(product: Iterable[Node]) -> Product:
    return tuple(node for node in product if node.argument or node.exponent % 1)


def leaves_of(product: Product) -> set[Head]:
    return {node.head for node in _walk(product) if not node.argument}


def constants_of(node: Node) -> list[tuple[int, float]]:
    return [(EXPONENT, node.exponent), *enumerate(weight for _, weight in node.argument)]


def retuned(terms: Iterable[Product], values: Mapping[Node, Mapping[int, float]]) -> list[Product]:
    """The terms with other constants in some nodes, and their structure as it was."""

    def changed(node: Node) -> Node:
        new = values.get(node, {})
        if not new and not node.argument:
            return node
        argument = tuple(
            (tuple(map(changed, product)), new.get(place, weight))
            for place, (product, weight) in enumerate(node.argument)
        )
        return Node(node.head, argument, new.get(EXPONENT, node.exponent))

    return [tuple(map(changed, term)) for term in terms]


def replaced(terms: Iterable[Product], old: Node, new: Product) -> list[Product]:
    """The terms with a subtree in place of a node, wherever it stands."""

    def changed(product: Product) -> Product:
        return multiplied(*(new if node == old else (within(node),) for node in product))

    def within(node: Node) -> Node:
        return node._replace(argument=tuple((changed(p), weight) for p, weight in node.argument))

    return [changed(term) for term in terms]


@lru_cache(maxsize=20_000)
def shape(product: Product, digits: str = "") -> str:
    """Text that is the same for terms whose fitted constants agree in this format, or at all."""

    def blurred(constant: float) -> str:
        return str(float(constant)) if is_round(constant) else digits and format(constant, digits)

    return "*".join(
        f"{head.name}[{'+'.join(blurred(w) + shape(p, digits) for p, w in argument)}]"
        + blurred(exponent)
        for head, argument, exponent in product
    )


def _number_cost(constant: float) -> float:
    if not is_round(constant):
        return CONSTANT_COST
    return 0.0 if abs(constant) == 1 else ROUND_CONSTANT_COST * (1.5 if constant % 1 else 1.0)


def repeats(node: Node) -> int:
    """How many factors the node is written with."""
    return 1 if node.exponent % 1 else int(abs(node.exponent))


@lru_cache(maxsize=20_000)
def node_cost(node: Node) -> float:
    """What a node adds to a term's complexity, beyond the count of its factors."""
    head, argument, exponent = node
    cost = head.cost + SUMMAND_COST * max(len(argument) - 1, 0)
    if head.name in WAVES and len(leaves := argument[-1][0]) == 1 and leaves[0].head.is_axis:
        cost -= head.cost + leaves[0].head.cost - FORCING_COST
    for product, weight in argument:
        cost += _number_cost(weight) + _length_cost(product) + sum(map(node_cost, product))
    if exponent % 1:
        cost += ROOT_COST * (1 + (not argument))
        return cost + (0.0 if abs(exponent) == 0.5 else min(_number_cost(exponent), CONSTANT_COST))
    return cost + RECIPROCAL_COST * (exponent < 0 and head != SUM)


def _length_cost(product: Product) -> float:
    return FURTHER_FACTOR_COST * max(sum(map(repeats, product)) - 1, 0)


def complexity(terms: Sequence[Product]) -> float:
    """In the units of ``Term.complexity``. A function is paid for once."""
    total = 0.0
    seen: set[Node] = set()
    for term in terms:
        total += 1 + _length_cost(term)
        for node in term:
            total += min(node_cost(node), REPEAT_COST) if node in seen else node_cost(node)
        seen.update(functions_of(term))
    return total
