"""What the search for one kind of flaw returns, and the measures that all kinds share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.evaluation.blocks import loaded
from eqsmith.evaluation.noise import MEDIAN_OF_SQUARE, differences, rounding_error, some_lines
from eqsmith.evaluation.patches import LARGEST_BLOCK
from eqsmith.model import Array

FEWEST_SAMPLES = 30  # in a shorter run, nothing tells a flaw from the dynamics
SHORTEST_PIECE = 8
MAX_DIGITS = 8  # values with more significant digits count as unrounded
MOST_VALUES = 8000  # of a grid, that are looked at to recognise a flaw


@dataclass(frozen=True)
class Finding:
    """What remains of a run, and a sentence on each flaw, with the times at which it struck."""

    runs: Sequence[Run]
    notes: Mapping[str, Sequence[float]]


def times_of(run: Run) -> Array:
    return next(iter(run.axes.values()))


def histories(values: Array) -> Array:
    """As rows: a series, or the course in time of some points of a grid."""
    return some_lines(values, 0, MOST_VALUES)


def at_times(run: Run, index: slice | Array) -> Run:
    time = next(iter(run.axes))
    fields = {name: values[index] for name, values in run.fields.items()}
    return Run({**run.axes, time: run.axes[time][index]}, fields)


def with_fields(run: Run, fields: Mapping[str, Array]) -> Run:
    return Run(run.axes, {**run.fields, **fields})


def stretches(mask: Array) -> tuple[Array, Array]:
    """The starts and stops of the stretches in which a series is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def onsets(run: Run, mask: Array) -> list[float]:
    """The times at which a mask over the run's grid starts to hold somewhere."""
    return times_of(run)[stretches(np.asarray(mask.reshape(len(mask), -1).any(axis=1)))[0]].tolist()


def noise_level(lines: Array, times: Array) -> float:
    """The deviation of the noise, unmoved by a few jumps."""
    rough = differences(lines, times, 4)[0]
    level = math.sqrt(np.median(rough**2) / MEDIAN_OF_SQUARE) if len(rough) else 0.0
    return max(level, rounding_error(lines))


def resolution(values: Array) -> float:
    """The least difference between two readings."""
    gaps = np.diff(np.unique(values[np.isfinite(values)]))
    return float(gaps.min()) if len(gaps) else 0.0


def compute_rounding_step(values: Array, level: float | None = None) -> float:
    """Return the quantisation step of `values` at `level`, by default at their largest magnitude.

    It covers a fixed number of decimals or of significant digits, and the evenly spaced levels of
    a converter. It is negligible if `values` are not rounded.
    """
    lattice_step = rounding_error(values) * math.sqrt(12)
    nonzero = values[np.isfinite(values) & (np.abs(values) > 1e-290)].astype(float)
    if not len(nonzero):
        return lattice_step
    decades = 10.0 ** np.floor(np.log10(np.abs(nonzero)))
    # The largest decade stands for fixed decimals, and each value's own for significant digits.
    level_decade = decades.max() if level is None else decades[np.abs(nonzero - level).argmin()]
    steps = [lattice_step]
    for scales, scale_at_level in ((decades.max(), decades.max()), (decades, level_decade)):
        for digit_count in range(1, MAX_DIGITS + 1):
            multiples = nonzero / scales * 10 ** (digit_count - 1)
            if (
                np.abs(multiples - multiples.round()) < np.abs(multiples).clip(0, 1e4) * 2e-7
            ).all():
                steps.append(float(scale_at_level) / 10 ** (digit_count - 1))
                break
    return max(steps)


def exits(lines: Array, mask: Array) -> Array:
    """Return rows of absolute changes, with one column for the end of each segment of `mask`.

    The rows are the change out of the segment, the mean of the next four changes, and the first
    and the second of those four. The last two rows are NaN where a sample is masked or missing.
    """
    row, last = np.nonzero(mask[:, :-1] & ~mask[:, 1:])
    beyond = np.pad(np.where(mask, np.nan, lines), ((0, 0), (0, 5)), constant_values=np.nan)
    changes = np.abs(np.diff(beyond[row[:, None], last[:, None] + np.arange(1, 6)]))
    count = np.isfinite(changes).sum(axis=1)
    across = np.abs(lines[row, last + 1] - lines[row, last])
    both = np.array([across, np.nansum(changes, axis=1) / np.where(count, count, np.nan)])
    return np.vstack([both, changes[:, :2].T])[:, np.isfinite(both).all(axis=0)]


def entries(lines: Array, mask: Array) -> Array:
    """The same before each stretch."""
    return exits(lines[:, ::-1], mask[:, ::-1])


def filled(times: Array, series: Array, wanted: Array) -> Array:
    """A series at the wanted times, with straight lines across its holes."""
    present = np.isfinite(series)
    return np.interp(wanted, times[present], series[present])


def varies(values: Array) -> bool:
    """Whether a field changes in time."""
    lines = histories(values)
    return bool((np.fmax.reduce(lines, 1) > np.fmin.reduce(lines, 1)).any())


def in_memory(run: Run) -> Run | None:
    """The run with its values at hand, unless it is lazy and larger than one block."""
    if all(isinstance(values, np.ndarray) for values in run.fields.values()):
        return run
    return loaded(run) if math.prod(run.shape) <= LARGEST_BLOCK else None
