"""A selection from a stored array, read only when its values are asked for."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eqsmith.data import limits

Pick = int | range | np.ndarray
BLOCK_POINTS = 2**20


@dataclass(frozen=True)
class Deferred:
    """An array that is read slice by slice. It holds no open file, so workers can share it."""

    read: Callable[[Any], np.ndarray]
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: None = None

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.read(index)

    def if_large(self) -> Deferred | np.ndarray:
        is_large = math.prod(self.shape) * self.dtype.itemsize > limits.LAZY_BYTES
        return self if is_large else self[...]


@dataclass(frozen=True, eq=False)
class View:
    """Real values on named axes. Slicing gives another view, and ``np.asarray`` reads it."""

    source: Any  # has a dtype and takes slices
    stored: tuple[str, ...]  # the source's axes; it is repeated along any others
    picks: Mapping[str, Pick]  # by axis, in the view's order; a single index removes its axis
    part: str = "real"

    @property
    def lazy(self) -> bool:
        return not isinstance(self.source, np.ndarray)

    @property
    def sizes(self) -> dict[str, int]:
        return {axis: len(pick) for axis, pick in self.picks.items() if not isinstance(pick, int)}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sizes.values())

    @property
    def ndim(self) -> int:
        return len(self.sizes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        stored = self.source.dtype
        single = stored.kind in "fc" and np.finfo(stored).bits <= 32
        return np.dtype(np.float32 if single else np.float64)

    def select(self, axis: str, index: Any) -> View:
        old: Any = self.picks[axis]
        if isinstance(index, slice):
            pick = old[index]
        else:
            pick = int(old[index]) if np.ndim(index) == 0 else np.asarray(old)[index]
        return replace(self, picks={**self.picks, axis: pick})

    def ordered(self, axes: tuple[str, ...]) -> View:
        return replace(self, picks={axis: self.picks[axis] for axis in (*axes, *self.picks)})

    def __getitem__(self, key: Any) -> View:
        keys = list(key) if isinstance(key, tuple) else [key]
        if dots := [place for place, item in enumerate(keys) if item is Ellipsis]:
            keys[dots[0] : dots[0] + 1] = [slice(None)] * (self.ndim - len(keys) + 1)
        if len(keys) > self.ndim:
            raise IndexError(f"{len(keys)} indices for {self.ndim} axes")
        view = self
        for axis, index in zip(self.sizes, keys, strict=False):
            view = view.select(axis, index)
        return view

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if not self.size:
            return np.empty(self.shape, dtype or self.dtype)
        picks = [self.picks[axis] for axis in self.stored]
        values = computed_here(self.source[tuple(map(_enclosing, picks))])
        kept = [axis for axis in self.stored if axis in self.sizes]
        for place, pick in enumerate(self.picks[axis] for axis in kept):
            if isinstance(pick, np.ndarray):
                values = values.take(pick - pick.min(), place)
            elif isinstance(pick, range) and pick.step < 0:
                values = np.flip(values, place)
        values = np.asarray(getattr(values, self.part), self.dtype)
        if (infinite := np.isinf(values)).any():
            values = np.where(infinite, np.nan, values)
        values = values.transpose([kept.index(axis) for axis in self.sizes if axis in kept])
        if len(kept) < self.ndim:
            spread = [size if axis in kept else 1 for axis, size in self.sizes.items()]
            values = np.broadcast_to(values.reshape(spread), self.shape)
        return np.array(values, dtype, copy=copy or None)

    def blocks(self, most: int | None = None) -> Iterator[np.ndarray]:
        """The values in small parts: all of them, or ``most`` parts spread over the whole."""
        cuts = [1] * self.ndim
        while self.size / math.prod(cuts) > BLOCK_POINTS:
            cuts[int(np.argmax(np.divide(self.shape, cuts)))] += 1
        count = math.prod(cuts)
        for number in np.linspace(0, count - 1, min(most or count, count)).round().astype(int):
            places = zip(np.unravel_index(number, cuts or 1), self.shape, cuts, strict=False)
            yield np.asarray(self[tuple(slice(i * n // c, (i + 1) * n // c) for i, n, c in places)])


def computed_here(part: Any) -> np.ndarray:
    """A Dask array's chunks are read one at a time, by the process that needs them.

    Left to Dask, each worker would hand its block's chunks back to the cluster, or to a pool of
    threads that does not survive a fork.
    """
    is_chunked = hasattr(part, "__dask_graph__") and part.__dask_graph__() is not None
    distributed = sys.modules.get("distributed")
    if is_chunked and not (distributed and distributed.futures_of(part)):  # or it is persisted
        part = part.compute(scheduler="synchronous")
    return np.asarray(part)


def _enclosing(pick: Pick) -> int | slice:
    """An index that every store takes: a number or a rising slice."""
    if isinstance(pick, int):
        return pick
    if isinstance(pick, range):
        return slice(min(pick[0], pick[-1]), max(pick[0], pick[-1]) + 1, abs(pick.step))
    return slice(int(pick.min()), int(pick.max()) + 1)
