"""The default regressor."""

from dataclasses import dataclass

import numpy as np

from eqsmith.model import Array
from eqsmith.plugin.contracts import Regression


@dataclass(frozen=True)
class LeastSquares:
    """Drops only terms that do next to nothing, and leaves the rest to the fitness function."""

    name: str = "least-squares"
    threshold: float = 1e-3  # of the residual's length

    def fit(self, regression: Regression) -> Array:
        unexplained = np.array([regression.unexplained])
        return self.fit_many(regression.triangle[None], regression.target[None], unexplained)[0]

    def fit_many(self, triangles: Array, targets: Array, unexplained: Array) -> Array:
        coefficients = np.linalg.solve(triangles, targets[..., None])[..., 0]
        idle = coefficients**2 < self.threshold**2 * unexplained[:, None]
        return np.where(idle, 0.0, coefficients)
