"""A residual split into the noise that drives a field and the noise of its sensor.

A kick stays in the field, so it enters one increment. A sensor's error is taken back by the next
sample, so it enters neighbouring increments with opposite signs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import fft, linalg

from eqsmith.deadline import heed_deadline
from eqsmith.likelihood.sequential.basis import inverse_root
from eqsmith.likelihood.sequential.increments import KICK_SHARES, Drift, Increments, scatter
from eqsmith.model import Array

MOST_TAPS = 60
ROUNDS = 4  # the filter and the two levels depend on each other
TRACE = 0.03  # a correlation that the sampling may be to blame for
PARTS = 10
FEWEST_FREQUENCIES = 6  # in a band of the spectrum


@dataclass(frozen=True)
class Innovations:
    increments: Increments
    drift: Drift
    residual: Array
    taps: Array  # of the filter that whitens it; it reads later rows only
    powers: Array  # the squared amplitude of the driving noise, and the sensor's variance
    errors: Array  # their standard errors
    lag_weights: Array  # of the whitened residual's products, in the first of the powers

    @classmethod
    def of(cls, increments: Increments, drift: Drift) -> Innovations:
        rates = drift(increments.states.points) + np.zeros(len(increments.change))
        residual = np.nan_to_num(increments.change - increments.integral(rates, False))
        # The refinement holds a little of the next kick, which would pass for a sensor's noise.
        if (
            refinement := np.nan_to_num(increments.refinement(rates))
        ).var() > 1e-3 * residual.var():
            residual -= refinement
        count = int(increments.states.is_row.sum())
        size = int(np.clip(count // 25, 3, MOST_TAPS))
        length = fft.next_fast_len(len(residual) + 2 * size)
        seen = fft.irfft(np.abs(fft.rfft(residual, length)) ** 2, length)[: 2 * size] / count
        templates = _templates(increments, 2 * size)
        taps = np.eye(size)[0] / math.sqrt(seen[0] or 1.0)
        for turn in range(ROUNDS):
            # For white noise, the mean square varies twice as much as the other products.
            root = np.sqrt(np.append(0.5, np.ones(size - 1)))
            design = np.array([_filtered(own, taps) for own in templates]) * root
            lengths = np.linalg.norm(design, axis=1)[:, None]
            solver = np.linalg.pinv((design / lengths).T) / lengths
            powers = solver @ (_filtered(seen, taps) * root)
            errors = np.linalg.norm(solver, axis=1) / math.sqrt(count)
            if turn < ROUNDS - 1:
                model = np.maximum(powers, [errors[0], 0.0]) @ templates[:, :size]
                taps = linalg.solve_toeplitz(model, np.eye(size)[0])
                taps /= math.sqrt(taps[0])
        return cls(increments, drift, residual, taps, powers, errors, solver[0] * root)

    def sharpened(self) -> Innovations:
        """Of a flexible drift that is fitted again, with the sensor's noise filtered."""
        return self.of(self.increments, self.increments.flexible_drift(self.whitened))

    def whitened(self, rows: Array) -> Array:
        return _led(rows, self.taps) * self.increments.states.is_row

    @cached_property
    def white(self) -> Array:
        return self.whitened(self.residual)

    @property
    def support(self) -> Array:
        return self.powers / self.errors

    @cached_property
    def colour(self) -> float:
        """By how many standard errors the worst octave of the spectrum is off, beyond a fifth."""
        white = self.white[self.increments.states.is_row]
        power = np.abs(fft.rfft(white)[2:]) ** 2 / (white @ white or 1.0)
        edges = FEWEST_FREQUENCIES * (2 ** np.arange(math.log2(len(power) / 9)) - 1).astype(int)
        counts = np.diff(edges, append=len(power))
        ratios = np.add.reduceat(power, edges) / counts
        # The cube root of a mean of squares is nearly normal.
        return float(((np.abs(np.cbrt(ratios) - 1) - 0.2 / 3) * 3 * np.sqrt(counts)).max())

    @cached_property
    def memory(self) -> float:
        """By how many standard errors older samples tell the residual, beyond a trace."""
        heed_deadline()
        memories = self.increments.states.memories
        shaken = memories * self.white
        scores = inverse_root(shaken @ shaken.T) @ memories @ self.white
        excess = scores @ scores - len(scores) - TRACE**2 * len(self.white)
        return float(excess / math.sqrt(2 * len(scores) or 1))

    @cached_property
    def lines(self) -> list[float]:
        """The angular frequency of the highest line in the spectrum, if one stands out."""
        chain = self.increments.states.chain
        white = self.white[chain.stretches == np.bincount(chain.stretches).argmax()]
        length = fft.next_fast_len(8 * len(white))
        power = np.abs(fft.rfft(white, length)) ** 2 / (white @ white or 1.0)
        peak = int(power.argmax())
        around = power[max(peak - 200, 0) : peak + 200]
        stands_out = power[peak] > (math.log(len(white)) + 8) * max(np.median(around) / 0.69, 1)
        return [2 * math.pi * peak / (length * chain.step)] * bool(stands_out)

    def local_power(self, residual: Array | None = None) -> Array:
        """By row, a measure of the squared amplitude from which the sensor's noise cancels."""
        white = self.white if residual is None else self.whitened(residual)
        return white * _led(white, self.lag_weights)

    @property
    def steady_support(self) -> float:
        """The driving noise's support as a typical part of the record shows it. A jump, a kink
        or a transient shows in few."""
        parts = np.array_split(self.local_power()[self.increments.states.is_row], PARTS)
        scores = [part.sum() / (np.linalg.norm(part) or 1.0) for part in parts]
        return float(np.quantile(scores, 0.3) * math.sqrt(PARTS))

    @property
    def burstiness(self) -> float:
        """The share of the power that the largest hundredth of the rows hold."""
        squares = np.sort(self.white[self.increments.states.is_row] ** 2)
        return float(squares[-1 - len(squares) // 100 :].sum() / (squares.sum() or 1.0))

    def borrowed(self, everyone: Sequence[Innovations]) -> float:
        return max(float(self.borrowing(everyone, 0)[self.increments.states.is_row].mean()), 0.0)

    def borrowing(self, everyone: Sequence[Innovations], seed: int) -> Array:
        """By row, a draw of what passes for the field's own kicks, but reaches it through the
        drift: errors of sensors and inputs, and other fields' kicks between the samples."""
        own, rng = self.increments, np.random.default_rng(seed)
        chain = own.states.chain
        variances = {name: scatter(chain.values[name]) for name in chain.domain.inputs}
        for other in everyone:
            driving, sensor = other.powers.clip(0)
            is_rough = other is not self and other.increments.order == 1
            variances[other.increments.field] = sensor + is_rough * driving * chain.step / 12
        errors = {n: math.sqrt(v) * rng.standard_normal(len(chain)) for n, v in variances.items()}
        shaken = replace(chain, values={n: chain.values[n] + e for n, e in errors.items()})
        rates = self.drift(own.states.points) + np.zeros(len(chain))
        passed = np.nan_to_num(own.integral(self.drift(shaken.points()) - rates, False))
        direct = own.change_of(errors[own.field])
        return self.local_power(direct - passed) - self.local_power(direct)

    def locally(self, squares: Array) -> Array:
        """What ``local_power`` is on average, if the squared amplitude has these values."""
        increments = self.increments
        kick = np.convolve(self.taps, KICK_SHARES[increments.order])
        reach = kick * np.convolve(kick, self.lag_weights)[: len(kick)]
        return _led(increments.integral(squares, False), reach) * increments.states.is_row

    def through(self, instruments: Array) -> Array:
        """Rows that give with a residual what the instruments give with the whitened one."""
        return _led(instruments[..., ::-1], self.taps)[..., ::-1]


def sensor_noise(everyone: Sequence[Innovations]) -> dict[str, float]:
    """By field, the standard deviation. Zero where the data do not show any."""
    return {
        own.increments.field: math.sqrt(own.powers[1]) if own.support[1] > 2 else 0.0
        for own in everyone
    }


def _led(rows: Array, taps: Array) -> Array:
    """Each place gets the weighted sum of itself and those that follow."""
    if rows.ndim > 1:
        return np.array([_led(row, taps) for row in rows])
    return np.correlate(np.pad(rows, (0, len(taps) - 1)), taps)


def _templates(increments: Increments, size: int) -> Array:
    """The residual's autocovariance under unit driving noise, and under a sensor's."""
    count, stencil = increments.states.is_row.sum(), increments.stencil
    kick = np.outer(KICK_SHARES[increments.order], np.sqrt(increments.spans))
    templates = np.zeros((2, size))
    for template, weights in zip(templates, (kick, stencil), strict=True):
        for lag in range(len(weights)):
            later = np.roll(weights[: len(weights) - lag], -lag, axis=1)
            template[lag] = (weights[lag:] * later).sum() / count
    return templates


def _filtered(autocovariance: Array, taps: Array) -> Array:
    whole = np.concatenate([autocovariance[:0:-1], autocovariance])
    filtered = np.convolve(whole, np.correlate(taps, taps, "full"), "same")
    return filtered[len(autocovariance) - 1 :][: len(taps)]
