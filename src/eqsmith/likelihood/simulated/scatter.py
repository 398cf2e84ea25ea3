"""What the residual of a simulation says: its size, its correlation, and whether it is noise."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from eqsmith.evaluation.noise import fit_variance
from eqsmith.likelihood.simulated.likelihood import Simulated
from eqsmith.likelihood.simulated.record import by_field
from eqsmith.model import Array

SIGNIFICANT = 2.5  # standard errors of the correlation between neighbours
SLIGHT = 0.1  # a correlation that hardly matters, however many samples show it
EXACT = 1e-5  # of the spread: a residual so small is a solver's


@dataclass(frozen=True, eq=False)
class Scatter:
    paths: list[Array]  # by batch, (times, states, points)
    residuals: list[Array]  # by run, (times, fields, points) in the data's units; NaN if unused
    variances: Array  # by field, (base, gain): the variance is base + gain * value**2
    errors: Array  # by field, the RMS residual over the spread
    redundancy: float  # samples for each independent one
    freedom: float

    @classmethod
    def of(cls, likelihood: Simulated, values: Array, latent: Array, unknowns: int) -> Scatter:
        record = likelihood.record
        lanes = likelihood.paths(values[:, None], latent[..., None])
        assert lanes is not None
        paths, residuals, simulated = [states[..., 0] for states in lanes], [], []
        for path, batch, weights in zip(paths, record.batches, likelihood.weights, strict=True):
            shown = path[:, likelihood.layout.shown]
            misses = np.where(weights > 0, shown - batch.values, np.nan)
            residuals += np.split(misses, batch.ends[1:-1])
            simulated += np.split(shown, batch.ends[1:-1])
        misses, sizes = (by_field(parts) for parts in (residuals, simulated))
        errors = np.sqrt(np.nanmean(misses**2, axis=1)) / record.spreads
        scaled = [part / (errors * record.spreads + 1e-300)[:, None] for part in residuals]
        redundancy = _redundancy(scaled)
        if len(record.domain.axes) > 1:
            redundancy *= _redundancy([part.transpose(2, 1, 0) for part in scaled])
        spare = max(likelihood.count - unknowns, 1)
        variances = [
            fit_variance(miss[known] ** 2, value[known] ** 2, round(redundancy))
            for miss, value, known in zip(misses, sizes, np.isfinite(misses), strict=True)
        ]
        unbiased = np.array(variances) * likelihood.count / spare
        return cls(paths, residuals, unbiased, errors, redundancy, max(spare / redundancy, 2))

    @property
    def is_noise(self) -> bool:
        """Whether neighbouring samples err independently, as a sensor's noise does."""
        return self.redundancy == 1 or bool(self.errors.max() < EXACT)


def _redundancy(runs: list[Array]) -> float:
    """The autocorrelation along the first axis, summed."""
    sums = np.zeros(max(map(len, runs)) + 1)
    for run in runs:
        size = fft.next_fast_len(2 * len(run), real=True)
        power = np.abs(fft.rfft(np.nan_to_num(run), size, axis=0)) ** 2
        sums[: len(run)] += fft.irfft(power.sum(axis=(1, 2)), size)[: len(run)]
    count = sum(int(np.isfinite(run).sum()) for run in runs)
    correlations = sums / (sums[0] + 1e-300)
    if correlations[1] < max(SIGNIFICANT / math.sqrt(count), SLIGHT):
        return 1.0
    first = 2 * correlations[: int(np.argmax(correlations <= 0))].sum() - 1
    # A residual that oscillates stays coherent long after its correlation first changes sign.
    return float(max(first, 4 * (correlations**2).sum() - 3))
