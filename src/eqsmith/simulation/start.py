"""The state to start from, out of a state or a history."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import Array, Field
from eqsmith.simulation.signals import numbers, positions, spline
from eqsmith.simulation.system import System

if TYPE_CHECKING:
    import xarray as xr

NEIGHBOURS = 9  # frames that a rate is estimated from
FEWEST_POINTS = 4


@dataclass(frozen=True)
class Start:
    time: float
    state: Array  # (state, *space)
    points: Mapping[str, Array]  # ascending, for each space axis
    data: Any = None  # the Dataset as given, but sorted; it has a time axis only if a history


class Named(Protocol):
    @property
    def fields(self) -> tuple[str, ...]: ...

    @property
    def names(self) -> tuple[str, ...]:
        """Of all that makes the state."""


def as_dataset(data: Any, system: Named, what: str) -> xr.Dataset:
    import xarray as xr

    if isinstance(data, xr.DataArray):
        return data.to_dataset(name=data.name or system.fields[0])
    if isinstance(data, xr.Dataset):
        return data
    try:
        return xr.Dataset({name: value for name, value in data.items()})  # noqa: C416
    except AttributeError, TypeError, ValueError:
        raise InputError(
            f"{what} must be an xarray Dataset, or a dict of numbers or DataArrays, with the "
            f"variables {', '.join(system.names)}."
        ) from None


def ordered(data: xr.Dataset, system: System, what: str) -> xr.Dataset:
    """With ascending coordinates, and a time axis only if there are several frames."""
    if data.sizes.get(system.time) == 1:
        data = data.squeeze(system.time)
    axes = system.axes if system.time in data.dims else system.space
    data = data.assign_coords({axis: positions(data, axis, what) for axis in axes})
    for axis in axes:
        if data.sizes[axis] < (1 if axis == system.time else FEWEST_POINTS):
            raise InputError(f"{what} has too few points along {axis!r}.")
    return data.sortby(list(axes)) if axes else data


def gridded(data: xr.Dataset, name: str, system: System, what: str) -> Array:
    """A variable on (time, *space), or on the space axes alone if it does not vary in time."""
    if name not in data:
        raise InputError(f"{what} lacks {name!r}; it has {', '.join(map(str, data)) or 'nothing'}.")
    variable = data[name].variable.squeeze()
    if extra := set(variable.dims) - set(system.axes):
        raise InputError(
            f"{what} has the axis {extra.pop()!r}, but the equations have only "
            f"{', '.join(system.axes)}. Rename it, or select one entry."
        )
    axes = system.axes if system.time in variable.dims else system.space
    return numbers(variable.set_dims({a: data.sizes[a] for a in axes}).values, f"{what}: {name!r}")


def read_start(system: System, initial: xr.Dataset, time: float) -> Start:
    """The state at ``time``, or the last one of a history that ends before it."""
    data = ordered(initial, system, "`initial`")
    if system.time in data.dims:
        times = data[system.time].values
        nearest = times[np.abs(times - time).argmin()]
        if abs(nearest - time) > 1e-4 * np.diff(times).min():
            if time < times[0]:
                raise InputError(
                    f"The history in `initial` begins at {system.time} = {times[0]:.8g}, after the "
                    f"first time asked for ({time:.8g}). Start later, or pass a single frame."
                )
            time = min(time, times[-1])
    state = np.array([_value(system, data, field, time) for field in system.state])
    for name, values in zip(system.names, state, strict=True):
        if not np.isfinite(values).all():
            raise InputError(
                f"The start of {name!r} has missing or infinite values. Fill them, or start at "
                "another time."
            )
    return Start(time, state, {axis: data[axis].values for axis in system.space}, data)


def _value(system: System, data: xr.Dataset, field: Field, time: float) -> Array:
    """The state as given, or else the derivative of the highest one below it that is."""
    index, order = system.state.index(field), len(field.axes)
    missing = next((n for n in range(order) if system.names[index - n] in data), order)
    values = gridded(data, system.names[index - missing], system, "`initial`")
    if values.ndim > len(system.space):
        times = data[system.time].values
        near = np.argsort(np.abs(times - time), kind="stable")
        if not missing and abs(times[near[0]] - time) <= 1e-4 * np.diff(times).min():
            return values[near[0]]
        whole = np.array([np.isfinite(frame).all() for frame in values])
        near = np.sort(near[whole[near]][:NEIGHBOURS])
        if len(near) > max(missing, 1):
            return spline(times[near], values[near], degree=NEIGHBOURS - 1)(time, missing)
    elif not missing:
        return values
    raise InputError(
        f"The start needs {system.names[index]!r}. Add it to `initial` as a variable, or pass a "
        f"history of {field.name!r}: several whole frames along {system.time!r}."
    )
