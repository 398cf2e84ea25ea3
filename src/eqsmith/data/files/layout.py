"""Find the header and the data among the rows of a sheet or a text file."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eqsmith.data import limits
from eqsmith.data.names import name_and_unit, time_name
from eqsmith.data.request import Request, counted
from eqsmith.data.tables.cells import cleaned, header_positions, kind
from eqsmith.errors import InputError

HEAD_ROWS = 400
JUDGED_COLUMNS = 40
VALUES = ("number", "date", "duration")
UNIT = re.compile(
    r"|-|1|\[.*\]|\(.*\)|(?:(?:[kmμunc]?(?:s|m|g|V|A|Hz|Pa|N|W|J|mol|[lL])|sec|min|h|d|rad|deg|K"
    r"|°[CF]?|%|ppm|(?:second|minute|hour|day|year)s)(?:\^?-?\d)?[/* ]?)+"
)
NOT_A_NUMBER = re.compile("nan?", re.IGNORECASE)
Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    labels: list[str]  # empty if there is no header
    numeric: list[int]  # columns that hold numbers or dates


def find_layout(rows: Sequence[Row], request: Request) -> Layout:
    """``rows`` are the first rows' cleaned cells."""
    kinds = {
        index: [kind(cell) for cell in row[:JUDGED_COLUMNS]]
        for index, row in enumerate(rows)
        if any(row)
    }
    with_values = [row for row in kinds.values() if set(row) & set(VALUES)]
    if not with_values:
        raise InputError("No rows of numbers were found. Check that the export holds the data.")
    body = with_values[len(with_values) // 2 :]
    counts = [Counter(column) for column in itertools.zip_longest(*body)]
    numeric = [
        p for p, count in enumerate(counts) if sum(map(count.__getitem__, VALUES)) > count["text"]
    ]
    if not numeric:
        raise InputError("No column of numbers was found. Check the separators of the columns.")

    def tally(index: int) -> tuple[int, int]:
        cells = [kinds[index][place] for place in numeric if place < len(kinds[index])]
        return sum(cell in VALUES for cell in cells), cells.count("text")

    def is_data(index: int) -> bool:
        values, words = tally(index)
        return not words and 2 * values >= len(numeric)

    def may_be_data(index: int) -> bool:
        lead = kinds[index][numeric[0] : numeric[0] + 1]
        if is_counted(request) and all(NOT_A_NUMBER.fullmatch(cell) for cell in rows[index]):
            return True
        return bool(set(lead) & set(VALUES)) and len(rows[index]) > numeric[-1]

    filled = list(kinds)
    steady = [p for p in range(len(filled)) if all(map(is_data, filled[p : p + 3]))]
    steady = steady or [p for p, index in enumerate(filled) if may_be_data(index) or is_data(index)]
    first = steady[0] if steady else len(filled) - 1
    while first and (may_be_data(filled[first - 1]) or is_data(filled[first - 1])):
        first -= 1
    if first > 1 and tally(filled[first - 2]) == (0, len(numeric)):
        values, words = tally(filled[first - 1])
        if values >= words and header_positions(rows[filled[first - 1]][1:]) is None:
            first -= 1  # a damaged first row, just under the header
    if first + 1 < len(filled) and _heads_a_matrix(rows[filled[first]], first > 0):
        first += 1
    above = [rows[index] for index in filled[:first]]
    labels, used = _header(above, numeric)
    if skipped := len(above) - used:
        request.note(f"Skipped {counted(skipped, 'line')} above the table.")
    return Layout(filled[first], labels, numeric)


def is_counted(request: Request) -> bool:
    """Whether rows get their positions from their order, so that none may be lost."""
    return any(text for _, text in request.options.pairs("axes")[:1])


def _heads_a_matrix(row: Row, has_header: bool) -> bool:
    counts = len(row) > limits.FEWEST_POSITIONS and list(row) == list(map(str, range(len(row))))
    return not has_header and (counts or (not row[0] and header_positions(row[1:]) is not None))


def _header(above: list[Row], numeric: list[int]) -> tuple[list[str], int]:
    """The labels, and the number of rows that they take."""

    def words(row: Row) -> int:
        return sum(
            kind(row[place]) not in VALUES for place in numeric if any(row[place : place + 1])
        )

    def has_time(row: Row) -> bool:
        return time_name(name_and_unit(cell)[0] for cell in row) not in (None, "T")

    above = [row for row in above if not all(re.fullmatch("[-=_: ]*", cell) for cell in row)]
    if not above:
        return [], 0
    lower = list(above[-1])
    upper = list(above[-2]) if len(above) > 1 else []
    upper += [""] * (len(lower) - len(upper))
    if words(upper) == len(numeric) and (
        all(map(UNIT.fullmatch, lower)) or (has_time(upper) and not has_time(lower) and all(upper))
    ):
        units = [cell.strip("[]() -") for cell in lower] + [""] * len(upper)
        return [
            f"{name} [{unit}]" if unit and not name_and_unit(name)[1] else name
            for name, unit in zip(upper, units, strict=False)
        ], 2
    named = [bool(any(lower[place : place + 1])) for place in numeric]
    if header_positions(lower[numeric[0] + 1 :]) is not None:
        return ([] if lower[:2] == ["0", "1"] else lower), 1
    if not words(lower) or (len(numeric) > 1 and not any(named[1:])):
        return [], 0
    if len(set(lower)) < len(lower) and sum(map(bool, upper)) > 1:  # groups above repeated names
        groups = [next(filter(None, upper[place::-1]), "") for place in range(len(upper))]
        return [
            f"{group} {cell}" if cell and lower.count(cell) > 1 else cell or own
            for own, group, cell in zip(upper, groups, lower, strict=False)
        ], 2
    if not all(named) and sum(map(bool, upper)) > 1:
        return [cell or own for own, cell in zip(upper, lower, strict=False)], 2
    return lower, 1


def data_rows(cells: pd.DataFrame, layout: Layout, request: Request) -> pd.DataFrame:
    """The rows without blank ones, repeated headers, totals and footnotes."""
    cells = cells.dropna(how="all")
    if is_counted(request) and len(cells) and (blank := np.ptp(cells.index) + 1 - len(cells)):
        request.note(
            f"Left out {counted(blank, 'blank row')} before giving the rows their positions. "
            "If they stand for missing samples, write nan in them."
        )
    lead = cells[layout.numeric[0]]
    if lead.dtype.kind == "O":
        unread = lead[~lead.astype(str).str.match(r"[-+.]?\d").fillna(False).astype(bool)].dropna()
        wordy = [index for index, cell in unread.items() if kind(cleaned(cell)) == "text"]
        last = lead.drop(wordy).last_valid_index() or 0
        remarks = [
            index
            for index in wordy[:HEAD_ROWS]
            if index > last or not any(kind(cleaned(cell)) in VALUES for cell in cells.loc[index])
        ]
        if remarks:
            example = cleaned(lead[remarks[0]])[:40]
            request.note(f"Left out {counted(len(remarks), 'row')} of text, such as {example!r}.")
            cells = cells.drop(remarks)
    return cells.reset_index(drop=True)
