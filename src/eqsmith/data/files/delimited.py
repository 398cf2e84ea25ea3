"""CSV and other delimited text."""

import csv
import io
import math
import re
from collections import Counter
from pathlib import Path

import charset_normalizer
import pandas as pd

from eqsmith.data import limits
from eqsmith.data.files.layout import (
    HEAD_ROWS,
    VALUES,
    Layout,
    data_rows,
    find_layout,
    is_counted,
)
from eqsmith.data.request import Request
from eqsmith.data.tables.cells import cleaned, decimal_marks, kind
from eqsmith.data.tables.table import Table
from eqsmith.errors import InputError
from eqsmith.memory import require_memory

DELIMITERS = ("\t", ";", "|", ",", " ")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: small files fit several
COMMENT = re.compile(r"^[ \t]*(?:#(?!N/A|[A-Z/0]+[!?])|%|//)+(.*)$", re.MULTILINE)
HEAD_CHARACTERS = 2**21
# Where names hold the delimiter, they are parted by more than one space, or by a bare comma.
BETWEEN_NAMES = {" ": r"\s{2,}|\t", ",": r",(?! )"}
PADDED = re.compile(r"0\d{3}(\d\d)?")  # perhaps a time of day, so the zero is kept
REMARKS = re.compile(r"(note|comment|remark)s?|", re.IGNORECASE)


def read_delimited(path: Path, request: Request) -> Table:
    require_memory(8 * path.stat().st_size, "Reading the table")
    text = _decoded(path, request.options.encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    original = text[:HEAD_CHARACTERS].split("\n")[:HEAD_ROWS]
    if any(mark in text for mark in ("#", "%", "//")):
        text = COMMENT.sub("", text)
    text = re.sub(r"\A\"?sep=.\"?(?=\n)", "", text)
    if is_counted(request):  # a table of one column has "" for a missing value
        text = re.sub('^""$', "nan", text, flags=re.MULTILINE)
    lines = text[:HEAD_CHARACTERS].split("\n")
    lines = lines[: -1 if len(text) > HEAD_CHARACTERS else None][:HEAD_ROWS]
    delimiter = _delimiter(lines, request.options.decimal)
    widths = Counter(len(row) for row in _rows(lines, delimiter)[0][::-1] if any(row))
    usual = max(widths, key=widths.__getitem__, default=0)
    rows, starts = _rows([_quoted(line, delimiter, usual) for line in lines], delimiter)
    layout = find_layout(rows, request)
    body = [row for row in rows[layout.start :] if any(row)]
    usual = Counter(map(len, body)).most_common(1)[0][0]
    labels = layout.labels or _commented_header(original[: starts[layout.start]], delimiter, usual)
    if not labels and any(map(COMMENT.match, original[: starts[layout.start]])):
        request.note(f"The comment above the table is not {usual} names, so columns are numbered.")
    labels = _aligned(labels, body, usual, delimiter)
    _check_rows(text, body, usual, delimiter, layout)
    decimal = request.options.decimal or _decimal(body, delimiter)
    width = max(len(labels), *map(len, body))
    padded = {place for row in body for place, cell in enumerate(row) if PADDED.fullmatch(cell)}
    offset = sum(len(line) + 1 for line in lines[: starts[layout.start]])
    try:
        cells = pd.read_csv(
            io.BytesIO(text[offset:].encode()),
            sep=r"\s+" if delimiter == " " else delimiter,
            names=range(width),
            decimal=decimal if decimal and decimal != delimiter else ".",
            dtype=str if decimal == delimiter else dict.fromkeys(padded, str),
            skipinitialspace=True,
            skip_blank_lines=not is_counted(request),
            low_memory=False,
            keep_default_na=False,  # None and NA may be labels
            na_values=[""] if is_counted(request) else ["", "nan", "NaN"],
        )
    except pd.errors.ParserError as error:
        raise InputError(
            f"The rows do not form a table ({str(error).split('error: ')[-1].strip()}, counting "
            "from the first row of data). Give every row the same columns, and close every quote."
        ) from None
    return Table(data_rows(cells, layout, request), labels + [""] * (width - len(labels)), decimal)


def _decoded(path: Path, encoding: str | None) -> str:
    if encoding:
        try:
            return path.read_bytes().decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"The text is not {encoding} ({error}). Change the option encoding."
            ) from None
    matches = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=math.inf)
    text = str(min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=""))
    head = (text or path.read_bytes().decode("latin-1"))[:1000]
    if 50 * len(re.findall("[\0-\x08\x0e-\x19]", head)) > len(head):
        raise InputError(f"The file is not text, and its format is not known. {limits.FORMATS}")
    if not text:
        raise InputError("The text is not in a usual encoding. Give the option encoding.")
    return text.replace("\0", "\ufffd")  # pandas would end a number at a null


