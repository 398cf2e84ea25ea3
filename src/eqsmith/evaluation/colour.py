"""Tell noise that is correlated between neighbours from the signal."""

import numpy as np
from scipy import fft

from eqsmith.model import Array

BANDS = 32
STEEPEST_OCTAVE = 4.5  # noise with a short memory loses at most a factor of 4 per octave


def noise_spectrum(lines: Array) -> Array | None:
    """The noise's power from zero to the highest frequency, or None if it looks white.

    A smooth signal's spectrum falls ever faster. Correlated noise shows as a shelf beyond it,
    and unlike a front or a spike it is spread evenly over the samples.
    """
    size = lines.shape[1]
    if size < 2 * BANDS or lines.size < 400 or not np.isfinite(lines).all():
        return None
    window = np.hanning(size)
    modes = fft.dct((lines - lines.mean(axis=1, keepdims=True)) * window, norm="ortho")
    power = (modes**2).mean(axis=0) / np.mean(window**2)
    edges = np.arange(BANDS + 1) * size // BANDS
    bands = np.add.reduceat(power, edges[:-1]) / np.diff(edges)
    for first in (2, 3, 4, 6, 8):
        near, far = bands[first : 2 * first].mean(), bands[2 * first : 4 * first].mean()
        shelf = bands[first : first + first // 2].mean()
        if near > STEEPEST_OCTAVE * far or shelf > 2 * near or shelf > 0.1 * bands[0:first].max():
            continue
        if far < 2 * bands[-BANDS // 4 :].mean():
            return None
        passed = np.zeros_like(modes)
        passed[:, edges[first] : edges[4 * first]] = modes[:, edges[first] : edges[4 * first]]
        middle = slice(size // 5, -size // 5)
        ripple = fft.idct(passed, norm="ortho")[:, middle] / window[middle]
        if np.mean(ripple**4) < 4 * np.mean(ripple**2) ** 2:
            return np.concatenate([np.full(first, shelf), bands[first:]])
    return None
