"""Other spellings of an equation: which may be shorter, and which say the same."""

import math
from collections import Counter, defaultdict

import numpy as np

from eqsmith.model import Array, Equation, Field, Term


def series_in(equation: Equation) -> set[tuple[Field, Term]]:
    """Each variable and cofactor whose terms may be the start of some function's power series."""
    terms = set(equation.terms)
    groups = Counter(
        (variable, _cofactor(term, variable)) for term in equation.terms for variable in term.fields
    )
    for variable, cofactor in list(groups):  # an even function's series begins with the cofactor
        square = Term.of(variable, variable) * cofactor
        groups[variable, cofactor] += bool(cofactor.factors) and {cofactor, square} <= terms
    return {group for group, count in groups.items() if count > 1}


def _cofactor(term: Term, variable: Field) -> Term:
    return Term(tuple(factor for factor in term.factors if variable not in factor.fields))


def is_same_law(one: Equation, other: Equation) -> bool:
    return one.target == other.target and (_is_rounding(one, other) or is_identity(one, other))


class _Anywhere:
    """A ``Sample`` of unrelated values of either sign and any size."""

    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self._values: dict[Field | str, Array] = defaultdict(
            lambda: rng.choice([-1, 1], 200) * 10 ** rng.uniform(-9, 9, 200)
        )

    def field(self, field: Field) -> Array:
        return self._values[field]

    def coordinate(self, name: str) -> Array:
        return self._values[name]


def is_identity(one: Equation, other: Equation) -> bool:
    """Whether algebra alone equates them, as it does ``x/(1 + x)`` and ``1 - 1/(1 + x)``."""
    factors = [factor for term in (*one.terms, *other.terms) for factor in term.factors]
    are_products = all(isinstance(factor.expression, Field) for factor in factors)
    if (are_products and {*one.terms} != {*other.terms}) or not all(
        f.is_pointwise for f in factors
    ):
        return False
    sample = _Anywhere()
    parts = [
        sign * coefficient * term.values(sample) * np.ones(200)
        for sign, equation in ((1, one), (-1, other))
        for term, coefficient in zip(equation.terms, equation.coefficients, strict=True)
    ]
    agrees = np.abs(np.sum(parts, axis=0)) <= 0.01 * np.abs(parts).sum(axis=0)
    return bool(agrees.mean() > 0.97)


def _is_near(one: Term, other: Term) -> bool:
    pairs = zip(one.constants, other.constants, strict=False)
    return one.shape == other.shape and all(abs(a.value - b.value) < 2 * a.scale for a, b in pairs)


def _is_rounding(one: Equation, other: Equation) -> bool:
    """Whether two equations differ only in the rounding or last digits of fitted constants."""
    if len(one.terms) != len(other.terms):
        return False
    sides = [
        sorted(
            (abs(c), t) for t, c in zip(e.terms, e.coefficients, strict=True) if t not in o.terms
        )
        for e, o in ((one, other), (other, one))
    ]
    return all(
        _is_near(a, b)
        or (
            a.fields == b.fields
            and len(a.constants) != len(b.constants)
            and math.isclose(c, d, rel_tol=0.05)
        )
        for (c, a), (d, b) in zip(*sides, strict=True)
    )
