"""An equation for centred fields in the given ones, about the levels that make it shortest."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from eqsmith.model import (
    Array,
    Call,
    Equation,
    Expression,
    Factor,
    Field,
    FieldAt,
    Number,
    Term,
    Uncertainty,
)
from eqsmith.model.curves import is_curve

INSIGNIFICANT = 4.0  # standard errors
EXACT = 1e-9  # the relative error of a coefficient that has no standard error

Monomial = tuple[tuple[int, ...], Term]  # the power of each offset field, and the other factors
Levels = tuple[float, ...]  # for each offset field, the given value that counts as zero


def in_given_fields(
    equation: Equation, offsets: Mapping[str, float], spreads: Mapping[str, float]
) -> Equation:
    """``-4*p + 0.01`` about 101325.1 becomes ``-4*(p - 101325.1025)``.

    A term that a change of level brings in is left out where the data cannot tell it from zero.
    """
    terms = (equation.target, *equation.terms)
    used = {n: c for n, c in offsets.items() if any(Field(n) in term.fields for term in terms)}
    if not used:
        return equation
    target = Term(tuple(_moved(factor, used) for factor in equation.target.factors))
    if not equation.terms:
        return replace(equation, target=target)
    polynomial = _Polynomial.of(equation, used, spreads)
    starts = (tuple(0.0 for _ in used), tuple(used.values()))
    levels = min((polynomial.simplest_from(start) for start in starts), key=polynomial.cost)
    monomials, values, errors = polynomial.about(levels)
    bases = [Factor(_less(Field(name), level)) for name, level in zip(used, levels, strict=True)]
    written = tuple(
        Term(
            (
                *(b for b, power in zip(bases, powers, strict=True) for _ in range(power)),
                *rest.factors,
            )
        )
        for powers, rest in monomials
    )
    uncertainties: tuple[Uncertainty, ...] = ()
    if equation.uncertainties:
        first = max(equation.uncertainties, key=lambda own: own.standard_error)
        reach = (first.interval[1] - first.interval[0]) / 2 / (first.standard_error or 1.0)
        uncertainties = tuple(
            Uncertainty(e, (v - reach * e, v + reach * e), abs(v) / e)
            for v, e in zip(values.tolist(), errors.tolist(), strict=True)
        )
    return Equation(target, written, tuple(values.tolist()), uncertainties).ordered()


@dataclass(frozen=True)
class _Polynomial:
    """A right side as a polynomial in the centred fields, whose coefficients err independently."""

    offsets: Levels
    monomials: list[Monomial]
    values: Array
    errors: Array

    @classmethod
    def of(
        cls, equation: Equation, offsets: Mapping[str, float], spreads: Mapping[str, float]
    ) -> _Polynomial:
        bases = [Factor(Field(name)) for name in offsets]
        monomials = [
            (
                tuple(term.factors.count(base) for base in bases),
                Term(tuple(_moved(f, offsets) for f in term.factors if f not in bases)),
            )
            for term in equation.terms
        ]
        values = np.array(equation.coefficients)
        errors = np.array([own.standard_error for own in equation.uncertainties] or 0.0)
        errors = np.maximum(errors, EXACT * np.abs(values) + 1e-150)
        absent: dict[Monomial, float] = {}  # they are zero only as far as the data can tell
        for (powers, rest), error in zip(monomials, errors, strict=True):
            for lower in _lower(powers):
                own = error * math.prod(
                    spreads[n] ** (p - k) for n, p, k in zip(offsets, powers, lower, strict=True)
                )
                if (lower, rest) not in monomials:
                    absent[lower, rest] = min(own, absent.get((lower, rest), own))
        return cls(
            tuple(offsets.values()),
            [*monomials, *absent],
            np.pad(values, (0, len(absent))),
            np.append(errors, list(absent.values())),
        )

    def about(self, levels: Levels) -> tuple[list[Monomial], Array, Array]:
        """The monomials that remain about these levels, with their coefficients and errors."""
        monomials, change = self._change(levels)
        spread = change * self.errors  # each coefficient's response to the independent errors
        values, kept = change @ self.values, []
        for row in range(len(monomials)):
            error = np.linalg.norm(spread[row])
            is_leading = np.count_nonzero(change[row]) == 1 and change[row] @ self.values
            if is_leading or abs(values[row]) > INSIGNIFICANT * error:
                kept.append(row)
            elif error:  # the others make up for it as best they can
                pull = spread @ spread[row] / error**2
                values, spread = values - pull * values[row], spread - np.outer(pull, spread[row])
        errors = np.linalg.norm(spread[kept], axis=1) + 1e-15 * np.abs(values[kept]) + 1e-300
        return [monomials[row] for row in kept], values[kept], errors

    def cost(self, levels: Levels) -> tuple[int, int, Levels]:
        """Fewest terms first, then fewest levels besides zero, then the lowest."""
        return len(self.about(levels)[0]), int(np.count_nonzero(levels)), levels

    def simplest_from(self, levels: Levels) -> Levels:
        for _, index in itertools.product(range(2), range(len(levels))):
            options = (0.0, levels[index], *self._roots(levels, index))
            levels = min(
                ((*levels[:index], own, *levels[index + 1 :]) for own in options), key=self.cost
            )
        return levels

    def _roots(self, levels: Levels, index: int) -> Iterator[float]:
        """Levels of one field at which a monomial vanishes, as round as the data allow."""
        offset = self.offsets[index]
        monomials, change = self._change((*levels[:index], offset, *levels[index + 1 :]))
        groups: dict[Monomial, dict[int, Array]] = {}
        for (powers, rest), row in zip(monomials, change, strict=True):
            groups.setdefault(((*powers[:index], *powers[index + 1 :]), rest), {})[
                powers[index]
            ] = row
        for rows in groups.values():
            matrix = np.array([rows[power] for power in range(len(rows))])
            for order in range(len(rows) - 1):
                own = np.polynomial.polynomial.polyder(matrix, order)
                curve = np.polynomial.Polynomial(own @ self.values)
                for root in (r.real for r in map(complex, curve.roots()) if not r.imag):
                    doubt = np.linalg.norm(root ** np.arange(len(own)) @ own * self.errors)
                    yield roundest(offset + root, doubt / (abs(curve.deriv()(root)) + 1e-300))

    def _change(self, levels: Levels) -> tuple[list[Monomial], Array]:
        """The binomial theorem as a matrix, with a row per new monomial, lowest degree first."""
        rows: dict[Monomial, Array] = {}
        for column, (powers, rest) in enumerate(self.monomials):
            for lower in _lower(powers):
                parts = zip(powers, lower, levels, self.offsets, strict=True)
                weight = math.prod(
                    math.comb(n, k) * (new - old) ** (n - k) for n, k, new, old in parts
                )
                rows.setdefault((lower, rest), np.zeros(len(self.values)))[column] += weight
        monomials = sorted(rows, key=lambda monomial: sum(monomial[0]))
        return monomials, np.array([rows[monomial] for monomial in monomials])


def _lower(powers: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    return itertools.product(*(range(power + 1) for power in powers))


def roundest(value: float, error: float) -> float:
    """The number with the fewest digits within ``error`` of the value."""
    options = (float(f"{value:.{digits}g}") for digits in range(1, 17))
    return next((own for own in options if abs(own - value) <= error), float(value))


def _less(expression: Expression, level: float) -> Expression:
    return Call("+", (expression, Number(-level))) if level else expression


def _moved(factor: Factor, offsets: Mapping[str, float]) -> Factor:
    expression = uncentred(factor.expression, offsets)
    return factor if expression == factor.expression else Factor(expression, factor.cost)


def uncentred(node: Expression, offsets: Mapping[str, float]) -> Expression:
    """The formula with each centred field written as the given one less its offset."""
    match node:
        case Field(name, ()) | FieldAt(name, _) if name in offsets:
            return _less(node, offsets[name])
        case Call(_, arguments) if is_curve(node):  # its name stands for the whole formula
            return replace(node, arguments=tuple(uncentred(own, offsets) for own in arguments))
        case Call(name, arguments):
            return Call(name, tuple(uncentred(argument, offsets) for argument in arguments))
    return node
