"""A formula of the fields as they were some time ago."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

import eqsmith
from eqsmith import Array, Call, Constant, Coordinate, Factor, Field, FieldAt, Number, Sample

POINTS = 6  # of the interpolating polynomial


@dataclass(frozen=True, eq=False, kw_only=True)
class Delayed(Factor):
    """``present``, with every field read ``lag`` earlier. Make one with ``Delayed.of``."""

    present: Factor
    lag: Constant | Number
    axes: tuple[str, ...]  # time first
    longest: float  # the most that fitting may make the lag

    @classmethod
    def of(
        cls, present: Factor, lag: Constant | Number, axes: tuple[str, ...], longest: float
    ) -> Self:
        time, *space = map(Coordinate, axes)
        earlier = Call("+", (time, Call("*", (Number(-1.0), lag))))

        def delayed(leaf: eqsmith.Expression) -> eqsmith.Expression:
            return FieldAt(leaf.name, (earlier, *space)) if isinstance(leaf, Field) else leaf

        expression = eqsmith.map_leaves(present.expression, delayed)
        return cls(expression, present.cost, present=present, lag=lag, axes=axes, longest=longest)

    def values(self, sample: Sample) -> Any:
        return self.present.values(_Earlier(sample, self.axes, self.lag.value))

    def valid(self, sample: Sample) -> Array:
        times = sample.coordinate(self.axes[0])
        return times >= times.min() + self.longest

    @cached_property
    def constants(self) -> tuple[Constant, ...]:
        """The lag counts once, however often the formula reads a field."""
        return (*([self.lag] if isinstance(self.lag, Constant) else []), *self.present.constants)

    def with_constants(self, values: Iterable[float | Number]) -> Self:
        remaining, lag = iter(values), self.lag
        if isinstance(lag, Constant):
            value = next(remaining)
            lag = value if isinstance(value, Number) else replace(lag, value=float(value))
        return self.of(self.present.with_constants(remaining), lag, self.axes, self.longest)


@dataclass(frozen=True)
class _Earlier:
    sample: Sample
    axes: tuple[str, ...]
    lag: float

    def field(self, field: Field) -> Array:
        times = np.asarray(self.sample.coordinate(self.axes[0]), float)
        axis = -len(self.axes)  # counted from the end, because copies come first
        lines = np.moveaxis(self.sample.field(field), axis, 0)
        shifted = _shift(times.tobytes(), self.lag) @ lines.reshape(len(lines), -1)
        return np.moveaxis(shifted.reshape(lines.shape), 0, axis)

    def coordinate(self, name: str) -> Array:
        return self.sample.coordinate(name)


@lru_cache(maxsize=64)
def _shift(packed_times: bytes, lag: float) -> Any:
    """The sparse matrix of Lagrange interpolation, which holds the first sample before it."""
    from scipy import sparse

    times = np.frombuffer(packed_times)
    size, points = len(times), min(POINTS, len(times))
    wanted = np.maximum(times - lag, times[0])
    first = np.clip(np.searchsorted(times, wanted) - points // 2, 0, size - points)
    index = first + np.arange(points)[:, None]
    nodes, weights = times[index], np.ones(index.shape)
    for own, other in np.argwhere(~np.eye(points, dtype=bool)):
        weights[own] *= (wanted - nodes[other]) / (nodes[own] - nodes[other])
    starts = points * np.arange(size + 1)
    return sparse.csr_array((weights.T.ravel(), index.T.ravel(), starts), (size, size))
