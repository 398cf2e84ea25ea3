"""How large a field's noise is, and how it varies with the signal and between neighbours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from eqsmith.evaluation.colour import noise_spectrum
from eqsmith.evaluation.stencils import is_even
from eqsmith.model import Array

MOST_SAMPLES = 30_000  # enough to know a variance within 2%
LEAST_SHARE = 1e-9  # of the field's spread: below it, our own arithmetic is the noise
QUIETEST = 0.003  # of the mean variance
CROSSOVERS = np.array(
    [3, 1, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6, 1e-8, 1e-11, 1e-14]
)  # base / gain, in powers
FEWEST_FOR_SHAPE = 32  # fewer differences look spiky by chance
MEDIAN_OF_SQUARE = 0.455  # of a standard normal variable


@dataclass(frozen=True)
class Noise:
    """Noise of variance ``base + gain * u**2``, which is ``level**2`` on average."""

    level: float
    gain: float = 0.0
    base: float = 0.0  # only where there is a gain
    spectra: tuple[Array | None, ...] = ()  # per axis, of mean one; None where white
    is_random: bool = True  # False if the level mostly reflects detail that the grid misses
    typical: float = 0.0  # the level away from such detail

    @property
    def is_coloured(self) -> bool:
        return any(spectrum is not None for spectrum in self.spectra)

    def deviation(self, values: Array) -> Array | float:
        """The standard deviation at each sample, but no less than the smoother's own errors."""
        if not self.gain:
            return self.level
        base = max(self.base, QUIETEST * self.level**2)
        return np.sqrt(base + self.gain * np.nan_to_num(values) ** 2)

    def draw(self, values: Array, count: int, rng: np.random.Generator) -> Array:
        """Independent fields of noise like the data's own."""
        draws = rng.standard_normal((count, *values.shape), dtype=np.float32).astype(float)
        for axis, spectrum in enumerate(self.spectra, start=1):
            if spectrum is not None:
                size = draws.shape[axis]
                gain = np.interp(
                    np.linspace(0, 1, size), np.linspace(0, 1, len(spectrum)), spectrum
                )
                modes = np.moveaxis(fft.dct(draws, axis=axis), axis, -1) * np.sqrt(gain)
                draws = fft.idct(np.moveaxis(modes, -1, axis), axis=axis)
        draws *= self.deviation(values)
        return draws


def estimate_noise(values: Array, axes: Sequence[Array]) -> Noise:
    """Read the noise off high differences, along the axis where the signal disturbs them least."""
    lines = [some_lines(values, axis) for axis in range(values.ndim)]
    found = [differences(line, positions, 8) for line, positions in zip(lines, axes, strict=True)]
    quietest = int(np.argmin([np.mean(d**2) if len(d) else np.inf for d, _ in found]))
    rough, signal = found[quietest]
    least = max(rounding_error(lines[quietest]), least_noise(lines[quietest]))
    if not len(rough) or not rough.any():
        return Noise(least, is_random=False)
    for order in (2, 4):  # lower orders average more independent values
        lower = differences(lines[quietest], axes[quietest], order)
        if np.mean(lower[0] ** 2) < 1.1 * np.mean(rough**2):
            rough, signal = lower
            break
    base, gain = fit_variance(rough**2, signal**2)
    level = math.sqrt(np.mean(rough**2))
    standard = rough**2 / (base + gain * signal**2)
    standard = standard[gain * signal**2 >= base] if gain and base < 1e-5 * level**2 else standard
    if len(rough) >= FEWEST_FOR_SHAPE and np.median(standard) < 0.3 * MEDIAN_OF_SQUARE:
        typical = math.sqrt(np.median(rough**2) / MEDIAN_OF_SQUARE)
        return Noise(max(level, least), is_random=False, typical=typical)
    if gain:
        base = max(base, least**2)
        return Noise(math.sqrt(base + gain * np.nanmean(lines[quietest] ** 2)), gain, base)
    if level < 1.2 * least:  # slow steps err the same way for long, which differences miss
        least *= 1.4
    level = min(level, 1.5 * _top_band(lines[quietest], axes[quietest]))
    spectra = [noise_spectrum(line) for line in lines]
    level = max([level, least, *(math.sqrt(s.mean()) for s in spectra if s is not None)])
    shapes = tuple(s if s is None else s / s.mean() for s in spectra)
    return Noise(level, spectra=shapes, typical=level)


