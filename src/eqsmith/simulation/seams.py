"""Whether data join up across the ends of an axis, and with what period."""

import math
from collections.abc import Sequence

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import Array
from eqsmith.simulation.signals import filled

ORDER = 4  # of the differences that measure roughness
FEWEST_POINTS = 4 * ORDER  # fewer cannot show that a seam is smooth


def is_regular(points: Array) -> bool:
    """Even, allowing for coordinates that were rounded when they were stored."""
    even = np.linspace(points[0], points[-1], len(points))
    return bool(np.abs(points - even).max() <= 0.02 * (even[1] - even[0]))


def period_counts(
    axes: Sequence[str], nodes: Sequence[Array], fields: Sequence[Array], insist: bool
) -> list[int]:
    """The points in each space axis's period, or nothing if the run is not periodic."""
    if not insist and not all(is_regular(at) and len(at) >= FEWEST_POINTS for at in nodes[1:]):
        return []
    fields = [filled(field, nodes, degree=1) for field in fields]
    space = list(enumerate(axes))[1:]
    counts = [distinct_points(name, nodes[axis], fields, axis) for axis, name in space]
    joined = all(joins_up(field, axis, counts[axis - 1]) for field in fields for axis, _ in space)
    return counts if insist or joined else []


def distinct_points(name: str, points: Array, fields: Sequence[Array], axis: int) -> int:
    """The points in one period: all, or all but the last if that repeats the first."""
    if not is_regular(points):
        raise InputError(
            f"A periodic simulation needs even steps along {name!r}. Interpolate the start onto "
            "an even grid, or choose another `boundary`, such as 'fixed'."
        )
    size = len(points)
    lines = [_lines(field, axis) for field in fields]
    whole, cut = (sum(_roughness(line[:, :n])[0] for line in lines) for n in (size, size - 1))
    apart = max(np.abs(line[:, 0] - line[:, -1]).max() for line in lines)
    if max(whole, cut) > 2 * min(whole, cut) + 1e-9 and (whole < cut or apart < 1e-3 + 8 * cut):
        return size if whole < cut else size - 1
    if apart > 1e-3 + 8 * max(_roughness(line)[1] for line in lines):
        return size
    # The data are flat or noisy at the ends, so take the period that a person would have chosen.
    length = points[-1] - points[0]
    return size - (_digits(length) < _digits(length * size / (size - 1)))


def joins_up(field: Array, axis: int, count: int) -> bool:
    """Whether the seam is as smooth as its surroundings, also after averaging noise away."""
    lines = _lines(field, axis)[:, :count]
    while _is_smooth(lines):
        if len(lines) < 16:
            return True
        lines = lines[: len(lines) // 4 * 4].reshape(-1, 4, count).mean(axis=1)
    return False


def is_torn(field: Array, axis: int, count: int) -> bool:
    """Whether the seam has a plain jump or kink, beyond noise and the tail of a pulse."""
    seam, beside = _roughness(_lines(field, axis)[:, :count])
    return seam > 20 * beside + 1e-3


def _is_smooth(lines: Array) -> bool:
    while True:
        # Low differences see a kink through noise; high ones see a slight one in clean data.
        margin = 1.3 + 3 / math.sqrt(len(lines))
        sizes = (_roughness(lines, order) for order in (2, ORDER))
        if any(seam > margin * beside + 1e-5 for seam, beside in sizes):
            return False
        if lines.shape[1] < 24:
            return True
        half = lines.shape[1] // 4 * 2
        lines = np.hstack([lines[:, :half], lines[:, -half:]])
        lines = (lines[:, ::2] + lines[:, 1::2]) / 2


def _lines(field: Array, axis: int) -> Array:
    lines = np.moveaxis(field, axis, -1).reshape(-1, field.shape[axis])
    return lines / (np.ptp(lines) or 1.0)


def _roughness(lines: Array, order: int = ORDER) -> tuple[float, float]:
    """Across the seam, and on its rougher side."""
    near = np.take(lines, np.arange(-2 * order, 2 * order), axis=1, mode="wrap")
    sizes = np.sqrt(np.mean(np.diff(near, order) ** 2, axis=0) / math.comb(2 * order, order))
    before, across, after = sizes.reshape(3, order).max(axis=1)
    return across, max(before, after)


def _digits(length: float) -> int:
    """How many digits a length takes to write, in units of one or of pi."""
    for digits in range(5):
        if any(
            math.isclose(float(f"{v:.{digits}e}"), v, rel_tol=3e-7)
            for v in (length, length / math.pi)
        ):
            return digits
    return 5
