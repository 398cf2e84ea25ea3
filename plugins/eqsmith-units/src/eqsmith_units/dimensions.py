"""The physical dimension of a formula."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from eqsmith import Call, Constant, Coordinate, Expression, Field, FieldAt, InputError, Number

DIGITS = 6  # of a power, so that three thirds make one
CF_POWER = re.compile(r"(?<![\w.])([^\W\d]+)([-+]?\d+)(?!\w|\.\d)")  # m2, s-1
CF_PRODUCT = re.compile(r"\.(?=[^\W\d])")  # m.s-1
CF_REMARK = re.compile(r"(?<=degree)s?_(?:north|east)| since .*")


@dataclass(frozen=True)
class Dimension:
    powers: frozenset[tuple[str, float]] = frozenset()

    @classmethod
    def of(cls, unit: Any) -> Dimension:
        """From a Pint unit or quantity, or text in Pint's notation or that of CF."""
        import pint  # on use: every search loads this plugin

        try:
            is_text = not hasattr(unit, "dimensionality")
            known: Any = pint.Unit(_in_pint_notation(unit)) if is_text else unit
            return cls(frozenset(known.dimensionality.items()))
        except Exception as failure:  # Pint's parser raises many kinds
            raise InputError(
                f"Pint cannot read the unit {unit!r}. Write it like 'm**2/s', or '' for none."
            ) from failure

    def times(self, other: Dimension, power: float = 1.0) -> Dimension:
        """The product with a power of another dimension."""
        total = dict(self.powers)
        for base, exponent in other.powers:
            total[base] = total.get(base, 0) + power * exponent
        rounded = ((base, round(exponent, DIGITS)) for base, exponent in total.items())
        return Dimension(frozenset(pair for pair in rounded if pair[1]))


PURE = Dimension()


def _in_pint_notation(unit: str) -> str:
    return CF_POWER.sub(r"\1**\2", CF_PRODUCT.sub(" ", CF_REMARK.sub("", unit)))


class MismatchError(Exception):
    """No choice of units for its fitted constants makes the formula meaningful."""


def dimension(formula: Expression, known: Mapping[str, Dimension]) -> Dimension | None:
    """None stands for any dimension: a fitted constant takes whichever is needed."""
    match formula:
        case Constant() | Number(0.0):
            return None
        case Number():
            return PURE
        case Coordinate(name) | FieldAt(name):
            return known[name]
        case Field(name, axes):
            result = known[name]
            for axis in axes:
                result = result.times(known[axis], -1)
            return result
    assert isinstance(formula, Call)  # a term holds numbers, never named parameters
    return _of_call(formula, [dimension(argument, known) for argument in formula.arguments])


def _of_call(call: Call, parts: list[Dimension | None]) -> Dimension | None:
    first, last = parts[0], parts[-1]
    match call.name:
        case "+" | "Max" | "Min" | "Abs":
            return _common(parts)
        case "*" | "/":
            return first and last and first.times(last, 1 if call.name == "*" else -1)
        case "sqrt":
            return first and PURE.times(first, 0.5)
        case "**" if (power := _value(call.arguments[1])) is not None:
            return first and PURE.times(first, power)
        case "sign" | "Heaviside":
            return PURE
    return _common([PURE, *parts])


def _value(formula: Expression) -> float | None:
    """The value of an exponent such as ``1.5`` or ``-1/3``."""
    match formula:
        case Number(value) | Constant(value):
            return value
        case Call("*" | "/" | "+" as name, (left, right)):
            a, b = _value(left), _value(right)
            if a is not None and b is not None:
                return a * b if name == "*" else a + b if name == "+" else a / b
    return None


def _common(parts: list[Dimension | None]) -> Dimension | None:
    distinct = {part for part in parts if part}
    if len(distinct) > 1:
        raise MismatchError
    return next(iter(distinct), None)
