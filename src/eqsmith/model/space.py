"""What operators are written with: derivatives of formulas, components, and other operators."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, runtime_checkable

from eqsmith.errors import EqsmithError, InputError, PluginError
from eqsmith.model.calculus import derivative, plus, substituted, times
from eqsmith.model.domain import Domain
from eqsmith.model.expression import (
    ONE,
    ZERO,
    Applied,
    Call,
    Constant,
    Coordinate,
    Direction,
    Expression,
    Field,
    Number,
    Operation,
    Symbol,
    opened,
    rebuilt,
    walk,
)
from eqsmith.model.monomials import bound, is_constant, monomials
from eqsmith.model.notation import text
from eqsmith.model.vectors import component, is_vector

HIGHEST_ORDER = 12
MOST_NODES = 4000  # in a formula that is differentiated, which may multiply their number


@runtime_checkable
class Operator(Protocol):
    """A name that formulas can apply to formulas. It may have a ``latex`` template too."""

    @property
    def name(self) -> str: ...

    @property
    def apply(self) -> Callable[..., Expression]:
        """``apply(space, *arguments)``: what it makes of them, in terms of what a Space offers."""


class Space:
    """``axes`` are in the order of a vector's components, and ``scales`` are the lengths of a unit
    step along each. ``depth`` is the same for all the directions that the data lack."""

    def __init__(self, domain: Domain) -> None:
        self.domain, self.axes = domain, domain.frame
        flat: list[Expression] = [ONE] * (len(self.axes) + 1)
        *self.scales, self.depth = domain.geometry.scales() if domain.geometry else flat

    def formula(self, source: str, **names: Expression) -> Expression:
        """Text such as ``"div(f*grad(f))"``, with a formula for each further name."""
        from eqsmith.model.parsing import parse_expression  # which applies operators in turn

        return parse_expression(source, self.domain, names)

    def field(self, name: str, *axes: str) -> Expression:
        """A field or a vector, or its derivative."""
        whole = self.domain.derivative(name, *axes)
        for vector in (vector for vector in self.domain.vectors if vector.name == name):
            parts = (self.domain.derivative(own, *axes) for own in vector.components)
            return _shown_as(self.vector(parts), whole)
        return whole

    def vector(self, components: Iterable[Expression]) -> Expression:
        pairs = zip(components, self.axes, strict=True)
        return plus(*(times(part, Direction(axis)) for part, axis in pairs))

    def components(self, vector: Expression) -> list[Expression]:
        if vector != ZERO and not is_vector(vector):
            raise InputError(
                f"{text(vector, '.4g')} is a scalar, where a vector is needed. Name the data's "
                "vectors with `vectors`, as in {'U': ['u', 'v']}."
            )
        return [component(vector, axis) for axis in self.axes]

    def scalar(self, formula: Expression) -> Expression:
        if is_vector(formula):
            raise InputError(f"{text(formula, '.4g')} is a vector, where a scalar is needed.")
        return formula

    def derivative(self, formula: Expression, axis: str) -> Expression:
        """Along an axis, by the chain rule. A vector's is that of its components."""
        formula = opened(formula)
        nodes = list(walk(formula))
        orders = (len(node.axes) for node in nodes if isinstance(node, Field))
        if len(nodes) > MOST_NODES or max(orders, default=0) >= HIGHEST_ORDER:
            raise InputError("A formula has too many derivatives to write out. Simplify it.")
        return tidied(self._slope(formula, axis))

    def apply(self, name: str, *arguments: Expression) -> Expression:
        """A registered operator. What it gives keeps the operator's name in print."""
        operator, package = self.domain.operators[name]
        try:
            inspect.signature(operator.apply).bind(self, *arguments)
        except TypeError:
            raise InputError(f"{name} cannot take {len(arguments)} argument(s).") from None
        try:
            meaning = operator.apply(self, *arguments)
            if not isinstance(meaning, Expression):
                raise TypeError(f"it gave {meaning!r}, which is no formula")
        except EqsmithError:
            raise
        except Exception as failure:
            raise PluginError(f"The operator {name!r} failed: {failure}.") from failure
        written = Applied(name, arguments, package, operator, self.domain)
        if meaning == written:
            return written
        if any(isinstance(node, Constant) for node in walk(written)):
            raise InputError(
                f"A gene's fitted constant cannot stand inside {name}(...). Write the derivatives "
                "out, or state the model to `fit`."
            )
        has_parameters = any(isinstance(node, Symbol) for node in walk(written))
        return tidied(meaning) if has_parameters else _shown_as(tidied(meaning), written)

    def applied(self, name: str, formula: Expression, *constants: Expression) -> Expression:
        """A non-local operator, which is linear in ``formula`` and works out its own values."""
        if is_constant(formula) or not all(map(is_constant, constants)):
            raise InputError(f"{name} takes a formula of the fields, then numbers or parameters.")
        if is_vector(formula):
            return self.vector(self.applied(name, f, *constants) for f in self.components(formula))
        operator, package = self.domain.operators[name]
        return Applied(name, (formula, *constants), package, operator, self.domain)

    def _slope(self, formula: Expression, axis: str) -> Expression:
        if isinstance(formula, Field):
            return self.domain.derivative(formula.name, *formula.axes, axis)
        if not isinstance(formula, Call):
            if not isinstance(formula, Number | Constant | Symbol | Coordinate):
                raise InputError(f"{text(formula, '.4g')} cannot be differentiated.")
            return ONE if formula == Coordinate(axis) else ZERO
        if isinstance(formula, Applied):  # linear, and the same everywhere
            if axis == self.domain.axes[0] and hasattr(formula.operator, "rate"):
                return formula.operator.rate(formula, *formula.arguments)
            slope = self._slope(formula.arguments[0], axis)
            return ZERO if slope == ZERO else rebuilt(formula, slope, *formula.arguments[1:])
        # One step of the chain rule, with a stand-in for each argument.
        names: list[Expression] = [Symbol(str(place)) for place in range(len(formula.arguments))]
        slopes = [self._slope(argument, axis) for argument in formula.arguments]
        pairs = list(zip(names, formula.arguments, strict=True))
        outer = Call(formula.name, tuple(a if isinstance(a, Number) else n for n, a in pairs))
        return plus(
            *(
                times(substituted(derivative(outer, name), dict(pairs)), slope)
                for name, slope in zip(names, slopes, strict=True)
                if slope != ZERO
            )
        )


def scalar_sides(
    left: Expression, right: Expression, domain: Domain
) -> list[tuple[Expression, Expression]]:
    """The sides of an equation or, if they are vectors, of each of its components."""
    space = Space(domain)
    if not is_vector(left):
        return [(left, space.scalar(right))]
    lefts, rights = (map(tidied, space.components(side)) for side in (left, right))
    return list(zip(lefts, rights, strict=True))


def tidied(formula: Expression) -> Expression:
    """Written out, with like terms gathered."""
    terms = []
    for coefficient, factors in monomials(opened(formula)):
        has_parameters = any(isinstance(node, Symbol) for node in walk(coefficient))
        terms.append(times(coefficient if has_parameters else bound(coefficient, {}), *factors))
    return _balanced(terms)


def _balanced(terms: Sequence[Expression]) -> Expression:
    """A sum that is nested as little as may be."""
    half = len(terms) // 2
    return plus(_balanced(terms[:half]), _balanced(terms[half:])) if half else plus(*terms)


def _shown_as(meaning: Expression, written: Expression) -> Expression:
    """A single field or number is its own best name."""
    if isinstance(meaning, Call) and not isinstance(meaning, Applied):
        return Operation(meaning.name, meaning.arguments, written)
    return meaning
