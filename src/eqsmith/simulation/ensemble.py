"""A field's forecast and its variance, from simulations with redrawn noise and parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from eqsmith.evaluation.noise import estimate_noise
from eqsmith.model import Array, Domain
from eqsmith.model.estimate import Estimate
from eqsmith.simulation.driver import simulate
from eqsmith.simulation.seams import period_counts
from eqsmith.simulation.smoothing import smoothed
from eqsmith.simulation.start import gridded
from eqsmith.simulation.system import System

FEWEST_SAMPLES = 2000  # in a history that tells its own noise
MEMBERS = 6  # beside the mean: the sensor's noise, which is known, is most of a band


def ensemble(
    estimate: Estimate,
    noise: Mapping[str, float],
    domain: Domain,
    history: xr.Dataset,
    times: Array,
    inputs: Any,
    boundary: Any,
) -> tuple[Array, Array]:
    """As (times, fields, *space). The forecast starts from the smoothed history's middle, where
    smoothing is surest."""
    model, rng = estimate.model, np.random.default_rng(0)
    system = System(model.laws, domain)
    nodes = [history[axis].values for axis in system.axes]
    frames = [gridded(history, name, system, "`history`") for name in system.fields]
    is_periodic = isinstance(boundary, str) and boundary == "periodic"
    counts = period_counts(system.axes, nodes, frames, insist=True) if is_periodic else []
    levels = [
        _level(noise.get(n, 0.0), f, nodes) for n, f in zip(system.fields, frames, strict=True)
    ]
    start = nodes[0][max(len(nodes[0]) // 2, len(nodes[0]) - 8)]
    later = np.unique(np.append(start, times[times >= start]))

    def cleaned(fields: list[Array]) -> list[Array]:
        pairs = zip(fields, levels, strict=True)
        return [smoothed(field, nodes, level, counts) for field, level in pairs]

    def member(values: Array, fields: list[Array]) -> Array:
        named = {name: (system.axes, f) for name, f in zip(system.fields, fields, strict=True)}
        past = xr.Dataset(named, dict(zip(system.axes, nodes, strict=True)))
        future = simulate(
            model.with_values(values).equations(), domain, past, later, boundary, inputs
        )
        whole = xr.concat([past.isel({system.time: nodes[0] < start}), future], system.time)
        if not np.isin(times, whole[system.time]).all():
            whole = whole.interp({system.time: times})
        return np.stack([whole[name].sel({system.time: times}) for name in system.fields], axis=1)

    smooth = cleaned(frames)
    mean = member(model.values, smooth)
    draws = rng.multivariate_normal(
        model.values, estimate.covariance, MEMBERS, check_valid="ignore"
    )
    variance = np.zeros_like(mean) + np.square(levels).reshape(-1, *[1] * len(system.space))
    for values in np.clip(draws, *model.bounds):
        noisy = [f + s * rng.standard_normal(f.shape) for f, s in zip(smooth, levels, strict=True)]
        variance += (member(values, cleaned(noisy)) - mean) ** 2 / MEMBERS
    return mean, variance


def _level(fitted: float, frames: Array, nodes: Sequence[Array]) -> float:
    """A new run may be noisier than those that the model was fitted to."""
    if np.isfinite(frames).sum() < FEWEST_SAMPLES:
        return fitted
    own = estimate_noise(frames, nodes)
    return max(fitted, own.level * own.is_random)
