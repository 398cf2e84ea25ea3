"""The one optimiser: Levenberg-Marquardt within bounds, under any likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack

from eqsmith.deadline import heed_deadline
from eqsmith.model import Array

LEAST_DAMPING = 1e-20  # for columns of length one: only a dependent direction feels it
FIRST_DAMPING, MOST_DAMPING = 1e-6, 1e4  # after a step that failed


@dataclass(frozen=True, eq=False)
class Linearisation:
    """A whitened residual, and its change with the parameters: ``residual + step @ jacobian``.

    A likelihood may have latent unknowns, such as each run's start. It projects them out of both
    arrays, states in ``latent_gain`` what moving them alone would take off the cost, and gives in
    ``follow(step, share)`` where they go after a step, with that share of their own move.
    If it can only estimate the cost until they have settled, it says so in ``is_provisional``:
    then every step is taken, until the estimate repeats.
    """

    residual: Array  # (rows,)
    jacobian: Array  # (parameters, rows)
    latent_gain: float = 0.0
    follow: Callable[[Array, float], Any] = lambda step, share: None
    is_provisional: bool = False
    resolution: float = 0.0  # the relative error of the slopes, if they are differences

    @cached_property
    def cost(self) -> float:
        return float(self.residual @ self.residual) + self.latent_gain

    @cached_property
    def lengths(self) -> Array:
        return np.sqrt(np.einsum("pr,pr->p", self.jacobian, self.jacobian)) + 1e-150

    @cached_property
    def triangle(self) -> Array:
        """By QR, a few rows that stand for all: the columns at length one, then the residual."""
        rows = np.vstack([self.jacobian / self.lengths[:, None], self.residual])
        return upper(lapack.dgeqrf(rows.T, overwrite_a=True)[0][: len(rows)])

    @cached_property
    def unresolved(self) -> Array:
        """As rows, the directions in which the slopes are all error. No step goes along them."""
        if not self.resolution or not len(self.jacobian):
            return np.empty((0, len(self.jacobian)))
        _, singular, directions = np.linalg.svd(self.triangle[:, :-1])
        return directions[int((singular > self.resolution).sum()) :]

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.cost) and bool(np.isfinite(self.lengths).all())

    def covariance(self) -> Array:
        """Of the parameters, if the residual has unit variance. Vast along a free direction."""
        _, singular, directions = np.linalg.svd(self.triangle[:, :-1])
        singular = np.pad(singular, (0, len(directions) - len(singular)))
        root = directions.T / np.sqrt(singular**2 + LEAST_DAMPING) / self.lengths[:, None]
        root[self.lengths < 1e-149] *= 1e-140  # a parameter without any effect
        return root @ root.T


class Likelihood(Protocol):
    """One way of confronting one model with data."""

    def linearise(self, values: Array, latent: Any, /) -> Linearisation | None:
        """At these values of the model's parameters. None where the model is not defined."""


@dataclass(frozen=True, eq=False)
class Tangent:
    """A ``Likelihood`` as far as its linearisation at some values goes."""

    residual: Array
    jacobian: Array
    values: Array

    def linearise(self, values: Array, latent: Any, /) -> Linearisation:
        return Linearisation(self.residual + (values - self.values) @ self.jacobian, self.jacobian)


@dataclass(frozen=True, eq=False)
class Optimum:
    values: Array
    latent: Any
    linearisation: Linearisation
    converged: bool

    @property
    def cost(self) -> float:
        return self.linearisation.cost

    def extrapolated(self, bounds: tuple[Array, Array]) -> tuple[Array, float]:
        """The values and cost after the step that was too small to be worth an evaluation."""
        (low, high), values = bounds, self.values
        step, gain = _step(self.linearisation, LEAST_DAMPING, values <= low, values >= high)
        return np.clip(values + step, low, high), self.cost - gain


