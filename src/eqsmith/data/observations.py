"""The one validated form that every input takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eqsmith.calendars import Calendar
from eqsmith.model import Array, Domain


@dataclass(frozen=True)
class Run:
    """One experiment on a rectangular grid.

    ``axes`` are finite, strictly increasing float64 positions, in the order of ``Domain.axes``;
    their steps may be uneven. Each field has the grid's full shape and a floating type, with NaN
    where a value is missing. A field may be a lazy array: slice it, then call ``np.asarray``.
    """

    axes: Mapping[str, Array]
    fields: Mapping[str, Array]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(positions) for positions in self.axes.values())


@dataclass(frozen=True)
class Observations:
    """Runs that share their fields and axes by name, and an account of how they were read."""

    domain: Domain
    runs: tuple[Run, ...]
    notes: tuple[str, ...] = ()  # sentences on what was read, converted or left out
    units: Mapping[str, str] = field(default_factory=dict)  # by field or axis, where stated
    time_origin: str | None = None  # the ISO date at time zero, if times were given as dates
    calendar: Calendar = field(default_factory=Calendar)  # of those dates
    constants: Mapping[str, float] = field(default_factory=dict)  # the same throughout all runs
