"""A wait before the release, and a rest after the motion has ended."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from eqsmith.data.observations import Run
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import (
    SHORTEST_PIECE,
    Finding,
    at_times,
    compute_rounding_step,
    filled,
    histories,
    noise_level,
    times_of,
    varies,
)

MARKS = 0.48 / np.array([16, 4, 1])  # of the range, each four times the last
# From the second mark to the third, growth from an equilibrium takes as long as from the first to
# the second, and a little longer as it saturates. A released body takes twice as long or more.
ABRUPT = 1.8
# Growth whose rate declines, such as Gompertz's, passes MARKS like a released body, but is slower
# from there to FINAL_MARK. Only a corner, with a ratio above CORNER, needs no such evidence.
CORNER, FINAL_MARK = 3.0, 0.9
# That last interval over the one before it is 1.2 in a harmonic swing, and 0.74 in a free fall.
MAX_SWING_RATIO, MAX_FALL_RATIO = 1.4, 0.85
FEWEST_STILL = 12  # samples, unless they are exactly equal
LONG_TAIL = 10  # times the motion before it
KEPT_TAIL = 2
MIN_RISE_SAMPLES = 5  # between the outer MARKS: fewer do not distinguish a stop from a fast decay


class Departure(NamedTuple):
    """The abrupt end of an initial rest."""

    sample_index: int  # of the first sample that certainly moves
    is_release: bool  # growth from an equilibrium does not have this shape
    is_exact: bool  # the samples are constant until the extrapolated onset, unlike an asymptote's


def find_wait(run: Run, domain: Domain) -> Finding | None:
    """All is still, and then moves off at once: it was held, where no law would keep it."""
    if any(varies(run.fields[name]) for name in domain.inputs):
        return None  # an input may be what starts the motion
    run = _read_part(run, domain)
    times, found = times_of(run), _scaled(run, domain)
    departure = _find_departure(*found, times) if found else None
    if departure is None or not departure.is_release:
        return None
    release = departure.sample_index
    starts = (histories(run.fields[name]) for name in domain.modelled)
    if len(run.axes) > 1 and all(map(_starts_level, starts)):
        return None  # a level field is at rest by its own law, until its edges move
    note = "The record waits before a release, so the wait was left out"
    return Finding([at_times(run, slice(release, None))], {note: [times[release]]})


def find_tail(run: Run, domain: Domain) -> Finding | None:
    """A swing that sticks has left its law. A very long rest only dilutes the motion."""
    if any(varies(run.fields[name]) for name in domain.inputs):
        return None
    run = _read_part(run, domain)
    times, found = times_of(run), _scaled(run, domain)
    if found is None:
        return None
    lines, noise = found
    away = lines - np.median(lines[:, -len(times) // 8 :], axis=1, keepdims=True)
    moving = np.flatnonzero(
        (np.abs(ndimage.median_filter(away, (1, 3))) > 4 * noise + 1e-9).any(axis=0)
    )
    if not len(moving) or not SHORTEST_PIECE <= moving[-1] < 0.87 * len(times):
        return None
    end = int(moving[-1]) + 1
    signs = np.sign(away[0][np.abs(away[0]) > MARKS[0] + 4 * noise[0]])
    is_oscillating = np.count_nonzero(np.diff(signs)) >= 2
    stop = _find_departure(lines[:, ::-1], noise, -times[::-1])
    if stop and (is_oscillating or stop.is_exact):
        note = "The motion stops dead, so the rest after it was left out"
    elif len(times) > (1 + LONG_TAIL) * end and _is_still(lines[:, (1 + KEPT_TAIL) * end :]):
        note, end = (
            "The record ends in a long rest, most of which was left out",
            (1 + KEPT_TAIL) * end,
        )
    else:
        return None
    return Finding([at_times(run, slice(end))], {note: [times[end]]})


def _starts_level(lines: Array) -> bool:
    start = lines[np.isfinite(lines[:, 0]), 0]
    return not len(start) or bool(start.std() <= 0.2 * np.nanstd(lines))


def _read_part(run: Run, domain: Domain) -> Run:
    """From the first to the last time with a reading."""
    masks = [np.isfinite(histories(run.fields[name])).any(axis=0) for name in domain.modelled]
    read = np.flatnonzero(np.any(masks, axis=0))
    return at_times(run, slice(read[0], read[-1] + 1)) if len(read) else run


def _scaled(run: Run, domain: Domain) -> tuple[Array, Array] | None:
    """The histories that move, filled and in units of their field's range; and their noise."""
    times, rows, levels = times_of(run), [], []
    for name in domain.modelled:
        lines = histories(run.fields[name])
        lines = lines[np.isfinite(lines).sum(axis=1) >= SHORTEST_PIECE]
        whole = [filled(times, row, times) for row in lines]
        if whole and (size := np.ptp(whole, axis=1).max()):
            rows += [row / size for row in whole]
            noise = max(noise_level(lines, times), compute_rounding_step(lines) / np.sqrt(12))
            levels += [noise / size] * len(whole)
    return (np.array(rows), np.array(levels)[:, None]) if rows else None


