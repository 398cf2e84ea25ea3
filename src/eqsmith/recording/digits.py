"""How many digits a printed equation needs, so that it is still the one that was fitted."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.model import Array, Constant, Equation, Expression, Factor, Field, Number
from eqsmith.model.equation import FEWEST_DIGITS
from eqsmith.model.expression import map_leaves
from eqsmith.model.notation import text
from eqsmith.model.numeric import evaluate

MOST_DIGITS = 17
TOLERANCE = 0.005  # of the size of a sum of terms: ten times what four digits cost a single term


@dataclass(frozen=True)
class Points:
    """A ``Sample`` of scattered points, without derivatives."""

    values: Mapping[str, Array]  # by field or axis
    digits: dict[object, int] = dataclasses.field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, runs: Sequence[Run], most: int) -> Points:
        columns = defaultdict(list)
        for run in runs:
            chosen = (
                np.random.default_rng(0)
                .integers(0, run.shape, (most // len(runs) + 1, len(run.shape)))
                .T
            )
            for (name, positions), index in zip(run.axes.items(), chosen, strict=True):
                columns[name].append(positions[index])
            for name, values in run.fields.items():
                columns[name].append(values[tuple(chosen)])
        return cls({name: np.concatenate(parts) for name, parts in columns.items()})

    def field(self, field: Field) -> Array:
        return self.values[field.name]

    def coordinate(self, name: str) -> Array:
        return self.values[name]

    def knows(self, factor: Factor) -> bool:
        return factor.is_pointwise and all(
            not f.axes and f.name in self.values for f in factor.fields
        )


def with_enough_digits(equation: Equation, points: Points) -> Equation:
    """Terms that nearly cancel, or a phase far from time zero, need more than the usual four."""
    key = equation.terms, equation.coefficients
    if key not in points.digits:  # an answer shares most equations with its alternatives
        points.digits[key] = _digits(equation, points)
    return replace(equation, digits=points.digits[key])


@np.errstate(all="ignore")  # a term may be undefined at some points, which are then left out
def _digits(equation: Equation, points: Points) -> int:
    exact = _sums(equation, points, "")

    def holds(digits: int) -> bool:
        printed = _sums(equation, points, f".{digits}g")
        return not any(
            _size(printed[key] - own) > TOLERANCE * _size(own) for key, own in exact.items()
        )

    return next(filter(holds, range(FEWEST_DIGITS, MOST_DIGITS)), MOST_DIGITS)


def _sums(equation: Equation, points: Points, spec: str) -> dict[tuple[Factor, ...], Any]:
    """The right side as it is printed, by the derivatives that its terms multiply."""

    def printed(leaf: Expression) -> Expression:
        return Constant(float(text(leaf, spec))) if isinstance(leaf, Number | Constant) else leaf

    sums: dict[tuple[Factor, ...], Any] = defaultdict(float)
    for term, coefficient in zip(equation.terms, equation.coefficients, strict=True):
        value = float(format(coefficient, spec))
        for factor in filter(points.knows, term.factors):
            value = value * evaluate(map_leaves(factor.expression, printed), points)
        sums[tuple(factor for factor in term.factors if not points.knows(factor))] += value
    return sums


def _size(values: Any) -> float:
    finite = np.abs(np.extract(np.isfinite(values), values))
    return float(finite.mean()) if len(finite) else 0.0
