"""The textbook ways to score a regression."""

import math
from dataclasses import dataclass

import numpy as np

from eqsmith.builtin.parameters import check_number
from eqsmith.model import Array
from eqsmith.plugin.contracts import Fits

ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True)
class InverseResidual:
    """The left side's length over the residual's. Only the regressor keeps an equation short."""

    name: str = "inverse-residual"

    def score(self, fits: Fits) -> Array:
        return 1 / np.maximum(fits.error, ROUNDING)


@dataclass(frozen=True, kw_only=True)
class AIC:
    """Akaike's information criterion, negated.

    It takes the residual for noise, and on clean data would pay for terms that fit the grid's
    error. So errors below ``resolution``, a share of the left side, count as equal.
    """

    name: str = "aic"
    resolution: float = 1e-3

    def __post_init__(self) -> None:
        check_number(self, "resolution", 0, 1)

    def score(self, fits: Fits) -> Array:
        error = np.maximum(fits.error, max(self.resolution, ROUNDING))
        return -(2 * fits.rows * np.log(error) + self.price(fits.rows) * fits.size)

    def price(self, rows: float) -> float:
        """Of one term."""
        return 2.0


@dataclass(frozen=True, kw_only=True)
class BIC(AIC):
    """The Bayesian information criterion, negated: a term costs more the more rows there are."""

    name: str = "bic"

    def price(self, rows: float) -> float:
        return math.log(max(rows, 2))
