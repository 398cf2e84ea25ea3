"""Dates and units of time, in the real calendar or in a model's own."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import numpy as np

from eqsmith.errors import InputError

SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
SECONDS["yr"] = 365.25 * SECONDS["d"]
SPELLINGS = {"μs": "us", "µs": "us", "microsecond": "us", "millisecond": "ms", "msec": "ms"}
SPELLINGS |= {"sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h", "day": "d"}
SPELLINGS |= {"year": "yr"}
SECOND = np.timedelta64(1, "s")
REAL = ("standard", "gregorian", "proleptic_gregorian")
TICKS = "microseconds since 1970-01-01"
ISO_PARTS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def seconds_in(unit: object) -> float:
    """Zero if it is not a unit of time that is known here."""
    word = str(unit).lower()
    for form in (word, word.removesuffix("s")):
        if known := SECONDS.get(SPELLINGS.get(form, form)):
            return known
    return 0.0


@dataclass(frozen=True)
class Calendar:
    """An instant is a datetime64 that holds the time since this calendar's 1970 began in UTC.

    So instants subtract rightly in any calendar, and only their labels need to know which.
    """

    name: str = "standard"  # or another of CF's, such as 360_day
    zones: tuple[tzinfo, ...] = ()  # those that the data are written in; none stands for UTC

    def instant(self, date: Any) -> np.datetime64:
        """From text, or a date of pandas, numpy or cftime. Without a zone it is in the data's."""
        import pandas as pd

        try:
            if self.name == "standard" and not hasattr(date, "calendar"):
                stamp = pd.Timestamp(date)
                if self.zones and not stamp.tz:
                    if len(self.zones) > 1:
                        raise ValueError("the data have several time zones; add one, as in +01:00")
                    stamp = stamp.tz_localize(self.zones[0], False, "shift_forward")
                return stamp.to_datetime64()
            import cftime

            if not hasattr(date, "calendar"):
                text = str(date).replace("T", " ") + "-01" * (2 - min(str(date).count("-"), 2))
                date = cftime.num2date(0, f"days since {text}", self.name)
            parts = {part: getattr(date, part) for part in ISO_PARTS}
            label = cftime.datetime(**parts, calendar=self.name)
            return np.datetime64(int(cftime.date2num(label, TICKS)), "us")
        except (ValueError, TypeError) as error:
            raise InputError(
                f"Cannot read the date {str(date)!r} in the {self.name} calendar ({error}). "
                "Write it as 2024-01-30 or 2024-01-30T12:00."
            ) from None

    def text(self, instant: np.datetime64) -> str:
        if self.name == "standard":
            return str(np.datetime_as_string(instant, "auto"))
        import cftime

        date = cftime.num2date(instant.astype("M8[us]").astype(np.int64), TICKS, self.name)
        return str(date.isoformat()).removesuffix("T00:00:00")

    def seconds(self, date: Any, origin: str) -> float:
        """From ``origin``, which is in UTC."""
        ends = self.instant(date), Calendar(self.name).instant(origin)
        return float((ends[0].astype("M8[us]") - ends[1].astype("M8[us]")) / SECOND)


def as_instants(dates: np.ndarray) -> tuple[np.ndarray, Calendar]:
    """cftime's dates, which know their calendar."""
    import cftime

    name = dates.flat[0].calendar
    ticks = np.asarray(cftime.date2num(dates, TICKS), np.int64)
    if name in REAL:  # before the reform of 1582, CF's standard dates are Julian
        is_julian = name != "proleptic_gregorian" and dates.min().year < 1583
        name = "gregorian" if is_julian else "standard"
    return ticks.astype("M8[us]"), Calendar(name)


def are_model_dates(values: np.ndarray) -> bool:
    return bool(values.size) and hasattr(values.flat[0], "calendar")
