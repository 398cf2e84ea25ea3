"""From a reader's grid to runs whose every dimension is a physical axis."""

import itertools
import math
from dataclasses import replace

import numpy as np

from eqsmith.calendars import Calendar
from eqsmith.data import limits
from eqsmith.data.grids.grid import Grid
from eqsmith.data.names import FIELD_LABELS, RUN_NAME, Names, unused
from eqsmith.data.request import Request, counted, listed
from eqsmith.data.view import View
from eqsmith.errors import InputError


def matching(values: np.ndarray, wanted: list[str], name: str, calendar: Calendar) -> np.ndarray:
    """A mask of the values that equal one of the texts."""
    mask = np.zeros(len(values), bool)
    for text in wanted:
        try:
            if values.dtype.kind in "iuf":
                found = np.isclose(values, float(text), rtol=_tolerance(values), atol=0)
            elif values.dtype.kind == "M":
                found = values == calendar.instant(text)
            else:
                found = np.strings.strip(values.astype(str)) == text
        except ValueError:
            found = np.zeros(len(values), bool)
        if not found.any():
            known = listed(dict.fromkeys(values[:100_000].astype(str)))
            raise InputError(f"{name} is never {text!r}. In the option where, choose from {known}.")
        mask |= found
    return mask


def _tolerance(values: np.ndarray) -> float:
    return 8 * float(np.finfo(values.dtype).eps) if values.dtype.kind == "f" else 0.0


def conditions(names: Names, request: Request) -> dict[str, list[str]]:
    """The values that the option ``where`` allows, by name."""
    allowed: dict[str, list[str]] = {}
    for key, value in request.options.pairs("where"):
        allowed.setdefault(names.find(key, "where"), []).append(value)
    return allowed


def check_run_count(count: int, names: list[str]) -> None:
    if count > limits.MOST_RUNS:
        raise InputError(
            f"{listed(names)} would make {count:,} runs, and the limit is {limits.MOST_RUNS:,}. "
            "Choose some with the option where."
        )


def split_dimensions(grid: Grid, names: Names, request: Request) -> list[Grid]:
    """Turn dimensions that hold labels into fields or runs."""
    options = request.options
    for option in ("rows", "sensors", "values"):
        if getattr(options, option):
            raise InputError(f"The option {option} applies to tables. Use ranges, where or names.")

    def dimension(key: str, option: str) -> str:
        if (name := names.get(key) or key) not in grid.axes:
            raise InputError(
                f"Unknown dimension {key!r} in {option}. The dimensions are {listed(grid.axes)}."
            )
        return name

    for key, wanted in conditions(names, request).items():
        axis = dimension(key, "where")
        kept = np.flatnonzero(matching(grid.axes[axis], wanted, axis, grid.calendar))
        grid = grid.select(axis, kept if len(kept) > 1 else int(kept[0]))
    chosen = [dimension(key, "runs") for key in options.runs]
    space = [dimension(key, "space") for key in options.space]
    labels = [axis for axis, values in grid.axes.items() if values.dtype.kind not in "iufcMm"]
    if grid.time in labels:
        raise InputError(f"The time axis {grid.time} holds text. Give it numbers or dates.")
    naming = [axis for axis in labels if axis.lower() in FIELD_LABELS and axis not in chosen]
    for axis in [dimension(options.names, "names")] if options.names else naming:
        grid = as_fields(grid, axis, request)
    separating = [
        axis
        for axis in grid.axes
        if axis in (*chosen, *labels)
        or (RUN_NAME.fullmatch(axis) and axis not in (grid.time, *space))
    ]
    sizes = [len(grid.axes[axis]) for axis in separating]
    check_run_count(math.prod(sizes), separating)
    if separating:
        request.note(f"Split into {counted(math.prod(sizes), 'run')} by {listed(separating)}.")
    whole = {axis: range(len(positions)) for axis, positions in grid.axes.items()}
    settings = {a: View(grid.axes[a], (a,), whole) for a in separating if a in names.asked()}
    grid = replace(grid, fields=grid.fields | settings)
    runs = []
    for indices in itertools.product(*map(range, sizes)):
        run = grid
        for axis, index in zip(separating, indices, strict=True):
            run = run.select(axis, index)
        runs.append(run)
    return runs


def as_fields(grid: Grid, axis: str, request: Request) -> Grid:
    """One field for each label along ``axis``."""
    labels = grid.axes[axis]
    along = [name for name, view in grid.fields.items() if axis in view.stored]
    rest = grid.select(axis, 0)
    views = {name: view for name, view in rest.fields.items() if name not in along}
    for name in along:
        prefix = name if len(along) > 1 or labels.dtype.kind in "iuf" else ""
        parts = Names([f"{prefix}{label}" for label in labels], by_name_only(request)).names
        for index, part in enumerate(parts):
            views[unused(part, {*views, *rest.axes})] = grid.fields[name].select(axis, index)
        request.note(f"{name} was split along {axis} into the fields {listed(parts)}.")
    return replace(rest, fields=views)


def by_name_only(request: Request) -> Request:
    """The request for names made from values, to which column numbers do not refer."""
    rename = tuple(e for e in request.options.rename if not e.split("=")[0].strip().isdecimal())
    return replace(request, options=replace(request.options, rename=rename), inputs=())