def _rows(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Cleaned cells, and the line on which each row starts."""
    if delimiter == " ":  # a unit in brackets belongs to the name before it
        lines = [re.sub(r"(?<=[^\W\d]) (?=[(\[])", "\xa0", line) for line in lines]
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, starts = [], [0]
    for row in reader:
        rows.append([cleaned(cell) for cell in row])
        starts.append(reader.line_num)
    return rows, starts


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The separator that leaves the most digits in cells that read as values."""
    with_digits = [line[:2000] for line in lines if re.search(r"\d", line)]
    sample = with_digits[len(with_digits) // 2 :][:30]

    def score(delimiter: str) -> tuple[int, bool]:
        rows, _ = _rows(sample, delimiter)
        cells = [cell for row in rows for cell in row if not cell.endswith(",")]
        digits = sum(sum(map(str.isdigit, cell)) for cell in cells if kind(cell) in VALUES)
        return digits, delimiter != decimal and 2 * sum(len(row) > 1 for row in rows) > len(rows)

    return max(DELIMITERS, key=score)


def _quoted(line: str, delimiter: str, width: int) -> str:
    """A header whose names hold the delimiter, with quotes around them."""
    names = re.split(BETWEEN_NAMES.get(delimiter, "\n"), line.strip(" "))
    if len(names) != width or '"' in line or any(kind(cleaned(n)) in VALUES for n in names):
        return line
    return delimiter.join(f'"{name}"' for name in names) if width > 1 else line


def _commented_header(lines: list[str], delimiter: str, width: int) -> list[str]:
    """The header in the last comment, as numpy.savetxt and COMSOL write it."""
    comments = [found[1] for found in map(COMMENT.match, lines) if found]
    for mark in (delimiter, ",", " ") if comments else ():
        (names,), _ = _rows([_quoted(comments[-1], mark, width)], mark)
        # Parted by another mark than the rows are, names with spaces may be cut anywhere.
        is_sure = mark == delimiter or not any(re.search(r" (?![(\[])", name) for name in names)
        are_names = all(names[1:]) and not any(kind(name) in VALUES for name in names)
        if is_sure and are_names and len(names) == width:
            return names
    return []


def _aligned(labels: list[str], body: list[list[str]], usual: int, delimiter: str) -> list[str]:
    """The labels, if they match the columns."""
    unnamed = sum(any(row[len(labels) :]) for row in body)
    fit = 2 * unnamed <= len(body) and all(map(REMARKS.fullmatch, labels[max(map(len, body)) :]))
    if not labels or (len(labels) == usual if delimiter == " " else fit):
        return labels
    if len(labels) == usual - 1 and [row[0] for row in body[:3]] == ["1", "2", "3"]:
        return ["", *labels]  # R gives no header to its row numbers
    raise InputError(
        f"The header has {len(labels)} names, but the rows have {usual} columns. Name every "
        "column, and put quotes around names or numbers that hold the separator."
    )


def _check_rows(
    text: str, body: list[list[str]], usual: int, delimiter: str, layout: Layout
) -> None:
    """Refuse rows whose cells would land in the wrong columns, and a file that stops mid-row."""

    def is_data(row: list[str]) -> bool:
        return any(kind(cell) in VALUES for cell in row[layout.numeric[0] :][:1])

    last = _rows([text[text.rfind("\n") + 1 :]], delimiter)[0][0]
    if is_data(last) and len(last) < usual <= min(map(len, body[:-1]), default=0):
        raise InputError(
            f"The last row has {len(last)} of {usual} cells, so the file seems truncated. "
            "Export it again, or delete that row."
        )
    for row in filter(is_data, body):
        shifted = (
            len(row) != usual if delimiter == " " else any(row[max(usual, len(layout.labels)) :])
        )
        if shifted:
            raise InputError(
                f"The row {delimiter.join(row)[:60]!r} has {len(row)} cells, not {usual}. "
                "Give every row the same columns; write nan for a missing value."
            )


def _decimal(body: list[list[str]], delimiter: str) -> str | None:
    columns = [[row[place] for row in body if place < len(row)] for place in range(40)]
    marks = decimal_marks(cell for column in columns for cell in column)
    if marks or delimiter != ";":
        return marks.pop() if len(marks) == 1 else None
    # Semicolons come from places where the comma is decimal and the point groups thousands.
    for column in columns:
        pointed = [cell for cell in column if re.fullmatch(r"-?\d+\.\d{3}", cell)]
        if pointed and any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in column):
            raise InputError(
                f"The point of {pointed[0]!r} may mark decimals or thousands. "
                "Give the decimal mark with the option decimal."
            )
    return "," if any(re.fullmatch(r"-?\d+,\d+", c) for column in columns for c in column) else None
