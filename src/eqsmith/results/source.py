"""An account of the data that an answer rests on, without the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eqsmith.data.assembly.joining import overview
from eqsmith.data.observations import Observations
from eqsmith.model import Array, Domain

MOST_VALUES_COUNTED = 10_000_000


@dataclass(frozen=True)
class Extent:
    """One axis of one run."""

    first: float
    last: float
    size: int


@dataclass(frozen=True)
class Source:
    domain: Domain
    runs: tuple[Mapping[str, Extent], ...]  # each by axis
    missing: int | None  # values, over all fields; None if the data were too large to count them
    notes: tuple[str, ...]
    units: Mapping[str, str]
    time_origin: str | None
    calendar: str = "standard"

    @classmethod
    def of(cls, observations: Observations) -> Source:
        runs = tuple(
            {name: Extent(float(at[0]), float(at[-1]), len(at)) for name, at in run.axes.items()}
            for run in observations.runs
        )
        arrays = [array for run in observations.runs for array in run.fields.values()]
        restated = overview(observations)  # a result gives the same facts as a table
        return cls(
            observations.domain,
            runs,
            _missing(arrays),
            tuple(note for note in observations.notes if note != restated),
            dict(observations.units),
            observations.time_origin,
            observations.calendar.name,
        )

    @property
    def samples(self) -> int:
        """Grid points over all runs."""
        return sum(math.prod(extent.size for extent in run.values()) for run in self.runs)


def in_memory(array: Array) -> bool:
    return isinstance(array, np.ndarray) and not isinstance(array, np.memmap)


def _missing(arrays: list[Array]) -> int | None:
    if not all(map(in_memory, arrays)) or sum(a.size for a in arrays) > MOST_VALUES_COUNTED:
        return None
    return sum(int(np.count_nonzero(np.isnan(array))) for array in arrays)
