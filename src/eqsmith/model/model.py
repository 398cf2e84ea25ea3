"""Equations with named parameters. One name in two places is one value."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from eqsmith.model.calculus import plus, times
from eqsmith.model.curves import Curve
from eqsmith.model.equation import Equation
from eqsmith.model.expression import (
    Constant,
    Expression,
    Field,
    FieldAt,
    Symbol,
    map_leaves,
    walk,
)
from eqsmith.model.factor import Factor
from eqsmith.model.monomials import Monomial, bound, monomials, value_of
from eqsmith.model.notation import text
from eqsmith.model.numeric import Array
from eqsmith.model.term import Term


@dataclass(frozen=True)
class Parameter:
    name: str
    value: float = math.nan  # NaN until it is known; the mean, if it varies by run
    low: float = -math.inf
    high: float = math.inf
    scale: float = 1.0  # a change that alters the model visibly
    by_run: tuple[float, ...] | None = None  # None unless each run has its own value


@dataclass(frozen=True)
class Law:
    """``target = right``. In an implicit system, ``right`` holds other laws' targets."""

    target: Expression
    right: Expression

    @classmethod
    def of(cls, equation: Equation) -> Law:
        pairs = zip(equation.coefficients, equation.terms, strict=True)
        parts = (times(Constant(float(c)), term.expression) for c, term in pairs)
        return cls(equation.target.expression, plus(*parts))

    @property
    def field(self) -> str:
        read = [node for node in walk(self.target) if isinstance(node, Field | FieldAt)]
        return max(read, key=lambda node: len(getattr(node, "axes", ()))).name

    @cached_property
    def monomials(self) -> list[Monomial]:
        return monomials(self.right)

    def __format__(self, spec: str) -> str:
        return f"{text(self.target, spec)} = {text(self.right, spec)}"

    def __str__(self) -> str:
        return format(self, "")


@dataclass(frozen=True)
class Model:
    laws: tuple[Law, ...]
    parameters: tuple[Parameter, ...] = ()
    hidden: tuple[str, ...] = ()  # fields that have a law and no data
    diffusion: Mapping[str, Expression] = field(default_factory=dict)  # by field
    curves: tuple[Curve, ...] = ()  # the unknown functions that the laws hold

    @classmethod
    def of(cls, equations: Sequence[Equation], hidden: Sequence[str] = ()) -> Model:
        """Each equation gives its coefficients, ``c1, c2, ...``, then its inner constants,
        ``k1, k2, ...``. Equal factors share their constants."""
        terms = [term for equation in equations for term in (equation.target, *equation.terms)]
        taken = {getattr(node, "name", "") for term in terms for node in walk(term.expression)}
        outer, inner = fresh_names("c", taken), fresh_names("k", taken)
        parameters: list[Parameter] = []
        named: dict[Factor, Expression] = {}

        def symbol(parameter: Parameter) -> Symbol:
            parameters.append(parameter)
            return Symbol(parameter.name)

        def name(leaf: Expression) -> Expression:
            if not isinstance(leaf, Constant):
                return leaf
            return symbol(Parameter(next(inner), leaf.value, leaf.low, leaf.high, leaf.scale))

        laws = []
        for equation in equations:
            coefficients = [
                symbol(Parameter(next(outer), c, scale=abs(c) or 1.0))
                for c in equation.coefficients
            ]
            for factor in (factor for term in equation.terms for factor in term.factors):
                if factor not in named:
                    named[factor] = map_leaves(factor.expression, name)
            pairs = zip(coefficients, equation.terms, strict=True)
            right = plus(*(times(c, *(named[f] for f in term.factors)) for c, term in pairs))
            laws.append(Law(equation.target.expression, right))
        return cls(tuple(laws), tuple(parameters), tuple(hidden))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @property
    def values(self) -> Array:
        return np.array([parameter.value for parameter in self.parameters], float)

    @property
    def bounds(self) -> tuple[Array, Array]:
        low, high = np.array([(p.low, p.high) for p in self.parameters], float).reshape(-1, 2).T
        return low, high

    @cached_property
    def nodes(self) -> tuple[Expression, ...]:
        """Every distinct part of the right sides, in the order of reading."""
        return tuple(dict.fromkeys(node for law in self.laws for node in walk(law.right)))

    def with_values(self, values: Iterable[float]) -> Model:
        pairs = zip(self.parameters, values, strict=True)
        return replace(self, parameters=tuple(replace(p, value=float(v)) for p, v in pairs))

    def frozen(self) -> Model:
        """With only each run's own unknowns left to fit."""
        fixed = (
            p if p.by_run is not None else replace(p, low=p.value, high=p.value)
            for p in self.parameters
        )
        return replace(self, parameters=tuple(fixed))

    def equations(self) -> tuple[Equation, ...]:
        """The laws with numbers for their parameters, one term for each monomial."""
        values = {parameter.name: parameter.value for parameter in self.parameters}
        return tuple(
            Equation(
                Term.of(*monomials(law.target)[0].factors),
                tuple(Term.of(*(bound(f, values) for f in m.factors)) for m in law.monomials),
                tuple(value_of(m.coefficient, values) for m in law.monomials),
            )
            for law in self.laws
        )

    def __str__(self) -> str:
        return "; ".join(map(str, self.laws))


def fresh_names(stem: str, taken: set[str]) -> Iterator[str]:
    return (name for number in itertools.count(1) if (name := f"{stem}{number}") not in taken)
