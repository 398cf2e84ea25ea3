"""Dates as positions on the time axis of the data that were searched."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from eqsmith.calendars import SECOND, Calendar, are_model_dates, seconds_in
from eqsmith.errors import InputError
from eqsmith.model import Array
from eqsmith.results.source import Source

if TYPE_CHECKING:
    import xarray as xr


def drop_time_zone(times: Any) -> Any:
    """Return one-dimensional zoned ``times`` as an array in UTC, and anything else unchanged."""
    if not isinstance(getattr(times, "dtype", None), pd.DatetimeTZDtype):
        return times
    return pd.DatetimeIndex(getattr(times, "data", times)).tz_convert(None).to_numpy()


def are_dates(times: Any) -> bool:
    values = np.atleast_1d(np.asarray(times))
    kind = pd.api.types.infer_dtype(values.ravel())
    return kind in ("datetime64", "datetime", "date", "string")


def as_dates(times: Any) -> pd.DatetimeIndex:
    """In UTC, without a zone."""
    try:
        return pd.to_datetime(np.atleast_1d(times), utc=True, format="ISO8601").tz_localize(None)
    except ValueError:
        raise InputError("Times must be numbers, or dates such as '2020-03-01'.") from None


def positions(times: Array, source: Source) -> Array:
    """Dates counted from the source's origin, or durations, in its unit."""
    unit = source.units.get(str(source.domain.time), "")
    are_durations = times.dtype.kind == "m"
    if not seconds_in(unit) or not (are_durations or source.time_origin):
        raise InputError(
            f"These times are {'durations' if are_durations else 'dates'}, but the equations were "
            "found from data whose times were numbers. Give numbers on the same scale."
        )
    if are_durations:
        return np.asarray(times / SECOND / seconds_in(unit))
    since = partial(Calendar(source.calendar).seconds, origin=str(source.time_origin))
    if source.calendar == "standard" and are_dates(times):
        dates = as_dates(times).values
        return np.asarray(since(dates[0]) + (dates - dates[0]) / SECOND) / seconds_in(unit)
    return np.array(list(map(since, times))) / seconds_in(unit)


def on_source_clock(data: xr.Dataset | xr.DataArray, source: Source, convert_time: bool) -> Any:
    """Return ``data`` with time counted from the origin, and in the unit, of ``source``.

    Numbers in another unit are converted only if they count from a date, or with ``convert_time``.
    """
    time = source.domain.time
    if time is None or time not in data.coords:
        return data
    times, origin = np.atleast_1d(data[time].values), data.attrs.get("time_origin")
    own, wanted = seconds_in(data[time].attrs.get("units")), seconds_in(source.units.get(time))
    if times.dtype.kind == "m" or are_dates(times) or are_model_dates(times):
        if data[time].size == 1 and not source.time_origin:  # a lone frame's label is not used
            return data.squeeze(data[time].dims).drop_vars(time)
        times = positions(times, source)
    elif own and wanted and (own == wanted or origin or convert_time):
        times = times.astype(float) * (own / wanted)
        if origin and source.time_origin:
            if (calendar := data.attrs.get("calendar", "standard")) != source.calendar:
                raise InputError(
                    f"These dates are in the {calendar} calendar, but the equations were found in "
                    f"the {source.calendar} one. Give dates in that calendar, or numbers."
                )
            times += Calendar(calendar).seconds(origin, source.time_origin) / wanted
    else:
        return data
    data = data.assign_coords({time: (data[time].dims, times.reshape(data[time].shape))})
    data.attrs = {
        key: value for key, value in data.attrs.items() if key not in ("time_origin", "calendar")
    }
    return data
