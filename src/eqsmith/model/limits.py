"""Bounds on formulas that come from outside, so that printing or exporting one always ends."""

import math

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model.expression import Call, Constant, Expression, FieldAt, Number, Operation
from eqsmith.model.numeric import FUNCTIONS, OPERATORS

DEEPEST_NESTING = 60
HIGHEST_POWER = 1000  # powers of powers multiply


def check_limits(expression: Expression) -> None:
    with np.errstate(all="ignore"):
        _measured(expression, 0)


def _measured(expression: Expression, depth: int) -> tuple[float | None, float]:
    """The formula's value if it is only numbers, and the highest power within it."""
    if depth > DEEPEST_NESTING:
        raise InputError(f"A formula is nested over {DEEPEST_NESTING} deep. Split or simplify it.")
    if isinstance(expression, Number | Constant):
        return _finite(expression.value), 1.0
    if not isinstance(expression, Call | FieldAt) or not expression.arguments:
        return None, 1.0
    if isinstance(expression, Operation):
        _measured(expression.written, depth + 1)
    values, powers = zip(*(_measured(a, depth + 1) for a in expression.arguments), strict=True)
    name = expression.name if isinstance(expression, Call) else ""
    function, value, power = OPERATORS.get(name) or FUNCTIONS.get(name), None, max(powers)
    if function and None not in values:
        value = _finite(float(function(*values)))
    elif name == "/" and values[1] is not None:
        _finite(np.divide(1.0, values[1]))
    if name == "**" and values[1] is not None:
        power = max(power, powers[0] * abs(values[1]))
    if power > HIGHEST_POWER:
        raise InputError(f"A formula has a power above {HIGHEST_POWER}. Use a lower one.")
    return value, power


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise InputError("Part of a formula is not a finite real number. Check its constants.")
    return value
