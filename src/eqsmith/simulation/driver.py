"""From equations, a start and times to a Dataset."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from eqsmith.errors import InputError
from eqsmith.memory import require_memory
from eqsmith.model import Array, Domain, Equation
from eqsmith.simulation import differences
from eqsmith.simulation.boundaries import read_boundary
from eqsmith.simulation.delays import earliest_start
from eqsmith.simulation.memories import as_fields, memories
from eqsmith.simulation.progress import STALLED, Breakdown
from eqsmith.simulation.seams import distinct_points, is_torn
from eqsmith.simulation.signals import Signal, gather_inputs, numbers, step_limit
from eqsmith.simulation.spectral import SpectralIntegrator
from eqsmith.simulation.start import Start, as_dataset, gridded, read_start
from eqsmith.simulation.system import System

MOST_STEPS = 3e5
STIFF_STEPS = 3000  # beyond them, an implicit solver is faster for terms such as u*u_xx


def simulate(
    equations: Sequence[Equation],
    domain: Domain,
    initial: Any,
    t: Any,
    boundary: Any = "periodic",
    inputs: Any = None,
) -> xr.Dataset:
    """The modelled fields at the times ``t``, on the grid of ``initial``.

    ``initial`` is the state at ``t[0]``, or a history on the same clock as ``t``. ``boundary`` is
    "periodic", "fixed", "zero-flux", or the values at the edges. ``inputs`` holds samples, numbers
    or functions by name, and defaults to the variables of ``initial``.
    """
    if memories(equations):
        whole = simulate(*as_fields(equations, domain, initial), t, boundary, inputs)
        return whole[[equation.field for equation in equations]]
    system = System.of(equations, domain)
    times = checked_times(t)
    initial = as_dataset(initial, system, "`initial`")
    start = _with_enough_past(system, read_start(system, initial, times[0]), times[0])
    if inputs is None:
        inputs = _inputs_within(system, start)
    signals = gather_inputs(system.input_names, system.axes, inputs)
    for field in system.inputs:
        signals[field.name].require(system.time, min(start.time, times[-1]), times[-1])
        for axis, points in start.points.items():
            signals[field.name].require(axis, points[0], points[-1])

    shape = (len(system.fields), len(times), *start.state.shape[1:])
    require_memory(2 * 8 * math.prod(shape), "The simulation", "Ask for fewer times.")
    values = np.full(shape, np.nan)
    given = int(np.searchsorted(times, start.time + 1e-12 * (times[-1] - times[0]), side="right"))
    values[:, :given] = start.state[system.shown, None]
    if start.time > times[0]:
        for row, name in enumerate(system.fields):
            history = Signal(name, start.data[name], system.axes).series({})
            values[row, :given] = history(times[:given])
    try:
        with np.errstate(all="ignore"):
            if given < len(times):
                states = _states(system, start, times[given:], boundary, signals)
                for index, state in enumerate(states, start=given):
                    values[:, index] = state[system.shown]
    except Breakdown as breakdown:
        breakdown.axis = system.time
        breakdown.partial = _labelled(system, start, times, values, initial)
        raise
    return _labelled(system, start, times, values, initial)


def checked_times(t: Any) -> Array:
    times = np.atleast_1d(numbers(t, "The times `t`"))
    if times.ndim > 1 or not (
        times.size and np.isfinite(times).all() and (np.diff(times) > 0).all()
    ):
        raise InputError("`t` must be a list of increasing times, such as np.linspace(0, 10, 101).")
    return times


def _with_enough_past(system: System, start: Start, first: float) -> Start:
    """A history that lacks one delay before the start supplies the opening of the result."""
    if not system.delays or system.time not in start.data.dims:
        return start
    times = start.data[system.time].values
    earliest = earliest_start(system, times[0])
    if start.time >= earliest:
        return start
    if earliest > times[-1] + 1e-6 * (times[-1] - times[0]):
        raise InputError(
            f"The history in `initial` spans {times[-1] - times[0]:.6g}, less than the delay of "
            f"{earliest - times[0]:.6g}. Give a longer one, or a single state to hold before "
            f"{system.time} = {first:.6g}."
        )
    return read_start(system, start.data, earliest)


def _inputs_within(system: System, start: Start) -> dict[str, xr.DataArray]:
    """Only a history can supply inputs: one frame does not say how they go on."""
    if system.time not in start.data.dims:
        return {}
    return {name: start.data[name] for name in system.input_names if name in start.data}


def _states(
    system: System, start: Start, times: Array, boundary: Any, inputs: Mapping[str, Signal]
) -> Iterator[Array]:
    is_periodic = isinstance(boundary, str) and boundary == "periodic"
    edges = {}
    if system.space and not is_periodic:
        edges = read_boundary(boundary, system, start, times[-1])
    signals = [*inputs.values(), *filter(None, edges.values())]
    longest = step_limit(times[-1] - start.time, len(times), signals, system.has_clock)
    if not system.space:
        from eqsmith.simulation import ordinary  # the compiler is slow to load

        return ordinary.integrate(system, start, times, inputs, longest)
    if is_periodic:
        return _periodic_states(system, start, times, inputs, longest)
    return differences.integrate(system, start, times, inputs, longest, edges, {})


def _periodic_states(
    system: System, start: Start, times: Array, inputs: Mapping[str, Signal], longest: float
) -> Iterator[Array]:
    fields = [gridded(start.data, name, system, "`initial`") for name in system.fields]
    fields = [f for f in fields if np.isfinite(f).all()] + list(start.state)
    counts, periods = {}, {}
    for index, (axis, points) in enumerate(start.points.items(), start=-len(system.space)):
        counts[axis] = distinct_points(axis, points, fields, index)
        if any(is_torn(field, index, counts[axis]) for field in fields):
            warnings.warn(
                f"The start does not join up across the ends of {axis}, yet the boundary is "
                "periodic. If that is not meant, choose another, such as 'fixed'.",
                stacklevel=2,
            )
        periods[axis] = counts[axis] * (points[-1] - points[0]) / (len(points) - 1)
    repeated: Any = np.ix_(*(np.arange(len(start.points[axis])) % n for axis, n in counts.items()))
    start = replace(
        start,
        state=start.state[:, *map(slice, counts.values())],
        points={a: start.points[a][0] + periods[a] * np.arange(n) / n for a, n in counts.items()},
    )
    integrator, done = SpectralIntegrator(system, start, periods, inputs), 0
    try:
        for state in integrator.run(
            times, longest, STIFF_STEPS if integrator.may_be_stiff else MOST_STEPS
        ):
            done += 1
            yield state[:, *repeated]
    except Breakdown as breakdown:
        if breakdown.cause != STALLED or not integrator.may_be_stiff:
            raise
        for state in differences.integrate(
            system, start, times[done:], inputs, longest, {}, periods
        ):
            yield state[:, *repeated]


def _labelled(
    system: System, start: Start, times: Array, values: Array, initial: xr.Dataset
) -> xr.Dataset:
    """With each space axis in the direction, and with the labels, that ``initial`` has."""
    fields = {name: (system.axes, field) for name, field in zip(system.fields, values, strict=True)}
    order = {axis: np.searchsorted(at, initial[axis].values) for axis, at in start.points.items()}
    result = xr.Dataset(fields, {system.time: times}).isel(order)
    return result.assign_coords({axis: initial[axis].variable for axis in system.space})
