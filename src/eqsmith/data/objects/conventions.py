"""What the CF conventions say of a variable, and xarray does not apply."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from eqsmith.calendars import Calendar, are_model_dates, as_instants
from eqsmith.data import limits
from eqsmith.data.view import Deferred, computed_here

UNWRITTEN = {"i2": -(2**15) + 1, "i4": -(2**31) + 1, "i8": -(2**63) + 2, "u2": 2**16 - 1}
UNWRITTEN |= {"u4": 2**32 - 1, "f4": 15 * 2**119, "f8": 15 * 2**119}  # NetCDF's own fill values


def values_of(variable: xr.Variable) -> Any:
    """The array, which stays lazy if it is chunked or large."""
    if not (variable.chunks or (variable.nbytes > limits.LAZY_BYTES and not variable._in_memory)):
        return valid_values(variable, ...)
    if "dtype" not in variable.encoding:
        return variable
    return Deferred(partial(valid_values, variable), variable.shape, variable.dtype)


def valid_values(variable: xr.Variable, index: Any) -> np.ndarray:
    """With NaN for records that were never written, and for values outside the valid range."""
    values, coding, attrs = computed_here(variable[index]), variable.encoding, variable.attrs
    if "dtype" not in coding or values.dtype.kind not in "iuf":
        return values  # arithmetic drops the encoding, and outdates the range
    stored, scale = np.dtype(coding["dtype"]), coding.get("scale_factor", 1)
    raw = values
    if is_packed := "scale_factor" in coding or "add_offset" in coding:
        raw = (values.astype(float) - coding.get("add_offset", 0)) / scale
        raw = raw.round() if stored.kind in "iu" else raw
    ends = attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)
    bounds = np.array(attrs.get("valid_range", ends), float)
    stated = [np.asarray(value) for key, value in attrs.items() if key.startswith("valid_")]
    # The range is of the packed numbers, unless its own type shows otherwise.
    is_unpacked = is_packed and stored.kind in "iu" and any(s.dtype.kind == "f" for s in stated)
    judged = values if is_unpacked else raw
    low, high = bounds.astype(judged.dtype) if judged.dtype.kind == "f" else bounds
    invalid = (judged < low) | (judged > high)
    if coding.get("_FillValue") is None and stored.str[1:] in UNWRITTEN:
        invalid |= raw == float(UNWRITTEN[stored.str[1:]])
    return np.where(invalid, np.nan, values) if invalid.any() else values


def dated(variable: xr.Variable) -> tuple[np.ndarray, Calendar]:
    """A coordinate's values, with dates of any kind as instants."""
    if isinstance(variable.dtype, pd.DatetimeTZDtype):
        index = pd.DatetimeIndex(variable.data)
        return index.tz_convert(None).to_numpy(), Calendar(zones=(index.tz,))
    values, calendar = valid_values(variable, ...), Calendar()
    if " since " in str(variable.attrs.get("units")) and values.dtype.kind in "iuf":
        known = np.isfinite(values)
        attrs = {key: variable.attrs[key] for key in ("units", "calendar") if key in variable.attrs}
        try:
            with warnings.catch_warnings(action="ignore"):
                dates = xr.decode_cf(xr.Dataset({"v": ("n", values[known], attrs)}))["v"].values
        except ValueError, OverflowError:
            return values, calendar  # such as months, which stay numbers
        if are_model_dates(dates):
            dates, calendar = as_instants(dates)
        values = np.full(values.shape, "NaT", dates.dtype)
        values[known] = dates
    elif are_model_dates(values):
        return as_instants(values)
    elif values.ndim == 1 and values.dtype == object:
        index = pd.Index(variable.to_index_variable().to_index()).infer_objects()
        if isinstance(index, pd.PeriodIndex):
            index = index.to_timestamp()
        if len(index) and hasattr(first := index[0], "year"):
            calendar = Calendar(zones=tuple(filter(None, [getattr(first, "tzinfo", None)])))
            index = pd.to_datetime(index, utc=True).tz_localize(None)
        values = index.to_numpy()
    return values, calendar
