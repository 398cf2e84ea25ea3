"""Each run's axes as numbers: in order, cut to the chosen ranges and freed of rounding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eqsmith.calendars import SECOND, SECONDS
from eqsmith.data import limits
from eqsmith.data.grids.axes import is_monotonic, snapped
from eqsmith.data.grids.grid import Grid
from eqsmith.data.options import number
from eqsmith.data.request import Request, counted, listed
from eqsmith.errors import InputError


def with_numeric_times(grids: Sequence[Grid], request: Request) -> list[Grid]:
    """Dates and durations as numbers, with one unit and one origin for all runs."""
    grids = list(grids)
    for axis in grids[0].axes:
        kinds = {grid.axes[axis].dtype.kind for grid in grids}
        if not kinds & set("Mm"):
            continue
        if len(kinds) > 1 or len({grid.calendar.name for grid in grids}) > 1:
            raise InputError(f"The runs give {axis} in different calendars or forms. Use one.")
        known = [np.unique(grid.axes[axis][np.isfinite(grid.axes[axis])]) for grid in grids]
        if not all(map(len, known)):
            raise InputError(f"The axis {axis} has only missing values. Check that column.")
        zero: Any = min(times[0] for times in known) if kinds == {"M"} else np.timedelta64(0, "s")
        steps = np.concatenate([np.diff(times) / SECOND for times in known])
        step = np.median(steps) if len(steps) else 0.0
        unit = request.options.time_unit or next(
            (unit for unit in ("d", "h", "min") if step >= 0.99 * SECONDS[unit]), "s"
        )
        origin = grids[0].calendar.text(zero) if kinds == {"M"} else None
        request.note(f"{axis} is counted in {unit}" + (f" from {origin}." if origin else "."))
        grids = [
            replace(
                grid.placed(axis, (grid.axes[axis] - zero) / SECOND / SECONDS[unit]),
                units={**grid.units, axis: unit},
                origin=origin or grid.origin,
            )
            for grid in grids
        ]
    return grids


def in_order(grid: Grid, axis: str, request: Request) -> Grid:
    """The grid with this axis finite and rising."""
    positions = np.asarray(grid.axes[axis].real, float)
    grid = grid.placed(axis, positions)
    known = np.isfinite(positions)
    if known.all() and (len(positions) < 2 or is_monotonic(positions)):
        falling = len(positions) > 1 and positions[0] > positions[1]
        return grid.select(axis, slice(None, None, -1)) if falling else grid
    if not known.all():
        request.note(f"Left out {counted(int((~known).sum()), 'sample')} with no value of {axis}.")
    grid = grid.select(axis, np.argsort(np.where(known, positions, np.inf))[: known.sum()])
    positions = grid.axes[axis]
    if len(repeats := positions[1:][np.diff(positions) == 0]):
        cause = "is constant, at" if positions[0] == positions[-1] else "repeats the value"
        raise InputError(
            f"The axis {axis} {cause} {repeats[0]:g}. Give each sample its own position, "
            "and pass separate runs as a list."
        )
    return grid


def within_ranges(grid: Grid, request: Request) -> Grid:
    for key, text in request.options.pairs("ranges"):
        axis = next((a for a in (key, *request.aliases.get(key, ())) if a in grid.axes), None)
        if axis is None:
            raise InputError(f"Unknown axis {key!r} in ranges. The axes are {listed(grid.axes)}.")
        ends = [end.strip() for end in text.split(".." if ".." in text else ":")]
        if len(ends) != 2:
            raise InputError(f"Cannot read the range {text!r}. Write low:high, or low..high.")
        low, high = (
            _position(end, grid, axis) if end else default
            for end, default in zip(ends, (-np.inf, np.inf), strict=True)
        )
        positions = grid.axes[axis]
        slack = 1e-4 * np.diff(positions).min() if len(positions) > 1 else 0.0
        start, stop = (
            positions.searchsorted(low - slack),
            positions.searchsorted(high + slack, "right"),
        )
        if start >= stop:
            raise InputError(
                f"No sample has {axis} in {text}: it goes from {positions[0]:g} to "
                f"{positions[-1]:g}. Change the option ranges."
            )
        request.note(f"Kept {stop - start:,} of {len(positions):,} samples along {axis}: {text}.")
        grid = grid.select(axis, slice(start, stop))
    return grid


def _position(text: str, grid: Grid, axis: str) -> float:
    if grid.origin and grid.units.get(axis) in SECONDS and text[:4].isdigit() and text[4:5] == "-":
        return grid.calendar.seconds(text, grid.origin) / SECONDS[grid.units[axis]]
    return number(text, "ranges")


def squeezed(grid: Grid, single: list[str], request: Request) -> Grid:
    """The grid without the axes of one sample."""
    for axis in single:
        if not (request.state and axis == grid.time):
            request.note(f"{axis} has a single sample, so it is not an axis.")
            grid = grid.select(axis, 0)
    return grid


def tidied(grid: Grid, request: Request) -> Grid:
    """The grid with sorted axes, cut to the chosen ranges and freed of rounding."""
    for axis in grid.axes:
        if axis in grid.unplaced and len(grid.axes[axis]) > 1:
            raise InputError(
                f"The dimension {axis} ({len(grid.axes[axis])} samples) has no positions. Give "
                f"them with the option axes, as in '{axis}=0:1'; or, if it is not an axis, name it "
                "in the option runs or names."
            )
        grid = in_order(grid, axis, request)
        if not len(grid.axes[axis]):
            raise InputError(f"There are no samples along {axis}. Check the data and the options.")
    grid = within_ranges(grid, request)
    for axis, positions in grid.axes.items():
        if (even := snapped(positions)) is not positions:
            request.note(f"The steps of {axis} were uneven only by rounding, and were made even.")
            grid = grid.placed(axis, even)
    return grid


def shortfall(grid: Grid) -> str | None:
    """Why the run is too small to use, if it is."""
    if not grid.axes:
        return f"there is one sample, and at least {limits.FEWEST_TIMES} are needed"
    for axis, positions in grid.axes.items():
        alone = axis == grid.time or len(grid.axes) == 1
        fewest = limits.FEWEST_TIMES if alone else limits.FEWEST_POSITIONS
        if len(positions) < fewest:
            return (
                f"{axis} has {counted(len(positions), 'sample')}, and at least {fewest} are needed"
            )
    return None
