"""A polynomial law for one field of a series, as the judge of what a sudden change was."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import optimize

from eqsmith.model import Array

NARROWEST = 4
MOST_ROWS = 1500
MOST_FIELDS = 6
STANDS_OUT = 4.0  # times the largest squared residual elsewhere
BETTER = 0.4  # the most that a new zero may leave of the squared residual


class RoughLaw:
    """Fitted in weak form, on windows of ``2 * reach + 1`` samples that hold none of the changes.

    ``lines`` are the fields on an even grid, the judged one first. Each of ``changes`` is the first
    sample after one.
    """

    def __init__(self, lines: Array, changes: Sequence[int], reach: int, degree: int = 3) -> None:
        size = lines.shape[1]
        usual = int(np.median(np.diff([0, *changes, size])))
        self._reach = reach = max(min(reach, usual // 5, size // 20), NARROWEST)
        self._lines, self._degree = lines[:MOST_FIELDS], min(degree, 3 if len(lines) <= 3 else 2)
        self._stride = max(reach // 4, 1)
        centres = np.arange(reach, size - reach, self._stride)
        is_near = np.zeros(size, bool)
        for change in changes:
            is_near[max(change - reach - 2, 0) : change + reach + 2] = True
        calm = np.flatnonzero(~is_near[centres])
        self._centres, self._calm = centres, calm[:: len(calm) // MOST_ROWS + 1]
        self.order, self._systems = 1, [self._system(self._lines, o, self._calm) for o in (1, 2)]
        self.is_known = len(calm) > 1.5 * self._systems[1].shape[1]
        self.error = 1.0  # as a share of the left side
        if self.is_known:
            errors = [
                np.std(_residual(rows)) / (rows[:, -1].std() + 1e-300) for rows in self._systems
            ]
            self.order += int(errors[1] < errors[0] / 2)
            self.error = errors[self.order - 1]

    def is_broken_at(self, change: int) -> bool:
        """Whether the law holds elsewhere, but cannot be made to hold here too."""
        calm = self._systems[self.order - 1]
        near = np.flatnonzero(np.abs(self._centres - change) < self._reach)
        apart = _residual(calm) ** 2
        joint = _residual(np.vstack([calm, self._system(self._lines, self.order, near)])) ** 2
        rise = (joint.sum() - apart.sum()) * self._stride / self._reach
        return bool(rise > STANDS_OUT * apart.max())

    def shift_of_zero(self, change: int, size: float, doubt: float) -> float:
        """How far the sensor's zero moved in a jump of ``size`` ± ``doubt``, or 0 if the state did.

        After a real jump the same values have the same rates as before it. After a new zero, that
        holds only once the jump is undone, which the law then keeps.
        """

        def shifted(shift: float) -> Array:
            lines = self._lines.copy()
            lines[0, change:] -= shift
            return lines

        def error(shift: float, order: int) -> float:
            rows = self._system(shifted(shift), order, self._calm)
            return float(np.mean(_residual(rows) ** 2) / (rows[:, -1].var() + 1e-300))

        order = min((1, 2), key=lambda o: min(error(0, o), error(size, o)) * 4**o)
        if error(size, order) > BETTER * error(0, order):
            return 0.0
        independent = len(self._calm) * self._stride / self._reach

        def surprise(score: float) -> float:
            return score**2 + independent * np.log(error(size + score * doubt, order) + 1e-300)

        shift = size + doubt * optimize.minimize_scalar(surprise, bounds=(-20, 20)).x
        self._lines = shifted(shift)
        return float(shift)

    def imbalance(self, state: Array) -> float:
        """What would drive the field from a rest in this state, as a share of the usual drive."""
        system = self._systems[self.order - 1]
        coefficients = np.linalg.lstsq(system[:, :-1], system[:, -1])[0]
        terms = self._monomials(_standardised(state[:MOST_FIELDS, None], self._lines))
        return float(np.ravel(terms) @ coefficients[: len(terms)] / system[:, -1].std())

    def _monomials(self, fields: Array) -> list[Array]:
        factors = [np.ones_like(fields[0]), *fields]
        products = itertools.combinations_with_replacement(factors, self._degree)
        return [np.prod(product, axis=0) for product in products]

    def _system(self, lines: Array, order: int, rows: Array) -> Array:
        """The terms as columns, and the left side last."""
        reach = self._reach
        where = np.arange(-reach, reach + 1) / (reach + 1)
        bump = np.polynomial.Polynomial([1, 0, -1]) ** 4
        tests = [bump.deriv(k)(where) for k in range(3)]
        tests[2] -= tests[0] * tests[2].sum() / tests[0].sum()
        scaled = _standardised(lines, lines)
        windows = sliding_window_view(scaled, 2 * reach + 1, axis=1)[:, self._centres[rows] - reach]
        own = windows[0]
        columns = [term @ tests[0] for term in self._monomials(windows)]
        if order == 2:
            columns += [term @ tests[1] for term in (*windows, own**2, own**3)]
        return np.transpose([*columns, own @ tests[order] * lines[0].std()])


def _standardised(values: Array, lines: Array) -> Array:
    return (values - lines.mean(axis=1, keepdims=True)) / (
        lines.std(axis=1, keepdims=True) + 1e-300
    )


def _residual(system: Array) -> Array:
    return system[:, -1] - system[:, :-1] @ np.linalg.lstsq(system[:, :-1], system[:, -1])[0]
