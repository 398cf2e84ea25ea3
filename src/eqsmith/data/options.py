"""What to read from the data, in words and numbers that a command line can pass."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from eqsmith.calendars import SECONDS
from eqsmith.errors import InputError

# In these a value may hold commas, so only one before a name starts another entry.
NEXT_ENTRY = {"axes": r",(?=\s*(?!nan|inf)[^\W\d])", "where": r",(?=[^,=]+=)"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read data. A column is given by its header, its name or its number, from 0.

    A list may also be one string, and a list of ``key=value`` may be a mapping.
    """

    fields: tuple[str, ...] = ()
    """Columns or variables to keep as fields. By default, all the numeric ones."""
    rename: tuple[str, ...] = ()
    """New names, as old=new."""
    space: tuple[str, ...] = ()
    """Columns of a long table that hold positions. By default x, y and z, if times repeat."""
    where: tuple[str, ...] = ()
    """Keep the rows or slices where column=value. Values for one column are alternatives."""
    rows: str | None = None
    """Data rows of a table to keep, as start:stop or start:stop:step, from 0 and without stop."""
    ranges: tuple[str, ...] = ()
    """Parts of axes to keep, as axis=low:high, ends included. For dates write low..high."""
    axes: tuple[str, ...] = ()
    """Axes of a bare array, in order: name=first:last, name=first::step, name=a,b,c or a name."""
    sensors: tuple[str, ...] = ()
    """Columns that sample one field u along x, as column=position."""
    runs: tuple[str, ...] = ()
    """Columns or dimensions whose values tell separate runs apart."""
    names: str | None = None
    """The column or dimension whose values name the fields."""
    values: str | None = None
    """The column that holds the values of the fields in the names column."""
    sheet: str | None = None
    """The sheet of a workbook, by name or number. By default, the first with a table."""
    group: str | None = None
    """The group of a NetCDF, Zarr or HDF5 file, if several hold data."""
    decimal: str | None = None
    """The decimal mark, a point or a comma, where the numbers leave it open."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February, if in doubt. For month first: --day-first=false."""
    clock: str | None = None
    """How times are written, if in doubt: hh:mm, mm:ss, number (0900 is 900) or rounded."""
    time_unit: str | None = None
    """The unit that dates and durations become: us, ms, s, min, h, d or yr."""
    encoding: str | None = None
    """The encoding of a text file. By default UTF-8, UTF-16 or Windows-1252."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if option.default == ():
                value = entries(value, split=option.name not in NEXT_ENTRY)
                if comma := NEXT_ENTRY.get(option.name):
                    value = tuple(p.strip() for entry in value for p in re.split(comma, entry))
            elif value is not None and option.name != "day_first":
                value = str(value)
            object.__setattr__(self, option.name, value)
        allowed: dict[str, tuple[Any, ...]] = {
            "decimal": (".", ","),
            "clock": ("hh:mm", "mm:ss", "number", "rounded"),
            "time_unit": tuple(SECONDS),
            "day_first": (True, False),
        }
        for name, choices in allowed.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(
                    f"The option {name} cannot be {getattr(self, name)!r}. "
                    f"Choose from {', '.join(map(repr, choices))}."
                )

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        known = [option.name for option in fields(cls)]
        for name in keywords.keys() - set(known):
            raise InputError(f"Unknown option {name!r}. The options are {', '.join(known)}.")
        return cls(**keywords)

    def pairs(self, option: str) -> list[tuple[str, str]]:
        """The entries of an option, each cut at its equals sign."""
        cut = [entry.partition("=") for entry in getattr(self, option)]
        for key, sign, _ in cut:
            if not sign and option != "axes":
                raise InputError(f"The option {option} takes name=value, but got {key!r}.")
        return [(key.strip(), value.strip()) for key, _, value in cut]

    def row_slice(self) -> slice:
        try:
            parts = [int(part) if part.strip() else None for part in (self.rows or ":").split(":")]
        except ValueError:
            parts = []
        if len(parts) not in (2, 3) or parts[2:] == [0]:
            raise InputError(f"Cannot read rows={self.rows!r}. Write start:stop, as in 10:500.")
        return slice(*parts)


def entries(value: Any, split: bool = True) -> tuple[str, ...]:
    """A list option as strings. With ``split``, commas separate entries too."""
    if isinstance(value, Mapping):
        return tuple(f"{key}={_text(item, split)}" for key, item in value.items())
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = () if value is None else (value,)
    parts = (part for item in value for part in (str(item).split(",") if split else [str(item)]))
    return tuple(part.strip() for part in parts if part.strip())


def _text(value: Any, is_range: bool) -> str:
    if np.ndim(value) == 0:
        return str(value)
    items = ("" if item is None else str(item) for item in np.asarray(value).tolist())
    return (" .. " if is_range else ",").join(items)


def number(text: str, option: str) -> float:
    try:
        if np.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"The option {option} needs a number in place of {text!r}.")


def positions(name: str, text: str, count: int) -> np.ndarray:
    """The ``count`` positions that an entry of ``axes`` describes."""
    if "::" in text:
        first, step = (number(part, "axes") for part in text.split("::", 1))
        return first + step * np.arange(count)
    listed = [number(part, "axes") for part in text.split(":" if text.count(":") == 1 else ",")]
    if len(listed) == 2:
        return np.linspace(listed[0], listed[1], count)
    if len(listed) != count:
        raise InputError(
            f"The option axes lists {len(listed)} positions for {name}, but the data have {count} "
            "there. List every position, or write first:last; give the rows' axis first."
        )
    return np.array(listed)
