"""Decide which columns of a table are time, space and run labels."""

import math
import re
from dataclasses import dataclass

from eqsmith.data.grids.axes import is_monotonic
from eqsmith.data.names import RUN_NAME, SPACE_NAMES, given_name, time_name, unused
from eqsmith.data.options import positions
from eqsmith.data.request import Request, listed
from eqsmith.data.tables.clocks import decode_times, joined_date
from eqsmith.data.tables.columns import Columns
from eqsmith.data.tables.pivoting import LEAST_COVER
from eqsmith.data.tables.time_column import find_time, second_clocks
from eqsmith.errors import InputError

SITE_NAME = re.compile(r"(sensor|station|probe|site|node|point|id)_?(id|no|number)?", re.IGNORECASE)
MOST_UNNAMED_FIELDS = 20
MATRIX_REMEDY = "give the axes of its rows and columns with the option axes, as in 'x=0:1,t=0:5'"


@dataclass(frozen=True)
class Roles:
    time: str | None
    space: list[str]
    runs: list[str]
    naming: list[str]  # the column that names each row's field, if any
    rest: list[str]


def assign_roles(columns: Columns, request: Request) -> Roles:
    options, find = request.options, columns.names.find
    time = find(request.time, "time") if request.time and not options.axes else None
    space = [find(key, "space") for key in options.space]
    runs = [find(key, "runs") for key in options.runs]
    naming = [find(options.names, "names")] if options.names else []
    if like := request.like:
        space = space or [name for name in like.space if name in columns.present]
        if not (time or options.axes) and like.time in columns.present:
            time = like.time
    claimed = [name for name in (time, *space, *runs, *naming) if name]
    if len(set(claimed)) < len(claimed):
        raise InputError(f"The options give one column two roles, among {listed(claimed)}.")
    wanted = [find(key, "fields") for key in options.fields]
    rest = [name for name in columns.present if name not in claimed]
    if not runs:
        runs = [name for name in rest if RUN_NAME.fullmatch(name) and name not in wanted]
        runs = [name for name in runs if 2 * columns.distinct([name]) <= len(columns)]
    if any(columns.labels.values()):
        for name in [n for n in rest if columns.is_index(n) and n not in wanted]:
            request.note(f"Left out {name}, which numbers the rows.")
            rest.remove(name)
    rest = [name for name in rest if name not in runs]

    if options.axes:
        key, text = options.pairs("axes")[0]
        if text and (columns.names.get(key) or request.time not in (None, key)):
            raise InputError(
                f"The table has a column {request.time or key} already. Drop the option axes; "
                "or, for a matrix, give the axes of both its rows and its columns."
            )
        time = given_name(key, request) if text else find(key, "axes")
        if text:
            columns[time] = positions(time, text, len(columns))

    if not time and time_name(rest) in (None, "T"):
        time = joined_date(columns, rest, request)
    free = [name for name in rest if not (like and name in like.fields)]
    time = time or find_time(columns, rest, [*runs, *naming], space, request)
    if time in rest and time not in free:
        time = None
    rest = [name for name in rest if name != time]
    if time and not options.axes:
        decode_times(columns, time, rest, request)
    keys = [*runs, *naming, *filter(None, [time])]
    if not space and 2 * columns.distinct(keys) <= len(columns):
        space = _space(columns, keys, [n for n in rest if n in free and n not in wanted], len(rest))
    for name in filter(None, [time, *space]):
        if columns.kind(name) == "text" or columns[name].dtype.kind in "bc":
            raise InputError(
                f"The axis {name} holds {str(columns[name][0])[:40]!r}, not numbers or dates. "
                "Choose another column, or write dates as 2024-01-31."
            )
    if time and not space and not wanted:
        clocks = second_clocks(
            columns,
            time,
            [n for n in rest if n in free and n not in columns.names.asked()],
            request,
        )
        rest = [name for name in rest if name not in clocks]
    if space and not wanted and (sites := list(filter(SITE_NAME.fullmatch, rest))):
        sites = [n for n in sites if columns.distinct([*space, n]) == columns.distinct(space)]
        sites = [name for name in sites if name not in (*space, *request.inputs)]
        rest = [name for name in rest if name not in sites]
        for name in sites:
            request.note(f"Left out {name}, which labels the positions.")
    if not time and not space and len(columns) > 1:
        if len(rest) > MOST_UNNAMED_FIELDS and not any(columns.labels.values()):
            raise too_wide(columns)
        raise InputError(
            "No column is time: none is called t or time, and the first does not steadily rise "
            f"or fall. Name one of {listed(columns.present)} with the option time; or give the "
            f"times with the option axes, as in 't=0::0.1'. For a bare matrix, {MATRIX_REMEDY}. "
            "For a static field, name the columns of positions with the option space."
        )
    return Roles(time, space, runs, naming, [name for name in rest if name not in space])


def too_wide(columns: Columns) -> InputError:
    return InputError(
        f"The table has {len(columns):,} rows, {len(columns.present):,} columns and no header. For "
        f"a matrix, {MATRIX_REMEDY}. Otherwise choose columns with the option fields or sensors."
    )


def _space(columns: Columns, keys: list[str], free: list[str], spare: int) -> list[str]:
    """Those of x, y and z that hold positions rather than values."""
    space: list[str] = []
    for name in sorted((name for name in free if name.lower() in SPACE_NAMES), key=str.lower):
        if columns.kind(name) != "number" or len(space) + 1 >= spare:
            break
        sites = columns.distinct([*space, name])
        needed = columns.distinct([*keys, *space]) < len(columns)
        if not (needed or (space and sites == columns.distinct(space))):
            break
        space.append(name)
    if not space or 2 * (sites := columns.distinct(space)) <= len(columns):
        return space
    # Positions that never come again are states that change with time, unless they form a lattice.
    if len(space) == 1:
        return space if keys and is_monotonic(columns[space[0]]) else []
    lattice = math.prod(columns.distinct([name]) for name in space)
    return space if sites >= LEAST_COVER * lattice else []


def time_axis_name(columns: Columns, time: str, request: Request) -> str:
    """A time column without a header is called t."""
    if columns.labels.get(time, time) or time != f"c{list(columns.labels).index(time)}":
        return time
    return unused(given_name("t", request), columns.labels)
