"""The building block of terms."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from eqsmith.model.curves import is_curve
from eqsmith.model.expression import (
    Applied,
    Constant,
    Coordinate,
    Expression,
    Field,
    FieldAt,
    Number,
    Operation,
    map_leaves,
    walk,
)
from eqsmith.model.nonlocal_operators import Validity, nonlocal_parts
from eqsmith.model.notation import text
from eqsmith.model.numeric import Array, Sample, evaluate

ROUND_CONSTANT_COST = 0.35  # less than a free one, but it was still chosen to fit


@dataclass(frozen=True, eq=False)
class Factor:
    """A formula that terms are multiplied from. Two factors with one formula are equal.

    A factor that is not pointwise, such as a delay, overrides ``values`` and ``valid``.
    """

    expression: Expression
    cost: float = 0.0  # added to a term's complexity, so that rare formulas must earn their place

    def values(self, sample: Sample) -> Any:
        return evaluate(self.expression, sample)

    def valid(self, sample: Sample) -> Array | None:
        """Where ``values`` holds for all constants within their bounds; None for everywhere."""
        return None if self.is_pointwise else Validity(nonlocal_parts([self.expression]))(sample)

    @cached_property
    def key(self) -> tuple[int, int, str]:
        """Sorts unknown functions first, then coordinates, fields by order, and formulas."""
        rank = {Coordinate: 0, Field: 1}.get(type(self.expression), 2)
        return -1 if is_curve(self.expression) else rank, self.order, text(self.expression)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """The fields and derivatives that the formula reads."""
        nodes = (Field(n.name) if isinstance(n, FieldAt) else n for n in walk(self.expression))
        return tuple(dict.fromkeys(node for node in nodes if isinstance(node, Field)))

    @cached_property
    def order(self) -> int:
        if isinstance(self.expression, Operation):  # a sum, whose terms each have an order
            return max((len(field.axes) for field in self.fields), default=0)
        return sum(len(field.axes) for field in self.fields)

    @cached_property
    def constants(self) -> tuple[Constant, ...]:
        return tuple(node for node in walk(self.expression) if isinstance(node, Constant))

    @cached_property
    def is_pointwise(self) -> bool:
        """Whether its value at a point needs only the fields and derivatives at that point."""
        return type(self).values is Factor.values and not any(
            isinstance(node, FieldAt | Applied) for node in walk(self.expression)
        )

    @cached_property
    def coordinates(self) -> frozenset[str]:
        """The axes that the formula depends on explicitly."""
        nodes = walk(self.expression) if self.is_pointwise else ()
        return frozenset(node.name for node in nodes if isinstance(node, Coordinate))

    def with_constants(self, values: Iterable[float | Number]) -> Self:
        """The factor with other fitted constants. A ``Number`` fixes its constant for good."""
        given = list(itertools.islice(values, len(self.constants)))
        remaining = iter(given)

        def change(leaf: Expression) -> Expression:
            if not isinstance(leaf, Constant):
                return leaf
            value = next(remaining)
            return value if isinstance(value, Number) else replace(leaf, value=float(value))

        cost = self.cost + ROUND_CONSTANT_COST * sum(isinstance(value, Number) for value in given)
        return replace(self, expression=map_leaves(self.expression, change), cost=cost)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Factor) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __str__(self) -> str:
        return self.key[2]
