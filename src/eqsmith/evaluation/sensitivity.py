"""How each cosine mode of the noise moves each row: the rows' full covariance, in factored form."""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from eqsmith.evaluation.patches import Patch
from eqsmith.evaluation.projection import Projection
from eqsmith.model import Array, Field, Sample, Term

NOISE_BAND = 1.5  # modes of noise per test function: products with the signal spread them
NUDGE = 1e-6
EVEN = 1e-7  # of a weight: single precision would lose a smaller variation


class Sensitivity:
    """A ``CorrelatedRows`` for the clearest rows of one patch."""

    def __init__(self, projection: Projection, patch: Patch, most_rows: int) -> None:
        self._projection, self._patch = projection, patch
        self._rows = projection.clearest_rows(most_rows)
        self._modes = np.array(np.unravel_index(self._rows, projection.modes))
        self._bands = [
            min(int(NOISE_BAND * (used.max() + 1)) + 8, size)
            for used, size in zip(self._modes, patch.shape, strict=True)
        ]
        self.work = len(self._rows) ** 2 * math.prod(self._bands) * len(patch.fields)
        self._known: dict[tuple[int, int], Array] = {}

    def column(self, term: Term) -> Array:
        return self._projection.column(term, self._rows)

    def sensitivity(self, term: Term) -> Mapping[str, Array]:
        smooth, patch = self._projection.denoised, self._patch
        result: dict[str, Array] = {}
        for field in term.fields:
            step = NUDGE * (float(smooth.field(field).std()) or 1.0)
            with np.errstate(all="ignore"):
                slope = (term.values(Shifted(smooth, field, step)) - term.values(smooth)) / step
            deviation = patch.noise[field.name].deviation(smooth.field(Field(field.name)))
            weight = self._projection.masked(slope * deviation * patch.thinning[field.name])
            own = self._contracted(weight, field)
            result[field.name] = own + result[field.name] if field.name in result else own
        return result

    def _contracted(self, weight: Array, field: Field) -> Array:
        """The sum over the grid of test function, weight and differentiated mode, axis by axis.

        Single precision halves the time; the scale is held apart so that it cannot overflow.
        """
        scale = float(np.abs(weight).max()) + 1e-300
        if np.ptp(weight) < EVEN * scale:
            return self._separated(float(np.mean(weight)), field)
        partial = np.broadcast_to(weight / scale, self._patch.shape).astype(np.float32)[None]
        parents = np.zeros(len(self._rows), int)
        for axis, (name, size) in enumerate(zip(self._patch.axes, self._patch.shape, strict=True)):
            # Rows that agree along the axes so far share the work done so far.
            codes = parents * size + self._modes[axis]
            _, first, parents_next = np.unique(codes, return_index=True, return_inverse=True)
            tests = self._projection.test_functions(axis)[self._modes[axis][first]]
            cosines = self._cosines(axis, field.axes.count(name))
            largest = float(np.abs(cosines).max())
            scale *= largest
            tests, modes = tests.astype(np.float32), (cosines.T / largest).astype(np.float32)
            sheets = partial.reshape(len(partial), size, -1).transpose(0, 2, 1)
            partial = np.empty((len(first), sheets.shape[1], len(cosines)), np.float32)
            edges = np.searchsorted(parents[first], np.arange(len(sheets) + 1))
            for sheet, (low, high) in zip(sheets, itertools.pairwise(edges), strict=True):
                products = (tests[low:high, None] * np.ascontiguousarray(sheet)).reshape(-1, size)
                np.matmul(products, modes, out=partial[low:high].reshape(-1, len(cosines)))
            parents = parents_next
        return _scaled(partial.reshape(len(self._rows), -1), scale)  # the rows are in order

    def _separated(self, weight: float, field: Field) -> Array:
        """Under an even weight, as a linear term has, the sum is a product over the axes."""
        product = np.ones((len(self._rows), 1), np.float32)
        for axis, name in enumerate(self._patch.axes):
            cosines = self._cosines(axis, field.axes.count(name))
            own = (self._projection.test_functions(axis) @ cosines.T)[self._modes[axis]]
            largest = float(np.abs(own).max()) + 1e-300
            own, weight = (own / largest).astype(np.float32), weight * largest
            product = (product[:, :, None] * own[:, None]).reshape(len(own), -1)
        return _scaled(product, weight)

    def _cosines(self, axis: int, order: int) -> Array:
        if (axis, order) not in self._known:
            self._known[axis, order] = self._differentiated_cosines(axis, order)
        return self._known[axis, order]

    def _differentiated_cosines(self, axis: int, order: int) -> Array:
        positions = list(self._patch.axes.values())[axis]
        size = len(positions)
        cosines = np.cos(
            np.pi * np.outer(np.arange(self._bands[axis]), np.arange(size) + 0.5) / size
        )
        cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
        return self._projection.derivative(cosines, positions, -1, order) if order else cosines


def _scaled(singles: Array, scale: float) -> Array:
    """In place, unless the units are so extreme that they need double precision."""
    if 1e-15 < abs(scale) < 1e15:
        return np.multiply(singles, scale, out=singles)
    return singles * np.float64(scale)


class Shifted:
    """A sample with one field or derivative raised by a step, and all else as it was."""

    def __init__(self, sample: Sample, field: Field, step: float) -> None:
        self._sample, self._field, self._step = sample, field, step
        self.coordinate = sample.coordinate

    def field(self, field: Field) -> Array:
        values = self._sample.field(field)
        return values + self._step if field == self._field else values
