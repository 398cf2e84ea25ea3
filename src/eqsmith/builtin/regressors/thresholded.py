"""Regressors that drop small terms and refit until none is small."""

from dataclasses import dataclass

import numpy as np

from eqsmith.builtin.parameters import check_number
from eqsmith.model import Array
from eqsmith.plugin.contracts import Regression

ROUNDING = 1e-13  # the least ridge: it keeps dependent columns solvable


@dataclass(frozen=True, kw_only=True)
class STLSQ:
    """Sequentially thresholded least squares."""

    name: str = "stlsq"
    threshold: float = 0.02  # a term's size over the left side's, both as root mean squares
    alpha: float = 0.0  # the weight of the squared coefficients, for columns of length one

    def __post_init__(self) -> None:
        check_number(self, "threshold", 0, 1)
        check_number(self, "alpha", 0)

    def fit(self, regression: Regression) -> Array:
        return self.fit_many(regression.triangle[None], regression.target[None], np.zeros(1))[0]

    def fit_many(self, triangles: Array, targets: Array, unexplained: Array) -> Array:
        kept = np.ones(targets.shape, bool)
        return thresholded(triangles, targets, kept, self.threshold, self.alpha)


@dataclass(frozen=True, kw_only=True)
class Ridge(STLSQ):
    """The same, with a penalty that stops near-dependent terms from growing against each other."""

    name: str = "ridge"
    threshold: float = 0.01
    alpha: float = 1e-6


def thresholded(
    triangles: Array, targets: Array, kept: Array, threshold: float, alpha: float = 0.0
) -> Array:
    """The coefficients of a batch of regressions, starting from the ``kept`` columns."""
    grams, moments = triangles.mT @ triangles, triangles.mT @ targets[..., None]
    identity, kept = np.eye(kept.shape[1]), kept.copy()
    coefficients, unsettled = np.zeros(kept.shape), np.arange(len(kept))
    while len(unsettled):
        mask = kept[unsettled, :, None]
        normal = np.where(mask & mask.mT, grams[unsettled], identity)
        normal += max(alpha, ROUNDING) * identity
        coefficients[unsettled] = np.linalg.solve(normal, moments[unsettled] * mask)[..., 0]
        small = kept & (np.abs(coefficients) < threshold)
        kept &= ~small
        unsettled = np.flatnonzero(small.any(axis=1))
    return coefficients
