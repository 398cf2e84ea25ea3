"""Coefficients that are unknown functions, such as ``D(x)``.

Until it has a basis, such a function is a stand-in. Afterwards it is an ``Operation``: a formula
with ordinary parameters that is shown by its name.
"""

from dataclasses import dataclass

from eqsmith.model.expression import Call, Coordinate, Expression, Field, Operation, walk

UNKNOWN, PRIME = "?", "'"  # before the name of a stand-in, and after it for each derivative


@dataclass(frozen=True)
class Curve:
    name: str
    argument: Coordinate | Field
    low: float  # the data's range of the argument
    high: float
    formula: Expression  # in the argument and the model's parameters
    weights: tuple[str, ...] = ()  # those parameters that mean nothing on their own

    def __str__(self) -> str:
        return f"{self.name}({self.argument.name})"


def stand_in(name: str, argument: Expression) -> Call:
    return Call(UNKNOWN + name, (argument,))


def stands_for(node: Expression) -> tuple[str, int] | None:
    """A stand-in's name, and how often it is differentiated."""
    if isinstance(node, Call) and node.name.startswith(UNKNOWN):
        return node.name.strip(UNKNOWN + PRIME), node.name.count(PRIME)
    return None


def is_curve(node: Expression) -> bool:
    """Operators are written as ``Applied``, and vectors as fields."""
    return isinstance(node, Operation) and type(node.written) is Call


def is_scaled_by_curve(coefficient: float, term: Expression) -> bool:
    """Whether a function is the term's coefficient, so that its number is only a sign."""
    return abs(coefficient) == 1 and any(map(is_curve, walk(term)))
