"""Tell an input that switches between levels from one that varies smoothly."""

import numpy as np

from eqsmith.evaluation.noise import MEDIAN_OF_SQUARE, Noise, least_noise, some_lines
from eqsmith.model import Array

STEP_IN_CHANGES = 6.0  # times the median change between samples: four deviations of white noise
FEW_LEVELS = 4
FINE_STEP = 1 / 16  # of the range: exact steps below it are a smooth signal, coarsely read
PULSE_EDGE = 8.0  # times the largest change that is no edge of a pulse


def is_stepped(values: Array, include_pulses: bool = True) -> bool:
    """Whether an input holds a level, exactly or within its noise, and then switches at once.

    ``values`` has time first, and NaN where a sample is missing. A constant input is stepped.
    With `include_pulses`, so is one with rectangular pulses on a baseline that varies.
    """
    lines = np.asarray(values, float).reshape(len(values), -1)
    present = np.isfinite(lines)
    if not present.any():
        return False
    changes = np.abs(np.diff(lines[present.any(axis=1)], axis=0))
    if not (changes > 0).any():
        return True
    line = int(np.nansum(changes, axis=0).argmax())  # a field may be driven in one place only
    series = lines[present[:, line], line]
    return _switches(series) or (include_pulses and _has_pulses(series))


def find_steps(series: Array) -> Array:
    """For each pair of neighbours in a complete, stepped series: whether the level changes."""
    changes = np.abs(np.diff(series))
    if _has_few_levels(series) or np.mean(changes == 0) > 0.4:
        return changes > 0
    return changes > STEP_IN_CHANGES * np.median(changes)


def noise_between_steps(values: Array) -> Noise:
    """Of a stepped input, whose steps are exact."""
    lines = [line[np.isfinite(line)] for line in some_lines(values, 0, 4000)]
    scatter = [line - _levels(line, find_steps(line)) for line in lines if len(line) > 1]
    level = float(np.concatenate([[0.0], *scatter]).std())
    if not is_stepped(values, include_pulses=False):  # the baseline's variation is no noise
        differences = np.concatenate([np.diff(line, 4) for line in lines]) / np.sqrt(70)
        level = float(np.sqrt(np.median(differences**2) / MEDIAN_OF_SQUARE))
    level = max(level, least_noise(values))
    return Noise(level, typical=level)


def centred_in_time(values: Array) -> Array:
    """A stepped input's mean about each sample, given that it holds from one to the next."""
    before = np.concatenate([values[:1], values[:-1]])
    return np.where(np.isnan(before), values, (before + values) / 2)


def _levels(series: Array, steps: Array) -> Array:
    """At each sample, the mean of the series between the steps on either side."""
    stretch = np.concatenate([[0], np.cumsum(steps)])
    return (np.bincount(stretch, series) / np.bincount(stretch))[stretch]


def _has_few_levels(series: Array) -> bool:
    return len(np.unique(series)) <= min(FEW_LEVELS, len(series) // 3)


def _has_pulses(series: Array) -> bool:
    """Return whether `series` has a few rising and falling edges, far above its other changes."""
    changes = np.diff(series)
    is_edge = np.abs(changes) > np.ptp(series) / 4
    edges = changes[is_edge]
    if not ((edges > 0).any() and (edges < 0).any()) or is_edge.mean() > 0.25:
        return False
    return bool(np.abs(edges).min() > PULSE_EDGE * np.abs(changes[~is_edge]).max())


def _switches(series: Array) -> bool:
    if _has_few_levels(series):
        return True
    steps, changes = find_steps(series), np.abs(np.diff(series))
    if not steps.any() or np.mean(steps[1:] & steps[:-1]) > 0.3 * steps.mean():
        return False
    if np.median(changes[steps]) < FINE_STEP * np.ptp(series):
        return False
    # The scatter about the levels is noise, and small beside them: a rough signal has no levels.
    most = min(1.5 * np.median(changes), np.std(series) / 3) + 1e-9 * np.ptp(series)
    return bool(np.std(series - _levels(series, steps)) <= most)
