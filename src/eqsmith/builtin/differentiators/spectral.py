"""Fourier derivatives, along the axes where they are valid."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from eqsmith.builtin.differentiators.differences import FiniteDifference
from eqsmith.builtin.differentiators.scheme import Scheme
from eqsmith.builtin.parameters import check_whole
from eqsmith.evaluation.noise import some_lines
from eqsmith.evaluation.stencils import is_even
from eqsmith.model import Array

SEAM_ORDER = 8  # of the differences that look for a jump or kink where the ends meet
SEAM_TOLERANCE = 2.0  # times the roughest place inside


@dataclass(frozen=True, kw_only=True)
class Spectral(Scheme):
    """Along an axis that is uneven, or whose ends do not join smoothly, it takes differences."""

    name: str = "spectral"
    accuracy: int = 8  # of those differences

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole(self, "accuracy", 1, 16)

    def derivative(self, values: Array, positions: Array, axis: int, order: int) -> Array:
        lines = np.moveaxis(values, axis, -1)
        period = _period(lines) if is_even(positions) else None
        if period is None:
            return self._differences.derivative(values, positions, axis, order)
        step = (positions[-1] - positions[0]) / (len(positions) - 1)
        gain = (2j * np.pi * fft.rfftfreq(period, step)) ** order
        result = fft.irfft(gain * fft.rfft(lines[..., :period]), period)
        return np.moveaxis(result[..., np.arange(len(positions)) % period], -1, axis)

    def margin(self, size: int, is_time: bool) -> int:
        return self._differences.margin(size, is_time)

    @property
    def _differences(self) -> FiniteDifference:
        return FiniteDifference(accuracy=self.accuracy)


def _period(lines: Array) -> int | None:
    """In samples: all of them, or one fewer if the last repeats the first."""
    size = lines.shape[-1]
    if size < 2 * SEAM_ORDER:
        return None
    seams = {
        period: _roughest(lines[..., np.arange(-SEAM_ORDER, SEAM_ORDER) % period])
        for period in (size, size - 1)
    }
    period = min(seams, key=seams.__getitem__)
    return period if seams[period] <= SEAM_TOLERANCE * _roughest(some_lines(lines, -1)) else None


def _roughest(lines: Array) -> float:
    squares = np.diff(lines.reshape(-1, lines.shape[-1]), SEAM_ORDER) ** 2
    return float(np.sqrt(squares.mean(axis=0).max()))
