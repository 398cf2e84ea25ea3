"""What a gene type may add to evolution: functions to nest, and mutations."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

from eqsmith.errors import InputError
from eqsmith.model import Array, Domain, Expression, Field, Term, parse_expression
from eqsmith.model.calculus import derivative
from eqsmith.model.expression import walk
from eqsmith.model.numeric import evaluate

ARGUMENT = Field("z")

Mutation = Callable[[Sequence[Term], random.Random], Iterable[Term]]
"""Takes the terms of an equation, and gives those of its child."""


@dataclass(frozen=True)
class Primitive:
    """A function of ``z``, such as ``"erf(z)"``, that evolution may apply to any sum of products.

    It is also a gene type that offers nothing else, so it can be passed in ``plugins``.
    """

    formula: str
    cost: float = 0.8  # added to the complexity of a term that holds it
    share: float = 1.0  # how often it is drawn, against the other primitives

    def __post_init__(self) -> None:
        if ARGUMENT not in walk(self.expression):
            raise InputError(f"A primitive is a function of z, and {self.formula!r} is not.")
        if not (self.cost >= 0 and self.share > 0):
            raise InputError("A primitive needs a cost from 0 up and a share above 0.")

    @property
    def name(self) -> str:
        return self.formula

    @cached_property
    def expression(self) -> Expression:
        return parse_expression(self.formula, Domain((ARGUMENT.name,), "t"))

    @cached_property
    def _slope(self) -> Expression:
        return derivative(self.expression, ARGUMENT)

    def values(self, argument: Array) -> Array:
        return evaluate(self.expression, _Argument(argument))

    def slope(self, argument: Array) -> Any:
        return evaluate(self._slope, _Argument(argument))

    def factors(self, survey: object) -> tuple[()]:
        return ()

    def primitives(self) -> tuple[Primitive]:
        return (self,)


@dataclass(frozen=True, slots=True)
class _Argument:
    values: Array

    def field(self, field: Field) -> Array:
        return self.values

    def coordinate(self, name: str) -> Array:
        raise InputError(f"A primitive may read only z, not {name}.")


@runtime_checkable
class NestingGeneType(Protocol):
    def primitives(self) -> Iterable[Primitive]: ...


@runtime_checkable
class VaryingGeneType(Protocol):
    def mutations(self) -> Iterable[Mutation]: ...


# Evolution knows the algebra of these, and so writes each of their formulas in one way only.
SIN, COS = Primitive("sin(z)", 0.75), Primitive("cos(z)", 0.75)
EXP, LOG = Primitive("exp(z)", 0.8, 2.0), Primitive("log(z)", 0.8)
TANH, SIGMOID = Primitive("tanh(z)", 0.9), Primitive("1/(1 + exp(z))", 0.9)
ABS, RAMP = Primitive("Abs(z)", 0.7), Primitive("Max(z, 0)", 0.9, 0.5)
SATURATION = Primitive("Max(Min(z, 1), -1)", 1.1, 0.5)
RECIPROCAL = Primitive("1/z", 0.4, 4.0)  # and the other negative whole powers of sums
ROOT = Primitive("sqrt(z)", 0.8, 2.0)  # and the other fractional powers, fitted ones too
