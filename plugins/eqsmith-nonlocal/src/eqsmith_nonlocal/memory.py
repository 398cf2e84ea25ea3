"""An integral over the past that fades exponentially."""

import math
from dataclasses import dataclass

import numpy as np

from eqsmith import Applied, Array, Call, Constant, Expression, Factor, Number, Sample, Space

FADED = 7  # lifetimes, after which what was missed is under a thousandth
NODES = 4  # of Gauss's rule within each step


@dataclass(frozen=True)
class Memory:
    """``memory(f, tau)`` is the integral of ``exp(-(t - s)/tau)*f(s)`` from the run's start."""

    name: str = "memory"
    latex: str = r"\mathcal{M}_{#2} #1"

    def apply(self, space: Space, formula: Expression, lifetime: Expression) -> Expression:
        return space.applied(self.name, formula, lifetime)

    def rate(self, own: Expression, formula: Expression, lifetime: Expression) -> Expression:
        return Call("+", (formula, Call("*", (Number(-1.0), Call("/", (own, lifetime))))))

    def values(self, node: Applied, sample: Sample) -> Array:
        from scipy.interpolate import make_interp_spline
        from scipy.linalg import solve_banded

        formula, lifetime = (Factor(argument).values(sample) for argument in node.arguments)
        clock = sample.coordinate(node.domain.axes[0])
        given = np.moveaxis(np.broadcast_arrays(formula, clock)[0], -clock.ndim, 0)
        times, lines = clock.ravel(), given.reshape(len(given), -1)
        curve = make_interp_spline(times, lines, min(5, len(times) - 1), check_finite=False)
        steps, gains = np.diff(times), np.zeros(lines.shape)
        for place, weight in zip(*np.polynomial.legendre.leggauss(NODES), strict=True):
            ago = steps * (1 - place) / 2
            share = weight * steps / 2 * np.exp(-ago / lifetime)
            gains[1:] += share[:, None] * curve(times[1:] - ago)
        # Each value is the one before it, faded, plus its own step's gain.
        bands = [np.ones(len(times)), np.append(-np.exp(-steps / lifetime), 0)]
        sums = solve_banded((1, 0), bands, gains, check_finite=False)
        return np.moveaxis(sums.reshape(given.shape), 0, -clock.ndim)

    def valid(self, node: Applied, sample: Sample) -> Array | None:
        """After a gap or a hole, not until what happened within it has faded."""
        axis = node.domain.axes[0]
        clock, known = sample.coordinate(axis), getattr(sample, "known", None)
        starts = [span.first for span in node.domain.spans if span.axis == axis]
        is_start = np.abs(np.subtract(starts, clock.min())).min() < np.diff(clock.ravel()).min() / 2
        missed = np.full(clock.shape, -math.inf if is_start else clock.min())
        if known is not None:
            missed = np.maximum.accumulate(np.where(known, missed, clock))
        if (missed == -math.inf).all():
            return None
        return clock - missed >= FADED * _longest(node.arguments[1])


def _longest(lifetime: Expression) -> float:
    """A parameter of a stated model may turn out any length."""
    if isinstance(lifetime, Constant):
        return lifetime.high
    return lifetime.value if isinstance(lifetime, Number) else math.inf
