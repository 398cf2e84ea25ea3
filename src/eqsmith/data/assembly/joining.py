"""From the readers' grids to validated observations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eqsmith.data import limits
from eqsmith.data.assembly.contents import informative, with_real_fields
from eqsmith.data.assembly.tidying import shortfall, squeezed, tidied, with_numeric_times
from eqsmith.data.grids.grid import Grid
from eqsmith.data.names import unambiguous
from eqsmith.data.observations import Observations, Run
from eqsmith.data.request import Request, counted, listed
from eqsmith.data.units import are_equal_units
from eqsmith.data.view import View
from eqsmith.errors import InputError
from eqsmith.memory import require_memory
from eqsmith.model import Domain


def assemble(grids: Sequence[Grid], request: Request) -> Observations:
    _check_alike(grids)
    for old, _ in request.options.pairs("rename"):
        if old not in request.renamed:
            known = listed([*grids[0].axes, *grids[0].fields])
            raise InputError(f"Unknown name {old!r} in rename. The names are {known}.")
    grids = [tidied(grid, request) for grid in with_numeric_times(grids, request)]
    grids = _large_enough(grids, request)
    first = grids[0]
    for names, most, kind, remedy in (
        (first.fields, limits.MOST_FIELDS, "fields", "fields or sensors"),
        (first.axes, limits.MOST_AXES, "axes", "where or runs"),
    ):
        if len(names) > most:
            raise InputError(
                f"There are {len(names)} {kind}, and the limit is {most}. Use the option {remedy}."
            )
    grids = with_real_fields(grids, request)
    offered = list(grids[0].fields)
    grids, given = informative(grids, request)
    fields = list(grids[0].fields)
    axes = tuple(sorted(first.axes, key=lambda axis: axis != first.time))
    rate_axis = request.like.axes[0] if request.like else first.time or "t"
    new = unambiguous(fields, axes, first.time, rate_axis if request.state else None)
    for old, name in new.items():
        request.note(f"{old} would read as a derivative or a function, so it is called {name}.")

    def renamed(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(new.get(name, name) for name in names)

    for key in request.inputs:
        given += _input_fields(key, [*offered, *new.values()], request)
    runs = tuple(
        Run(
            dict(zip(renamed(axes), (grid.axes[axis] for axis in axes), strict=True)),
            {new.get(name, name): _values(grid.fields[name].ordered(axes)) for name in fields},
        )
        for grid in grids
    )
    units = _shared_units(grids, [*axes, *fields])
    observations = Observations(
        Domain(renamed(fields), space=renamed(axes)),
        runs,
        tuple(request.notes),
        {new.get(name, name): unit for name, unit in units.items()},
        first.origin if all(grid.origin == first.origin for grid in grids) else None,
        first.calendar,
        request.constants,
    )
    inputs = [name for name in renamed(given) if name in observations.domain.fields]
    observations = with_roles(observations, first.time and renamed([first.time])[0], inputs)
    notes = [overview(observations), *observations.notes]
    if first.time is None:
        notes.append(
            f"No axis is time, so the problem is static, on {listed(renamed(axes))}. If one of "
            "them is, name it with the option time."
        )
    return replace(observations, notes=tuple(notes))


def with_roles(data: Observations, time: str | None, inputs: Sequence[str]) -> Observations:
    """The observations with this time axis, and with these inputs besides their own."""
    domain = data.domain
    for option, wanted, known in (("time", [time], domain.axes), ("inputs", inputs, domain.fields)):
        for name in wanted:
            if name is not None and name not in known:
                raise InputError(f"Unknown name {name!r} in {option}. Choose from {listed(known)}.")
    time = time or domain.time
    new = Domain(
        domain.fields,
        time,
        tuple(axis for axis in domain.axes if axis != time),
        tuple(name for name in domain.fields if name in (*inputs, *domain.inputs)),
    )
    if not new.modelled:
        raise InputError(f"Every field is an input: {listed(new.fields)}. Leave one to model.")
    if new.axes == domain.axes:
        return data if new == domain else replace(data, domain=new)

    def turned(run: Run) -> Run:
        whole = {axis: range(len(run.axes[axis])) for axis in new.axes}
        fields = {n: _values(View(values, domain.axes, whole)) for n, values in run.fields.items()}
        return Run({axis: run.axes[axis] for axis in new.axes}, fields)

    return replace(data, domain=new, runs=tuple(map(turned, data.runs)), time_origin=None)


def _values(view: View) -> Any:
    if view.lazy:
        return view
    if view.source.dtype.kind != "f":
        require_memory(view.size * view.dtype.itemsize, "Converting a field to floats")
    return np.asarray(view)


def _input_fields(key: str, fields: list[str], request: Request) -> list[str]:
    names = [
        part
        for name in ([key] if key in fields else request.aliases.get(key, [key]))
        for part in ([name] if name in fields else request.aliases.get(name, [name]))
    ]
    if not set(names) <= set(fields):
        raise InputError(f"Unknown field {key!r} in inputs. The fields are {listed(fields)}.")
    return names


def _large_enough(grids: Sequence[Grid], request: Request) -> list[Grid]:
    single = [a for a in grids[0].axes if all(len(grid.axes[a]) == 1 for grid in grids)]
    grids = [squeezed(grid, single, request) for grid in grids]
    reasons = [None if request.state else shortfall(grid) for grid in grids]
    if all(reasons):
        raise InputError(
            f"Too few samples: {reasons[0]}. Give more data; or, if a short dimension is not an "
            "axis, name it in the option runs, names or where."
        )
    for index, reason in enumerate(reasons):
        if reason:
            request.note(f"Left out run {index}: {reason}.")
    return [grid for grid, reason in zip(grids, reasons, strict=True) if not reason]


def _check_alike(grids: Sequence[Grid]) -> None:
    def names(grid: Grid) -> tuple[object, ...]:
        return set(grid.fields), set(grid.axes), grid.time

    def described(grid: Grid) -> str:
        return f"the fields {listed(grid.fields)} on {listed(grid.axes)}"

    for index, grid in enumerate(grids):
        if names(grid) != names(grids[0]):
            raise InputError(
                f"Run {index} has {described(grid)}, but run 0 has {described(grids[0])}. "
                "Make the names agree with the options fields and rename."
            )


def _shared_units(grids: Sequence[Grid], names: list[str]) -> dict[str, str]:
    units = {}
    for name in names:
        stated = list(dict.fromkeys(filter(None, (grid.units.get(name) for grid in grids))))
        if not all(are_equal_units(unit, stated[0]) for unit in stated[1:]):
            raise InputError(f"The runs give {name} in {listed(stated)}. Convert to one unit.")
        if stated:
            units[name] = stated[0]
    return units


def overview(data: Observations) -> str:
    """The first of the notes."""

    def span(axis: str) -> str:
        each = [run.axes[axis] for run in data.runs]
        fewest, most = min(map(len, each)), max(map(len, each))
        count = counted(most, "sample") if fewest == most else f"{fewest} to {most} samples"
        low, high = min(p[0] for p in each), max(p[-1] for p in each)
        return f"{axis} ({count}, {low:g} to {high:g})"

    runs = f" in {len(data.runs)} runs" if len(data.runs) > 1 else ""
    text = f"Read {listed(data.domain.fields)} on {listed(map(span, data.domain.axes))}{runs}"
    loaded = [v for run in data.runs for v in run.fields.values() if isinstance(v, np.ndarray)]
    missing = sum(int(np.isnan(values).sum()) for values in loaded)
    return text + (f", with {counted(missing, 'missing value')}." if missing else ".")
