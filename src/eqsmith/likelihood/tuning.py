"""Choose how strictly the shooting fit holds a path to its equations."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage

from eqsmith.likelihood.defects import advance
from eqsmith.likelihood.fit import UNLUCKY_MISFIT
from eqsmith.likelihood.parameters import Fixed
from eqsmith.likelihood.shooting import MultipleShot, shoot
from eqsmith.likelihood.track import Track
from eqsmith.model import Array, Equation, Field

MOST_SUBSTEPS = 16
LARGEST_SLIP = 1e-4  # of a state's spread: more would let an unstable equation fit anything
# The shares by which each step may miss its equation. A wrong equation needs some, to be mended.
LOOSENESS = (0.0, 0.03, 0.15, 0.7, 3.0)


def tightest_shot(
    track: Track, system: Sequence[Equation], fixed: Sequence[Fixed], path: Mapping[Field, Array]
) -> MultipleShot | None:
    """The fit with the least looseness that brings the path near the data."""
    substeps, slips = _integration_slips(track, system, path)
    previous = None
    for looseness in LOOSENESS:
        allowed = dict(slips)
        for equation in system:
            target = equation.target.fields[0]
            state = Field(target.name, target.axes[1:])
            power = ndimage.uniform_filter1d(track.smooth(target) ** 2, 15)
            variance = looseness**2 * (power + 0.01 * power.mean())
            variance += _input_variance(track, equation, path)
            allowed[state] = slips[state] + variance[:-1] * track.steps**2
        shot = shoot(track.stepped(substeps, allowed, looseness), system, fixed, path)
        if shot and shot.misfit < UNLUCKY_MISFIT:
            return previous if previous and shot.misfit < 0.3 else shot  # too loose to judge by
        previous = shot or previous
    return previous


def _integration_slips(
    track: Track, system: Sequence[Equation], path: Mapping[Field, Array]
) -> tuple[int, dict[Field, Array]]:
    """Enough substeps to be as exact as the data, and the variance of the error left."""
    states = list(path)
    starts = np.array([values[:-1] for values in path.values()])
    noise = track.evidence(path)[1][1:].T
    substeps, ends = 1, advance(track, system, states, starts, 1)
    while True:
        finer = advance(track, system, states, starts, 2 * substeps)
        slips = np.nan_to_num((finer - ends) ** 2, nan=1e100, posinf=1e100)
        drift = (np.sqrt(slips / noise).sum(axis=1) ** 2).max()
        if drift < 0.01 or substeps == MOST_SUBSTEPS:
            break
        substeps, ends = 2 * substeps, finer
    largest = LARGEST_SLIP**2 * starts.var(axis=1, keepdims=True)
    slips = np.minimum(slips * min(drift, len(track.steps)), largest)
    return substeps, dict(zip(states, slips, strict=True))


def _input_variance(track: Track, equation: Equation, path: Mapping[Field, Array]) -> Array | float:
    """What the noise of the inputs adds to the rate."""
    rate = equation.right_side(track.at_samples(path))
    variance = 0.0
    for name in sorted(track.variance.keys() - track.values.keys()):
        shaken = {**path, Field(name): track.smooth(Field(name)) + track.variance[name] ** 0.5}
        variance += (equation.right_side(track.at_samples(shaken)) - rate) ** 2
    return variance
