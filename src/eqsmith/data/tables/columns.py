"""A table's columns by name, converted only when they are used."""

import numpy as np
import pandas as pd

from eqsmith.calendars import Calendar
from eqsmith.data.grids.axes import ticks
from eqsmith.data.grids.dimensions import conditions, matching
from eqsmith.data.names import COUNTER_NAME, Names, name_and_unit
from eqsmith.data.request import Request
from eqsmith.data.tables.cells import MISSING, column_kind, converted, zones
from eqsmith.data.tables.table import Table
from eqsmith.errors import InputError

MISSING_CODES = (-99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, 999.9, 9999, 99999)


class Columns:
    """The rows that the options keep."""

    def __init__(self, table: Table, request: Request) -> None:
        self.names = Names(table.labels, request)
        self.labels = dict(zip(self.names.names, self.names.labels, strict=True))
        self.units = dict(self.names.units)
        self._options, self._note = request.options, request.note
        self._decimal = request.options.decimal or table.decimal
        self._values: dict[str, np.ndarray] = {}
        cells = table.cells.set_axis(self.names.names, axis=1)
        # Blank columns keep their numbers, so that the user can count columns as they look.
        self.present = [n for n in self.labels if self.labels[n] or cells[n].notna().any()]
        self._cells = cells.iloc[request.options.row_slice()]
        for name, wanted in conditions(self.names, request).items():
            as_text = self.kind(name) == "number" and any(map(MISSING.fullmatch, wanted))
            values = self.text(name).to_numpy() if as_text else self[name]
            self._cells = self._cells[matching(values, wanted, name, self.calendar(name))]
            self._values.clear()
        if not len(self) or not self.present:
            raise InputError("The table has no rows of data. Check the data and the option rows.")
        if len(self) < len(cells):
            request.note(f"Kept {len(self):,} of {len(cells):,} rows.")

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._values:
            column = self._cells[name]
            self._values[name], unit = converted(
                column, name, self._decimal, self._options.day_first
            )
            if unit:
                self.units.setdefault(name, unit)
        return self._values[name]

    def __setitem__(self, name: str, values: np.ndarray) -> None:
        self._values[name] = values

    def numbers(self, name: str) -> np.ndarray:
        """A field's values, with NaN for a code such as -9999 that lies far from all the rest."""
        if self.kind(name) != "number":
            raise InputError(
                f"The column {name} holds {str(self[name][0])[:40]!r}, not numbers. "
                "Choose other columns with the option fields."
            )
        values = self[name]
        coded = np.isin(values, MISSING_CODES)
        if coded.any() and (rest := values[np.isfinite(values) & ~coded].real.astype(float)).size:
            far = coded & (np.abs(values - np.median(rest)) > 3 * np.ptp(rest))
            if far.any() and np.ptp(rest):
                self._note(f"{values[far][0]:g} was taken to mark a missing value.")
                return np.where(far, np.nan, values)
        return values

    def kind(self, name: str) -> str:
        return column_kind(self._cells[name]) if name in self._cells else "number"

    def text(self, name: str) -> pd.Series:
        """The cells as they were written. Empty for a column of numbers, or one made here."""
        cells = self._cells.get(name, pd.Series(np.zeros(len(self))))
        return (
            cells.fillna("").astype(str).str.strip()
            if cells.dtype.kind == "O"
            else pd.Series([""] * len(self))
        )

    def stem(self, name: str) -> str:
        """The header without its unit."""
        return name_and_unit(self.labels.get(name, name))[0]

    def calendar(self, name: str | None) -> Calendar:
        is_dated = name and self.kind(name) == "date"
        return Calendar(zones=zones(self._cells[name]) if is_dated else ())

    def split(self, names: list[str]) -> list[np.ndarray]:
        """The rows of each combination of these columns' values."""
        order = np.argsort(codes := self.codes(names), kind="stable")
        return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)

    def codes(self, names: list[str]) -> np.ndarray:
        """A number for each combination of these columns' values, in order of appearance."""
        codes = np.zeros(len(self), np.int64)
        for name in names:
            own, distinct = pd.factorize(self[name], use_na_sentinel=False)
            codes = pd.factorize(codes * len(distinct) + own)[0]
        return codes

    def distinct(self, names: list[str]) -> int:
        return int(self.codes(names).max()) + 1

    def is_index(self, name: str, named: bool = False) -> bool:
        """Whether it holds the numbers of the rows. Unless ``named``, it must have no real name."""
        column = self._cells[name]
        named = named or self.labels[name].lower() in ("", "index", "id", "row", "no", "#")
        return named and column.dtype.kind in "iu" and (column - column.index).isin((0, 1)).all()

    def counts_rows(self, name: str) -> bool:
        """Whether it is named as a counter, and mostly takes one whole step."""
        if not COUNTER_NAME.fullmatch(self.stem(name)) or self.kind(name) != "number":
            return False
        return ticks(self[name]) and not (np.modf(self[name].real.astype(float))[0] > 0).any()
