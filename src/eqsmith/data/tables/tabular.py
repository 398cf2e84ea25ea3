"""Tables of every shape: wide, long, sensors in columns, or a bare matrix."""

import contextlib
from dataclasses import replace

import numpy as np
import pandas as pd

from eqsmith.data import limits
from eqsmith.data.grids.dimensions import by_name_only, check_run_count
from eqsmith.data.grids.grid import Grid
from eqsmith.data.names import Names, given_name, unused
from eqsmith.data.options import number
from eqsmith.data.request import Request, counted, listed
from eqsmith.data.tables.cells import header_positions
from eqsmith.data.tables.columns import Columns
from eqsmith.data.tables.matrix import from_matrix, matrix_axes
from eqsmith.data.tables.pivoting import pivoted
from eqsmith.data.tables.roles import (
    MOST_UNNAMED_FIELDS,
    Roles,
    assign_roles,
    time_axis_name,
    too_wide,
)
from eqsmith.data.tables.series import stretches, unrounded
from eqsmith.data.tables.table import Table
from eqsmith.errors import InputError


def from_table(table: Table, request: Request) -> list[Grid]:
    if axes_of_matrix := matrix_axes(table, request):
        return from_matrix(table, axes_of_matrix, request)
    columns = Columns(table.upright(request), request)
    roles = assign_roles(columns, request)
    sensors = _sensors(columns, roles, request)
    values = _fields(columns, roles, sensors, request)
    keys = {name: columns[name] for name in roles.space}
    time = roles.time and time_axis_name(columns, roles.time, request)
    if roles.time and time:
        keys = {time: columns[roles.time], **keys}
    placed = np.ones(len(columns), bool)
    for name, positions in keys.items():
        if lacking := int((~np.isfinite(positions)).sum()):
            if lacking == len(columns):
                raise InputError(f"The axis {name} has only missing values. Choose another column.")
            request.note(f"Left out {counted(lacking, 'row')} with no value of {name}.")
            placed &= np.isfinite(positions)
    runs = _runs(columns, roles, placed, request)
    labels = _telling_apart(columns, roles)
    is_wide = not (roles.space or roles.naming or labels) or request.options.clock == "rounded"
    if roles.time and is_wide:
        runs = _restarted(columns, roles.time, runs, list(values), request)
    grids, calendar = [], columns.calendar(roles.time)
    for rows in runs:
        own = {name: column[rows] for name, column in values.items()}
        places = {name: at[rows] for name, at in keys.items()}
        if time and is_wide:
            is_told = request.options.clock == "rounded"
            if (times := unrounded(places[time], None if is_told else own.values())) is not None:
                request.note(f"{time} repeats as it was rounded, so its rows were spread evenly.")
                places[time] = times
        axes, arrays = pivoted(places, own, time, labels, request)
        if sensors:
            _join_sensors(axes, arrays, sensors, columns, request)
        grids.append(Grid.of(axes, arrays, time, columns.units, calendar=calendar))
    return grids


def _sensors(columns: Columns, roles: Roles, request: Request) -> dict[str, float]:
    """The position of each column that samples the one field."""
    sensors = {
        columns.names.find(key, "sensors"): number(position, "sensors")
        for key, position in request.options.pairs("sensors")
    }
    if not sensors and not request.options.fields and roles.time and not roles.space:
        stated = header_positions([columns.labels[name] for name in roles.rest])
        if stated is not None:
            request.note(
                "The headers were taken as positions along one field. If they are times, name "
                "the axes of the rows and the columns with the option axes, as in 'x,t'."
            )
            return dict(zip(roles.rest, stated, strict=True))
    return sensors


def _fields(
    columns: Columns, roles: Roles, sensors: dict[str, float], request: Request
) -> dict[str, np.ndarray]:
    options = request.options
    if roles.naming or options.values:
        return _named_by_column(columns, roles, request)
    if sensors and not options.fields:
        kept = [name for name in map(columns.names.get, request.inputs) if name in roles.rest]
    else:
        kept = columns.names.kept(
            [*roles.rest, *(n for n in roles.runs if n in columns.names.asked())]
        )
    if not options.fields:
        if words := [name for name in kept if columns.kind(name) != "number"]:
            request.note(f"Left out {listed(words)}: not numbers.")
        kept = [name for name in kept if name not in words]
        if len(kept) > MOST_UNNAMED_FIELDS and not any(columns.labels[name] for name in kept):
            raise too_wide(columns)
    if not kept and not sensors:
        raise InputError(
            f"No column of numbers is left as a field, of {listed(columns.present)}. "
            "A table needs one column for each axis, and one for each field."
        )
    return {name: columns.numbers(name) for name in filter(None, [*kept, *sensors])}


