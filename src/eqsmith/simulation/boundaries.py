"""What the user's ``boundary`` asks of each field."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from eqsmith.errors import InputError
from eqsmith.simulation.signals import Signal, numbers
from eqsmith.simulation.start import Start
from eqsmith.simulation.system import System

KINDS = ("periodic", "fixed", "zero-flux")
CHOICES = (
    "'periodic', 'fixed', 'zero-flux', a number, a Dataset, or a dict with an entry for each field"
)


def read_boundary(
    boundary: Any, system: System, start: Start, end: float
) -> dict[str, Signal | None]:
    """Each field's values at the edges, or None for zero flux."""
    differentiated = {f.name for f in system.unknowns if f != system.in_time(f)}
    signals: dict[str, Signal | None] = {}
    for name, frame in zip(system.fields, start.state[system.shown], strict=True):
        what = f"The boundary of {name!r}"
        if isinstance(boundary, Mapping) and name not in boundary and name in differentiated:
            raise InputError(f"`boundary` lacks {name!r}. Give an entry for each field.")
        source = boundary.get(name, "fixed") if isinstance(boundary, Mapping) else boundary
        if isinstance(source, str) and source == "zero-flux":
            signals[name] = None
            continue
        if isinstance(source, str) and source == "fixed":
            source = xr.DataArray(frame, start.points, system.space)
        elif source is None or isinstance(source, str):
            raise InputError(f"{what} cannot be {source!r}. `boundary` is one of {CHOICES}.")
        elif isinstance(source, tuple | list):
            if len(system.space) != 1 or np.shape(numbers(source, what)) != (2,):
                raise InputError(
                    f"{what} can be a (low end, high end) pair only on one space axis."
                )
            ends = {axis: points[[0, -1]] for axis, points in start.points.items()}
            source = xr.DataArray(list(source), ends, system.space)
        signal = signals[name] = Signal(what, source, system.axes)
        signal.require(system.time, start.time, end)
        for axis, points in start.points.items():
            signal.require(axis, points[0], points[-1])
    return signals
