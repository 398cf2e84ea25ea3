"""A spectral test of whether a field differs from white noise."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import fft, special

from eqsmith.data.observations import Observations
from eqsmith.evaluation import patches
from eqsmith.evaluation.blocks import tiles
from eqsmith.model import Array

SIGNIFICANCE = 1e-4  # the probability that white noise fails either test
MIN_SAMPLE_COUNT = 60  # with fewer samples, a signal can pass both tests
BAND_FRACTIONS = 0.5 ** np.arange(1, 9)  # of each axis's wavenumbers, from the lowest


def is_white_noise(observations: Observations, field: str) -> bool:
    """Return whether `field` has neither a spectral peak nor excess power at low wavenumbers.

    The mean along the first axis is removed, so a constant spatial pattern is not a signal.
    """
    excess, freedom = np.zeros((2, len(BAND_FRACTIONS)))
    max_power, sample_count = 0.0, 0
    for power in _compute_spectra(observations, field):
        max_power, sample_count = max(max_power, power.max()), sample_count + power.size
        for index, fraction in enumerate(BAND_FRACTIONS):
            band = power[tuple(slice(math.ceil(fraction * size)) for size in power.shape)]
            excess[index] += band.sum() - band.size
            freedom[index] += band.size * (1 - band.size / power.size)
        peak_p_value = special.chdtrc(1, max_power) * sample_count
        band_p_values = special.chdtrc(freedom, (freedom + excess).clip(0)) * len(BAND_FRACTIONS)
        if peak_p_value < SIGNIFICANCE or (band_p_values < SIGNIFICANCE).any():
            return False
    return sample_count >= MIN_SAMPLE_COUNT


def _compute_spectra(observations: Observations, field: str) -> Iterator[Array]:
    """Yield the squared cosine coefficients, of mean 1, of each block in which `field` varies."""
    for run in observations.runs:
        for window in tiles(run.shape, patches.LARGEST_BLOCK):
            values = np.asarray(run.fields[field][window], float)
            is_present = np.isfinite(values)
            total = values.sum(axis=0, where=is_present)
            deviations = np.where(is_present, values - total / is_present.sum(axis=0).clip(1), 0)
            power = fft.dctn(deviations, norm="ortho", overwrite_x=True)[1:] ** 2
            if power.any():
                yield power / power.mean()