def _named_by_column(columns: Columns, roles: Roles, request: Request) -> dict[str, np.ndarray]:
    """Fields from a column of names and a column of values."""
    options = request.options
    numeric = [name for name in roles.rest if columns.kind(name) == "number"]
    if not roles.naming or not (options.values or len(numeric) == 1):
        raise InputError(
            "Give the column of field names with the option names, and the column of their values "
            f"with the option values. The columns are {listed(columns.present)}."
        )
    source = columns.names.find(options.values, "values") if options.values else numeric[0]
    values = columns.numbers(source)
    codes, labels = pd.factorize(columns[roles.naming[0]])
    if len(labels) > limits.MOST_FIELDS:
        raise InputError(f"{roles.naming[0]} holds {len(labels):,} names. Choose another column.")
    plain = replace(by_name_only(request), inputs=request.inputs)
    names = Names([str(label) for label in labels], plain)
    columns.units.update(names.units)
    axes = {roles.time or "", *roles.space}
    return {
        unused(name, axes): np.where(codes == names.names.index(name), values, np.nan)
        for name in names.kept(names.names)
    }


def _runs(columns: Columns, roles: Roles, placed: np.ndarray, request: Request) -> list[np.ndarray]:
    if not placed.any():
        raise InputError("No row has a value for every axis. Check the columns of the axes.")
    runs = [rows[placed[rows]] for rows in columns.split(roles.runs) if placed[rows].any()]
    if roles.runs:
        check_run_count(len(runs), roles.runs)
        request.note(f"Split into {counted(len(runs), 'run')} by {listed(roles.runs)}.")
    return runs


def _telling_apart(columns: Columns, roles: Roles) -> list[str]:
    """If rows share a time and place, the columns of labels or few values that separate them."""
    keys = [*filter(None, [roles.time]), *roles.space, *roles.runs, *roles.naming]
    if (count := columns.distinct(keys)) == len(columns):
        return []
    spare = [name for name in roles.rest if columns.kind(name) == "text"]
    for name in roles.rest:
        with contextlib.suppress(InputError):  # a column that is not used may hold anything
            if name not in spare and _is_setting(columns, keys, name):
                spare.append(name)
    return [name for name in spare if columns.distinct([*keys, name]) > count]


def _is_setting(columns: Columns, keys: list[str], name: str) -> bool:
    """Whether it has few values, and most of them meet at one time, as a slow reading's do not."""
    count, times = columns.distinct([name]), columns.distinct(keys)
    return 3 * count <= len(columns) and columns.distinct([*keys, name]) >= 0.5 * count * times


def _restarted(
    columns: Columns, time: str, runs: list[np.ndarray], fields: list[str], request: Request
) -> list[np.ndarray]:
    """Series that lie one below another. Sorting by time would shuffle them into one."""
    times = columns.distinct([time])
    known = [name for name in fields if name in columns.labels]
    if times < len(columns) - len(runs) and times == columns.distinct([time, *known]):
        return runs  # the rows that share a time agree, so this is one series
    parts = [rows[part] for rows in runs for part in stretches(columns[time][rows])]
    if len(parts) > len(runs):
        check_run_count(len(parts), [time])
        request.note(f"Split into {counted(len(parts), 'run')} where the time starts again.")
    return parts


def _join_sensors(
    axes: dict[str, np.ndarray],
    arrays: dict[str, tuple[tuple[str, ...], np.ndarray]],
    sensors: dict[str, float],
    columns: Columns,
    request: Request,
) -> None:
    """Replace the sensors' columns with one field on one more axis."""
    shape = tuple(map(len, axes.values()))
    if len(shape) != 1:
        raise InputError("The option sensors needs a table with one row for each time.")
    readings = np.stack([arrays.pop(name)[1] for name in sensors], axis=-1)
    name, axis = (unused(given_name(default, request), {*arrays, *axes}) for default in "ux")
    axes[axis] = np.array(list(sensors.values()))
    others = dict(arrays)
    arrays.clear()
    arrays.update({name: (tuple(axes), readings), **others})
    units = {columns.units[sensor] for sensor in sensors if sensor in columns.units}
    if len(units) > 1:
        raise InputError(f"The sensors are in {listed(sorted(units))}. Convert them to one unit.")
    if units:
        columns.units[name] = units.pop()
