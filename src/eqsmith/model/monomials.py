"""A formula with parameters, read as a sum of coefficients times factors."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from eqsmith.model.calculus import over, plus, times
from eqsmith.model.expression import (
    ONE,
    ZERO,
    Call,
    Constant,
    Direction,
    Expression,
    FieldAt,
    Number,
    Operation,
    Symbol,
    rebuilt,
    walk,
)
from eqsmith.model.notation import text
from eqsmith.model.numeric import evaluate

MOST_MONOMIALS = 200  # in one product of sums
HIGHEST_REPEATED_POWER = 12


class Monomial(NamedTuple):
    coefficient: Expression  # of numbers and parameters only
    factors: tuple[Expression, ...]


def is_constant(expression: Expression) -> bool:
    return all(isinstance(n, Number | Constant | Symbol | Call) for n in walk(expression))


def value_of(expression: Expression, values: Mapping[str, float]) -> float:
    """A formula of numbers and parameters."""
    return cast(Number, bound(expression, values)).value


def bound(expression: Expression, values: Mapping[str, float]) -> Expression:
    """The formula with its parameters' values, and each part that is only numbers worked out."""
    if isinstance(expression, Symbol):
        value = float(values[expression.name])
        return Constant(value, scale=abs(value) or 1.0, unit=0)
    if not isinstance(expression, Call | FieldAt):
        return expression
    arguments = tuple(bound(argument, values) for argument in expression.arguments)
    if isinstance(expression, FieldAt) or not all(
        isinstance(argument, Number | Constant) for argument in arguments
    ):
        return rebuilt(expression, *arguments)
    with np.errstate(all="ignore"):
        value = float(evaluate(Call(expression.name, arguments), cast(Any, None)))
    is_exact = all(isinstance(argument, Number) for argument in arguments)
    return Number(value) if is_exact else Constant(value, scale=abs(value) or 1.0, unit=0)


def monomials(expression: Expression) -> list[Monomial]:
    """Like ones are gathered. A sum in brackets stays whole, as in ``r*u*(1 - u/K)``, unless it
    holds derivatives or vectors: solvers treat those term by term."""
    gathered: dict[tuple[Expression, ...], Expression] = {}
    for coefficient, factors in _expanded(expression):
        key = tuple(sorted(factors, key=text))
        gathered[key] = plus(gathered.get(key, ZERO), coefficient)
    return [Monomial(c, factors) for factors, c in gathered.items() if c != ZERO]


def _expanded(expression: Expression) -> list[Monomial]:
    if is_constant(expression):
        return [Monomial(expression, ())]
    match expression:
        case Operation():
            pass
        case Call("+", (left, right)):
            return _expanded(left) + _expanded(right)
        case Call("*", (left, right)):
            lefts, rights = _bracketed(left), _bracketed(right)
            if len(lefts) * len(rights) <= MOST_MONOMIALS:
                return [Monomial(times(a, b), f + g) for a, f in lefts for b, g in rights]
        case Call("/", (above, below)):
            c, divisors = _whole(below)
            inverses = tuple(Call("/", (ONE, divisor)) for divisor in divisors)
            return [Monomial(over(a, c), f + inverses) for a, f in _bracketed(above)]
        case Call("**", (base, Number(n))) if n in range(2, HIGHEST_REPEATED_POWER + 1):
            c, factors = _whole(base)
            return [Monomial(times(*[c] * int(n)), factors * int(n))]
    return [Monomial(ONE, (expression,))]


def _whole(expression: Expression) -> Monomial:
    parts = _expanded(expression)
    return parts[0] if len(parts) == 1 else Monomial(ONE, (expression,))


def _bracketed(expression: Expression) -> list[Monomial]:
    is_open = any(isinstance(n, Direction) or getattr(n, "axes", ()) for n in walk(expression))
    return _expanded(expression) if is_open else [_whole(expression)]
