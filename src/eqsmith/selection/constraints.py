"""Linear constraints on a fitted model's parameters, imposed under their covariance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqsmith.model import Array, Expression, Law, Number, Symbol
from eqsmith.model.calculus import derivative, plus, substituted, times
from eqsmith.model.estimate import Estimate
from eqsmith.model.expression import walk
from eqsmith.model.monomials import value_of

NOTHING = 1e-9  # a multiple this small is rounding


class Constraints:
    """Each is ``row @ values = total``. ``values`` are the likeliest under those imposed so far.

    ``precision`` is the share of a value by which a grid may err where the noise does not.
    """

    def __init__(self, estimate: Estimate, precision: float) -> None:
        self.estimate, self.values = estimate, estimate.model.values
        self.is_free = estimate.covariance.diagonal() > 0
        self._loose = estimate.covariance + np.diag((precision * self.values * self.is_free) ** 2)
        self.covariance, self._measured = self._loose, estimate.covariance
        self._places = {name: place for place, name in enumerate(estimate.model.names)}
        self._rows: list[Array] = []

    def __bool__(self) -> bool:
        return bool(self._rows)

    @property
    def named(self) -> dict[str, float]:
        return dict(zip(self._places, self.values.tolist(), strict=True))

    def linear(self, expression: Expression) -> tuple[Array, float]:
        """A formula of the parameters: its slope by each, and its value."""
        slopes, values = np.zeros(len(self.values)), self.named
        for symbol in {node for node in walk(expression) if isinstance(node, Symbol)}:
            slopes[self._places[symbol.name]] = value_of(derivative(expression, symbol), values)
        return slopes, value_of(expression, values)

    def error(self, row: Array) -> float:
        """The standard error of ``row @ values``. Zero once the constraints settle it."""
        variance = float(row @ self.covariance @ row)
        return variance**0.5 if variance > NOTHING * row**2 @ self._loose.diagonal() else 0.0

    def errors(self, rows: Array | None = None) -> list[float]:
        """As ``error`` without the allowance for a grid, for each row or each parameter."""
        rows = np.eye(len(self.values)) if rows is None else rows
        return [self.error(row) and abs(float(row @ self._measured @ row)) ** 0.5 for row in rows]

    def impose(self, row: Array, total: float) -> None:
        if not (error := self.error(row)):
            return
        gain = self.covariance @ row / error**2
        self.values = self.values + gain * (total - row @ self.values)
        halves = (own - np.outer(gain, row @ own) for own in (self.covariance, self._measured))
        self.covariance, self._measured = (half - np.outer(half @ row, gain) for half in halves)
        self._rows.append(np.append(row, total))

    def solved(self) -> dict[int, Array]:
        """By place, each parameter that others settle: its multiples of them, then a constant.

        The smaller values stay, so that a sum is written by its parts.
        """
        sizes = [float(f"{abs(value):.9g}") for value in self.values]
        order = sorted(np.flatnonzero(self.is_free).tolist(), key=lambda i: (-sizes[i], -i))
        formulas = {}
        for place, row in echelon(self._rows, order).items():
            formulas[place] = np.append(-row[:-1], row[-1]).round(12)
            formulas[place][place] = 0
        return formulas

    def reduced(self) -> tuple[Estimate, dict[str, float]]:
        """The estimate without the parameters that others settle, and every parameter's value."""
        model, formulas = self.estimate.model.with_values(self.values), self.solved()
        symbols: list[Expression] = [*map(Symbol, model.names), Number(1.0)]
        leaves: dict[Expression, Expression] = {
            symbols[place]: plus(*map(times, map(Number, row.tolist()), symbols, strict=True))
            for place, row in formulas.items()
        }
        kept = [place for place in range(len(self.values)) if place not in formulas]
        model = replace(
            model,
            laws=tuple(Law(law.target, substituted(law.right, leaves)) for law in model.laws),
            parameters=tuple(model.parameters[place] for place in kept),
        )
        free = self.named
        values = {name: value_of(leaves.get(Symbol(name), Symbol(name)), free) for name in free}
        spread = self._measured[np.ix_(kept, kept)]
        return replace(self.estimate, model=model, covariance=spread), values


def echelon(rows: Sequence[Array], order: Sequence[int]) -> dict[int, Array]:
    """The same span, in rows that each have a column of their own: the first in ``order``."""
    reduced: dict[int, Array] = {}
    for row in rows:
        row = row - sum(row[column] * other for column, other in reduced.items())
        if (lead := next((i for i in order if abs(row[i]) > NOTHING), None)) is not None:
            row = row / row[lead]
            reduced = {i: other - other[lead] * row for i, other in reduced.items()} | {lead: row}
    return reduced
