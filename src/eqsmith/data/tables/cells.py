"""The text of cells to numbers, dates and durations, without guessing."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import tzinfo

import numpy as np
import pandas as pd

from eqsmith.data import limits
from eqsmith.data.grids.axes import is_monotonic
from eqsmith.errors import InputError

MISSING = re.compile(
    r"|[-+]?(nan|inf|infinity|∞)|n/?a|n\.a\.|nat|<na>|null|none|nil|missing|[-–—?.*]+|#[\w/]+[!?]?",
    re.IGNORECASE,
)
DIGITS = r"(?:\d{1,3}(?:[ ',.]\d{3})+(?:[.,]\d*)?|\d+(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+]?\d+)?"
UNIT = r"(?:[^\W\d_]|[%°$€£])(?:[^\W\d_]|[/°]|(?<=[ms])[23])*"
NUMBER = re.compile(rf"([-+(]?)([$€£]?)({DIGITS})([-)]?) ?({UNIT})?")
CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)|\d{{4}}-\d\d"
    rf"|(?:\d\d?[- ])?{MONTH}[- ](?:\d\d?,? )?\d{{2,4}})"
    rf"(?:(?:T|,? +){CLOCK}(?: ?[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
DURATION = re.compile(rf"(?:\d+ days?,? )?{CLOCK}(?: ?[ap]m)?", re.IGNORECASE)
POSITION = re.compile(  # "0.5", "5 cm" or "x = 0.5"
    r"(?:(?P<name>[^\W\d]\w*) ?= ?)?(?P<number>[-+]?[\d.,]+(?:[eE][-+]?\d+)?) ?(?P<unit>[^\W\d]*)"
)
TRUTHS = {"true": "1", "false": "0"}
SAMPLED_CELLS = 200


def cleaned(cell: object) -> str:
    return unicodedata.normalize("NFKC", str(cell)).replace("−", "-").strip()


def kind(cell: str) -> str:
    """What a cleaned cell holds: missing, number, date, duration or text."""
    if MISSING.fullmatch(cell):
        return "missing"
    if len(cell) > 80:
        return "text"
    if NUMBER.fullmatch(cell) or cell.lower() in TRUTHS:
        return "number"
    return "date" if DATE.fullmatch(cell) else "duration" if DURATION.fullmatch(cell) else "text"


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some number shows to be decimal. 1,234 shows nothing."""
    marks = set()
    for found in filter(None, map(NUMBER.fullmatch, cells)):
        digits = found[3]
        used = re.findall("[.,]", digits)
        if len(set(used)) == 2 or (
            len(used) == 1 and not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits)
        ):
            marks.add(used[-1])
        elif len(used) > 1:
            marks.add("." if used[0] == "," else ",")
    return marks


def header_positions(labels: Sequence[str]) -> np.ndarray | None:
    """The positions that the labels state, if they are numbers in order."""
    found = [match for label in labels if (match := POSITION.fullmatch(label.strip()))]
    if len(found) < len(labels) or len({match.group("name", "unit") for match in found}) > 1:
        return None
    try:
        positions = np.array([match["number"].replace(",", ".") for match in found], float)
    except ValueError:
        return None
    return positions if len(labels) >= limits.FEWEST_POSITIONS and is_monotonic(positions) else None


