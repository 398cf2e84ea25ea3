"""Least squares with a penalty on the sum of the coefficients' sizes."""

from dataclasses import dataclass

import numpy as np

from eqsmith.builtin.parameters import check_number
from eqsmith.builtin.regressors.thresholded import thresholded
from eqsmith.model import Array
from eqsmith.plugin.contracts import Regression


@dataclass(frozen=True, kw_only=True)
class Lasso:
    """Minimises ``|residual|**2 / 2 + alpha * sum(|coefficients|)`` on columns of length one.

    The penalty lets in small terms that only offset its own shrinkage, so the chosen terms are
    refitted and those under ``threshold`` dropped. A threshold of zero gives the plain LASSO.
    """

    name: str = "lasso"
    alpha: float = 1e-4
    threshold: float = 0.01

    def __post_init__(self) -> None:
        check_number(self, "alpha", 0, 1)
        check_number(self, "threshold", 0, 1)

    def fit(self, regression: Regression) -> Array:
        return self.fit_many(regression.triangle[None], regression.target[None], np.zeros(1))[0]

    def fit_many(self, triangles: Array, targets: Array, unexplained: Array) -> Array:
        shrunk = _minimisers(triangles, targets, self.alpha)
        if not self.threshold:
            return shrunk
        return thresholded(triangles, targets, shrunk != 0, self.threshold)


def _minimisers(triangles: Array, targets: Array, alpha: float) -> Array:
    """Exact, where coordinate descent would crawl on near-dependent columns.

    The fitted values are the shortest vector that leaves no column's product with the residual
    above ``alpha``. Such a least-distance problem is one of non-negative least squares, whose
    solution holds the coefficients' positive and negative parts up to a common scale.
    """
    from scipy.optimize import nnls

    size = targets.shape[1]
    signed = np.concatenate([triangles, -triangles], axis=2)
    bounds = targets[:, None] @ signed - alpha
    systems, last = np.concatenate([signed, bounds], axis=1), np.eye(size + 1)[-1]
    parts = np.array([nnls(system, last, maxiter=100 * size)[0] for system in systems])
    scale = 1 - (bounds[:, 0] * parts).sum(axis=1, keepdims=True)
    return (parts[:, :size] - parts[:, size:]) / scale
