"""Least squares on rows whose columns are noisy themselves.

A term's ``responses`` are its column, its error under a second-order scheme, then its change per
draw of noise. Where the noise is unknown there is only the column.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from eqsmith.likelihood.optimiser import upper
from eqsmith.model import Array

MOST_CORRECTION = 0.75  # of any direction's power that may be put down to noise


class RowNoise:
    """``relevance`` weighs the rows, and ``pooling`` averages over those of like variance."""

    def __init__(self, relevance: Array, pooling: Any) -> None:
        self._relevance, self._pooling = relevance, pooling
        self._lost_draws = 2 * np.asarray((pooling * pooling).sum(axis=1)).ravel()

    def weigh(self, responses: Array, mix: Array) -> tuple[Array, float, float]:
        """Inverse-variance weights for a sum of terms, its misfit, and its grid error."""
        total = (mix @ responses.reshape(len(mix), -1)).reshape(responses.shape[1:])
        draws = total[2:]
        noise = self._pooling @ np.einsum("dr,dr->r", draws, draws)
        # The inverse of a variance from few draws is too large on average.
        noise /= np.maximum(len(draws) - self._lost_draws, len(draws) / 2)
        noise += 1e-12 * noise.sum() / len(noise) + 1e-290
        left = mix[-1] * responses[-1, 1]  # apart, since the sides' errors may cancel by luck
        grid = self._pooling @ (left**2 + (total[1] - left) ** 2)
        weights = self._relevance / (noise + grid)
        expected = weights @ noise
        return weights, float(weights @ total[0] ** 2 / expected), float(weights @ grid / expected)


def solve(responses: Array, weights: Array, correction: float = 0.0) -> tuple[Array, Array]:
    """Weighted least squares of the last term on the others.

    Noise in the columns shrinks the coefficients, so ``correction`` times the noise's share of the
    normal equations is taken out of them. The second result maps the residual, in the orthonormal
    basis of ``whitening``, to the coefficients.
    """
    size = len(responses) - 1
    if not size:
        return np.empty(0), np.empty((0, 0))
    root = np.sqrt(weights)
    inverse, projected = whitening(responses[:, 0] * root)
    if not correction:
        return inverse @ projected, inverse
    draws = (responses[:, 2:] * root).reshape(size + 1, -1)
    noise = draws @ draws.T * (correction / (responses.shape[1] - 2))
    shares, directions, _ = lapack.dsyev(inverse.T @ noise[:-1, :-1] @ inverse)
    taken = np.minimum(1, MOST_CORRECTION / np.maximum(shares, 1e-300))
    moment = directions.T @ projected - taken * (directions.T @ (inverse.T @ noise[:-1, -1]))
    back = inverse @ directions / (1 - taken * shares)
    return back @ moment, back @ directions.T


def sandwich(design: Array, blur: Array, draws: Array, correction: float) -> Array:
    """The covariance of ``solve``, from passing draws of the residual's noise through it.

    That holds however the rows are correlated. All arrays are weighted: the ``design``
    (parameters, rows), its own noise ``blur`` (parameters, draws, rows), and ``draws``.
    """
    inverse, _ = whitening(np.vstack([design, draws[0]]))
    # The noise's share was taken out of the normal equations, which widens the spread.
    noise = inverse.T @ blur.reshape(len(blur), -1)
    shares, directions = np.linalg.eigh(noise @ noise.T / blur.shape[1])
    widening = 1 / (1 - np.minimum(shares * correction, MOST_CORRECTION))
    shifts = inverse @ (directions * widening) @ directions.T @ (inverse.T @ (design @ draws.T))
    return shifts @ shifts.T / len(draws)


def whitening(rows: Array) -> tuple[Array, Array]:
    """By QR: the matrix that makes all but the last row orthonormal, and the last in that basis."""
    if not (size := len(rows) - 1):
        return np.empty((0, 0)), np.empty(0)
    lengths = np.sqrt(np.einsum("kr,kr->k", rows, rows)) + 1e-300
    scaled = (rows / lengths[:, None]).T
    if len(scaled) <= size:
        scaled = np.pad(scaled, ((0, size + 1 - len(scaled)), (0, 0)))
    triangle = upper(lapack.dgeqrf(scaled, overwrite_a=True)[0][:size])
    pivots = np.einsum("kk->k", triangle[:, :size])
    pivots[np.abs(pivots) < 1e-13] = 1.0  # a dependent column gets next to no coefficient
    inverse = lapack.dtrtri(triangle[:, :size])[0] / lengths[:size, None]
    return inverse, triangle[:, size] * lengths[size]
