"""Time columns as loggers and spreadsheets write them."""

import itertools
import re

import numpy as np
import pandas as pd

from eqsmith.calendars import seconds_in
from eqsmith.data.grids.axes import is_monotonic
from eqsmith.data.names import unused
from eqsmith.data.request import Request, listed
from eqsmith.data.tables.columns import Columns
from eqsmith.errors import InputError

DAY = np.timedelta64(1, "D")
MORNING = np.timedelta64(6, "h")  # a stopwatch is seldom first read as late as 06:00
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
DATE_NAME = re.compile(r"date|datum|date_?time|month|yyyymm(dd)?", re.IGNORECASE)
RUN_TOGETHER = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
SHEET_EPOCH, SHEET_DAYS = np.datetime64("1899-12-30", "ms"), (20_000, 80_000)  # 1954 to 2119


def joined_date(columns: Columns, rest: list[str], request: Request) -> str | None:
    """One column of dates in place of those called year, month, day and so on."""
    known = {name.lower(): name for name in rest if columns.kind(name) == "number"}
    parts = {part: known[part] for part in itertools.takewhile(known.__contains__, DATE_PARTS)}
    if len(parts) < 2:
        return None
    values = pd.DataFrame({"day": 1, **{part: columns[name] for part, name in parts.items()}})
    dates = pd.to_datetime(values, errors="coerce")
    if (dates.isna() & values.notna().all(axis=1)).any():
        return None
    time = unused("t", columns.labels)
    columns[time] = dates.to_numpy()
    rest[:] = [name for name in rest if name not in parts.values()]
    request.note(f"{listed(parts.values())} were joined into the dates {time}.")
    return time


def decode_times(columns: Columns, time: str, rest: list[str], request: Request) -> None:
    """Bring the column to dates or durations, if that is what it stands for."""
    dates = [name for name in rest if columns.kind(name) == "date"]
    if columns.kind(time) == "duration":
        _minutes_or_hours(columns, time, bool(dates), request)
    elif columns[time].dtype.kind in "iuf" and request.options.clock != "number":
        _dates_as_numbers(columns, time, request)
        _clock_as_numbers(columns, time, request)
    if columns[time].dtype.kind == "m":
        _complete_clock(columns, time, dates, rest, request)


def _minutes_or_hours(columns: Columns, time: str, is_dated: bool, request: Request) -> None:
    """Times of two parts were converted as hours and minutes, but a stopwatch writes them too."""
    text, hours = columns.text(time), columns[time]
    short = text.str.fullmatch(r"\d+:\d\d").to_numpy(bool)
    if not short.any() or text.str.fullmatch(r"\d+:\d\d[.,]\d+").any():
        return
    minutes = np.where(short, hours.astype("m8[us]") / 60, hours)
    unit, first = columns.units.get(time, "").lower(), hours[short][0]
    if request.options.clock in ("hh:mm", "mm:ss"):
        is_stopwatch = request.options.clock == "mm:ss"
    elif text.str.count(":").max() > 1:  # only one reading fits between the times of three parts
        is_stopwatch = is_monotonic(minutes) and not is_monotonic(hours)
    elif ":" in unit or seconds_in(unit):
        is_stopwatch = not unit.startswith(("h", "d"))
    elif is_dated or (first >= MORNING and hours[short].max() < DAY):
        is_stopwatch = False
    else:
        raise InputError(
            f"In {time}, {text[short].iloc[-1]!r} may be hours and minutes, or minutes and "
            "seconds. Give the option clock as hh:mm or mm:ss."
        )
    columns[time] = minutes if is_stopwatch else hours
    request.note(f"{time} was read as {'mm:ss' if is_stopwatch else 'hh:mm'}.")


def _clock_as_numbers(columns: Columns, time: str, request: Request) -> None:
    """Times of day without colons. As a number, 1000 is 50 after 0950."""
    values, choice = columns[time], request.options.clock
    if values.dtype.kind not in "iuf" or np.isfinite(values).sum() < 2:
        return
    known, text = values[np.isfinite(values)].astype(float), columns.text(time)
    has_seconds = choice == "mm:ss" or known.max() > 2400 or text.str.len().max() == 6
    values = np.where(np.isfinite(values), values, np.nan)
    digits = values * (1 if has_seconds else 100)
    hours, minutes, seconds = digits // 10_000, digits // 100 % 100, digits % 100
    if ((hours > 24) | (minutes > 59) | (seconds > 59) | (values % 1 > 0) | (values < 0)).any():
        return
    elapsed = 3600 * hours + 60 * minutes + seconds
    if choice not in ("hh:mm", "mm:ss"):
        if seconds_in(columns.units.get(time) or columns.stem(time)) or known.max() < 100:
            return
        # Only a clock keeps its usual step where the number jumps, as from 950 to 1000.
        plain, clocked = _is_usual(np.diff(values)), _is_usual(np.diff(elapsed) % 86400)
        jumps = (clocked & ~plain).sum() if clocked.mean() > 0.9 else 0
        is_padded = text.str.match(r"0\d{3}").any()
        if not (is_padded or jumps > (known[0] < 100)):  # 0, 10, ... 50, 100 is a usual schedule
            return
        if jumps < 2 and not (is_padded and (jumps or known[0] >= 100)):
            raise InputError(
                f"In {time}, {known[-1]:04.0f} may be a time of day or a plain number. "
                "Give the option clock as hh:mm or number."
            )
    columns[time] = pd.to_timedelta(elapsed, unit="s").to_numpy()
    request.note(f"Numbers such as {known[0]:04.0f} in {time} were read as a clock's times.")


def _is_usual(steps: np.ndarray) -> np.ndarray:
    return np.abs(steps - np.median(steps)) < np.median(steps) / 2


def _dates_as_numbers(columns: Columns, time: str, request: Request) -> None:
    """Dates that were written as numbers. As a number, 20240201 is 70 days after 20240131."""
    values = columns[time]
    if not (known := values[np.isfinite(values)]).size:
        return
    named = DATE_NAME.fullmatch(columns.stem(time))
    digits = len(f"{known.max():.0f}")
    if digits in RUN_TOGETHER and (named or digits > 6) and not (known % 1).any():
        text = pd.Series(values).astype("Int64").astype("string")
        dates = pd.to_datetime(text, format=RUN_TOGETHER[digits], errors="coerce")
        if dates.dt.year.between(1700, 2200).sum() == len(known):
            columns[time] = dates.to_numpy()
            request.note(f"Numbers such as {known[0]:.0f} in {time} were read as dates.")
    elif named and SHEET_DAYS[0] < known.min() and known.max() < SHEET_DAYS[1]:
        columns[time] = SHEET_EPOCH + pd.to_timedelta(values, unit="D").round("ms").to_numpy()
        request.note(f"The numbers in {time} were read as a spreadsheet's dates.")


def _complete_clock(
    columns: Columns, time: str, dates: list[str], rest: list[str], request: Request
) -> None:
    """Add the date to times of day, or else count the midnights that they pass."""
    clock = columns[time]
    if len(dates) == 1:
        columns[time] = columns[dates[0]] + clock
        rest.remove(dates[0])
        request.note(f"{time} was joined with the dates in {dates[0]}.")
        return
    known = np.isfinite(clock)
    midnights = np.diff(clock[known], prepend=clock[known][:1]) < -np.timedelta64(12, "h")
    unwrapped = clock.copy()
    unwrapped[known] += np.cumsum(midnights) * DAY
    if midnights.any() and clock[known].max() < DAY and is_monotonic(unwrapped):
        columns[time] = unwrapped
        request.note(f"{time} passes midnight, and was counted on from there.")
