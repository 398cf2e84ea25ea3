"""Formulas as immutable trees. They are data: nothing here runs a user's text."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

UNSAVED = {"is_saved": False}  # marks a member that holds code, and is filled in anew on reopening


@dataclass(frozen=True, slots=True)
class Number:
    value: float


@dataclass(frozen=True, slots=True)
class Constant:
    """A number that is fitted to the data, between ``low`` and ``high``."""

    value: float
    low: float = field(default=-math.inf, compare=False)
    high: float = field(default=math.inf, compare=False)
    scale: float = field(default=1.0, compare=False)  # a change that alters the formula visibly
    unit: float = field(default=1.0, compare=False)  # round values are its multiples; 0 for none


@dataclass(frozen=True, slots=True)
class Symbol:
    """A parameter of a model, by name."""

    name: str


@dataclass(frozen=True, slots=True)
class Field:
    """A field, or its derivative along ``axes`` (time first, one entry per order)."""

    name: str
    axes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Coordinate:
    name: str


@dataclass(frozen=True, slots=True)
class Direction(Coordinate):
    """The unit vector along an axis. A vector is the sum of its components times these."""


@dataclass(frozen=True, slots=True)
class FieldAt:
    """A field at other coordinates, one per axis: ``u(t - 2)``."""

    name: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Call:
    """An operator (``+``, ``*``, ``/``, ``**``) on two arguments, or a named function."""

    name: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Operation(Call):
    """A formula that is shown as ``written``, as ``u_xx + u_yy`` is as ``laplacian(u)``."""

    written: Expression


@dataclass(frozen=True, slots=True)
class Applied(Call):
    """A plugin's operator on its arguments. Outside ``Operation.written`` it is non-local."""

    package: str = ""
    operator: Any = field(default=None, compare=False, repr=False, metadata=UNSAVED)
    domain: Any = field(default=None, compare=False, repr=False, metadata=UNSAVED)


Expression = (
    Number
    | Constant
    | Symbol
    | Field
    | Coordinate
    | Direction
    | FieldAt
    | Call
    | Operation
    | Applied
)
ZERO, ONE, MINUS_ONE = Number(0.0), Number(1.0), Number(-1.0)
QUARTER_TURN = math.pi / 2


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node, parents first, left to right."""
    yield expression
    if isinstance(expression, Call | FieldAt):
        for argument in expression.arguments:
            yield from walk(argument)


def map_leaves(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Replace each leaf, left to right, and tidy what the new leaves make trivial."""
    if not isinstance(expression, Call | FieldAt):
        return change(expression)
    return rebuilt(expression, *(map_leaves(a, change) for a in expression.arguments))


def rebuilt(node: Call | FieldAt, *arguments: Expression) -> Expression:
    """The node on other arguments. An operation keeps its name only while they are its own."""
    if isinstance(node, FieldAt | Applied):
        return replace(node, arguments=arguments)
    if isinstance(node, Operation) and arguments == node.arguments:
        return node
    return call(node.name, *arguments)


def opened(expression: Expression) -> Expression:
    """The formula with its operations written out."""
    if not isinstance(expression, Call):
        return expression
    plain = Call(expression.name, ()) if isinstance(expression, Operation) else expression
    return rebuilt(plain, *map(opened, expression.arguments))


def call(name: str, *arguments: Expression) -> Expression:
    """A call, less any addition of zero, factor or power of one, or phase of a quarter turn."""
    match name, arguments:
        case ("+", (Number(0.0), kept)) | ("+", (kept, Number(0.0))):
            return kept
        case ("*", (Number(1.0), kept)) | ("*" | "/" | "**", (kept, Number(1.0))):
            return kept
        case "*", (Number(left), Number(right)):
            return Number(left * right)
        case "sin", (Call("+", (angle, Number(phase))),) if phase == QUARTER_TURN:
            return Call("cos", (angle,))
    return Call(name, arguments)


def negated(expression: Expression) -> Expression:
    return call("*", MINUS_ONE, expression)


def undelayed(expression: Expression) -> Expression:
    """The formula with each field read here and now."""
    if isinstance(expression, Call):
        return replace(expression, arguments=tuple(map(undelayed, expression.arguments)))
    return Field(expression.name) if isinstance(expression, FieldAt) else expression
