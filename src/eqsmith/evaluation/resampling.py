"""Move samples to a smooth grid, or a coarser one, and fill holes: one least-squares fit."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg, ndimage, sparse

from eqsmith.evaluation.stencils import along, interpolation_matrix, is_even
from eqsmith.model import Array

WIDTH = 8
PENALTY_ORDER = 6
STIFFNESSES = (1e-9, 1e-6, 1e-4, 1e-2, 1.0, 1e2, 1e4)
COARSENINGS = (1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768)


class Resampler:
    """Fits lines of samples with values at ``targets``, lightly penalising their roughness."""

    def __init__(self, positions: Array, targets: Array) -> None:
        self.reading = interpolation_matrix(targets, positions, WIDTH)
        size = len(targets)
        order = min(PENALTY_ORDER, size // 2)
        signs = [(-1.0) ** k * math.comb(order, k) for k in range(order + 1)]
        rough = sparse.diags_array(signs, offsets=range(order + 1), shape=(size - order, size))
        self._penalty = _bands(rough.T @ rough)

    def __call__(self, lines: Array, stiffness: float, present: Array | None = None) -> Array:
        """``lines`` is (..., lines, samples); ``present`` marks each line's usable samples."""
        size = self._penalty.shape[1]
        if present is None:
            normal = self._whole_bands + stiffness * self._penalty
        else:
            normal = self._bands_by_line(present) + np.tile(stiffness * self._penalty, len(present))
            normal[0] += 1e-13 + 1e-12 * stiffness  # for lines with too few samples
            lines = np.where(present, lines, 0.0)
        right = along(self.reading.T, lines, -1).reshape(-1, normal.shape[1])
        fitted = linalg.solveh_banded(normal, right.T, lower=True, check_finite=False)
        return fitted.T.reshape(*lines.shape[:-1], size)

    def stiffness(self, lines: Array) -> float:
        """The penalty that best predicts samples that were held out."""
        present = np.isfinite(lines)
        held = present & (np.cumsum(present).reshape(lines.shape) % 7 == 3)
        held[:, :3] = held[:, -3:] = False
        if not held.any():
            return STIFFNESSES[0]
        centred = lines - np.nanmean(lines)
        errors = [
            np.abs(along(self.reading, self(centred, s, present & ~held), -1) - centred)[
                held
            ].mean()
            for s in STIFFNESSES
        ]
        return STIFFNESSES[int(np.argmin(errors))]

    @cached_property
    def _whole_bands(self) -> Array:
        return _bands(self.reading.T @ self.reading)

    def _bands_by_line(self, present: Array) -> Array:
        size = self._penalty.shape[1]
        bands = np.zeros((WIDTH, len(present), size))
        for offset in range(min(WIDTH, size)):
            overlap = self.reading[:, : size - offset] * self.reading[:, offset:]
            overlap.eliminate_zeros()
            bands[offset, :, : size - offset] = present.astype(float) @ overlap
        return bands.reshape(WIDTH, -1)


def _bands(matrix: sparse.sparray) -> Array:
    bands = np.zeros((WIDTH, matrix.shape[0]))
    for offset in range(min(WIDTH, matrix.shape[0])):
        bands[offset, : matrix.shape[0] - offset] = matrix.diagonal(offset)
    return bands


def smooth_axis(positions: Array, size: int | None = None) -> Array:
    """``size`` positions over the same range, as dense in each part, but without jitter."""
    count = len(positions)
    steps = np.diff(positions)
    if size in (None, count) and (
        count < 16 or np.abs(np.diff(steps, 2) / steps[1:-1]).max() < 1e-3
    ):
        return positions
    size = size or count
    if is_even(positions):
        return np.linspace(positions[0], positions[-1], size)
    trend = np.log(steps)
    for _ in range(3):  # three running means make a near-Gaussian
        trend = ndimage.uniform_filter1d(trend, count // 12 + 3, mode="reflect")
    if np.ptp(trend) < math.log(2):
        return np.linspace(positions[0], positions[-1], size)
    reach = count // 24 + 1
    smooth = np.pad(positions, 3 * reach, mode="reflect", reflect_type="odd")
    for _ in range(3):
        smooth = ndimage.uniform_filter1d(smooth, 2 * reach + 1)
    smooth = smooth[3 * reach : -3 * reach]
    if size == count:
        return smooth
    index = np.arange(float(count))
    return interpolation_matrix(index, np.linspace(0, count - 1, size), 4) @ smooth


def needed_size(
    fields: Sequence[tuple[Array, float]], positions: Array, fewest: int, margin: float = 2.5
) -> int:
    """The fewest points that hold each (lines, noise level) with ``margin`` to spare."""
    count = len(positions)
    options = [c for c in COARSENINGS if count / c >= fewest]

    def holds(coarsening: float) -> bool:
        size = max(int(count / coarsening / margin), 2 * WIDTH)
        fit = Resampler(positions, smooth_axis(positions, size))
        for lines, level in fields:
            present = np.isfinite(lines)
            centred = lines - np.nanmean(lines)
            fitted = fit(centred, STIFFNESSES[0], None if present.all() else present)
            lost = (along(fit.reading, fitted, -1) - centred) ** 2
            local = ndimage.uniform_filter1d(np.nan_to_num(lost), 8).max()  # a front, say
            exact = 1e-8 * np.nanvar(lines)
            allowed = level**2 * (1 - size / count + 0.01 + 4 / math.sqrt(present.sum()))
            if np.nanmean(lost) > allowed + exact or local > 7 * level**2 + 1000 * exact:
                return False
        return True

    low, high = 0, len(options)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if holds(options[middle]) else (low, middle)
    return int(count / options[low - 1]) if low else count
