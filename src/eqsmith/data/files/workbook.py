"""Spreadsheets."""

from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from eqsmith.data import limits
from eqsmith.data.files.layout import HEAD_ROWS, data_rows, find_layout
from eqsmith.data.request import Request, listed
from eqsmith.data.tables.cells import cleaned, decimal_marks
from eqsmith.data.tables.table import Table
from eqsmith.errors import InputError
from eqsmith.memory import require_memory


def read_workbook(path: Path, request: Request) -> Table:
    require_memory(8 * limits.unpacked_size(path), "Reading the workbook")
    merges = {} if path.suffix.lower() == ".ods" else {"load_merged_cells": True}
    with CalamineWorkbook.from_path(path) as book:
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        if (wanted := request.options.sheet) is not None:
            known = {str(index): name for index, name in enumerate(names)} | {n: n for n in names}
            if wanted not in known:
                raise InputError(f"Unknown sheet {wanted!r}. The sheets are {listed(names)}.")
            return _table(book.get_sheet_by_name(known[wanted], **merges), request)
        visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        chosen = max(
            visible or names,
            key=lambda name: (
                len(visible) > 1 and _rows(book.get_sheet_by_name(name, **merges), request)
            ),
        )
        if len(names) > 1:
            request.note(f"Read the sheet {chosen!r} of {listed(names)}; the option sheet chooses.")
        return _table(book.get_sheet_by_name(chosen, **merges), request)


def _rows(sheet: Any, request: Request) -> int:
    """Of its table, up to as many as a series has."""
    with suppress(InputError):
        return min(len(_table(sheet, replace(request, notes=[]), HEAD_ROWS).cells), limits.SERIES)
    return 0


def _table(sheet: Any, request: Request, most: int | None = None) -> Table:
    rows = sheet.to_python(skip_empty_area=False, nrows=most)
    whole = pd.DataFrame([list(map(_value, row)) for row in rows], dtype=object)
    used = whole.notna().any()
    if len(request.options.axes) > 1:  # a blank column within a matrix has a position
        used = used.cummax() & used[::-1].cummax()
    head = whole.loc[:, used].head(HEAD_ROWS).to_numpy()
    layout = find_layout([["" if pd.isna(c) else cleaned(c) for c in row] for row in head], request)
    for (top, left), (bottom, right) in _merged(sheet):
        if layout.start <= top < len(whole) and left < whole.shape[1]:
            whole.iloc[top : bottom + 1, left : right + 1] = whole.iat[top, left]
    cells = whole.loc[layout.start :, used].set_axis(range(used.sum()), axis=1)
    body = data_rows(cells, layout, request).apply(_durations).infer_objects()
    marks = decimal_marks(cleaned(c) for c in head[layout.start :].flat if isinstance(c, str))
    decimal = marks.pop() if len(marks) == 1 else None
    return Table(body, layout.labels or [""] * cells.shape[1], decimal)


def _merged(sheet: Any) -> list[Any]:
    with suppress(MergedCellsNotSupported):  # in OpenDocument
        return sheet.merged_cell_ranges
    return []


def _value(cell: Any) -> Any:
    if type(cell) is date:
        return datetime.combine(cell, time())
    return (
        int(cell)
        if isinstance(cell, float) and cell % 1 == 0 and abs(cell) < 2**53
        else None
        if cell == ""
        else cell
    )


def _durations(column: pd.Series) -> pd.Series:
    """From 24 hours on, a cell that is formatted as a time arrives as a date in 1900."""

    def elapsed(cell: Any) -> Any:
        if isinstance(cell, datetime) and cell.year == 1900:  # sheets give 1900 a leap day
            return cell - datetime(1899, 12, 31 if cell.month < 3 else 30)
        return pd.Timedelta(cell.isoformat()) if isinstance(cell, time) else cell

    return column.map(elapsed) if any(isinstance(cell, time) for cell in column) else column
