"""Formulas as text: Python syntax, with derivatives as subscripts."""

from eqsmith.model.domain import subscript
from eqsmith.model.expression import (
    MINUS_ONE,
    Call,
    Constant,
    Coordinate,
    Direction,
    Expression,
    Field,
    Number,
    Operation,
    Symbol,
)

SUM, PRODUCT, POWER, ATOM = range(4)


def number_text(value: float, spec: str) -> str:
    """A number in a format such as ``"#.4g"``, or at full precision if ``spec`` is empty."""
    return format(float(value), spec).removesuffix(".")


def text(expression: Expression, spec: str = "", within: int = SUM) -> str:
    """The formula, in brackets if it binds more loosely than ``within``."""
    written, binding = _written(expression, spec)
    return f"({written})" if binding < within else written


def joined(left: str, right: str) -> str:
    """The sum of two pieces of text, without ``+ -``."""
    return f"{left} - {right[1:]}" if right.startswith("-") else f"{left} + {right}"


def _written(expression: Expression, spec: str) -> tuple[str, int]:
    match expression:
        case Operation():
            return _written(expression.written, spec)
        case Direction(name):
            return f"unit({name})", ATOM
        case Field(name, axes):
            return f"{name}_{''.join(map(subscript, axes))}" if axes else name, ATOM
        case Coordinate(name) | Symbol(name):
            return name, ATOM
        case Number(value) | Constant(value):
            exact = isinstance(expression, Number) and float(format(value, ".12g")) == value
            return number_text(value, ".12g" if exact else spec), ATOM if value >= 0 else PRODUCT
        case Call("+", (left, right)):
            return joined(text(left, spec), text(right, spec)), SUM
        case Call("*", (left, right)) if left == MINUS_ONE:
            return f"-{_operand(right, spec)}", PRODUCT
        case Call("*", (left, right)):
            return f"{text(left, spec, PRODUCT)}*{_operand(right, spec)}", PRODUCT
        case Call("/", (left, right)):
            return f"{text(left, spec, PRODUCT)}/{text(right, spec, POWER)}", PRODUCT
        case Call("**", (left, right)):
            return f"{text(left, spec, ATOM)}**{text(right, spec, ATOM)}", POWER
    arguments = ", ".join(text(argument, spec) for argument in expression.arguments)
    return f"{expression.name}({arguments})", ATOM


def _operand(expression: Expression, spec: str) -> str:
    written = text(expression, spec, PRODUCT)
    return f"({written})" if written.startswith("-") else written
