"""A product of factors."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from eqsmith.model.expression import ONE, Call, Constant, Expression, Field, Number, call
from eqsmith.model.factor import Factor
from eqsmith.model.notation import text
from eqsmith.model.numeric import Sample

FURTHER_FACTOR_COST = 0.25
DERIVATIVE_COST = 0.1
CONSTANT_COST = 0.9
REPEAT_COST = 0.3  # of a function that another term of the equation holds too


@dataclass(frozen=True, eq=False)
class Term:
    """Factors in canonical order, a power being a repeated factor. No factors make ``1``."""

    factors: tuple[Factor, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "factors", tuple(sorted(self.factors, key=lambda f: f.key)))

    @classmethod
    def of(cls, *parts: Factor | Expression) -> Term:
        return cls(tuple(p if isinstance(p, Factor) else Factor(p) for p in parts))

    @cached_property
    def key(self) -> tuple[tuple[int, int, str], ...]:
        return tuple(factor.key for factor in self.factors)

    @cached_property
    def complexity(self) -> float:
        further = FURTHER_FACTOR_COST * max(len(self.factors) - 1, 0)
        further += sum(
            f.cost + CONSTANT_COST * len(f.constants) for f in dict.fromkeys(self.factors)
        )
        return 1 + further + DERIVATIVE_COST * self.order

    @cached_property
    def order(self) -> int:
        """The orders of derivative of all its factors, added up."""
        return sum(factor.order for factor in self.factors)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """The fields and derivatives that the term reads."""
        return tuple(dict.fromkeys(field for factor in self.factors for field in factor.fields))

    @cached_property
    def constants(self) -> tuple[Constant, ...]:
        return tuple(constant for factor in self.factors for constant in factor.constants)

    @cached_property
    def shape(self) -> str:
        """The same for terms that differ only in their fitted constants."""
        return str(self.with_constants([1.0] * len(self.constants)))

    @cached_property
    def is_plain(self) -> bool:
        """Whether no factor is charged as rare: by default, a product of fields and derivatives."""
        return not any(factor.cost for factor in self.factors)

    @property
    def as_field(self) -> Field | None:
        """The field or derivative, if the term is nothing more."""
        only = self.factors[0].expression if len(self.factors) == 1 else None
        return only if isinstance(only, Field) else None

    @cached_property
    def expression(self) -> Expression:
        """The term as one formula, with reciprocal factors gathered under a division."""
        above: list[Expression] = []
        below: list[Expression] = []
        for factor, power in Counter(self.factors).items():
            match factor.expression:
                case Call("/", (Number(1.0), divisor)):
                    below.append(call("**", divisor, Number(power)))
                case other:
                    above.append(call("**", other, Number(power)))
        return call("/", _product(above), _product(below))

    def values(self, sample: Sample) -> Any:
        values = [factor.values(sample) for factor in self.factors]
        return reduce(lambda left, right: left * right, values) if values else 1.0

    def with_constants(self, values: Iterable[float | Number]) -> Term:
        """The term with other fitted constants, given in the order of ``constants``."""
        remaining = iter(values)
        return Term(tuple(f.with_constants(remaining) if f.constants else f for f in self.factors))

    def __mul__(self, other: Term) -> Term:
        return Term(self.factors + other.factors)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.key == other.key

    def __lt__(self, other: Term) -> bool:
        return (len(self.key), self.key) < (len(other.key), other.key)

    def __hash__(self) -> int:
        return hash(self.key)

    def __format__(self, spec: str) -> str:
        return text(self.expression, spec)

    def __str__(self) -> str:
        return format(self, "")

    def __repr__(self) -> str:
        return f"Term({str(self)!r})"


def without_common_factors(terms: Iterable[Term]) -> list[Term]:
    counts = [Counter(term.factors) for term in terms]
    common = reduce(lambda left, right: left & right, counts)
    return [Term(tuple((count - common).elements())) for count in counts]


def _product(parts: list[Expression]) -> Expression:
    return reduce(lambda left, right: call("*", left, right), [ONE, *parts])
