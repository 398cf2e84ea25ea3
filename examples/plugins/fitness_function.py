"""A fitness function for engineers: the simplest equation that is accurate enough."""

from dataclasses import dataclass

import numpy as np

import eqsmith


@dataclass(frozen=True)
class GoodEnough:
    name: str = "good-enough"
    tolerance: float = 0.05  # the residual that is acceptable, as a share of the left side

    def score(self, fits: eqsmith.Fits) -> eqsmith.Array:
        excess = np.log(np.maximum(fits.error / self.tolerance, 1))
        return -(20 * excess + fits.complexity + fits.error)


if __name__ == "__main__":
    runs = eqsmith.datasets.oscillator(damping=0.04)  # x_tt = -4*x - 0.04*x_t
    rough = eqsmith.discover(runs, search="library", fitness=GoodEnough(tolerance=0.05))
    fine = eqsmith.discover(runs, search="library", fitness=GoodEnough(tolerance=0.001))
    print(rough.equations[0])  # without the damping, which is 2% of the left side
    print(fine.equations[0])
