"""Tables that hold one field as a matrix, with or without positions along their edges."""

import re
from dataclasses import replace

import numpy as np

from eqsmith.data.grids.arrays import from_arrays
from eqsmith.data.grids.grid import Grid
from eqsmith.data.names import SPACE_NAMES, name_and_unit
from eqsmith.data.request import Request, counted
from eqsmith.data.tables.cells import POSITION, header_positions, kind
from eqsmith.data.tables.columns import Columns
from eqsmith.data.tables.table import Table
from eqsmith.errors import InputError


def matrix_axes(table: Table, request: Request) -> tuple[str, ...]:
    """The axes of the rows and the columns, if the options or the table itself name both."""
    options = request.options
    if len(options.axes) > 1:
        return options.axes
    corner, *heads = table.labels or [""]
    chosen = options.axes or options.fields or options.sensors or options.space or options.runs
    if chosen or header_positions(heads) is None:
        return ()
    down, _, across = (part.strip() for part in corner.partition("\\"))
    stated = POSITION.fullmatch(heads[0])
    across = across or table.across or (stated and stated["name"]) or ""
    if down and across:
        return down, across
    if name_and_unit(down)[0].lower() in SPACE_NAMES and not request.time:
        raise InputError(
            f"The rows lie along {down}, but nothing says what the numbers in the header are. "
            f"Name the axes of the rows and the columns with the option axes, as in '{down},t'."
        )
    return ()


def from_matrix(table: Table, axes: tuple[str, ...], request: Request) -> list[Grid]:
    columns = Columns(table, request)
    names = list(columns.labels)
    if table.has_margins:
        names = names[names.index(columns.present[0]) : names.index(columns.present[-1]) + 1]
    if margins := len(columns.labels) - len(names):
        request.note(
            f"Left out {counted(margins, 'blank column')} beside the matrix. "
            "If samples are missing there, write nan."
        )
    corner, *heads = (columns.labels[name] for name in names)
    across = None if re.search(r"\d", corner) else header_positions(heads)
    if across is None and 2 * sum(kind(head) == "number" for head in heads) > len(heads) > 0:
        raise InputError(
            f"The row that starts with {corner[:40]!r} is neither all numbers nor a header of "
            "positions. Correct or delete it."
        )
    edges = {}
    if across is not None and len(axes) == 2:
        down, along = (axis.partition("=")[0].strip() for axis in axes)
        edges = {down: columns[names.pop(0)], along: across}
    kept = [n for n in columns.names.kept(names) if not (any(heads) and columns.is_index(n))]
    if edges:
        edges[along] = edges[along][[names.index(name) for name in kept]]
    if blank := len(set(kept) - set(columns.present)):
        request.note(f"Took {counted(blank, 'blank column')} for missing values.")
    matrix = np.column_stack([columns.numbers(name) for name in kept])
    options = replace(request.options, axes=axes, fields=(), where=(), rows=None)
    return from_arrays({"u": matrix, **edges}, replace(request, options=options))