def column_kind(column: pd.Series) -> str:
    """What most of the column's cells hold."""
    if column.dtype.kind in "biufc":
        return "number"
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return "duration" if column.dtype.kind == "m" else "date"
    known = column.dropna()
    sample = known.iloc[:: len(known) // SAMPLED_CELLS + 1]
    kinds = [found for cell in sample if (found := kind(cleaned(cell))) != "missing"]
    are_labels = not kinds and sample.nunique() > 1  # such as None and NA
    return max(dict.fromkeys(kinds), key=kinds.count, default="text" if are_labels else "number")


def zones(column: pd.Series) -> tuple[tzinfo, ...]:
    """The time zones that a column of dates is written in."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return (column.dtype.tz,)
    if column.dtype.kind == "M":
        return ()
    stated = column.astype(str).str.extract(r":\d\d(?:[.,]\d+)? ?([-+]\d\d(?::?\d\d)?)$")[0]
    return tuple(pd.Timestamp(f"2000-01-01T00:00{each}").tz for each in stated.dropna().unique())


def converted(
    column: pd.Series, name: str, decimal: str | None, day_first: bool | None
) -> tuple[np.ndarray, str]:
    """The column's values, and the unit that its cells state."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "biufcMm":
        plain = isinstance(column.dtype, np.dtype)
        return column.to_numpy() if plain else column.to_numpy(float, na_value=np.nan), ""
    found = column_kind(column)
    if found == "number" and decimal != ",":
        with contextlib.suppress(ValueError, TypeError):
            return column.to_numpy(float, na_value=np.nan), ""
    if found == "date":
        with contextlib.suppress(ValueError, TypeError):
            dates = pd.to_datetime(column, format="ISO8601", utc=True)
            return dates.dt.tz_localize(None).to_numpy(), ""
    codes, distinct = pd.factorize(column)
    text = pd.Series([cleaned(cell) for cell in distinct] + [""], dtype=object)
    if found == "text":
        return text.to_numpy()[codes], ""
    text = text.mask(text.str.fullmatch(MISSING))
    unit = ""
    if found == "number":
        # In a sheet, true numbers sit among those stored as text, and have no decimal mark.
        true = np.array([cell if isinstance(cell, float) else np.nan for cell in (*distinct, "")])
        values, unit = _numbers(text.where(np.isnan(true)), name, decimal)
        values = np.where(np.isnan(true), values, true)
    else:
        values = _dates(text, name, day_first) if found == "date" else _durations(text)
    if (unread := (pd.isna(values) & text.notna().to_numpy())[codes]).any():
        place = int(unread.argmax())
        raise InputError(
            f"{name} holds {text[codes[place]][:40]!r} in data row {column.index[place]}, which is "
            f"not a {found} like the rest. Correct or empty the cell, or leave it out with the "
            "option rows or fields."
        )
    return values[codes], unit


def _numbers(text: pd.Series, name: str, decimal: str | None) -> tuple[np.ndarray, str]:
    cells = [TRUTHS.get(cell.lower(), cell) for cell in text.fillna("")]
    if decimal is None:
        marks = decimal_marks(cells)
        doubtful = next((cell for cell in cells if "," in cell and NUMBER.fullmatch(cell)), None)
        if len(marks) != 1 and doubtful:
            raise InputError(
                f"In {name}, the comma of {doubtful!r} may mark decimals or thousands. "
                "Give the decimal mark with the option decimal."
            )
        decimal = marks.pop() if marks else "."
    grouping = "[ ',]" if decimal == "." else "[ '.]"
    valid = re.compile(rf"(\d*|\d{{1,3}}({grouping}\d{{3}})+)([{decimal}]\d*)?([eEdD].*)?")
    plain = str.maketrans({**dict.fromkeys(grouping[1:-1]), decimal: ".", "d": "e", "D": "e"})
    values, units = np.full(len(cells), np.nan), {}
    for index, found in enumerate(map(NUMBER.fullmatch, cells)):
        if found and found[1] + found[4] in ("", "+", "-", "()") and valid.fullmatch(found[3]):
            sign = 1 if found[1] + found[4] in ("", "+") else -1
            values[index] = sign * float(found[3].translate(plain))
            units[found[2] or found[5] or ""] = found[0]
    if len(units) > 1:
        first, second, *_ = units.values()
        raise InputError(
            f"{name} mixes units, as in {first!r} and {second!r}. Give every cell the same unit."
        )
    return values, next(iter(units), "")


def _dates(text: pd.Series, name: str, day_first: bool | None) -> np.ndarray:
    text = text.str.replace(r"(:\d\d),(?=\d)", r"\1.", regex=True)
    parts = text.str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)(?!\d)(.*)").dropna()
    if len(parts):
        first, second = parts[0].astype(int), parts[2].astype(int)
        if day_first is None:
            day_first = bool(first.max() > 12 or (second.max() <= 12 and (parts[1] == ".").all()))
            if not day_first and second.max() <= 12 and (first != second).any():
                example = text[(first != second).idxmax()]
                raise InputError(
                    f"In {name}, {example!r} may have the day or the month first. "
                    "Give the option day_first=True, or the option day_first=False for month first."
                )
        day, month = (parts[0], parts[2]) if day_first else (parts[2], parts[0])
        years = parts[3].map(lambda y: y if len(y) == 4 else ("20" if y < "69" else "19") + y)
        text = text.copy()
        text[parts.index] = years + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[4]
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    rest = text[dates.isna() & text.notna()]
    # The general parser would swap a month over 12 with the day, and complete any fragment.
    rest = rest[
        [bool(DATE.fullmatch(c)) and not re.match(r"\d{4}-(1[3-9]|[23]\d)", c) for c in rest]
    ]
    if len(rest):
        others = pd.to_datetime(rest, format="mixed", utc=True, errors="coerce")
        dates = dates.dt.as_unit("us").fillna(others.dt.as_unit("us"))
    return dates.dt.tz_localize(None).to_numpy()


def _durations(text: pd.Series) -> np.ndarray:
    parts = text.str.lower().str.extract(
        r"^(?:(\d+) days?,? )?(\d+):(\d\d)(?::(\d\d))?(?:[.,](\d+))? ?([ap]m)?$"
    )
    days, first, second, third = (parts[place].astype(float) for place in range(4))
    first = first.where(parts[5].isna(), first % 12 + 12 * (parts[5] == "pm"))
    fraction = ("0." + parts[4].fillna("0").astype(str)).astype(float)
    # Two parts are hours and minutes, unless a fraction shows that the last is seconds.
    scale = np.where(third.isna() & parts[4][third.isna()].notna().any(), 1, 60)
    seconds = 86400 * days.fillna(0) + scale * (60 * first + second) + third.fillna(0) + fraction
    return pd.to_timedelta(seconds, unit="s").to_numpy()
