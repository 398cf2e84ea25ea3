"""One patch's terms, projected on smooth test functions, with their response to noise."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from eqsmith.evaluation.denoising import denoise
from eqsmith.evaluation.patches import Patch
from eqsmith.evaluation.sample import Derivative, GridSample
from eqsmith.evaluation.stencils import along, difference_matrix
from eqsmith.evaluation.windows import MOST_DENSE_MODES, orthonormal, project, ramp
from eqsmith.model import Array, Field, Sample, Term

NUDGE = 1e-5  # of a field's spread: small enough to be linear, large enough to beat rounding
REDRAWN_AT_ONCE = 200_000  # values per field
FEWEST_REDRAWN = 4
DEAR_STACK = 100_000  # values: a smaller one costs more to convert than to project
MOST_ROWS = (800, 1500)  # for a series, and for a grid
FEWEST_ROWS = 24
# By number of axes: modes per axis, and the reach over which rows share their variance.
MOST_MODES = (3000, 96, 32, 14)
POOLING_REACH = (2, 1, 1, 1)


def half_width(size: int) -> int:
    """How far a stencil reaches: short axes cannot spare many samples at their ends."""
    return int(np.searchsorted([9, 26, 48, 96], size, side="right")) + 1


class Projection:
    """One patch. Each field is a stack of copies, so one evaluation linearises any term.

    The copies are: the denoised field; the same, to be differentiated crudely; the same nudged
    towards the data, which cancels the smoother's bias; and the same nudged by each draw of noise.
    """

    def __init__(
        self,
        patch: Patch,
        derivative: Derivative | None,
        valid: Callable[[Sample], Array | None],
        share: float,
    ) -> None:
        self.patch, self._shape = patch, patch.shape
        self.derivative = derivative or central_differences
        smoothed = {n: denoise(values, patch.draws[n]) for n, values in patch.fields.items()}
        self._smooth = {name: values for name, (values, _) in smoothed.items()}
        self.denoised = GridSample(patch.axes, self._smooth, self.derivative)
        self.denoised.known = patch.valid
        varying = [name for name in patch.fields if len(patch.constant[name]) < len(patch.axes)]
        noisiest = max(
            (patch.draws[name][0].std() / (patch.fields[name].std() + 1e-300) for name in varying),
            default=NUDGE,
        )
        self._nudge = min(NUDGE / noisiest, 1.0)
        changes = {
            name: [np.zeros(patch.shape), patch.fields[name] - smooth, *patch.draws[name]]
            for name, smooth in self._smooth.items()
        }
        self._copies = 1 + len(next(iter(changes.values())))
        self._sample = self._nudged(changes, self._with_crude_copy)
        self._mask = _tapered([patch.valid, valid(self.denoised)], patch.shape)
        filled = np.max([modes for _, modes in smoothed.values()], axis=0)
        self.modes = [self._mode_count(n, m) for n, m in zip(patch.shape, filled, strict=True)]
        self._choose_rows(max(int(MOST_ROWS[len(self._shape) > 1] * share), FEWEST_ROWS))

    def responses(self, term: Term) -> Array:
        first, change = self._linearised(term, self._sample, self._copies)
        change = change[:, self._rows]
        change[1], change[0] = change[0] * self._nudge, first[self._rows] + change[1]
        lead, times = next(iter(self.patch.axes.items()))
        if any(lead in factor.coordinates for factor in term.factors):
            # A crude solver holds the clock at the start of each step.
            late = {**self.patch.axes, lead: times - np.gradient(times) / 2}
            lagged = self._linearised(term, GridSample(late, self._smooth, self.derivative), 1)[0]
            change[1] += (lagged - first)[self._rows]
        return change

    def column(self, term: Term, rows: Array | None = None) -> Array:
        """Without the copies for noise, and so much cheaper than ``responses``."""
        first, change = self._linearised(term, self._bare_sample, 2)
        return (first + change[0])[self._rows if rows is None else rows]

    @cached_property
    def _bare_sample(self) -> GridSample:
        changes = {n: [self.patch.fields[n] - smooth] for n, smooth in self._smooth.items()}
        return self._nudged(changes, self.derivative)

    def clearest_rows(self, most: int) -> Array:
        """The rows with signal, and those around them."""
        signal = self._clarity > 2
        signal.flat[0] = True
        near = ndimage.maximum_filter(signal, 5).ravel()
        rank = np.where(signal, self._clarity, ndimage.uniform_filter(1.0 * signal, 5)).ravel()
        return np.sort(np.argsort(-rank, kind="stable")[: min(most, near.sum())])

    def test_functions(self, axis: int) -> Array:
        size = self._shape[axis]
        return orthonormal(size, half_width(size), self.modes[axis])

    def masked(self, values: Array) -> Array:
        return values if self._mask is None else np.where(self._mask > 0, values * self._mask, 0.0)

    def redrawn(self, count: int, rng: np.random.Generator) -> Iterator[tuple[GridSample, int]]:
        """Batches of copies that fresh noise has nudged, each with the number of its draws."""
        batch = max(FEWEST_REDRAWN, REDRAWN_AT_ONCE // math.prod(self._shape))
        for size in np.diff([*range(0, count, batch), count]):
            yield self._nudged(self.patch.redraw(size, rng), self.derivative), size

    def redraws(self, terms: Sequence[Term], redrawn: Iterable[tuple[GridSample, int]]) -> Array:
        batches = [
            [self._linearised(term, sample, size + 1)[1][:, self._rows] for term in terms]
            for sample, size in redrawn
        ]
        return np.concatenate(batches, axis=1)

    def _nudged(
        self, changes: Mapping[str, Sequence[Array] | Array], derivative: Derivative
    ) -> GridSample:
        stacks = {}
        for name, smooth in self._smooth.items():
            stack = stacks[name] = np.empty((1 + len(changes[name]), *self._shape))
            stack[0] = 0.0
            for copy, change in zip(stack[1:], changes[name], strict=True):
                np.multiply(change, self._nudge, out=copy)
            stack += smooth
        return GridSample(self.patch.axes, stacks, derivative)

    def _linearised(self, term: Term, sample: GridSample, copies: int) -> tuple[Array, Array]:
        """The first copy's rows, and the others' change from them per unit of nudge."""
        with np.errstate(all="ignore"):
            rows = self._projected(term, sample, copies)
            rows = np.broadcast_to(rows, (copies, rows.shape[1]))
            return rows[0], (rows[1:] - rows[0]) / self._nudge

    def _projected(self, term: Term, sample: GridSample, copies: int) -> Array:
        fields = (f.expression for f in term.factors if isinstance(f.expression, Field))
        if any(self.patch.constant[field.name].intersection(field.axes) for field in fields):
            return np.zeros((1, math.prod(self.modes)))  # not the derivative of its rounding error
        if len(self._shape) > 1 and (slope := _as_slope(term)):
            return self._slope(*slope, sample) / len(term.factors)
        values = np.asarray(self._values(term, sample), float)
        has_copies = values.ndim > len(self._shape)  # a term without fields has no noise
        return self._project(np.broadcast_to(values, (copies if has_copies else 1, *self._shape)))

    def _slope(self, power: Term, name: str, order: int, sample: GridSample) -> Array:
        """Projecting along the other axes first leaves far fewer lines to differentiate."""
        if self._mask is not None or self.derivative is not central_differences:
            return self._project(sample.differentiate(power.values(sample), name, order))
        axis = list(self.patch.axes).index(name)
        if (lines := sample.lines.get((power, axis))) is None:
            others = [other for other in range(len(self._shape)) if other != axis]
            lines = sample.lines[power, axis] = self._along(power.values(sample), others)
        rows = self._along(sample.differentiate(lines, name, order), [axis])
        return rows.reshape(len(rows), -1)

    def _values(self, term: Term, sample: GridSample) -> Array:
        values = term.values(sample)
        if len(self._shape) > 1 and any(factor.coordinates for factor in term.factors):
            return np.where(self._inside, values, 0.0)  # an axis may end in a pole, as r does in 0
        return values

    @cached_property
    def _inside(self) -> Array:
        """All but the outermost samples, on which no test function rests."""
        return np.pad(np.ones(np.subtract(self._shape, 2), bool), 1)

    def _with_crude_copy(self, values: Array, positions: Array, axis: int, order: int) -> Array:
        result = self.derivative(values, positions, axis, order)
        width = order + 1 + order % 2
        if values.ndim > len(self._shape) and width <= len(positions):
            crude = along(difference_matrix(positions, order, width), values[1], axis)
            if self.derivative is not central_differences:  # which may itself be crude
                crude += result[1] - central_differences(values[1], positions, axis, order)
            result[1] = crude
        return result

    def _mode_count(self, size: int, filled: int) -> int:
        dimensions = min(len(self._shape), len(MOST_MODES))
        inner = size - 2 * half_width(size)
        most = max(size // (2 if dimensions == 1 else 3), min(inner, 16))
        if dimensions == 1 and size <= 8 * MOST_DENSE_MODES:
            most = min(most, 2 * MOST_DENSE_MODES)
        return min(max(int(1.2 * filled) + 4, 12), most, inner, MOST_MODES[dimensions - 1])

    def _project(self, stack: Array) -> Array:
        return self._along(self.masked(stack), range(len(self._shape))).reshape(len(stack), -1)

    def _along(self, stack: Array, axes: Sequence[int]) -> Array:
        """The copies differ from the first by noise, for which single precision is enough."""
        if len(stack) < 3 or stack.size < DEAR_STACK:
            return self._each_along(stack, axes)
        scale = float(np.abs(stack[0]).max()) or 1.0
        changes = np.empty((len(stack) - 1, *stack.shape[1:]), np.float32)
        for change, copy in zip(changes, stack[1:], strict=True):
            np.multiply(copy - stack[0], 1 / scale, out=change, casting="same_kind")
        first = self._each_along(stack[:1], axes)
        return np.concatenate([first, first + np.float64(scale) * self._each_along(changes, axes)])

    def _each_along(self, stack: Array, axes: Sequence[int]) -> Array:
        for axis in sorted(axes, key=lambda own: self.modes[own] / self._shape[own]):
            stack = project(stack, axis + 1, half_width(self._shape[axis]), self.modes[axis])
        return stack

    def _choose_rows(self, most: int) -> None:
        """Keep the rows where some field rises above its noise; the others only blur the fit."""
        reach = POOLING_REACH[min(len(self._shape), len(POOLING_REACH)) - 1]
        clarity = np.zeros(self.modes)
        for name in self._smooth:
            if next(iter(self.patch.axes)) in self.patch.constant[name]:
                continue
            rate = Term.of(Field(name, (next(iter(self.patch.axes)),)))
            stack = self._projected(rate, self._sample, self._copies)
            change = (stack[2:] - stack[0]) / self._nudge
            change[0] += stack[0]
            power = change.reshape(-1, *self.modes) ** 2
            noise = ndimage.gaussian_filter(power[1:].mean(axis=0), 1.2 * reach)
            signal = ndimage.gaussian_filter(power[0], 1.2 * reach)
            clarity = np.maximum(clarity, signal / (noise + 1e-300))
        index = np.indices(self.modes).reshape(len(self.modes), -1)
        roughness = (((index + 1) / np.array(self._shape)[:, None]) ** 2).sum(axis=0)
        self._clarity, clarity = clarity, clarity.ravel()
        count = min(max(int((clarity > 2).sum()), FEWEST_ROWS), most)
        self._rows = np.sort(np.argsort(-clarity, kind="stable")[:count])
        self.weights = np.clip(1 - 1.5 / (clarity[self._rows] + 1e-300), 0.1, 1)
        self.roughness = roughness[self._rows]
        self.pooling = _pooling(self._rows, self.modes, reach)


def _as_slope(term: Term) -> tuple[Term, str, int] | None:
    """The power of a field whose derivative, along this axis and of this order, is a multiple of
    the term. As a flux, a product holds across shocks too."""
    *rest, last = [factor.expression for factor in term.factors] or [term.expression]
    if not isinstance(last, Field) or len(set(last.axes)) != 1:
        return None
    base = Field(last.name)
    if rest and (len(last.axes) > 1 or any(part != base for part in rest)):
        return None
    return Term(Term.of(base).factors * len(term.factors)), last.axes[0], len(last.axes)


def _pooling(rows: Array, modes: Sequence[int], reach: int) -> sparse.csr_array:
    """Averages each chosen row with the chosen rows around it."""
    number = np.full(math.prod(modes), -1)
    number[rows] = np.arange(len(rows))
    number = np.pad(number.reshape(modes), reach, constant_values=-1)
    steps = np.indices([2 * reach + 1] * len(modes)).reshape(len(modes), 1, -1)
    near = number[tuple(np.array(np.unravel_index(rows, modes))[:, :, None] + steps)]
    weights = (reach + 1.0 - np.abs(steps - reach)).prod(axis=0) * (near >= 0)
    weights /= weights.sum(axis=1, keepdims=True)
    own, step = np.nonzero(weights)
    return sparse.csr_array((weights[own, step], (own, near[own, step])), (len(rows), len(rows)))


def central_differences(values: Array, positions: Array, axis: int, order: int) -> Array:
    width = 2 * half_width(len(positions)) + 1
    if order >= width:
        return np.full(values.shape, np.nan)
    return along(difference_matrix(positions, order, width), values, axis)


def _tapered(masks: list[Array | None], shape: tuple[int, ...]) -> Array | None:
    """A weight that falls smoothly to zero before any stencil reaches an invalid sample."""
    given = [np.broadcast_to(mask, shape) for mask in masks if mask is not None]
    if not given or (valid := np.logical_and.reduce(given)).all():
        return None
    reach = max(map(half_width, shape))
    distance = ndimage.distance_transform_edt(ndimage.minimum_filter(valid, 2 * reach + 1))
    return ramp(distance / (2 * reach + max(shape) / 40))
