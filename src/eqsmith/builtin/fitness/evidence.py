"""The default fitness: misfit beyond the noise, against complexity."""

from dataclasses import dataclass

import numpy as np

from eqsmith.model import Array
from eqsmith.plugin.contracts import Fits

RESOLUTION = 5e-6  # of the left side: smaller errors tell more of the stencils than of the law
# Noise bounds the share by which any model can lower a large error, so there its size counts too.
UNEXPLAINED_WEIGHT = 4.0
SIMULATED_FLAWS = 0.1  # a flaw is this much smaller in a curve than in its derivatives


@dataclass(frozen=True)
class Evidence:
    """A term must earn its complexity by lowering the misfit, in one of three ways.

    It may bring the misfit down to the noise; or remove much of a gross error; or, where the
    error is as small as a solver's or an instrument's flaws, remove nearly all of it.
    """

    name: str = "evidence"
    flaws: float = 0.02  # the share of the left side that such flaws may reach
    weight: float = 2.0
    fine_weight: float = 0.25
    blur_weight: float = 0.6

    def score(self, fits: Fits) -> Array:
        flaws = self.flaws * (SIMULATED_FLAWS if fits.is_simulated else 1)
        error = fits.error**2 + 1e-16
        if fits.misfit is None:
            gross, fine = np.log1p(error / flaws**2), np.log(error)
            gross += np.minimum(fits.error, 1) * UNEXPLAINED_WEIGHT * fits.is_simulated
            return -(self.weight * gross + self.fine_weight * fine + fits.complexity)
        excess = np.maximum(fits.misfit - 1, 0)
        near = np.log1p(excess / (1 + excess) / (fits.chance + 0.1 * fits.grid_error))
        allowance = 1 + 2 * fits.chance + fits.grid_error + flaws**2 * fits.misfit / error
        gross = np.log1p(excess / allowance)
        # High-order differences err by about this power of a second-order scheme's error.
        crude = fits.error**2 * fits.grid_error / (fits.misfit + 1e-300)
        own_error = fits.grid_error * np.minimum(crude, 1) ** 1.5
        own_error += fits.misfit * RESOLUTION**2 / error
        fine = np.log(np.maximum(fits.misfit, 1e-2) + (excess + own_error) / fits.chance)
        # Of two equations that fit, the one that noise blurs less predicts more.
        blur = np.log(np.maximum(error, flaws**2))
        penalty = self.weight * (near + gross) + self.fine_weight * fine + self.blur_weight * blur
        return -(penalty + fits.complexity)
