"""Places where a series is better told by two smooth curves than by one."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import legendre
from scipy import ndimage

from eqsmith.deadline import heed_deadline
from eqsmith.evaluation.outliers import find_outliers
from eqsmith.model import Array
from eqsmith.recording.finding import FEWEST_SAMPLES, SHORTEST_PIECE, noise_level

WIDTHS = (8, 14, 24, 40, 70, 120)  # samples on each side, which a cubic must follow
DEGREE = 3
SHIFTS = range(-2, 3)  # samples, by which a break may lie off its suspected place
WINDOWS_AT_ONCE = 512
CLEAR = 7.0  # standard errors
SHARPER = 14.0  # variances, by which two cubics must beat one smooth curve of as many constants
EXACT = 300.0  # the same, times the count of samples, where the misfit is not noise
MOST_BREAKS = 40
SUDDEN = 0.01  # of a jump: the most that the changes beside it may have sped up
SMALLEST = 0.02  # of the range


@dataclass(frozen=True)
class Break:
    first: int  # sample after it
    size: float  # zero if only the rate jumps
    error: float  # of the size
    width: int  # at which it is clearest
    evidence: float

    @property
    def margin(self) -> int:
        """Samples on each side that may belong to the other."""
        return 0 if self.size else 1 + self.width // 12


def find_breaks(times: Array, series: Array, may_kink: bool) -> list[Break]:
    """Jumps of the value, and with ``may_kink`` of the rate, in order of time."""
    present = np.flatnonzero(np.isfinite(series))
    if len(present) < FEWEST_SAMPLES or not np.ptp(series[present]):
        return []
    present = np.delete(present, find_outliers(series[present], [times[present]])[0])
    times, series = times[present], series[present] - series[present].mean()
    noise = max(noise_level(series[None], times), 1e-7 * np.ptp(series))
    even = np.linspace(times[0], times[-1], len(times))
    regular, found = np.interp(even, times, series), []
    for width in (width for width in WIDTHS if 3 * width < len(times)):
        for place in np.searchsorted(times, even[_suspects(regular, width, noise)]):
            jump = _examined(times, series, int(place), width, noise)
            if jump and (jump.size or may_kink):
                found.append(jump)
    distinct: dict[int, Break] = {}
    for jump in sorted(found, key=lambda jump: (not jump.size, -jump.evidence)):
        reach = SHORTEST_PIECE + 2 * jump.margin
        if not any(jump.first + offset in distinct for offset in range(-reach, reach)):
            distinct[jump.first] = jump
    return [replace(jump, first=int(present[i])) for i, jump in sorted(distinct.items())]


def _sides(where: Array, split: int) -> Array:
    """A cubic, and its change at the split: in value, in slope, and so on."""
    powers = np.vander(where - (where[split - 1] + where[split]) / 2, DEGREE + 1, increasing=True)
    return np.hstack([powers * (np.arange(len(where)) >= split)[:, None], powers])


class _Window(NamedTuple):
    """Least squares on some places, for each split near their middle and for no split."""

    broken: Array  # (splits, samples, constants), orthonormal
    solutions: Array  # (splits, constants, constants): from that basis to the one of ``_sides``
    smooth: Array  # (samples, constants), orthonormal


@lru_cache(maxsize=4 * len(WIDTHS))
def _window(places: bytes) -> _Window:
    where = np.frombuffer(places)
    broken, triangles = np.linalg.qr([_sides(where, len(where) // 2 + shift) for shift in SHIFTS])
    smooth = np.linalg.qr(legendre.legvander(where, 2 * DEGREE + 1))[0]
    return _Window(broken, np.linalg.pinv(triangles), smooth)


def _window_at(where: Array) -> _Window:
    """All windows of an even series are one, but for rounding."""
    return _window(np.round(where, 10).tobytes())


def _suspects(series: Array, width: int, noise: float) -> Array:
    """Where two cubics beat one smooth curve by most, on an even grid."""
    heed_deadline()
    windows, even = (
        sliding_window_view(series, 2 * width),
        _window_at(np.linspace(-1, 1, 2 * width)),
    )
    bases = np.hstack([even.broken[SHIFTS.index(0)], even.smooth]).T
    gain, misfit = np.empty((2, len(windows)))
    for first in range(0, len(windows), WINDOWS_AT_ONCE):
        own = slice(first, first + WINDOWS_AT_ONCE)
        block = np.ascontiguousarray(windows[own])
        broken, smooth = ((bases @ block.T) ** 2).reshape(2, -1, len(block)).sum(axis=1)
        gain[own], misfit[own] = broken - smooth, np.einsum("ws,ws->w", block, block) - broken
    least = np.maximum(
        0.7 * SHARPER * np.maximum(noise**2, misfit / (2 * width)), 5 * np.median(np.abs(gain))
    )
    gain = np.where(gain > least, gain, 0.0)
    peaks = np.flatnonzero((gain > 0) & (gain == ndimage.maximum_filter1d(gain, width)))
    return width + peaks[np.argsort(-gain[peaks])[:MOST_BREAKS]]


def _examined(times: Array, series: Array, place: int, width: int, noise: float) -> Break | None:
    start = int(np.clip(place - width, 0, len(times) - 2 * width))
    own, values = times[start : start + 2 * width], series[start : start + 2 * width]
    where = 2 * (own - own[0]) / (own[-1] - own[0]) - 1
    window = _window_at(where)
    parts = values @ window.broken
    residuals = values - np.einsum("ksc,kc->ks", window.broken, parts)
    best = int(np.argmin((residuals**2).sum(axis=1)))
    split, residual, solution = width + SHIFTS[best], residuals[best], window.solutions[best]
    if own[split] - own[split - 1] > 4 * (own[-1] - own[0]) / (2 * width):
        return None  # anything may happen in a gap
    freedom = 2 * (width - DEGREE - 1)
    variance = max(
        noise**2, *((part @ part) / (freedom / 2) for part in (residual[:split], residual[split:]))
    )
    smooth = values - window.smooth @ (values @ window.smooth)
    evidence = (smooth @ smooth - residual @ residual) / variance
    is_noise = residual @ residual < 1.6 * freedom * noise**2 or (
        residual[1:] @ residual[:-1] < 0.1 * residual @ residual and width > WIDTHS[0]
    )
    if evidence < (SHARPER if is_noise else EXACT * width):
        return None
    change = solution @ parts[best]
    clarity = np.abs(change) / np.sqrt(variance * (solution**2).sum(axis=1))
    stride, least = where[split] - where[split - 1], SMALLEST * np.ptp(series)
    if clarity[0] > CLEAR and abs(change[0]) > max(least, stride * abs(change[1])):
        around = (
            np.diff(values[split - 5 : split + 5]) / np.diff(where[split - 5 : split + 5]) * stride
        )
        sides = around[:4], around[:4:-1]
        haste = max(min(abs(side[3] - side[0]), abs(np.diff(side, 3)[0])) for side in sides)
        local = max(
            noise_level(values[None, side], own[side]) for side in (np.s_[:split], np.s_[split:])
        )
        is_sudden = haste < 6 * max(noise, local * (width > WIDTHS[0])) + SUDDEN * abs(change[0])
        return (
            Break(start + split, float(change[0]), abs(change[0]) / clarity[0], width, evidence)
            if is_sudden
            else None
        )
    speed = np.abs(series[width:] - series[:-width]).max()
    if clarity[1] > CLEAR and abs(change[1]) > 0.1 * speed:
        return Break(start + split, 0.0, 0.0, width, evidence)
    return None
