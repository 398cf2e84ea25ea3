"""Unknown functions as labelled arrays."""

import xarray as xr

from eqsmith.model.bases import sampled
from eqsmith.model.estimate import Estimate


def functions(estimate: Estimate) -> dict[str, xr.DataArray]:
    """By name, over the data's range. The coordinates ``low`` and ``high`` are the 95% band."""
    found = {}
    for curve in estimate.model.curves:
        (points, values, reach), axis = sampled(estimate, curve), curve.argument.name
        labels = {"low": (axis, values - reach), "high": (axis, values + reach), axis: points}
        found[curve.name] = xr.DataArray(values, labels, axis, curve.name)
    return found
