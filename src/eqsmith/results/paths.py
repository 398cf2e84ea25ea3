"""Simulations and forecasts of maps, and of equations that noise drives."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from eqsmith.errors import InputError, SimulationError
from eqsmith.model import Array, Field
from eqsmith.model.maps import SLACK, is_map
from eqsmith.simulation.driver import checked_times
from eqsmith.simulation.paths import Draws, MapStepper, NoiseStepper, Stepper
from eqsmith.simulation.signals import numbers, positions
from eqsmith.simulation.start import as_dataset

if TYPE_CHECKING:
    from eqsmith.results.result import Result

PATHS = 1000
SURPRISE = 4.0  # standard deviations: a measurement further off shows that the paths have strayed
SHARES = (0.025, 0.975)


@np.errstate(all="ignore")
def simulate(result: Result, initial: Any, t: Any, inputs: Any, seed: int | None) -> xr.Dataset:
    """One path. Without a seed, no noise drives it."""
    if seed is not None and (not isinstance(seed, int | np.integer) or seed < 0):
        raise InputError(f"`seed` must be a whole number from 0 up, not {seed!r}.")
    rng = None if seed is None else np.random.default_rng(seed)
    stepper, times = _stepper(result, Draws(result.model.values[:, None], rng)), checked_times(t)
    data, seen, frames = _history(stepper, initial, times, "`initial`")
    if len(seen) == 1:  # a single state is held before its time
        seen, frames = (
            seen - stepper.step * np.arange(stepper.depth)[::-1],
            frames[[0] * stepper.depth],
        )
    last = int(np.searchsorted(seen, times[0] + SLACK * stepper.step)) - 1
    last = max(last, stepper.depth - 1)
    state = _state(stepper, seen, frames, last, "`initial`")
    for place, field in enumerate(stepper.state):
        if field.axes:
            state[place] = _rate(stepper, data, field, seen, frames, last)
    time, values = seen[last], np.empty((len(times), len(stepper.fields)))
    _take_inputs(stepper, data if inputs is None else inputs, time, times[-1])
    for row, end in zip(values, times, strict=True):
        if end < time:
            row[:] = frames[np.abs(seen - end).argmin()]
            continue
        state, time = stepper.advance(state, time, end), end
        if not np.isfinite(state).all():
            raise SimulationError(
                f"The path blows up before {stepper.time} = {end:.6g}. Start within the range of "
                "the data, or ask for a shorter time."
            )
        row[:] = state[_shown(stepper), 0]
    return _labelled(stepper, times, values)


@np.errstate(all="ignore")
def predict(
    result: Result, history: Any, t: Any, inputs: Any
) -> tuple[xr.Dataset, xr.Dataset, xr.Dataset, float]:
    """The mean and the band of many paths, each with its own parameters and noise. Along the
    history, an ensemble Kalman filter draws them to the measurements; its end comes last."""
    rng, estimate = np.random.default_rng(0), result.estimate
    powers, directions = np.linalg.eigh(estimate.covariance)
    shifts = directions * np.sqrt(powers.clip(0)) @ _paired(rng, len(powers))
    values = np.clip(estimate.model.values + shifts.T, *estimate.model.bounds).T
    stepper, times = _stepper(result, Draws(values, rng)), checked_times(t)
    data, seen, frames = _history(stepper, history, times, "`history`")
    noise = np.array([result.noise.get(name, 0.0) for name in stepper.fields])
    first, shown = stepper.depth - 1, _shown(stepper)
    state = _state(stepper, seen, frames, first, "`history`")
    state = state + _doubt(result, stepper, len(seen))[:, None] * _paired(rng, len(state))
    measured = dict(zip(seen[first + 1 :], frames[first + 1 :], strict=True))
    time, summaries = seen[first], np.empty((3, len(times), len(shown)))
    _take_inputs(stepper, data if inputs is None else inputs, time, times[-1])
    wanted = {end: index for index, end in enumerate(times)}
    for end in np.union1d(times, seen[seen < times[-1]]):
        if end < time:
            paths = frames[np.abs(seen - end).argmin(), :, None] + np.zeros(PATHS)
        else:
            state, time = stepper.advance(state, time, end), end
            if end in measured:
                state = _drawn_to(measured[end], state, shown, noise, rng)
            paths = state[shown]
        if end in wanted:
            summaries[:, wanted[end]] = _summary(paths, noise, rng, f"{stepper.time} = {end:.6g}")
    mean, low, high = (_labelled(stepper, times, summary) for summary in summaries)
    return mean, low, high, float(seen[-1])


def _stepper(result: Result, draws: Draws) -> Stepper:
    if is_map(result.model):
        return MapStepper(result.model, result.domain, draws)
    extents = [run[result.domain.axes[0]] for run in result.source.runs]
    step = np.median([(own.last - own.first) / max(own.size - 1, 1) for own in extents])
    return NoiseStepper(result.model, result.domain, draws, float(step))


def _take_inputs(stepper: Stepper, inputs: Any, first: float, last: float) -> None:
    stepper.take_inputs(inputs, first, last - stepper.step * isinstance(stepper, MapStepper))


def _shown(stepper: Stepper) -> list[int]:
    return [stepper.state.index(Field(name)) for name in stepper.fields]


def _history(stepper: Stepper, given: Any, times: Array, what: str) -> tuple[Any, Array, Array]:
    """The data; their times; and the fields at those, from the first frame that has them all."""
    data = as_dataset(given, stepper, what)
    if stepper.time not in data.dims:
        data = data.drop_vars(stepper.time, errors="ignore").expand_dims({stepper.time: times[:1]})
    data = data.assign_coords({stepper.time: positions(data, stepper.time, what)})
    data = data.sortby(stepper.time)
    for name in stepper.fields:
        if name not in data or data[name].dims != (stepper.time,):
            raise InputError(f"{what} needs {name!r}, as a number or along {stepper.time!r} alone.")
    frames = np.transpose([numbers(data[name], f"{what}: {name!r}") for name in stepper.fields])
    seen = data[stepper.time].values
    if times[0] < seen[0] - SLACK * stepper.step:
        raise InputError(
            f"{what} begins at {stepper.time} = {seen[0]:.8g}, after the first time asked for "
            f"({times[0]:.8g}). Start `t` there, or give an earlier history."
        )
    first = np.isfinite(frames).all(axis=1).argmax()
    return data.isel({stepper.time: slice(first, None)}), seen[first:], frames[first:]


def _state(stepper: Stepper, seen: Array, frames: Array, last: int, what: str) -> Array:
    """With rates of zero."""
    recent = slice(last + 1 - stepper.depth, last + 1)
    is_even = (np.abs(np.diff(seen[recent]) / stepper.step - 1) < SLACK).all()
    if last >= len(seen) or not (is_even and np.isfinite(frames[recent]).all()):
        raise InputError(
            f"{what} must start with {stepper.depth} sample(s) of every field, {stepper.step:.6g} "
            "apart, with no value missing."
        )
    state = np.zeros((len(stepper.state), 1))
    state[[not field.axes for field in stepper.state], 0] = frames[recent][::-1].ravel()
    return state


def _rate(stepper: Stepper, data: Any, rate: Field, seen: Array, frames: Array, at: int) -> float:
    name = stepper.names[stepper.state.index(rate)]
    if name in data:
        return float(np.broadcast_to(numbers(data[name], f"`initial`: {name!r}"), len(seen))[at])
    if len(seen) < 2:
        raise InputError(f"The start needs {name!r}. Add it to `initial`, or pass a history.")
    return float(np.gradient(frames[:, stepper.fields.index(rate.name)], seen)[at])


def _doubt(result: Result, stepper: Stepper, frames: int) -> Array:
    """Of the first state. A rate is like those in the data, or anything if later frames tell it."""
    run = result.preview.runs[0]
    noise: Mapping[str, float] = result.noise
    sizes = np.zeros(len(stepper.state))
    is_rate = np.array([bool(field.axes) for field in stepper.state])
    sizes[~is_rate] = [noise.get(name, 0.0) for name in stepper.fields] * stepper.depth
    for row in np.flatnonzero(is_rate):
        rates = np.gradient(run.fields[stepper.state[row].name], run.axes[stepper.time])
        sizes[row] = np.sqrt(np.nanmean(rates**2)) * (3 if frames > 2 else 1)
    return sizes


def _paired(rng: np.random.Generator, rows: int) -> Array:
    """Normal draws in opposite pairs, so that their mean is exactly zero."""
    half = rng.standard_normal((rows, PATHS // 2))
    return np.hstack([half, -half])


def _drawn_to(
    frame: Array, state: Array, shown: list[int], noise: Array, rng: np.random.Generator
) -> Array:
    is_seen, is_alive = np.isfinite(frame), np.isfinite(state).all(axis=0)
    if not (is_seen.any() and is_alive.any()):
        return state
    state = state[:, np.resize(np.flatnonzero(is_alive), PATHS)]
    rows, frame, noise = np.array(shown)[is_seen], frame[is_seen, None], noise[is_seen, None]
    miss = np.abs(frame - state[rows].mean(axis=1, keepdims=True))
    is_astray = miss > SURPRISE * np.hypot(state[rows].std(axis=1, keepdims=True), noise)
    state[rows] += is_astray * miss * _paired(rng, len(rows))
    spread = state - state.mean(axis=1, keepdims=True)
    scales = np.hypot(state[rows].std(axis=1, keepdims=True), noise) + 1e-150
    cross = spread @ (spread[rows] / scales).T / PATHS
    gain = cross @ np.linalg.pinv(cross[rows] / scales + np.diag((noise / scales)[:, 0] ** 2))
    return state + gain @ ((frame + noise * _paired(rng, len(rows)) - state[rows]) / scales)


def _summary(paths: Array, noise: Array, rng: np.random.Generator, when: str) -> Array:
    is_alive = np.isfinite(paths).all(axis=0)
    if is_alive.mean() < 0.5:
        raise SimulationError(
            f"Most paths blow up before {when}. Give a history within the range of the data, or "
            "ask for a shorter time."
        )
    paths = paths[:, is_alive]
    low, high = np.quantile(paths + noise[:, None] * rng.standard_normal(paths.shape), SHARES, 1)
    reach = 2 * (high - low)  # a path on its way to infinity must not take the mean along
    return np.array([np.clip(paths.T, low - reach, high + reach).mean(axis=0), low, high])


def _labelled(stepper: Stepper, times: Array, values: Array) -> xr.Dataset:
    fields = {name: (stepper.time, own) for name, own in zip(stepper.fields, values.T, strict=True)}
    return xr.Dataset(fields, {stepper.time: times})
