"""Which column of a table is time, and which only count the rows or tell the time again."""

import re

import numpy as np

from eqsmith.calendars import seconds_in
from eqsmith.data import limits
from eqsmith.data.grids.axes import is_monotonic, is_regular, known_steps, ticks
from eqsmith.data.names import SPACE_NAMES, time_name
from eqsmith.data.request import Request, listed
from eqsmith.data.tables.columns import Columns
from eqsmith.errors import InputError

UNIT = r"(milli|micro|nano)?sec(ond)?s?|min(ute)?s?|h(ou)?rs?|days?|weeks?|months?|y(ea)?rs?|millis"
WORD = r"time_?(stamp)?|elapsed|date_?(time)?|clock|epoch|zeit|temps|tiempo|tempo|tijd|tid|tout"
CLOCK_NAME = re.compile(
    rf"((elapsed|rel|relative|abs|absolute|unix|utc|local|run|sim|test|up)_?)?({WORD})"
    rf"(_?({WORD}|{UNIT}|[mun]?s|h|d|utc))?|(t_)?({UNIT})|t_([mun]?s|h|d)",
    re.IGNORECASE,
)


def find_time(
    columns: Columns, free: list[str], groups: list[str], space: list[str], request: Request
) -> str | None:
    named = time_name(free)
    usable = [name for name in free if columns.kind(name) != "text"]
    if named and (named != "T" or not usable):  # T may be a temperature
        return named
    time = _clock(columns, usable) or _unnamed(columns, usable, groups, space)
    if not time and named in usable and (named == usable[0] or is_monotonic(columns[named])):
        return named
    if time and columns.labels[time] and time != named:
        request.note(f"{time} is taken as the time axis; the option time chooses another.")
    elif time and time != named and not (request.options.fields or request.options.sensors):
        request.note(
            "The first column has no name, and is taken as the time axis. The options time, "
            "fields and sensors choose columns by number."
        )
    return time


def _clock(columns: Columns, usable: list[str]) -> str | None:
    """The finest of the columns that hold dates or are named as clocks."""
    dated = [n for kind in ("duration", "date") for n in usable if columns.kind(n) == kind]
    if dated and columns.kind(dated[0]) == "duration":
        return dated[0]
    named = [n for n in usable if CLOCK_NAME.fullmatch(columns.stem(n)) and n not in dated]
    clocks = dated[:1] + [name for name in named if _advances(columns[name])]
    finest = max(clocks, key=lambda name: columns.distinct([name]), default=None)
    if finest and columns.distinct(clocks) > 1.5 * columns.distinct([finest]):
        raise InputError(
            f"{listed(clocks)} each tell a part of the time. Join them in one column, or name one "
            "with the option time and the others with the option runs."
        )
    return finest


def _unnamed(
    columns: Columns, usable: list[str], groups: list[str], space: list[str]
) -> str | None:
    """The first column if it behaves as time does, unless another does so better."""
    if len(usable) < 2 or len(columns) == 1:
        return None
    first = usable[0]
    if space:
        return first if columns.distinct([*groups, *space]) < len(columns) else None
    is_steady = _is_steady(columns, first, groups)
    is_even = is_steady and is_regular(np.unique(columns[first]))
    if is_even and not columns.counts_rows(first):
        return first
    fields = columns.names.asked()
    others = [name for name in usable[1:] if name not in fields and not columns.counts_rows(name)]
    even = [name for name in others if ticks(columns[name]) and _direction(columns[name]) > 0]
    timed = [name for name in (first, *others) if _suggests_time(columns, name, name in even)]
    for name in timed:
        if is_steady if name == first else name in even or (is_even and _advances(columns[name])):
            return name
    rivals = even + [name for name in timed if name != first and _advances(columns[name])]
    if is_steady and (rivals or not (is_even or _direction(columns[first]) > 0)):
        why = f"{listed(rivals)} could be as well" if rivals else "it falls as a measurement does"
        raise InputError(
            f"The first column, {first}, could be time, but {why}. Name the time with the option "
            "time; or give the times with the option axes, as in 't=0::0.1'."
        )
    return first if is_steady else None


def _suggests_time(columns: Columns, name: str, is_even: bool) -> bool:
    is_hinted = re.search(rf"^T$|(?i:(^|_)({WORD}|duration)(_|$))", columns.stem(name))
    return bool(seconds_in(columns.units.get(name)) or (is_hinted and is_even))


def _is_steady(columns: Columns, name: str, groups: list[str]) -> bool:
    """Whether it moves one way in each group, or goes through even steps again and again."""
    values = columns[name]
    if all(is_monotonic(values[rows]) for rows in columns.split(groups) if len(rows) > 1):
        return True
    repeats = columns.labels[name] and 2 * columns.distinct([name]) <= len(columns)
    is_long = repeats and is_regular(np.unique(values))
    return name.lower() not in SPACE_NAMES and bool(is_long or _direction(values) == 1)


def _direction(values: np.ndarray) -> float:
    """From -1 if it only falls to 1 if it only rises."""
    signs = np.sign(known_steps(values))
    return signs.sum() / max(np.count_nonzero(signs), 1)


def _advances(values: np.ndarray) -> bool:
    """As a clock does, which may stand still or start again."""
    steps = known_steps(values)
    restarts = steps < -np.ptp(np.r_[0, steps].cumsum()) / 2
    rises, falls = (steps > 0).sum(), (steps[~restarts] < 0).sum()
    return _direction(values) == -1 or rises > max(restarts.sum(), 9 * falls)


def second_clocks(columns: Columns, time: str, rest: list[str], request: Request) -> list[str]:
    """Columns that would otherwise get an equation."""
    found = []
    for name in (name for name in rest if columns.kind(name) == "number"):
        leads = name == columns.present[0] and len(rest) > 1 and len(columns) >= limits.SERIES
        if columns.counts_rows(name) or (leads and columns.is_index(name, named=True)):
            request.note(f"Left out {name}, which numbers the rows.")
            found.append(name)
        elif columns.stem(name) == "t" or CLOCK_NAME.fullmatch(columns.stem(name)):
            both = np.isfinite(columns[time]) & np.isfinite(columns[name])
            first, second = columns[time][both], columns[name][both]
            if columns.labels[name] == columns.labels.get(time) and (first != second).any():
                raise InputError(
                    f"Two columns are called {columns.stem(name)}, with different times. Put each "
                    "series in a file of its own, or choose one with the options time and fields."
                )
            if _advances(second) or abs(_direction(second[first.argsort(kind="stable")])) == 1:
                request.note(f"Left out {name}, which tells the time again.")
                found.append(name)
    return found
