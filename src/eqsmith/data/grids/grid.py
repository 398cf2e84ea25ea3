"""What every reader gives: fields on named dimensions, not yet checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from eqsmith.calendars import Calendar
from eqsmith.data.view import View


@dataclass(frozen=True)
class Grid:
    axes: dict[str, np.ndarray]  # numbers, dates or labels
    fields: dict[str, View]
    time: str | None = None
    units: dict[str, str] = field(default_factory=dict)
    unplaced: frozenset[str] = frozenset()  # dimensions that are only counted: no positions known
    origin: str | None = None
    calendar: Calendar = field(default_factory=Calendar)

    @classmethod
    def of(
        cls,
        axes: dict[str, np.ndarray],
        arrays: Mapping[str, tuple[tuple[str, ...], Any]],
        time: str | None,
        units: dict[str, str],
        **more: Any,
    ) -> Self:
        """``arrays`` holds each field's own dimensions and its values."""
        whole = {axis: range(len(positions)) for axis, positions in axes.items()}
        views = {name: View(values, dims, whole) for name, (dims, values) in arrays.items()}
        return cls(axes, views, time, units, **more)

    def select(self, axis: str, index: Any) -> Self:
        """Part of the grid. A single index removes the axis."""
        axes, time = {**self.axes, axis: self.axes[axis][index]}, self.time
        if not isinstance(index, slice) and np.ndim(index) == 0:
            del axes[axis]
            time = None if axis == time else time
        views = {name: view.select(axis, index) for name, view in self.fields.items()}
        return replace(self, axes=axes, fields=views, time=time)

    def placed(self, axis: str, positions: np.ndarray) -> Self:
        return replace(self, axes={**self.axes, axis: positions})
