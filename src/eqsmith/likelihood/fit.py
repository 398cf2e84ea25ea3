"""A fitted candidate, under any likelihood, and the job that makes one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import special

from eqsmith.likelihood.parameters import constants_of, rounded, with_values
from eqsmith.model import Array, Equation, Uncertainty

NEEDLESS_GAIN = 14.0  # the fall in chi-squared that the luckiest of many needless terms brings
UNLUCKY_MISFIT = 5.0  # a true law may look this poor on few rows, or before it has its own noise


class Likelihood(Protocol):
    """What the score needs to know of a way of confronting equations with data."""

    @property
    def rows(self) -> float:
        """The effective number of independent rows."""

    @property
    def chance(self) -> float | None:
        """The fall in misfit that a needless term may bring. None if the noise is unknown."""


def _unmeasured() -> Array:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Fit:
    """One field's equation, perhaps fitted together with those of the others."""

    start: tuple[Equation, ...]  # what was fitted; its numbers do not count
    values: Array  # equation by equation: the coefficients, then the constants inside terms
    error: float  # the residual's length over the left side's
    misfit: float | None = None  # the squared residual over what noise predicts
    grid_error: float = 0.0  # what a second-order solver would add to the misfit
    position: int = 0  # of this field's equation
    covariance: Array = field(default_factory=lambda: np.empty((0, 0)))  # of ``values``
    freedom: float = math.inf  # with which it was estimated
    # Per term, where the likelihood can tell: its share of the left side; its coefficient over the
    # standard error; the share of its grid error, then of the left side's own; and its least
    # squared distance from such an error, relative to that error.
    sizes: Array = field(default_factory=_unmeasured)
    support: Array = field(default_factory=_unmeasured)
    grid_sizes: Array = field(default_factory=_unmeasured)
    echoes: Array = field(default_factory=_unmeasured)
    kept: Any = None  # see ``state``
    job: Job | None = None

    @cached_property
    def system(self) -> tuple[Equation, ...]:
        return with_values(self.start, self.values)

    @cached_property
    def equation(self) -> Equation:
        return self.system[self.position]

    @cached_property
    def size(self) -> int:
        """The equation's number of parameters."""
        return len(self.equation.terms) + len(constants_of(self.equation.terms))

    @cached_property
    def state(self) -> Any:
        """The likelihood's arrays, with the whitened ``residual`` among them.

        A checkpoint leaves them out, so the few fits that need them are made again.
        """
        again = self.job() if self.kept is None and self.job else None
        return (again or self).kept

    def indices(self, values: Sequence[float]) -> list[int]:
        """Parameters are told by their values, since terms sort their factors anew."""
        return list(map(self.values.tolist().index, values))

    def standard_errors(self, values: Sequence[float]) -> Array:
        return np.sqrt(self.covariance.diagonal()[self.indices(values)])

    def with_uncertainty(self) -> Equation:
        values = self.equation.coefficients
        pairs = zip(values, self.standard_errors(values).tolist(), strict=True)
        uncertainties = tuple(uncertainty(value, error, self.freedom) for value, error in pairs)
        return replace(self.equation, uncertainties=uncertainties)


def extension(equation: Equation, stem: Equation) -> Equation | None:
    """The stem with the equation's further terms at zero, if that is all that they differ in."""
    known = dict(zip(stem.terms, stem.coefficients, strict=True))
    is_longer = equation.target == stem.target and set(equation.terms) > set(known)
    if not is_longer or constants_of(equation.terms):
        return None
    return replace(equation, coefficients=tuple(known.get(term, 0.0) for term in equation.terms))


def is_slight(longer: float, shorter: float, rows: float, further: int) -> bool:
    """Whether further terms lower the misfit so little that they are sure to be needless."""
    return (shorter - longer) * rows < shorter * further * NEEDLESS_GAIN / 3


def uncertainty(value: float, error: float, freedom: float) -> Uncertainty:
    error = max(error, math.ulp(value))
    reach = error * float(special.stdtrit(max(freedom, 1), 0.975))
    return Uncertainty(error, (value - reach, value + reach), abs(value) / error)


@dataclass(frozen=True)
class Job:
    """One fit, which can run in any process. It gives None if the fit fails."""

    start: tuple[Equation, ...]
    work: Callable[[tuple[Equation, ...]], Fit | None]
    is_light: bool = False  # done sooner than it is sent

    def __call__(self) -> Fit | None:
        with np.errstate(all="ignore"):  # candidates overflow all the time, and simply lose
            return self.work(self.start)


def fit_and_round(
    equations: Sequence[Equation],
    fit: Callable[[Sequence[tuple[Equation, Fit | None]]], Sequence[Fit | None]],
    admits: Callable[[Equation], bool],
) -> list[Fit]:
    """Fit each equation, then again as long as the data allow one more constant to be round.

    ``fit`` takes a batch of equations, each with the fit that it was rounded from, if any.
    """
    found: list[Fit] = []
    starts: list[tuple[Equation, Fit | None]] = [(equation, None) for equation in equations]
    while starts:
        fits = [each for each in fit(starts) if each and admits(each.equation)]
        found, starts = found + fits, []
        for each in fits:
            target, terms = each.equation.target, each.equation.terms
            errors = each.standard_errors([constant.value for constant in constants_of(terms)])
            if rounder := rounded(terms, errors):
                starts.append((Equation(target, tuple(rounder), ()), each))
    return found
