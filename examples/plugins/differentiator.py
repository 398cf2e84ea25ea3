"""A differentiator from one function: the derivatives of an interpolating spline."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline

import eqsmith
from eqsmith import Array


@dataclass(frozen=True)
class Interpolation:
    name: str = "interpolation"
    degree: int = 7
    weak: bool = False

    def derivative(self, values: Array, positions: Array, axis: int, order: int) -> Array:
        if not order < self.degree < len(positions):
            return np.full(values.shape, np.nan)  # terms that need it are then skipped
        return make_interp_spline(positions, values, self.degree, axis=axis)(positions, order)

    def discretise(self, request: eqsmith.Request) -> eqsmith.Discretisation:
        if self.weak:  # denoise first, and project on test functions
            return eqsmith.WeakForm(request, self.derivative)
        return eqsmith.Pointwise(request, self.derivative)


if __name__ == "__main__":
    result = eqsmith.discover(eqsmith.datasets.heat(), differentiator=Interpolation())
    print(result)