@np.errstate(all="ignore")  # a trial that overflows is simply refused
def minimise(
    likelihood: Likelihood,
    values: Array,
    bounds: tuple[Array, Array] | None = None,
    latent: Any = None,
    rounds: int = 20,
    tolerance: float = 1e-3,
    negligible: float = 0.0,
    *,
    expected: float = 0.0,
    hopeless: float = math.inf,
    stall: float = 0.0,
    strides: Array | None = None,
) -> Optimum | None:
    """None if the start is not defined. It ends once a step promises to take less off the cost
    than the share ``tolerance`` plus ``negligible``, or after ``rounds`` further evaluations.

    The share is of the cost beyond ``expected``. It gives up when the promised cost stays above
    ``hopeless``, or a step takes off less than the share ``stall``. No parameter moves further
    in one step than its entry in ``strides``.
    """
    low, high = bounds or (np.full(len(values), -np.inf), np.full(len(values), np.inf))
    values = np.clip(values, low, high)
    linear = likelihood.linearise(values, latent)
    if linear is None or not linear.is_finite:
        return None
    damping, share, earlier = LEAST_DAMPING, 1.0, math.inf
    for done in range(rounds):
        heed_deadline()
        step, gain = _step(linear, damping, values <= low, values >= high)
        slight, promised = (
            tolerance * max(linear.cost - expected, 0) + negligible,
            linear.cost - gain,
        )
        is_steady = not linear.is_provisional or abs(promised - earlier) < 3 * slight
        if gain + share * linear.latent_gain <= slight and is_steady:
            return Optimum(values, latent, linear, True)
        if min(promised, earlier) > hopeless and done >= 2 * linear.is_provisional:
            break
        earlier = promised
        if strides is not None:
            step /= np.abs(step / strides).max(initial=1)
        moved = np.clip(values + step, low, high)
        followed = linear.follow(moved - values, share)
        trial = likelihood.linearise(moved, followed)
        if (
            trial is not None
            and trial.is_finite
            and (trial.cost < linear.cost or linear.is_provisional)
        ):
            if stall and trial.cost > (1 - stall) * linear.cost:
                return Optimum(moved, followed, trial, False)
            is_true = linear.cost - trial.cost > 0.25 * (gain + share * linear.latent_gain)
            values, latent, linear = moved, followed, trial
            if is_true:
                damping, share = max(damping / 10, LEAST_DAMPING), min(2 * share, 1.0)
        elif damping > MOST_DAMPING or linear.is_provisional:
            break
        else:
            damping, share = (
                _stiffer(linear, damping, step, values <= low, values >= high),
                share / 3,
            )
    return Optimum(values, latent, linear, False)


def upper(packed: Array) -> Array:
    """``np.triu``, which spends most of its time on making the mask."""
    return np.where(_below(*packed.shape), 0.0, packed)


@cache
def _below(rows: int, columns: int) -> Array:
    return np.tri(rows, columns, -1, bool)


def _stiffer(
    linear: Linearisation, damping: float, failed: Array, at_low: Array, at_high: Array
) -> float:
    """A damping under which the step is much shorter than the one that failed."""
    reach = np.linalg.norm(failed * linear.lengths) / 3
    damping = max(10 * damping, FIRST_DAMPING)
    while damping <= MOST_DAMPING:
        step, _ = _step(linear, damping, at_low, at_high)
        if np.linalg.norm(step * linear.lengths) <= reach:
            break
        damping *= 4
    return damping


def _step(
    linear: Linearisation, damping: float, at_low: Array, at_high: Array
) -> tuple[Array, float]:
    """The damped step, in which a parameter that pushes on its bound stays, and its gain."""
    columns, residual = linear.triangle[:, :-1], linear.triangle[:, -1]
    slope = residual @ columns
    free = ~((at_low & (slope > 0)) | (at_high & (slope < 0)))
    step = np.zeros(len(free))
    if count := int(free.sum()):
        held = np.vstack([math.sqrt(damping) * np.eye(count), linear.unresolved[:, free]])
        wanted = np.append(-residual, np.zeros(len(held)))
        step[free] = lapack.dgels(np.vstack([columns[:, free], held]), wanted)[1][:count]
    left = residual + columns @ step
    return step / linear.lengths, float(residual @ residual - left @ left)