def _find_departure(lines: Array, noise: Array, times: Array) -> Departure | None:
    """Return the departure, if `lines` start with a rest that ends abruptly."""
    if noise.max() > 1.5 * MARKS[0]:
        return None
    width = 1 + 2 * min(int((12 * noise.max() / MARKS[0]) ** 2 / 2), len(times) // 60)
    smooth = ndimage.uniform_filter1d(ndimage.median_filter(lines, (1, 3)), width, mode="nearest")
    still = 5
    for _ in range(2):  # the longer rest gives a better level
        offsets = smooth - np.median(lines[:, :still], axis=1, keepdims=True)
        away = np.abs(offsets).max(axis=0)
        marks = np.searchsorted(np.maximum.accumulate(away), MARKS)
        if marks[-1] == len(times):
            return None
        first = int(marks[0])
        still = first - int(1.3 * (marks[1] - first)) - 1
        if still < (FEWEST_STILL if np.ptp(lines[:, :5], axis=1).any() else 3):
            return None
    share = (away[marks] - MARKS) / np.maximum(away[marks] - away[marks - 1], 1e-300)
    early, late = np.diff(times[marks] - share.clip(0, 1) * (times[marks] - times[marks - 1]))
    is_long = (
        still > len(times) / 50
        and times[still] - times[0] > 1.5 * early
        and len(times) - first > 2 * SHORTEST_PIECE
    )
    if not (is_long and late > ABRUPT * early and _is_still(lines[:, :still])):
        return None
    lead = early**2 / (late - early)  # from the release to the first mark, if it moves as a power
    index = int(min(np.searchsorted(times, times[first] - lead / 3), first)) + width // 2
    onset = np.searchsorted(times, times[first - 1] - (lead if late > CORNER * early else early))
    is_resolved = marks[-1] - first >= MIN_RISE_SAMPLES and noise.max() < MARKS[0] / 20
    is_exact = is_resolved and not np.ptp(lines[:, : max(onset, 1)], axis=1).any()
    leading_offset = offsets[np.abs(offsets[:, marks[-1]]).argmax()]
    rise = leading_offset * np.sign(leading_offset[marks[-1]])
    reversal = np.maximum.accumulate(rise) - rise
    if reversal[: marks[-1]].max() > MARKS[0] / 2 + 6 * noise.max() / width**0.5:
        return Departure(index, False, bool(is_exact))  # an oscillation grows from an equilibrium
    final_time = times[np.argmax(away > FINAL_MARK * away.max())] - times[marks[-1]]
    max_ratio = MAX_SWING_RATIO if reversal.max() > MARKS[-1] else MAX_FALL_RATIO
    is_release = is_exact or late > CORNER * early or final_time < max_ratio * late
    return Departure(index, bool(is_release), bool(is_exact))


def _is_still(lines: Array) -> bool:
    """Whether samples scatter no more than neighbours differ."""
    noise = np.maximum(np.diff(lines).std(axis=1) / np.sqrt(2), 1e-9)
    return bool(np.mean((lines.std(axis=1) / noise) ** 2) < 1.05 + 3 / np.sqrt(lines.shape[1]))
