"""Forecasts: a run continued from its first samples, with a band for new measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from eqsmith.data import Run
from eqsmith.errors import InputError, SimulationError
from eqsmith.likelihood.simulated import forecast as simulated
from eqsmith.likelihood.simulated.fitting import lengthened, memories, shoot
from eqsmith.likelihood.simulated.likelihood import Simulated
from eqsmith.likelihood.simulated.record import Record
from eqsmith.model import Array, Domain
from eqsmith.model.estimate import Estimate
from eqsmith.selection.outcome import Variability
from eqsmith.selection.simulated import variability_of
from eqsmith.simulation.boundaries import read_boundary
from eqsmith.simulation.driver import checked_times
from eqsmith.simulation.ensemble import ensemble
from eqsmith.simulation.signals import Signal, filled, gather_inputs
from eqsmith.simulation.start import Start, as_dataset, gridded, ordered
from eqsmith.simulation.system import System

WHAT = "`history`"
FUNCTION_SAMPLES = 4000  # at which an input that is given as a function is read


@dataclass(frozen=True)
class Forecast:
    """Datasets on the times asked for. Between ``low`` and ``high`` lie 95% of new measurements.

    A hidden field is there too, and its band is of its own value.
    """

    mean: xr.Dataset
    low: xr.Dataset
    high: xr.Dataset
    free_from: float  # until this time the mean is steered by the history, as it must be in chaos


def measured_variability(estimate: Estimate, domain: Domain, runs: Sequence[Run]) -> Variability:
    """For a series whose model was not fitted by simulation."""
    record = Record.of(domain, runs)
    likelihood = Simulated(record, estimate.model.frozen())
    likelihood, values = likelihood.but(memory=next(memories(record))), estimate.model.values
    shot = shoot(likelihood.but(patience=100), values, likelihood.layout.guess(record, values))
    if shot is None:
        raise SimulationError("The equations blow up on their own data, so they cannot forecast.")
    shot = lengthened(shot)
    return variability_of(shot)


def predict(
    estimate: Estimate,
    variability: Variability | None,
    noise: Mapping[str, float],
    domain: Domain,
    history: Any,
    t: Any,
    inputs: Any,
    boundary: Any,
) -> Forecast:
    """A field is forecast on the grid that it was fitted on, if it was fitted by simulation."""
    system, times = System(estimate.model.laws, domain), checked_times(t)
    given = as_dataset(history, system, WHAT)
    data = ordered(given, system, WHAT)
    if system.time not in data.dims:
        moment = [float(data.coords.get(system.time, times[0]))]
        data = data.drop_vars(system.time, errors="ignore").expand_dims({system.time: moment})
    if times[0] < (first := float(data[system.time][0])) - 1e-9 * (times[-1] - times[0]):
        raise InputError(
            f"{WHAT} begins at {system.time} = {first:.8g}, after the first time asked for "
            f"({times[0]:.8g}). Start `t` there, or give an earlier history."
        )
    inputs = data if inputs is None else inputs
    if variability is None or (
        isinstance(boundary, str) and boundary == "zero-flux" and system.space
    ):
        floor = (
            {name: variability.variances[name][0] ** 0.5 for name in noise}
            if variability
            else noise
        )
        mean, variance = ensemble(estimate, floor, domain, data, times, inputs, boundary)
        free = data[system.time].values[-1]
    else:
        run = _run(system, domain, data, times, inputs, boundary)
        mean, variance, free = _integrated(
            estimate, variability, system, domain, run, times, boundary
        )
    reach = estimate.reach if variability else 1.96
    order = {axis: np.searchsorted(data[axis].values, given[axis].values) for axis in system.space}

    def labelled(values: Array) -> xr.Dataset:
        fields = {name: (system.axes, values[:, i]) for i, name in enumerate(system.fields)}
        whole = xr.Dataset(fields, {system.time: times}).isel(order)
        return whole.assign_coords({axis: given[axis].variable for axis in system.space})

    middle, low, high = (labelled(mean + side * reach * np.sqrt(variance)) for side in (0, -1, 1))
    return Forecast(middle, low, high, float(free))


def _integrated(
    estimate: Estimate,
    variability: Variability,
    system: System,
    domain: Domain,
    run: Run,
    times: Array,
    boundary: Any,
) -> tuple[Array, Array, float]:
    is_periodic = isinstance(boundary, str) and boundary == "periodic"
    spreads = np.array([variability.spreads[name] for name in domain.modelled])
    record = replace(Record.of(domain, [run], is_periodic), spreads=spreads, pace=variability.pace)
    (every, values), mesh = record.runs[0], record.batches[0].mesh
    end = every[np.isfinite(values[..., mesh.inside]).any(axis=(1, 2))][-1]
    mean, variance, free = simulated.forecast(
        estimate,
        record,
        end,
        dict(variability.spreads),
        np.array([variability.variances[name] for name in domain.modelled]),
        variability.redundancy,
        variability.origins,
    )
    for place, name in enumerate(domain.modelled):
        edges = filled(values[:, place, mesh.edges], [every, mesh.edges], 1)
        mean[:, system.shown[system.fields.index(name)], mesh.edges] = edges
    at = np.searchsorted(every, times).clip(0, len(every) - 1)
    wrapped = np.ix_(*(np.arange(n) % m for n, m in zip(run.shape[1:], mesh.shape, strict=True)))
    shape = len(times), len(system.fields), *mesh.shape
    mean, variance = (
        a[at][:, system.shown].reshape(shape)[:, :, *wrapped] for a in (mean, variance)
    )
    return mean, variance, free


def _run(
    system: System, domain: Domain, data: xr.Dataset, times: Array, inputs: Any, boundary: Any
) -> Run:
    """The history, then blanks; with the inputs and the edge values throughout."""
    seen, points = data[system.time].values, {axis: data[axis].values for axis in system.space}
    frames = {
        name: np.broadcast_to(
            gridded(data, name, system, WHAT), (len(seen), *map(len, points.values()))
        )
        for name in domain.modelled
    }
    if not any(np.isfinite(values).any() for values in frames.values()):
        raise InputError(f"{WHAT} has only missing values.")
    signals = gather_inputs(system.input_names, system.axes, inputs)
    edges: Mapping[str, Signal | None] = {}
    if system.space and not (isinstance(boundary, str) and boundary == "periodic"):
        measured = System([law for law in system.laws if law.field in frames], domain)
        state = np.array([frames[field.name][0] for field in measured.state])
        edges = read_boundary(boundary, measured, Start(seen[0], state, points), times[-1])
    last = max(times[-1], seen[-1])
    extra: list[Any] = [
        np.linspace(seen[0], last, FUNCTION_SAMPLES) if s.function else s.nodes.get(system.time, [])
        for s in (*signals.values(), *filter(None, edges.values()))
    ]
    every = np.unique(np.concatenate([seen, times, *extra, [last + 1e-6 * (last - seen[0] or 1)]]))
    every = every[(every >= seen[0]) & (every <= max(last, every[every > seen[0]][0]))]
    shape = len(every), *map(len, points.values())
    fields = {name: np.full(shape, np.nan if name in frames else 0.0) for name in domain.fields}
    for name, signal in signals.items():
        signal.require(system.time, seen[0], times[-1])
        fields[name][:] = _sampled(signal, every, points)
    for name, values in frames.items():
        if edge := edges.get(name):
            fields[name][:] = _sampled(edge, every, points)
            fields[name][:, *[slice(1, -1)] * len(points)] = np.nan
        at = np.searchsorted(every, seen)
        fields[name][at] = np.where(np.isfinite(values), values, fields[name][at])
    return Run({system.time: every, **points}, fields)


def _sampled(signal: Signal, times: Array, points: Mapping[str, Array]) -> Array:
    """NaN between a signal's own samples, so that it is interpolated as it was in the fit."""
    series, values = (
        signal.series(points),
        np.full((len(times), *map(len, points.values())), np.nan),
    )
    own = signal.nodes.get(signal.time, times)
    for index in np.flatnonzero(np.isin(times, own) | np.isin(times, times[[0, -1]])):
        values[index] = series(min(max(times[index], own[0]), own[-1]))
    return values
