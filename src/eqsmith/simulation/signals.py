"""Given quantities (inputs, histories, boundary values) as functions of time and place."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from eqsmith.errors import InputError
from eqsmith.evaluation.steps import is_stepped
from eqsmith.model import Array

if TYPE_CHECKING:
    import xarray as xr

DEGREE = 5
SLACK = 1e-6  # of an axis's length: coordinates in single precision still match
Series = Callable[[Any], Any]


def numbers(values: Any, what: str) -> Array:
    """Real numbers in double precision."""
    try:
        array = np.real_if_close(np.asarray(values), tol=1e8)
        if array.dtype.kind in "biuf":
            return array.astype(float)
    except ValueError:
        pass
    raise InputError(f"{what} must be real numbers, in the units of the equation.")


def positions(data: xr.Dataset | xr.DataArray, axis: str, what: str) -> Array:
    if axis not in data.coords or axis not in data.dims:
        raise InputError(f"{what} needs an axis {axis!r} with coordinates.")
    values = numbers(data[axis], f"The coordinates {axis!r}")
    if not np.isfinite(values).all() or len(np.unique(values)) < len(values):
        raise InputError(f"{what} has missing or repeated coordinates along {axis!r}. Drop them.")
    return values


def spline(nodes: Array, values: Array, axis: int = 0, degree: int = DEGREE) -> Any:
    from scipy.interpolate import make_interp_spline

    return make_interp_spline(nodes, values, k=min(degree, len(nodes) - 1), axis=axis)


def filled(values: Array, nodes: Sequence[Array], degree: int = 3) -> Array:
    """Missing values interpolated along each axis, the last first; failing that, the nearest."""
    values = values.copy()
    for inside in (True, False):
        for axis in reversed(range(values.ndim)):
            lines, at = np.moveaxis(values, axis, -1), nodes[axis]
            present = np.isfinite(lines)
            for index in map(tuple, np.argwhere(present.any(axis=-1) & ~present.all(axis=-1))):
                line, known = lines[index], present[index]
                if not inside:
                    line[:] = np.interp(at, at[known], line[known])
                elif (gaps := ~known & (at > at[known][0]) & (at < at[known][-1])).any():
                    line[gaps] = spline(at[known], line[known], degree=degree)(at[gaps])
    return values


class Signal:
    """A number, a function of all the axes (time first), or samples along some of them."""

    def __init__(self, what: str, source: Any, axes: Sequence[str], may_step: bool = False) -> None:
        import xarray as xr

        self.what, self.time = what, axes[0]
        self.nodes: dict[str, Array] = {}
        self.degree = DEGREE  # of the spline in time; 0 holds each value until the next
        self.function = source if callable(source) else None
        if self.function:
            return
        if not isinstance(source, xr.DataArray):
            source = xr.DataArray(numbers(source, what))
        source = source.squeeze()
        if not set(source.dims) <= set(axes):
            raise InputError(
                f"{what} must be a number, a function, or an xarray variable along "
                f"{', '.join(axes)}; its axes are {', '.join(map(str, source.dims))}."
            )
        own = [axis for axis in axes if axis in source.dims]
        source = source.assign_coords({axis: positions(source, axis, what) for axis in own})
        source = source.copy(data=numbers(source, what)).transpose(*own).sortby(own or [])
        if not np.isfinite(source).any():
            raise InputError(f"{what} has only missing values.")
        for axis in own:
            source = source.dropna(axis, how="all")
        self.nodes = {axis: source[axis].values for axis in own}
        if may_step and self.time in own and is_stepped(source.values):
            self.degree = 0
        self.values = filled(source.values, list(self.nodes.values()), min(self.degree + 1, 3))

    @property
    def switches(self) -> Array:
        """The times at which a stepped input changes."""
        if self.degree:
            return np.empty(0)
        changes = np.diff(self.values, axis=0).reshape(len(self.values) - 1, -1)
        return self.nodes[self.time][1:][changes.any(axis=1)]

    @property
    def spacing(self) -> float:
        """The usual time between samples."""
        times = self.nodes.get(self.time, ())
        return float(np.median(np.diff(times))) if len(times) > 1 else math.inf

    def require(self, axis: str, low: float, high: float) -> None:
        """Refuse to extrapolate."""
        if axis in self.nodes:
            first, last = self.nodes[axis][[0, -1]]
            slack = SLACK * (last - first)
            if low < first - slack or high > last + slack:
                raise InputError(
                    f"{self.what} is given for {axis} from {first:.8g} to {last:.8g}, but is "
                    f"needed at {low if low < first - slack else high:.8g}. Give more samples, or "
                    "simulate within that range."
                )

    def series(
        self,
        points: Mapping[str, Array],
        along: Sequence[str] = (),
        periods: Mapping[str, float] | None = None,
    ) -> Series:
        """The derivative ``along`` some axes on a grid of points, as a function of time."""
        if self.function:
            return self._called(self.function, points, along)
        if not set(along) <= set(self.nodes):
            return lambda _: 0.0
        values = self.values
        for index, (axis, nodes) in enumerate(self.nodes.items()):
            if axis == self.time:
                continue
            if periods and points[axis][-1] > nodes[-1]:
                nodes, values = wrapped(nodes, values, index, periods[axis])
            values = spline(nodes, values, index)(points[axis], along.count(axis))
        shape = [len(at) if axis in self.nodes else 1 for axis, at in points.items()]
        if self.time not in self.nodes:
            constant = values.reshape(shape)[()]
            return lambda _: constant
        curve = spline(self.nodes[self.time], values.reshape(-1, *shape), degree=self.degree)
        order = along.count(self.time)
        return lambda time: curve(time, order)[()]

    def _called(self, function: Any, points: Mapping[str, Array], along: Sequence[str]) -> Series:
        if along:  # no step for differences suits a function of unknown scale
            raise InputError(
                f"{self.what} is a function, but its derivative along {along[0]} is needed. "
                "Give it as samples in a Dataset."
            )
        mesh = np.meshgrid(*points.values(), indexing="ij", sparse=True)
        return lambda time: function(time, *mesh)


def gather_inputs(names: Sequence[str], axes: Sequence[str], given: Any) -> dict[str, Signal]:
    import xarray as xr

    if isinstance(given, xr.DataArray):
        given = {given.name: given}
    for name in names:
        if not isinstance(given, Mapping) or name not in given:
            raise InputError(
                f"The equations need the input {name!r}. Pass it in `inputs`: a Dataset, or a "
                f"dict such as {{{name!r}: lambda {', '.join(axes)}: ...}}."
            )
    return {name: Signal(f"The input {name!r}", given[name], axes, True) for name in names}


def step_limit(span: float, count: int, signals: Sequence[Signal], has_clock: bool) -> float:
    """Long steps over a quiet stretch could miss a pulse in the forcing."""
    longest = min((2 * signal.spacing for signal in signals), default=math.inf)
    if has_clock or any(signal.function for signal in signals):
        return min(longest, span / min(max(count, 100), 2000))
    return longest


def wrapped(nodes: Array, values: Array, axis: int, period: float) -> tuple[Array, Array]:
    count = int(np.sum(nodes < nodes[0] + period * (1 - SLACK)))
    turns, index = np.divmod(np.arange(-2 * DEGREE, count + 2 * DEGREE), count)
    return nodes[index] + turns * period, values.take(index, axis)
