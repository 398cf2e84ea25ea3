"""xarray objects, whose dimensions have names."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from eqsmith.calendars import Calendar
from eqsmith.data.grids.dimensions import split_dimensions
from eqsmith.data.grids.grid import Grid
from eqsmith.data.names import SPACE_NAMES, Names, time_name
from eqsmith.data.objects.conventions import dated, values_of
from eqsmith.data.observations import Observations
from eqsmith.data.options import positions
from eqsmith.data.request import Request, listed
from eqsmith.data.tables.table import Table
from eqsmith.data.tables.tabular import from_table
from eqsmith.errors import InputError
from eqsmith.memory import require_memory

DASK_KEY = re.compile(r".+-[0-9a-f]{32}")  # what xarray calls an unnamed chunked array


def from_xarray(data: xr.Dataset | xr.DataArray, request: Request) -> list[Grid]:
    dataset = _as_dataset(data)
    labels = list(dict.fromkeys([*dataset.data_vars, *dataset.dims, *dataset.coords]))
    names = Names([str(label) for label in labels], request)
    name_of = dict(zip(labels, names.names, strict=True))
    variables = {name_of[label]: variable for label, variable in dataset.variables.items()}
    dims_of = {name: tuple(name_of[d] for d in v.dims) for name, v in variables.items()}
    units = {n: str(v.attrs["units"]) for n, v in variables.items() if v.attrs.get("units")}
    units = names.units | {name: unit.partition(" since ")[0] for name, unit in units.items()}
    calendar = Calendar(
        dataset.attrs["calendar"]
        if {"time_origin", "calendar"} <= set(dataset.attrs)
        else "standard"
    )

    def placed(name: str) -> np.ndarray:
        nonlocal calendar
        values, own = dated(variables[name])
        calendar = own if values.dtype.kind == "M" else calendar
        return values

    time = names.find(request.time, "time") if request.time else None
    space = [names.find(key, "space") for key in request.options.space]
    bounds = {name_of.get(v.attrs.get("bounds")) for v in variables.values()}
    offered = names.kept(n for n in map(name_of.__getitem__, dataset.data_vars) if n not in bounds)
    numeric = [name for name in offered if variables[name].dtype.kind in "biufc"]
    if not numeric:
        raise InputError(f"No variable holds numbers. The variables are {listed(offered)}.")
    dims = max((dims_of[name] for name in numeric), key=len)
    if len(set(dims)) < len(dims):
        raise InputError(f"A variable has the dimensions {listed(dims)}. Give each its own name.")

    # Positions may be stored beside a dimension that merely counts samples or sensors.
    coordinates = [name_of[label] for label in dataset.coords]
    counting = [d for d in dims if d not in variables or _only_counts(d, variables[d])]
    timed = time or time_name(dims) or time_name(n for n in variables if len(dims_of[n]) == 1)
    spatial = space or [name for name in coordinates if name.lower() in SPACE_NAMES]
    placing = [
        name
        for name in filter(None, [timed, *spatial])
        if name not in dims
        and dims_of.get(name)
        and set(dims_of[name]) <= set(dims if name in (time, *space) else counting)
    ]
    fields = [n for n in numeric if set(dims_of[n]) <= set(dims) and n not in placing]
    if left_out := [name for name in offered if name not in (*fields, *placing)]:
        request.note(f"Left out {listed(left_out)}: not numbers on {listed(dims)}.")
    replaced = [dim for name in placing for dim in dims_of[name]]
    if time in placing and len(dims_of[time]) == len(dims) > 1 and time not in coordinates:
        raise InputError(f"The time {time} is not an axis. The axes are {listed(dims)}.")
    one_to_one = len(set(replaced)) == len(replaced) == len(placing)
    if not one_to_one or (len(dims) == 1 and (placing or counting == ["index"])):
        columns = [*(d for d in dims if d not in replaced), *placing, *fields]
        shape = {label: size for label, size in dataset.sizes.items() if name_of[label] in dims}
        rows = np.prod(list(shape.values()), dtype=float)
        remedy = "Put the data on a rectangular grid first."
        require_memory(32 * rows * len(columns), "Listing the samples", remedy)
        listing = {
            name: xr.Variable(variables[name].dims, placed(name)).set_dims(shape).values.ravel()
            for name in columns
            if name in variables
        }
        grids = _as_table(listing, names, request)
        return [replace(grid, units=units, calendar=calendar) for grid in grids]

    axis_of = {dim: dim for dim in dims} | dict(zip(replaced, placing, strict=True))
    sizes = {name_of[label]: size for label, size in dataset.sizes.items()}
    axes = {}
    for dim, axis in axis_of.items():
        beside = [n for n in coordinates if dims_of[n] == (dim,)]
        stored = axis if axis in variables else beside[0] if len(beside) == 1 else None
        axes[axis] = placed(stored) if stored else None
    for key, text in request.options.pairs("axes"):
        if (axis := names.find(key, "axes")) not in axes:
            raise InputError(f"{key} in axes is not a dimension. Choose from {listed(axes)}.")
        if text:
            axes[axis] = positions(axis, text, sizes.get(axis) or variables[axis].size)
    if time and time not in axes:
        raise InputError(f"The time {time} is not an axis. The axes are {listed(axes)}.")
    dates = [axis for axis, at in axes.items() if at is not None and at.dtype.kind in "Mm"]
    grid = Grid.of(
        {axis: np.arange(sizes[axis]) if at is None else at for axis, at in axes.items()},
        {n: (tuple(map(axis_of.__getitem__, dims_of[n])), values_of(variables[n])) for n in fields},
        time or time_name(axes) or (dates[0] if len(dates) == 1 else None),
        units,
        unplaced=frozenset(axis for axis, at in axes.items() if at is None),
        origin=dataset.attrs.get("time_origin"),
        calendar=calendar,
    )
    return split_dimensions(grid, names, request)


def from_observations(data: Observations, request: Request) -> list[Grid]:
    """Runs that were read before, to be joined with others or cut by further options."""
    domain = data.domain
    request.inputs += tuple(name for name in domain.inputs if not request.options.fields)
    names = Names([*domain.fields, *domain.axes], request)
    request.constants.update(data.constants)
    name_of = dict(zip(names.labels, names.names, strict=True))
    axes = tuple(name_of[axis] for axis in domain.axes)
    time = request.time or domain.time
    if time and (time := names.find(time, "time")) not in axes:
        raise InputError(f"The time {time} is not an axis. The axes are {listed(axes)}.")
    kept = names.kept(name_of[name] for name in domain.fields)
    grids = []
    for run in data.runs:
        grid = Grid.of(
            dict(zip(axes, run.axes.values(), strict=True)),
            {name_of[n]: (axes, values) for n, values in run.fields.items() if name_of[n] in kept},
            time,
            {name_of[name]: unit for name, unit in data.units.items()},
            origin=data.time_origin,
            calendar=data.calendar,
        )
        grids += split_dimensions(grid, names, request)
    return grids


def _as_dataset(data: xr.Dataset | xr.DataArray) -> xr.Dataset:
    if isinstance(data, xr.Dataset):
        return data
    unnamed = data.name is None or data.name in data.coords or DASK_KEY.fullmatch(str(data.name))
    return data.to_dataset(name="u" if unnamed else data.name)


def _only_counts(name: str, variable: xr.Variable) -> bool:
    is_axis = name.lower() in SPACE_NAMES or time_name([name])
    return not is_axis and variable.dtype.kind in "iuOUST"


def _as_table(columns: dict[str, np.ndarray], names: Names, request: Request) -> list[Grid]:
    """Samples that are listed with their positions. The columns are chosen and renamed already."""
    space = tuple(names.find(key, "space") for key in request.options.space)
    options = replace(request.options, rename=(), fields=(), space=space)
    time = request.time and names.find(request.time, "time")
    table = Table(pd.DataFrame(dict(enumerate(columns.values()))), list(columns))
    return from_table(table, replace(request, options=options, time=time))
