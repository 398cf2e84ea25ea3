"""Wiener shrinkage of the cosine transform."""

import math

import numpy as np
from scipy import fft, ndimage

from eqsmith.model import Array

NEIGHBOURS = (13, 7, 5, 3)  # per axis, by number of axes


def denoise(values: Array, draws: Array) -> tuple[Array, tuple[int, ...]]:
    """The field without its noise, and how many modes the signal fills along each axis."""
    offset = values.mean()
    modes = fft.dctn(values - offset, norm="ortho")
    size = NEIGHBOURS[min(values.ndim, len(NEIGHBOURS)) - 1]
    power = _local_mean(modes**2, size)
    draws = draws if values.ndim == 1 else draws[:1]  # on a grid, one holds enough samples
    noise = _noise_power(draws)
    count = size**values.ndim
    # Wilson and Hilferty's quantile of chi-squared: noise alone should pass it nowhere.
    reach = math.sqrt(2 * math.log(values.size)) + 1
    threshold = (1 - 2 / (9 * count) + reach * math.sqrt(2 / (9 * count))) ** 3
    signal = power > threshold * noise
    signal[(0,) * values.ndim] = True
    near = ndimage.maximum_filter(signal, size + 2)
    gain = np.where(near, 1 - noise / np.maximum(power, noise), 0.0)
    everywhere = range(values.ndim)
    filled = tuple(
        int(np.flatnonzero(signal.any(axis=tuple(a for a in everywhere if a != axis)))[-1]) + 1
        for axis in everywhere
    )
    smooth = fft.idctn(modes * gain, norm="ortho") + offset
    return _with_sharp_features(values, smooth, draws), filled


def _with_sharp_features(values: Array, smooth: Array, draws: Array) -> Array:
    """Put back what the smoother took where that is locally more than noise, as at a front."""
    removed = values - smooth
    size = NEIGHBOURS[min(values.ndim, len(NEIGHBOURS)) - 1] - 2
    power = ndimage.uniform_filter(removed**2, size)
    noise = ndimage.uniform_filter((draws**2).mean(axis=0), 3 * size)
    excess = 1 + 4 * math.sqrt(2 / size**values.ndim)
    return smooth + removed * (1 - excess * noise / np.maximum(power, excess * noise + 1e-300))


def _local_mean(power: Array, size: int) -> Array:
    for axis in range(power.ndim):  # a running sum would drown the small powers in rounding
        power = ndimage.correlate1d(power, np.full(size, 1 / size), axis, mode="reflect")
    return power


def _noise_power(draws: Array) -> Array:
    """The noise's spectrum as a product over the axes, and never less than its mean.

    Resampling damps the noise at the highest modes, where no signal should be sought.
    """
    power = (fft.dctn(draws, axes=range(1, draws.ndim), norm="ortho") ** 2).mean(axis=0)
    level = power.mean()
    spectrum = np.asarray(level)
    for axis, size in enumerate(power.shape):
        profile = power.mean(axis=tuple(a for a in range(power.ndim) if a != axis)) / level
        spectrum = spectrum[..., None] * ndimage.uniform_filter1d(profile, size // 12 + 3)
    return np.maximum(spectrum, level)
