"""A few points of one grid, and test functions that average over them."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import ndimage
from scipy.interpolate import BSpline

from eqsmith.evaluation.projection import half_width
from eqsmith.evaluation.stencils import along, interpolation_matrix
from eqsmith.evaluation.windows import orthonormal
from eqsmith.model import Array

POINTS_PER_ROW = (4.0, 2.7, 2.0, 1.7)  # along each axis, by the number of axes
MOST_TURN = (2.0, 2.0, 2.5, 2.5)  # radians per row: of a livelier axis only a part is taken


def radians(fields: Sequence[Array]) -> Array:
    """Along each axis, how far the liveliest field turns."""

    def turn(values: Array, axis: int) -> float:
        steps = np.diff(values, axis=axis)
        return steps.shape[axis] * math.sqrt(np.mean(steps**2) / (values.var() + 1e-300))

    return np.array([max(3.0, *(turn(f, a) for f in fields)) for a in range(fields[0].ndim)])


class Lattice:
    """``tests`` holds a (rows, samples) matrix for each axis, and ``averages`` is their product
    for values that are known only at the points."""

    def __init__(self, axes: Sequence[Array], fields: Sequence[Array], rows: float) -> None:
        self.shape, turns = tuple(map(len, axes)), radians(fields)
        kind = min(len(axes), len(POINTS_PER_ROW)) - 1
        counts = turns**0.7 * (rows / np.prod(turns**0.7)) ** (1 / len(axes))
        self.tests: list[Array] = []
        self._chosen, averages = [], []
        for positions, count, turn in zip(axes, counts, turns, strict=True):
            share = min(MOST_TURN[kind] * count / turn, 1.0)
            points = round(POINTS_PER_ROW[kind] * count) + 2
            tests, places = (
                _series_tests(positions, fields, round(count), points, share)
                if len(axes) == 1
                else _grid_tests(len(positions), round(count), points, share)
            )
            chosen = np.unique(places.round().astype(int))
            within = positions.clip(positions[chosen[0]], positions[chosen[-1]])
            averages.append(tests @ interpolation_matrix(positions[chosen], within, 4))
            self.tests.append(tests)
            self._chosen.append(chosen)
        self.averages: Array = reduce(np.kron, averages)

    def at_points(self, values: Array | float) -> Array:
        return np.broadcast_to(values, self.shape)[np.ix_(*self._chosen)].ravel()

    def exact_rows(self, values: Array | float) -> Array:
        """From every sample."""
        rows = np.broadcast_to(values, self.shape)
        for axis, tests in enumerate(self.tests):
            rows = along(tests, rows, axis)
        return rows.ravel()


def _grid_tests(size: int, count: int, points: int, share: float) -> tuple[Array, Array]:
    """The weak form's own test functions, which are smooth enough for high derivatives."""
    used = min(max(round(share * size), 24), size)
    margin = half_width(used)
    tests = orthonormal(used, margin, min(max(count, 2), used - 2 * margin))
    start = (size - used) // 2
    skipped = margin + (used - 2 * margin) / 25  # where the functions all but vanish
    places = start + np.linspace(skipped, used - 1 - skipped, points)
    return np.pad(tests, ((0, 0), (start, size - used - start))), places


def _series_tests(
    times: Array, fields: Sequence[Array], count: int, points: int, share: float
) -> tuple[Array, Array]:
    """Cubic B-splines, crowded where the fields move. They reach almost to the ends of a run,
    since a transient says most at its start."""
    speed = np.sqrt(sum(np.diff(values) ** 2 / (values.var() + 1e-300) for values in fields))
    speed = ndimage.gaussian_filter1d(speed, len(times) / 200)
    progress = np.append(0.0, np.cumsum(speed + speed.mean() + 1e-300))
    margin = min(len(times) // 24, 1)
    end = max(int(np.searchsorted(progress, share * progress[-1], side="right")), 16)
    inner = np.arange(margin, min(end, len(times) - margin))

    def spaced(number: int) -> Array:
        own = progress[inner]
        return np.interp(np.linspace(own[0], own[-1], max(number, 2)), own, inner)

    knots = spaced(min(count, int(0.6 * len(inner))))
    least = 1.4 * np.arange(len(knots))  # samples between knots, lest the rows be dependent
    knots = np.maximum.accumulate(knots - least) + least
    knots = np.interp(knots, knots[[0, -1]], inner[[0, -1]])
    splines = BSpline.design_matrix(inner.astype(float), np.pad(knots, 3, mode="edge"), 3)
    tests = np.zeros((splines.shape[1], len(times)))
    tests[:, inner] = splines.T.toarray() * np.gradient(times)[inner]
    return tests[1:-1], spaced(points)  # the outermost do not vanish at the ends
