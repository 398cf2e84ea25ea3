"""Starts, inputs and runs, brought to the names and the clock of the data that were searched."""

import os
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from eqsmith.calendars import SECONDS, are_model_dates, seconds_in
from eqsmith.data import Observations, read_state
from eqsmith.data.names import identifier, name_and_unit, time_name
from eqsmith.data.units import check_unit
from eqsmith.model import Domain
from eqsmith.results.dates import drop_time_zone, on_source_clock
from eqsmith.results.source import Source


def prepared(given: Any, source: Source, convert_time: bool = False, **options: Any) -> Any:
    """Return ``given`` with the names and time axis of ``source``, and refuse other units.

    ``convert_time`` converts numeric times in another known unit. ``options`` say how to read a
    file. Numbers and functions pass as they are.
    """
    if isinstance(given, dict):
        for name, value in given.items():
            if not (convert_time and name == source.domain.time):
                check_stated_unit(str(name), value, source)
    if _needs_reading(given, source.domain):
        # Without time_unit, the reader would count durations in a unit that suits their step.
        seconds = seconds_in(source.units.get(str(source.domain.time)))
        time_unit = next((unit for unit in SECONDS if SECONDS[unit] == seconds), None)
        options["time_unit"] = options.get("time_unit") or time_unit
        return _aligned(read_state(given, like=source.domain, **options), source, convert_time)
    if isinstance(given, dict):
        return {
            name: prepared(value.rename(name), source, convert_time)[name]
            if isinstance(value, pd.Series)
            else _aligned(value, source, convert_time)
            for name, value in given.items()
        }
    if isinstance(given, xr.DataArray):
        name = given.name if given.name in source.domain.fields else source.domain.modelled[0]
        check_stated_unit(str(name), given, source)
    return _aligned(given, source, convert_time)


def check_stated_unit(name: str, values: Any, source: Source) -> None:
    """Raise ``InputError`` if ``values`` state another unit than ``name`` has in ``source``."""
    if not isinstance(values, xr.DataArray | pd.Series | pd.Index):
        return
    unit = str(getattr(values, "attrs", {}).get("units") or name_and_unit(str(values.name))[1])
    model_unit = source.units.get(name)
    if name not in source.domain.fields and (rate := source.domain.parse_rate(name)):
        parts = [source.units.get(part, "") for part in (rate.name, *rate.axes)]
        model_unit = "/".join(parts) if all(parts) else None
    if name == source.domain.time:
        is_same_step = seconds_in(unit) == seconds_in(model_unit) != 0
        if is_same_step or values.dtype.kind not in "iuf" or " since " in unit:
            return
    check_unit(name, unit, model_unit)


def _needs_reading(given: Any, domain: Domain) -> bool:
    if isinstance(given, dict):  # plain arrays beside their axes
        return any(np.ndim(given.get(axis, 0)) for axis in domain.axes)
    if isinstance(given, xr.Dataset):  # reading renames "mass (kg)", and splits a complex field
        return any(
            identifier(str(name)) != name or f"{name}Re" in domain.fields
            for name in (*given, *given.dims)
        ) or any(" since " in str(at.attrs.get("units")) for at in given.coords.values())
    return isinstance(given, str | os.PathLike | pd.DataFrame | pd.Series | Observations)


def _aligned(data: Any, source: Source, convert_time: bool) -> Any:
    if not isinstance(data, xr.Dataset | xr.DataArray):
        return data
    zoned = {n: at for n, at in data.coords.items() if isinstance(at.dtype, pd.DatetimeTZDtype)}
    data = data.assign_coords({n: (at.dims, drop_time_zone(at)) for n, at in zoned.items()})
    time = source.domain.time
    if time and time not in data.coords:
        others = [str(axis) for axis in data.dims if axis not in source.domain.space]
        dated = [
            axis
            for axis in others
            if data[axis].dtype.kind in "Mm" or are_model_dates(data[axis].values)
        ]
        if own := time_name(others) or next(iter(dated), None):
            data = data.rename({own: time})
    data = on_source_clock(data, source, convert_time)
    for name in data.variables if isinstance(data, xr.Dataset) else data.coords:
        check_stated_unit(str(name), data[name], source)
    return data
