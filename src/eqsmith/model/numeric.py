"""The numerical values of formulas."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from eqsmith.errors import InputError
from eqsmith.model.expression import Applied, Call, Constant, Coordinate, Expression, Field, Number
from eqsmith.model.nonlocal_operators import definition

Array = NDArray[Any]


def _special(name: str) -> Callable[..., Array]:
    def function(*arguments: Array) -> Array:
        from scipy import special

        return getattr(special, name)(*arguments)

    return function


OPERATORS: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
}
# Each is named as in sympy.
FUNCTIONS: dict[str, Callable[..., Array]] = {
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "cot": lambda angle: 1 / np.tan(angle),
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "Abs": np.abs,
    "sign": np.sign,
    "Max": np.maximum,
    "Min": np.minimum,
    "Heaviside": lambda value: np.heaviside(value, 0.5),
    "erf": _special("erf"),
    "besselj": _special("jv"),
}
BINARY_FUNCTIONS = frozenset({"Max", "Min", "besselj"})


class Sample(Protocol):
    """Fields on a grid. The grid's axes come last, time first; any axes before them are copies."""

    def field(self, field: Field) -> Array:
        """The values of a field or of one of its derivatives."""

    def coordinate(self, name: str) -> Array:
        """The positions along an axis, shaped to broadcast against the fields."""


def evaluate(expression: Expression, sample: Sample) -> Any:
    """A pointwise formula's values: an array that broadcasts to the grid, or a number."""
    match expression:
        case Field():
            return sample.field(expression)
        case Number(value) | Constant(value):
            return value
        case Coordinate(name):
            return sample.coordinate(name)
        case Applied():
            return definition(expression).values(expression, sample)
        case Call(name, arguments) if function := OPERATORS.get(name) or FUNCTIONS.get(name):
            return function(*(evaluate(argument, sample) for argument in arguments))
    raise InputError(
        f"{expression.name}(...) is not a pointwise formula, so it cannot be written in `terms` "
        "or computed here. Pass a gene type that offers it in `plugins`."
    )
