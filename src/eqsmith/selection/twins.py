"""The same terms with other inner constants, where those fit as well.

One run of ``m_t = b*exp(-k*t) - a*m`` is a sum of two decays, and either may be the driven one.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from eqsmith.likelihood.fit import Fit
from eqsmith.likelihood.parameters import Fixed, constants_of, with_constants
from eqsmith.likelihood.rows import RowLikelihood
from eqsmith.model import Array, Equation
from eqsmith.selection.adequacy import ROUNDING
from eqsmith.selection.spelling import is_identity

MOST_CONSTANTS = 3
APART = 0.2  # of a constant's size: a nearer value is the same one
FACTOR = 3.0  # by which a constant is moved for a fresh start


def twin_of(rows: RowLikelihood, best: Fit, fixed: Fixed) -> Fit | None:
    """A second best fit, with worse ones between the two. ``best`` is a fit to the rows."""
    equation, weights = best.equation, best.state.weights
    own = _values(equation)
    if not 0 < len(own) <= MOST_CONSTANTS:
        return None

    def fitted(values: Array) -> Fit | None:
        moved = _moved(equation, values.tolist())
        is_usable = all(map(rows.columns.is_usable, moved.terms))
        return rows.fit(moved, weights, fixed) if is_usable else None

    for start in _starts(equation):
        polished = rows.polishing(_moved(equation, start), weights, fixed)()
        if not polished or len(values := _values(polished.equation)) != len(own):
            continue
        if np.allclose(np.abs(values), np.abs(own), rtol=APART, atol=0):
            continue
        twin = fitted(values)
        if twin and _is_tie(twin, best, rows.chance) and not is_identity(twin.equation, equation):
            between = fitted((values + own) / 2)
            if between and not _is_tie(between, best, rows.chance):
                return twin
    return None


def _is_tie(other: Fit, best: Fit, chance: float | None) -> bool:
    if other.misfit is None or best.misfit is None or chance is None:
        return other.error < 2 * best.error + ROUNDING
    return other.error < ROUNDING or other.misfit < best.misfit * (1 + chance / 2)


def _starts(equation: Equation) -> Iterator[list[float]]:
    """Each constant in turn at the size of a coefficient, or well above or below its own."""
    constants = constants_of(equation.terms)
    for place, constant in enumerate(constants):
        tried = [constant.value]
        sizes = (np.copysign(c, constant.value) for c in equation.coefficients)
        for value in (*sizes, constant.value * FACTOR, constant.value / FACTOR):
            is_new = not np.isclose(value, tried, rtol=2 * APART, atol=0).any()
            if is_new and constant.low < value < constant.high:
                tried.append(value)
                yield [float(value) if i == place else c.value for i, c in enumerate(constants)]


def _values(equation: Equation) -> Array:
    return np.array([constant.value for constant in constants_of(equation.terms)])


def _moved(equation: Equation, values: Sequence[float]) -> Equation:
    return Equation(equation.target, tuple(with_constants(equation.terms, values)), ())
