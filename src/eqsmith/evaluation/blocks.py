"""Cut runs into blocks that fit in memory and have no long gaps."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from eqsmith.data.observations import Run

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
Window = tuple[slice, ...]
GAP_STEPS = 6  # a step this many times the usual one is a gap, not to be bridged
FEWEST_SAMPLES = 5


def tiles(shape: Sequence[int], most: int) -> list[Window]:
    """Windows of at most about ``most`` points. They depend on the shape alone, not on chunks."""
    counts = [1] * len(shape)
    while math.prod(size / count for size, count in zip(shape, counts, strict=True)) > most:
        counts[int(np.argmax(np.divide(shape, counts)))] += 1
    cuts = [
        [slice(size * i // count, size * (i + 1) // count) for i in range(count)]
        for size, count in zip(shape, counts, strict=True)
    ]
    return list(itertools.product(*cuts))


def cropped(run: Run, window: Window) -> Run:
    """Part of a run. A lazy run stays lazy."""
    axes = {name: axis[part] for (name, axis), part in zip(run.axes.items(), window, strict=True)}
    return Run(axes, {name: values[window] for name, values in run.fields.items()})


def loaded(run: Run) -> Run:
    """In one layout whatever the source, since the rounding of sums depends on it."""
    return Run(run.axes, {name: _read(values) for name, values in run.fields.items()})


def mapper_for(blocks: Sequence[Run], mapper: Mapper) -> Mapper:
    """For light work. Sending a block that is in memory to a worker costs more than it saves."""
    fields = (values for block in blocks for values in block.fields.values())
    return map if all(isinstance(values, np.ndarray) for values in fields) else mapper


def activity(run: Run) -> list[float]:
    """How much each field of a block varies along the first axis."""
    return [_mean_variance(_read(values)) for values in run.fields.values()]


def _mean_variance(values: np.ndarray) -> float:
    if np.isfinite(values).all():
        return float(values.var(axis=0).mean())
    return float(np.ma.filled(np.ma.masked_invalid(values, copy=False).var(axis=0), 0).mean())


def _read(values: Any) -> np.ndarray:
    return np.ascontiguousarray(values, dtype=float)


@dataclass(frozen=True, eq=False)
class Shifted:
    """A lazy field less a number."""

    values: Any
    offset: float
    dtype = np.dtype(float)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __getitem__(self, index: Any) -> Shifted:
        return Shifted(self.values[index], self.offset)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(_read(self.values) - self.offset, dtype)


def unbroken(run: Run, first_axis: int = 0) -> Iterator[Run]:
    """The parts of a loaded run between its gaps, without slices that hold no value."""
    if first_axis == len(run.axes):
        yield run
        return
    name = list(run.axes)[first_axis]
    others = tuple(axis for axis in range(len(run.axes)) if axis != first_axis)
    present = [np.isfinite(values).any(axis=others) for values in run.fields.values()]
    spans = [_bridged(run.axes[name], np.asarray(mask)) for mask in present]
    covered = np.logical_and.reduce(spans, axis=0)
    kept = np.flatnonzero(covered[0] & np.logical_or.reduce(present))
    joined = np.cumsum(~covered[1])[kept]
    for indices in np.split(kept, np.flatnonzero(np.diff(joined)) + 1):
        if len(indices) == len(run.axes[name]):
            yield from unbroken(run, first_axis + 1)
        elif len(indices) >= FEWEST_SAMPLES:
            fields = {key: values.take(indices, first_axis) for key, values in run.fields.items()}
            part = Run({**run.axes, name: run.axes[name][indices]}, fields)
            if all(np.isfinite(values).any() for values in fields.values()):
                yield from unbroken(part, first_axis + 1)


def _bridged(positions: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Two masks: positions that a field's samples span, and those joined to the one before."""
    masks = np.zeros((2, len(positions)), bool)
    known = np.flatnonzero(present)
    if len(known) < 2:
        return masks
    steps = np.diff(positions[known])
    capped = np.minimum(steps, GAP_STEPS * ndimage.median_filter(steps, 9, mode="mirror"))
    around = [ndimage.uniform_filter1d(capped, 15, mode="mirror", origin=o) for o in (-7, 7)]
    short = steps <= GAP_STEPS * np.maximum(*around)
    masks[1, known[0] + 1 : known[-1] + 1] = np.repeat(short, np.diff(known))
    masks[0] = masks[1] | present
    return masks
