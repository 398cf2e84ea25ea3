"""The last refinement of a fit, and the uncertainty of its parameters."""

import math

import numpy as np

from eqsmith.likelihood.simulated.first_frames import first_frame_covariance
from eqsmith.likelihood.simulated.fitting import LOST, SLOW, Shot, shoot
from eqsmith.likelihood.simulated.likelihood import ROUGH_TOLERANCE
from eqsmith.model import Array
from eqsmith.model.estimate import Estimate
from eqsmith.simulation.delays import lags

FINEST_TOLERANCE = 1e-10
SEGMENT = 3  # paces: the shortest stretch of a chaotic run that is simulated freely
FEWEST_TO_WEIGH = 50  # samples of a field: fewer say too little of how its noise varies
UNEQUAL = 1.5  # the ratio of noise levels from which weighting the samples pays
FREE_RESTRAINT = 1e-6  # so that what a start can absorb shows as not fixed


def settled(shot: Shot) -> Shot:
    """Integrated as finely as the residual calls for, and weighted by the noise where it is noise.

    Where the residual is the model's own error, every sample keeps the weight of its field.
    """
    shot = _in_segments(with_measured_past(shot))
    for _ in range(3):
        tolerance = float(np.clip(1e-3 * shot.error, FINEST_TOLERANCE, ROUGH_TOLERANCE))
        is_fine = shot.likelihood.tolerance < 10 * tolerance
        shot = _converged(shot, tolerance=shot.likelihood.tolerance if is_fine else tolerance)
        if is_fine:
            break
    weighted = shot
    is_ample = shot.likelihood.count >= FEWEST_TO_WEIGH * len(shot.scatter.errors)
    for _ in range(2 * is_ample):
        deviations = _deviations(weighted)
        pairs = list(zip(deviations, weighted.likelihood.weights, strict=True))
        levels = np.concatenate([(d * w)[w > 0] for d, w in pairs])
        if np.quantile(levels, 0.9) < UNEQUAL * np.quantile(levels, 0.1) or not levels.min() > 0:
            break
        weighted = _converged(weighted, weights=[(w > 0) * shot.error / d for d, w in pairs])
    return weighted if weighted is not shot and weighted.scatter.is_noise else shot


def _in_segments(steered: Shot) -> Shot:
    """Steering biases a fit a little. Free stretches, each with its own start, do not."""
    likelihood, record, shot = steered.likelihood, steered.likelihood.record, steered
    if likelihood.memory == math.inf or likelihood.layout.varying or record.domain.axes[1:]:
        return steered
    length, limit = SEGMENT * record.pace, LOST
    while length < record.span:
        cut = record.in_segments(length)
        starts = shot.scatter.paths[0][cut.batches[0].ends[:-1], :, 0]
        trial = shoot(likelihood.on(cut), shot.values, starts)
        if trial is None or trial.error > limit:
            break
        limit = limit if shot is not steered else min(2 * trial.error, LOST)
        shot, length = trial, 2 * length
    return shot


def _converged(shot: Shot, **changes: object) -> Shot:
    """Until a step would move the parameters by a small part of their standard errors."""
    likelihood = shot.likelihood.but(patience=10 * SLOW, **changes)
    return shoot(likelihood, shot.values, shot.latent, 30, 0.01 / likelihood.count) or shot


def with_measured_past(shot: Shot) -> Shot:
    """Nobody knows what a delay read before a run began, so its opening serves as the past."""
    likelihood, system = shot.likelihood, shot.likelihood.layout.system
    values = dict(zip(likelihood.model.names, shot.values, strict=True))
    lead = max(lags(system, 0, values).values(), default=0)
    if not lead or lead > likelihood.record.span / 3 or system.space:
        return shot
    return shot.moved_to(likelihood.but(record=likelihood.record.after(1.05 * lead))) or shot


def _deviations(shot: Shot) -> list[Array]:
    """By batch, each sample's standard deviation."""
    base, gain = shot.scatter.variances.T[..., None]
    shown = shot.likelihood.layout.shown
    return [np.sqrt(base + gain * path[:, shown] ** 2) + 1e-300 for path in shot.scatter.paths]


def estimate_of(shot: Shot) -> Estimate:
    """The covariance allows for unequal noise, and for samples that err together."""
    likelihood, model = shot.likelihood.but(restraint=FREE_RESTRAINT), shot.model
    linear = likelihood.linearise(shot.values, shot.latent) or shot.linearisation
    pairs = zip(_deviations(shot), likelihood.weights, strict=True)
    levels = np.concatenate([(d * w).ravel() for d, w in pairs])
    inverse, usual = linear.covariance(), float(np.mean(levels[levels > 0] ** 2))
    covariance = usual * inverse
    is_fixed = np.sqrt(covariance.diagonal()) * linear.lengths < 1e5 * math.sqrt(usual)
    if is_fixed.all():  # the product of two inverses would drown in a free direction's rounding
        lever = inverse @ (linear.jacobian[:, : len(levels)] * levels)
        covariance = lever @ lever.T
    covariance = covariance * shot.scatter.redundancy + first_frame_covariance(shot, linear)
    for index, parameter in enumerate(model.parameters):
        if parameter.by_run is not None or parameter.low == parameter.high:
            own = parameter.by_run or ()
            covariance[index] = covariance[:, index] = 0
            covariance[index, index] = np.var(own, ddof=1) / len(own) if len(own) > 1 else 0
    return Estimate(model, covariance, shot.scatter.freedom)
