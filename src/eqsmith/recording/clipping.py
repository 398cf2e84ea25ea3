"""Readings that stop at the end of a sensor's range."""

import numpy as np
from scipy import ndimage

from eqsmith.data.observations import Run
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import (
    Finding,
    compute_rounding_step,
    entries,
    exits,
    histories,
    noise_level,
    onsets,
    resolution,
    times_of,
    varies,
    with_fields,
)

FEWEST_CLIPPED = 4
FROM_REST = 0.4  # of its speed on arrival: a state that was full leaves more slowly than this
MIN_SPEED = 3.5  # rounding steps per sample: a slower approach may end in a rounded plateau
MIN_ALTERNATION = 0.65  # of neighbouring fourth differences; white noise has 0.8
PARABOLA_RATIO = 0.7  # the largest ratio of successive changes beside a smooth extremum
BRIDGE = 7  # samples: between clipped ones, only those that noise pulled inside the range remain


def find_clipping(run: Run, domain: Domain) -> Finding | None:
    """A clipped signal meets its limit at full speed, or loses its noise there.

    One that truly saturates arrives or leaves slowly, and keeps its noise.
    """
    fields: dict[str, Array] = {}
    notes = {}
    is_driven = any(varies(run.fields[name]) for name in domain.inputs)
    for name in domain.modelled:
        values = run.fields[name]
        lines = histories(values)
        if not np.isfinite(lines).any():
            continue
        for limit in (np.nanmin(lines), np.nanmax(lines)):
            if _is_clipped(lines, limit, times_of(run), is_driven):
                clipped = values == limit
                near = ndimage.maximum_filter1d(clipped, BRIDGE, axis=0)
                clipped = ndimage.minimum_filter1d(near, BRIDGE, axis=0) & ~clipped.all(axis=0)
                fields[name] = np.where(clipped, np.nan, fields.get(name, values))
                note = f"{name} is clipped at {limit:g}, so those samples were left out"
                notes[note] = onsets(run, clipped)
    return Finding([with_fields(run, fields)], notes) if fields else None


def _is_clipped(lines: Array, limit: float, times: Array, is_driven: bool) -> bool:
    at_limit = lines == limit
    at_limit &= ~at_limit.all(axis=1, keepdims=True)  # not a fixed boundary
    pairs = at_limit[:, 1:] & at_limit[:, :-1]
    if pairs.sum() < FEWEST_CLIPPED or not (pairs[:, 1:] & pairs[:, :-1]).any():
        return False  # the two samples beside a smooth extremum can be equal
    inside = np.where(at_limit, np.nan, lines)
    arriving, leaving = entries(lines, at_limit), exits(lines, at_limit)
    noise = noise_level(inside, times)
    speed = arriving[1].mean() if arriving.size else 0.0
    if leaving.size and speed > 3 * noise and leaving[1].mean() < FROM_REST * speed:
        return False
    across, outside, nearest, second = np.hstack([arriving, leaving])
    if not len(across):
        return False
    changes = np.abs(np.diff(inside))
    usual = float(np.nanmedian(changes))
    step = compute_rounding_step(inside, limit)
    min_noise = max(0.02 * usual + 1e-9 * np.nanstd(inside), step)
    is_noisy = noise > min_noise and _has_alternating_differences(inside)
    if (len(lines) > 1 or len(across) < 2 or is_driven) and not is_noisy:
        return False  # an exact solution may have a corner of its own, or from its input
    if not _reaches_limit_at_speed(nearest, second, step, is_noisy):
        return False
    if (
        noise > 0.3 * usual and len(across) > 2
    ):  # chance sets each edge, so only their median counts
        across, outside = np.median([across, outside], axis=1, keepdims=True)
    is_corner = (outside > max(0.2 * usual, 3 * resolution(inside))) & (across < 6 * outside)
    return bool(is_corner.mean() > 0.75)


def _has_alternating_differences(lines: Array) -> bool:
    """Return whether fourth differences change sign as noise does, and a fast signal does not."""
    differences = np.diff(lines, 4)
    products = differences[:, 1:] * differences[:, :-1]
    return bool((products < 0).sum() > MIN_ALTERNATION * np.isfinite(products).sum())


def _reaches_limit_at_speed(nearest: Array, second: Array, step: float, is_noisy: bool) -> bool:
    """Return whether the `nearest` and `second` changes beside a limit extrapolate beyond it.

    An asymptote also rounds to one value, but the changes before it either decay by more than half
    per sample, or are as small as the rounding `step`. If `is_noisy`, only their means count.
    """
    is_complete = np.isfinite(nearest + second)
    if not is_complete.any():
        return False
    nearest, second = nearest[is_complete], second[is_complete]
    if is_noisy:
        nearest, second = nearest.mean(keepdims=True), second.mean(keepdims=True)
    min_ratio = 0.5 if is_noisy else PARABOLA_RATIO
    return bool(np.mean(nearest > np.maximum(MIN_SPEED * step, min_ratio * second)) > 0.5)
