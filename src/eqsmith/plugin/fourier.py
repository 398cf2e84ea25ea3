"""A non-local operator from what it does to each wave."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import fft

from eqsmith.errors import InputError
from eqsmith.evaluation.stencils import along, interpolation_matrix
from eqsmith.model import Array, Expression, Field, Sample
from eqsmith.model.expression import Applied
from eqsmith.model.numeric import evaluate
from eqsmith.model.space import Space

Gain = Callable[[Sequence[Array]], Any]  # from the wavenumbers along each axis

POINTS = 10  # of the polynomials that take a grid to an even one, and back
SLACK = 0.02  # of a step: coordinates are rounded when they are stored


@dataclass(frozen=True)
class FourierOperator:
    """``name(f, *constants)`` multiplies each wave of ``f`` by ``symbol(k, *constants)``.

    ``k`` holds the angular wavenumbers, one array for each space axis. Space must be periodic, or
    ``f`` must be flat at its edges.
    """

    name: str
    symbol: Callable[..., Any]
    latex: str | None = None

    def apply(self, space: Space, formula: Expression, *constants: Expression) -> Expression:
        geometry = space.domain.geometry
        if not (space.axes and space.domain.time) or (geometry and geometry.is_curved):
            raise InputError(f"{self.name} needs a time axis and straight space axes.")
        wanted = len(inspect.signature(self.symbol).parameters)
        if 1 + len(constants) != wanted:
            raise InputError(f"{self.name} takes {wanted} argument(s), not {1 + len(constants)}.")
        return space.applied(self.name, formula, *constants)

    def multiplier(self, node: Applied, waves: Sequence[Array]) -> Array:
        """For wavenumbers in the data's order of the axes."""
        k = np.broadcast_arrays(*(waves[node.domain.space.index(a)] for a in node.domain.frame))
        constants = (evaluate(constant, None) for constant in node.arguments[1:])  # type: ignore[arg-type]
        return np.broadcast_to(self.symbol(np.array(k), *constants), k[0].shape)

    def filtered(self, node: Applied, values: Array, periods: Sequence[float]) -> Array:
        """On an even, periodic grid along the last axes."""
        return _filtered(values, periods, partial(self.multiplier, node))

    def values(self, node: Applied, sample: Sample) -> Array:
        periodic = _Periodic(sample, node)
        values = evaluate(node.arguments[0], periodic)
        return periodic.filtered(values, partial(self.multiplier, node))

    def valid(self, node: Applied, sample: Sample) -> Array | None:
        """A hole anywhere spoils the whole of its frame."""
        if (known := getattr(sample, "known", None)) is None:
            return None
        return known.all(axis=tuple(range(1, known.ndim)), keepdims=True)


@dataclass(frozen=True)
class _Periodic:
    """A ``Sample`` with derivatives that wrap around. One-sided ones are noisy at the edges, and
    the operator would spread that everywhere."""

    sample: Sample
    node: Applied

    def coordinate(self, name: str) -> Array:
        return self.sample.coordinate(name)

    def field(self, field: Field) -> Array:
        space = self.node.domain.space
        values = self.sample.field(
            Field(field.name, tuple(a for a in field.axes if a not in space))
        )
        if not any(orders := [field.axes.count(axis) for axis in space]):
            return values
        return self.filtered(
            values, lambda k: math.prod(map(pow, (1j * w for w in k), orders, strict=True))
        )

    def filtered(self, values: Array, gain: Gain) -> Array:
        space, periods, returns = self.node.domain.space, [], []
        values = np.broadcast_arrays(values, *map(self.coordinate, space))[0]
        for index, axis in enumerate(space, start=-len(space)):
            points = self.coordinate(axis).ravel()
            periods.append(period := self._period(axis, points))
            even = points[0] + period * np.arange(len(points)) / len(points)
            if np.abs(points - even).max() > SLACK * period / len(points):
                values = _resampled(values, index, points, even, period)
                returns.append((index, even, points, period))
        values = _filtered(values, periods, gain)
        for way in returns:
            values = _resampled(values, *way)
        return values

    def _period(self, axis: str, points: Array) -> float:
        slack = SLACK * (points[1] - points[0])
        for span in (span for span in self.node.domain.spans if span.axis == axis):
            if abs(span.first - points[0]) < slack > abs(span.last - points[-1]):
                return span.period
        raise InputError(
            f"{self.node.name} needs the whole of {axis} at once, but the data are cut along it: "
            "they lack a band of it, or have too many points. Fill the band, or thin the grid."
        )


def _filtered(values: Array, periods: Sequence[float], gain: Gain) -> Array:
    shape, axes = values.shape[-len(periods) :], range(-len(periods), 0)
    numbers = [*(fft.fftfreq(n, 1 / n) for n in shape[:-1]), np.arange(shape[-1] // 2 + 1)]
    waves = np.ix_(*(2 * np.pi * n / size for n, size in zip(numbers, periods, strict=True)))
    return fft.irfftn(fft.rfftn(values, axes=axes) * gain(waves), shape, axes=axes)


def _resampled(values: Array, axis: int, points: Array, targets: Array, period: float) -> Array:
    count = len(points) - (points[0] + period - points[-1] < (points[-1] - points[-2]) / 2)
    turns, index = np.divmod(np.arange(-POINTS, count + POINTS), count)
    matrix = interpolation_matrix(points[index] + period * turns, targets, POINTS)
    return along(matrix, values.take(index, axis), axis)
