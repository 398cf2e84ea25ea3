"""Columns as they were stored, before anything is known of their meaning."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from eqsmith.data import limits
from eqsmith.data.grids.axes import is_regular
from eqsmith.data.names import name_and_unit, time_name
from eqsmith.data.request import Request
from eqsmith.data.tables.cells import cleaned, kind


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame  # columns and rows are numbered from 0
    labels: list[str]  # empty where a column has no header
    decimal: str | None = None  # the decimal mark, where the file shows it
    has_margins: bool = True  # blank columns at its sides are not part of it
    across: str = ""  # what the labels are values of, if that is known

    @classmethod
    def of(cls, data: Any) -> Self:
        """A DataFrame or Series. An index that means something becomes the first columns."""
        frame = data.to_frame(data.name or "u") if isinstance(data, pd.Series) else data
        counting = list(frame.columns) == list(range(frame.shape[1]))
        labels = ["" if counting else _label(column) for column in frame.columns]
        cells = frame.set_axis(range(len(labels)), axis=1).reset_index(drop=True)
        index = frame.index
        if _index_has_meaning(frame, labels):
            levels = [
                (_label(name), index.get_level_values(level))
                for level, name in enumerate(index.names)
                if name is None or _label(name) not in labels
            ]
            for place, (label, values) in enumerate(levels):
                cells.insert(place, -1 - place, values)
                labels.insert(place, label)
        cells = cells.set_axis(range(len(labels)), axis=1)
        for place in (p for p, each in enumerate(cells.dtypes) if isinstance(each, pd.ArrowDtype)):
            cells[place] = cells[place].array.__arrow_array__().to_pandas(date_as_object=False)
        return cls(cells, labels, has_margins=False, across=_label(frame.columns.name))

    def upright(self, request: Request) -> Self:
        """With a column for each variable, if it has a row for each."""
        rows, width = self.cells.shape
        if any(self.labels) or not 0 < rows < width or width < limits.SERIES:
            return self
        heads = self.cells[0].tolist()
        named = all(isinstance(head, str) and kind(cleaned(head)) == "text" for head in heads)
        if not named and (rows >= limits.SERIES or width < 3 * rows):
            return self
        cells = self.cells.iloc[:, int(named) :].T.reset_index(drop=True).infer_objects()
        if named:
            if not time_name(name_and_unit(head)[0] for head in heads):
                return self
        elif not (request.options.axes or is_regular(cells.iloc[:, 0].to_numpy())):
            return self
        request.note("Each row of the table was read as a variable.")
        labels = heads if named else [""] * rows
        return replace(self, cells=cells.set_axis(range(rows), axis=1), labels=labels)


def _label(column: object) -> str:
    if isinstance(column, tuple):
        return " ".join(filter(None, map(_label, column)))
    return "" if column is None or str(column).startswith("Unnamed: ") else str(column)


def _index_has_meaning(frame: pd.DataFrame, labels: list[str]) -> bool:
    index = frame.index
    if any(name is not None for name in index.names):
        return True
    if frame.empty or time_name(name_and_unit(label)[0] for label in labels) not in (None, "T"):
        return False
    if index.dtype.kind not in "iu":
        return True
    # Whole numbers may be years, or the row numbers that remain after a selection.
    first = np.asarray(frame.iloc[:, 0])
    clock = len(labels) > 1 and (first.dtype.kind in "Mm" or is_regular(first))
    return bool(index.min() > len(index) and index.is_monotonic_increasing and not clock)
