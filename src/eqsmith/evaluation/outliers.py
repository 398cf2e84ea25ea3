"""Find single samples that stand far from their neighbours."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from eqsmith.evaluation.noise import rounding_error, some_lines
from eqsmith.model import Array

REACH = 5
THRESHOLD = 6.0
MAD_TO_DEVIATION = 1.48


def find_outliers(values: Array, axes: Sequence[Array]) -> tuple[Array, ...]:
    """The indices of samples that are spikes along every axis. Fronts and peaks are not."""
    long_axes = [axis for axis, size in enumerate(values.shape) if size > 8 * REACH]
    nothing = tuple(np.empty(0, int) for _ in values.shape)
    if not long_axes:
        return nothing
    first = long_axes[0]
    bend = np.abs(np.diff(values, 2, axis=first))
    some = bend.ravel()[:: bend.size // 5000 + 1]
    some = some[np.isfinite(some)]
    if not len(some):
        return nothing
    noise = MAD_TO_DEVIATION * float(np.median(some)) / np.sqrt(6)
    noise = max(noise, rounding_error(some_lines(values, first, 4000)))
    least = max(THRESHOLD * noise, 0.02 * float(np.nanstd(values)))
    padding = [(1, 1) if axis == first else (0, 0) for axis in range(values.ndim)]
    suspects = np.nonzero(np.pad(bend > least, padding, mode="edge"))
    for axis in long_axes:
        spike = _is_spike(values, axes[axis], axis, suspects, least)
        suspects = tuple(index[spike] for index in suspects)
    return suspects


def exclude_pulses(spikes: tuple[Array, ...], responses: Sequence[Array]) -> tuple[Array, ...]:
    """Return the indices of an input's `spikes` at whose times none of the `responses` bends."""
    if not len(spikes[0]):
        return spikes
    is_pulse = np.zeros(len(spikes[0]), bool)
    for values in responses:
        bends = np.nan_to_num(np.abs(np.diff(values, 2, axis=0))).reshape(len(values) - 2, -1)
        max_bends = np.pad(bends.max(axis=1), 1)
        threshold = THRESHOLD * MAD_TO_DEVIATION * np.median(max_bends)
        is_pulse |= ndimage.maximum_filter1d(max_bends, REACH)[spikes[0]] > threshold
    return tuple(index[~is_pulse] for index in spikes)


def _is_spike(
    values: Array, positions: Array, axis: int, suspects: tuple[Array, ...], least: float
) -> Array:
    centre = suspects[axis]
    if not len(centre):
        return np.empty(0, bool)
    start = np.clip(centre - REACH, 0, len(positions) - 2 * REACH - 1)
    span = start[:, None] + np.arange(2 * REACH + 1)
    window = values[tuple(span if a == axis else i[:, None] for a, i in enumerate(suspects))]
    where = positions[span] - positions[centre][:, None]
    slope = _median(np.diff(window) / np.diff(where))
    flat = window - slope * where
    distance = np.abs(flat - _median(flat))
    rows, own = np.arange(len(centre)), centre - start
    height = distance[rows, own]
    beside = np.fmin(distance[rows, np.abs(own - 1)], distance[rows, (own + 1).clip(0, 2 * REACH)])
    spread = MAD_TO_DEVIATION * _median(distance)[:, 0]
    at_end = (own == 0) | (own == 2 * REACH)  # where a fast transient looks much like a spike
    narrow = beside < np.where(at_end, 0.1, 0.3) * height
    return (height > np.maximum(least, 0.7 * THRESHOLD * spread)) & narrow


def _median(rows: Array) -> Array:
    """Of each row's present values; far quicker than ``nanmedian``."""
    middle = np.isfinite(rows).sum(axis=1, keepdims=True) // 2
    return np.take_along_axis(np.sort(rows, axis=1), middle.clip(0, rows.shape[1] - 1), axis=1)
