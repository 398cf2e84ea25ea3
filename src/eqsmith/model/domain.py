"""The names that an equation may use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from eqsmith.model.expression import UNSAVED, Field
from eqsmith.model.geometry import Geometry


class TimeAxis(str):
    """The name of a time axis that is written t in subscripts, so that formulas need no domain."""

    __slots__ = ()


def subscript(axis: str) -> str:
    return "t" if isinstance(axis, TimeAxis) else axis


@dataclass(frozen=True)
class Vector:
    name: str
    components: tuple[str, ...]  # fields, in the order of ``Domain.frame``
    pressure: str  # the name of the unmeasured field that may keep it free of divergence


@dataclass(frozen=True)
class Span:
    axis: str
    first: float
    last: float
    period: float  # if the axis is taken as periodic


@dataclass(frozen=True)
class Domain:
    """Fields and axes by name. Every field is a function of all the axes."""

    fields: tuple[str, ...]
    time: str | None = None
    space: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # those of ``fields`` that get no equation
    vectors: tuple[Vector, ...] = ()
    geometry: Geometry | None = None  # None: the space axes are straight, and in their own order
    # By name, each operator that formulas may use, and the package that it comes from.
    operators: Mapping[str, tuple[Any, str]] = field(
        default_factory=dict, compare=False, repr=False, metadata=UNSAVED
    )
    # For non-local operators, the extent of each run along each axis.
    spans: tuple[Span, ...] = field(default=(), compare=False, repr=False, metadata=UNSAVED)

    def __post_init__(self) -> None:
        object.__setattr__(self, "space", tuple(map(str, self.space)))
        if self.time not in (None, "t"):
            object.__setattr__(self, "time", (str if self._t_is_taken() else TimeAxis)(self.time))

    def _t_is_taken(self) -> bool:
        fields, space = ("|".join(map(re.escape, names)) for names in (self.fields, self.space))
        rate = re.compile(f"(?:{fields})_t+(?:{space})*")
        return any(map(rate.fullmatch, self.fields)) or any(set(a) == {"t"} for a in self.space)

    @property
    def axes(self) -> tuple[str, ...]:
        """All axes, time first."""
        return self.space if self.time is None else (self.time, *self.space)

    @property
    def frame(self) -> tuple[str, ...]:
        """The space axes in the order of a vector's components."""
        return self.geometry.axes if self.geometry else self.space

    @property
    def pressures(self) -> tuple[str, ...]:
        return tuple(vector.pressure for vector in self.vectors)

    @property
    def names(self) -> tuple[str, ...]:
        """Of all that may be differentiated: fields, vectors and their pressures."""
        return (*self.fields, *(vector.name for vector in self.vectors), *self.pressures)

    @property
    def modelled(self) -> tuple[str, ...]:
        return tuple(name for name in self.fields if name not in self.inputs)

    def parse_rate(self, name: str) -> Field | None:
        """Return the derivative along the first axis that ``name``, such as x_tt, denotes."""
        letter = subscript(self.axes[0])
        for field_name in self.fields:
            order = (len(name) - len(field_name) - 1) // len(letter)
            if order > 0 and name == f"{field_name}_{letter * order}":
                return Field(field_name, self.axes[:1] * order)
        return None

    def derivative(self, name: str, *axes: str) -> Field:
        """The derivative of a field, with its axes in the canonical order."""
        return Field(name, tuple(self.axes[i] for i in sorted(map(self.axes.index, axes))))
