"""Terms to sympy and back. Expressions are built from structure, never from text."""

import operator
from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from eqsmith.errors import InputError
from eqsmith.model.curves import is_curve, is_scaled_by_curve
from eqsmith.model.domain import Domain, subscript
from eqsmith.model.equation import Equation
from eqsmith.model.expression import (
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
from eqsmith.model.numeric import FUNCTIONS

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}
LARGEST_EXACT_INTEGER = 1000  # beyond it, exact powers of integers could take for ever


def to_sympy(expression: Expression, domain: Domain) -> sp.Expr:
    """The formula in ``u(t, x)`` and ``Derivative``."""
    match expression:
        case Number(value) if abs(value) <= LARGEST_EXACT_INTEGER and value == int(value):
            return sp.Integer(int(value))
        case Number(value) | Constant(value):
            return sp.Float(value)
        case Operation(written=written) if is_curve(expression):
            return to_sympy(written, domain)
        case Call("diff", parts):
            return sp.Derivative(*(to_sympy(argument, domain) for argument in parts))
        case Direction(name):
            return sp.Function("unit")(sp.Symbol(name))
        case Coordinate(name) | Symbol(name):
            return sp.Symbol(name)
        case Field(name, axes):
            applied = sp.Function(name)(*map(sp.Symbol, domain.axes))
            return applied.diff(*map(sp.Symbol, axes)) if axes else applied
    arguments = [to_sympy(argument, domain) for argument in expression.arguments]
    if isinstance(expression, Call) and expression.name in OPERATORS:
        return OPERATORS[expression.name](*arguments)
    if isinstance(expression, Call) and expression.name in FUNCTIONS:
        return getattr(sp, expression.name)(*arguments)
    return sp.Function(expression.name)(*arguments)


def equation_to_sympy(equation: Equation, domain: Domain, rational: bool = False) -> sp.Eq:
    pairs = zip(equation.terms, equation.coefficients, strict=True)
    parts = [(c, is_scaled_by_curve(c, t.expression), t.expression) for t, c in pairs]
    right = sp.Add(
        *((int(c) if sign else sp.Float(c)) * to_sympy(e, domain) for c, sign, e in parts)
    )
    if rational:
        right = right.xreplace({n: sp.Rational(repr(float(n))) for n in right.atoms(sp.Float)})
    return sp.Eq(to_sympy(equation.target.expression, domain), right, evaluate=False)


def subscripted(
    expression: object, domain: Domain, is_unknown: Callable[[str], bool] = lambda _: False
) -> str:
    """A sympy expression as text in subscript notation. Unknown functions keep their argument."""
    if not isinstance(expression, sp.Expr):
        raise InputError(f"A term must be text or a sympy expression, not {expression!r}.")
    if expression.has(sp.I):
        raise InputError(f"A term must be real, and {expression} is not. Give its two parts.")
    plain = {
        applied: sp.Symbol(applied.name)
        for applied in expression.atoms(AppliedUndef)
        if all(argument.is_Symbol for argument in applied.args) and not is_unknown(applied.name)
    }
    # As text, sympy's pi and E could not be told from fields of those names.
    plain |= {number: sp.Float(float(number), 17) for number in expression.atoms(sp.NumberSymbol)}
    subscripts = {axis: subscript(axis) for axis in domain.axes}
    for derivative in expression.atoms(sp.Derivative):
        axes = [axis.name for axis in derivative.variables]
        if derivative.expr in plain:
            suffix = "".join(subscripts.get(axis, axis) for axis in axes)
            plain[derivative] = sp.Symbol(f"{derivative.expr.name}_{suffix}")
        else:
            plain[derivative] = sp.Symbol(
                f"diff({subscripted(derivative.expr, domain, is_unknown)}, {', '.join(axes)})"
            )
    return sp.sstr(expression.xreplace(plain))
