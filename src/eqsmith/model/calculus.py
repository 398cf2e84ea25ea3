"""Arithmetic on formulas, and their partial derivatives."""

import math
from collections.abc import Callable, Mapping

from eqsmith.errors import InputError
from eqsmith.model.curves import PRIME, UNKNOWN
from eqsmith.model.expression import (
    ONE,
    ZERO,
    Call,
    Constant,
    Expression,
    Number,
    call,
    map_leaves,
    negated,
    rebuilt,
    walk,
)
from eqsmith.model.notation import text

TWO, HALF = Number(2.0), Number(0.5)


def plus(*parts: Expression) -> Expression:
    total: Expression = ZERO
    for part in parts:
        total = call("+", total, part)
    return total


def minus(left: Expression, right: Expression) -> Expression:
    return plus(left, times(Number(-1.0), right))


def times(*parts: Expression) -> Expression:
    product: Expression = ONE
    for part in parts:
        product = ZERO if ZERO in (product, part) else call("*", product, part)
    return product


def over(above: Expression, below: Expression) -> Expression:
    return ZERO if above == ZERO else call("/", above, below)


def substituted(expression: Expression, leaves: Mapping[Expression, Expression]) -> Expression:
    """The formula with other formulas in place of some leaves, less what a zero removes."""
    if not isinstance(expression, Call):
        return map_leaves(expression, lambda leaf: leaves.get(leaf, leaf))
    arguments = [substituted(argument, leaves) for argument in expression.arguments]
    if expression.name in ("*", "/") and ZERO in arguments:
        return times(*arguments) if expression.name == "*" else over(*arguments)
    return rebuilt(expression, *arguments)


def _squared(value: Expression) -> Expression:
    return call("**", value, TWO)


SLOPES: dict[str, Callable[[Expression], Expression]] = {
    "sin": lambda u: call("cos", u),
    "cos": lambda u: negated(call("sin", u)),
    "tan": lambda u: over(ONE, _squared(call("cos", u))),
    "cot": lambda u: negated(over(ONE, _squared(call("sin", u)))),
    "asin": lambda u: over(ONE, call("sqrt", minus(ONE, _squared(u)))),
    "acos": lambda u: negated(SLOPES["asin"](u)),
    "atan": lambda u: over(ONE, plus(ONE, _squared(u))),
    "sinh": lambda u: call("cosh", u),
    "cosh": lambda u: call("sinh", u),
    "tanh": lambda u: minus(ONE, _squared(call("tanh", u))),
    "exp": lambda u: call("exp", u),
    "log": lambda u: over(ONE, u),
    "sqrt": lambda u: over(HALF, call("sqrt", u)),
    "Abs": lambda u: call("sign", u),
    "sign": lambda u: ZERO,
    "Heaviside": lambda u: ZERO,
    "erf": lambda u: times(Number(2 / math.sqrt(math.pi)), call("exp", negated(_squared(u)))),
}


def derivative(expression: Expression, leaf: Expression) -> Expression:
    """The partial derivative by one leaf, with every other leaf held still."""
    if expression == leaf:
        return ONE
    if leaf not in walk(expression):
        return ZERO
    if isinstance(expression, Call):
        slopes = [derivative(argument, leaf) for argument in expression.arguments]
        match expression.name, expression.arguments:
            case "+", _:
                return plus(*slopes)
            case "*", (u, v):
                return plus(times(slopes[0], v), times(u, slopes[1]))
            case "/", (u, v):
                return minus(over(slopes[0], v), over(times(u, slopes[1]), _squared(v)))
            case "**", (u, v):
                lower = Number(v.value - 1) if isinstance(v, Number | Constant) else minus(v, ONE)
                by_base = times(v, ONE if lower == ZERO else call("**", u, lower), slopes[0])
                return plus(by_base, times(expression, call("log", u), slopes[1]))
            case "Max" | "Min" as name, (u, v):
                first = call("Heaviside", minus(u, v) if name == "Max" else minus(v, u))
                return plus(times(first, slopes[0]), times(minus(ONE, first), slopes[1]))
            case "besselj", (order, u) if slopes[0] == ZERO:
                below, above = (call("besselj", shift(order, ONE), u) for shift in (minus, plus))
                return times(HALF, minus(below, above), slopes[1])
            case name, (u,) if name.startswith(UNKNOWN):
                return times(call(name + PRIME, u), slopes[0])
            case name, (u,) if name in SLOPES:
                return times(SLOPES[name](u), slopes[0])
    raise InputError(f"{text(expression, '.4g')} has no known derivative by {text(leaf)}.")