def least_noise(values: Array) -> float:
    """What our own arithmetic adds. A constant has no spread, so its size stands in."""
    spread, size = float(np.nanstd(values)), float(np.abs(np.nanmean(values)))
    return max(LEAST_SHARE * (spread if spread > 1e-14 * size else size), 1e-150)


def some_lines(values: Array, axis: int, most: int = MOST_SAMPLES) -> Array:
    """Evenly spread lines along an axis, as rows."""
    moved = np.atleast_2d(np.moveaxis(values, axis, -1))
    count = math.prod(moved.shape[:-1])
    chosen = np.linspace(0, count, min(count, most // moved.shape[-1] + 1) + 2)[1:-1]
    return moved[np.unravel_index(chosen.astype(int), moved.shape[:-1])].astype(float)


def differences(lines: Array, positions: Array, order: int) -> tuple[Array, Array]:
    """Divided differences scaled to pass white noise unchanged, and the signal beside each."""
    order = min(order, max(lines.shape[1] // 3, 2))
    present = np.isfinite(lines)
    if present.all() and is_even(positions):
        rough = np.diff(lines, order) / math.sqrt(math.comb(2 * order, order))
        beside = sum(lines[:, first : first + rough.shape[1]] for first in range(order + 1))
        return rough.ravel(), np.ravel(beside) / (order + 1)
    if present.sum() <= order:
        return np.empty(0), np.empty(0)
    where = sliding_window_view(np.broadcast_to(positions, lines.shape)[present], order + 1)
    line = sliding_window_view(np.nonzero(present)[0], order + 1)
    usable = np.flatnonzero(line[:, 0] == line[:, -1])
    usable = usable[:: len(usable) // MOST_SAMPLES + 1]
    where, windows = where[usable], sliding_window_view(lines[present], order + 1)[usable]
    where = (where - where[:, :1]) / (where[:, -1:] - where[:, :1])
    weights = 1 / (where[:, :, None] - where[:, None, :] + np.eye(order + 1)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return (weights * (windows - windows[:, :1])).sum(axis=1), windows.mean(axis=1)


def _top_band(lines: Array, positions: Array) -> float:
    """The level at the highest frequencies, for signals so broad that they pass differences."""
    size = lines.shape[1]
    if size < 256 or not is_even(positions) or not np.isfinite(lines).all():
        return math.inf
    window = np.hanning(size)
    modes = fft.dct(lines * window, norm="ortho")[:, -size // 6 :]
    level = math.sqrt(np.mean(modes**2) / np.mean(window**2))
    return level if level < 0.3 * np.std(differences(lines, positions, 8)[0]) else math.inf


def fit_variance(squares: Array, power: Array, overlap: int = 8) -> tuple[float, float]:
    """The likeliest variance ``base + gain * power``. The gain is zero unless it is evident.

    ``overlap`` is the order of the differences that were squared, which correlates them.
    """
    stride = len(power) // 3000 + 1
    shapes = CROSSOVERS[:, None] * (power.mean() + 1e-300) + power[::stride]
    gains = (squares[::stride] / shapes).mean(axis=1) + 1e-300
    surprise = np.log(gains) + np.log(shapes).mean(axis=1)
    best = int(surprise.argmin())
    evidence = math.log(squares[::stride].mean() + 1e-300) - surprise[best]
    if evidence * shapes.shape[1] < 3 * (overlap + 2) or evidence < 0.02:
        return float(squares.mean()) + 1e-300, 0.0
    return float(gains[best] * CROSSOVERS[best] * power.mean()), float(gains[best])


def rounding_error(lines: Array) -> float:
    """The error of a recorder's steps, which differences miss where the signal is slow."""
    present = lines[np.isfinite(lines)][:4000]
    levels = np.unique(present)
    floating = 1e-16 * float(np.abs(levels).max(initial=0))
    if not 8 <= len(levels) <= len(present) / 2:
        return floating
    gaps = np.diff(levels)
    step = float(np.quantile(gaps, 0.25))
    on_lattice = np.abs(gaps / step - np.round(gaps / step).clip(1)) < 0.1
    return step / math.sqrt(12) if on_lattice.mean() > 0.9 else floating
