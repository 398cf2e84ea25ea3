"""The rows of a wide table whose times repeat: runs below one another, or rounded stamps."""

import itertools
from collections.abc import Iterable

import numpy as np

from eqsmith.calendars import SECOND

SHORTEST_STRETCH = 3


def stretches(times: np.ndarray) -> list[slice]:
    """The parts between restarts of the clock, if they overlap. Else the whole."""
    steps = np.sign(np.diff(times.astype(float)))
    ends = [0, *np.flatnonzero(steps == -(np.sign(steps.sum()) or 1)) + 1, len(times)]
    parts = [slice(*pair) for pair in itertools.pairwise(ends)]
    spans = sorted((times[part].min(), times[part].max()) for part in parts)
    overlap = any(b[0] < a[1] for a, b in itertools.pairwise(spans))
    return parts if overlap and np.diff(ends).min() >= SHORTEST_STRETCH else [slice(None)]


def unrounded(stamps: np.ndarray, fields: Iterable[np.ndarray] | None) -> np.ndarray | None:
    """Times for rows that share stamps, if the fields show that they follow one another.

    With no ``fields``, that is taken as known.
    """
    is_dated = stamps.dtype.kind in "Mm"
    elapsed = (stamps - stamps[0]) / (SECOND if is_dated else 1)
    levels, group, counts = np.unique(elapsed, return_inverse=True, return_counts=True)
    if not 3 <= len(levels) < len(stamps) or (np.diff(elapsed) < 0).any():
        return None
    step, rows, starts = (
        np.median(np.diff(levels)),
        np.arange(len(stamps)),
        counts.cumsum() - counts,
    )
    times = elapsed + step * ((rows - starts[group] + 0.5) / counts[group] - 0.5)
    for part in np.split(rows, starts[1:][np.diff(levels) > 1.5 * step]):
        # Between pauses the rate is mostly constant, and the changes of stamp fix it.
        if len(changes := np.intersect1d(starts, part[1:])) > 1:
            line = np.polynomial.Polynomial.fit(changes - 0.5, elapsed[changes] - step / 2, 1)(part)
            if np.abs(line - elapsed[part]).max() < 0.75 * step:
                times[part] = line
    if fields is not None:
        verdicts = [_follows(values, times, group) for values in fields]
        if False in verdicts or True not in verdicts:
            return None
    times -= times[0]
    return stamps[0] + ((times * 1e9).astype("m8[ns]") if is_dated else times)


def _follows(values: np.ndarray, times: np.ndarray, group: np.ndarray) -> bool | None:
    """Whether it moves within a stamp as between them, unlike replicates. None if unclear."""
    known = np.isfinite(values)
    values, times = values[known].real.astype(float), times[known]
    _, group, counts = np.unique(group[known], return_inverse=True, return_counts=True)
    if len(counts) < 3 or (freedom := len(values) - len(counts) - 1) < 4:
        return None
    means, centres = (np.bincount(group, each) / counts for each in (values, times))
    within = values - means[group]
    expected = np.gradient(means, centres)[group] * (times - centres[group])
    if not (power := expected @ expected):
        return False if within.any() else None
    share = within @ expected / power
    doubt = 4 * np.linalg.norm(within - share * expected) / np.sqrt(freedom * power)
    return False if abs(share - 1) > 0.3 + doubt else True if share > doubt else None
