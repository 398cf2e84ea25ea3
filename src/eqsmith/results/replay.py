"""The model run over the data that it came from, by the code that forecasts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from eqsmith.data import Observations, Run, to_dataset
from eqsmith.errors import EqsmithError
from eqsmith.model import Array
from eqsmith.model.maps import is_map

if TYPE_CHECKING:
    import xarray as xr

    from eqsmith.results.forecast import Forecast
    from eqsmith.results.result import Result

SMOOTH_TIMES = 200  # a sparser series is also simulated between its samples
LONGEST_PAST = 0.36  # of a run: as much as may serve as the past that a delay reads
OPENING = 0.1  # of a run that no simulation follows: the history from which it is forecast


@dataclass(frozen=True)
class Simulation:
    """One run's. Arrays are by field, hidden ones too, and NaN where it did not reach."""

    times: Array  # the run's own, and perhaps some between them
    mean: Mapping[str, Array] = field(default_factory=dict)  # empty if there is no simulation
    low: Mapping[str, Array] = field(default_factory=dict)
    high: Mapping[str, Array] = field(default_factory=dict)
    free_from: float = -math.inf  # until then it is steered by the data
    is_forecast: bool = False  # it saw only the opening, since no start follows the whole run
    is_noise_band: bool = False  # the band leaves out the doubt about the start and the parameters
    is_given: Array | bool = False  # where a grid's start and edges were copied from the data
    trouble: str = ""  # why it is absent or ends early

    @property
    def is_steered(self) -> bool:
        return bool(self.free_from > self.times[0])

    def at(self, run: Run, values: Array) -> Array:
        """One of the arrays, at the run's samples."""
        return values[np.searchsorted(self.times, next(iter(run.axes.values())))]

    def misses(self, run: Run, name: str) -> Array:
        """The simulation minus the data. NaN where it is steered or given, which says little."""
        misses = self.at(run, self.mean[name]) - run.fields[name]
        misses[self.at(run, self.times) < self.free_from] = np.nan
        return np.where(self.is_given, np.nan, misses)


class Replay:
    """Each run of a result's preview is simulated once, when it is first asked for."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._simulations: dict[int, Simulation] = {}

    def simulation(self, index: int) -> Simulation:
        if index not in self._simulations:
            self._simulations[index] = _simulation(self.result, self.result.preview.runs[index])
        return self._simulations[index]

    def hidden(self) -> tuple[xr.Dataset, ...]:
        """Each as its whole run suggests it, which in chaos is a steered simulation."""
        result, courses = self.result, []
        for run in result.preview.runs if result.model.hidden else ():
            data = _dataset(result, run)
            times = data[result.domain.axes[0]].values
            forecast = _predicted(result, data, len(times), times)
            courses.append(forecast.mean[list(result.model.hidden)])
        return tuple(courses)


def _simulation(result: Result, run: Run) -> Simulation:
    domain, data = result.domain, _dataset(result, run)
    times = data[domain.axes[0]].values
    if domain.time is None and domain.axes[1:]:
        return Simulation(times, trouble="A static problem has no time to simulate through.")
    try:
        if not domain.axes[1:]:
            return _of_series(result, data, times)
        if result.variability:
            return _of_grid(result, run, data, times)
    except EqsmithError as error:
        if result.model.hidden:
            return Simulation(times, trouble=f"No simulation. {error}")
    return _from_first_samples(result, data, times)


def _of_series(result: Result, data: xr.Dataset, times: Array) -> Simulation:
    parts = 1 if is_map(result.model) else math.ceil(SMOOTH_TIMES / len(times))
    fine = np.interp(np.arange((len(times) - 1) * parts + 1) / parts, range(len(times)), times)
    whole = _arrays(result, _predicted(result, data, len(times), fine))
    if whole.free_from <= times[0] + LONGEST_PAST * (times[-1] - times[0]):
        return whole
    count = max(math.ceil(OPENING * len(times)), min(8, len(times) // 2))
    forecast = _arrays(result, _predicted(result, data, count, fine))
    return replace(forecast, free_from=float(times[count - 1]), is_forecast=True)


def _of_grid(result: Result, run: Run, data: xr.Dataset, times: Array) -> Simulation:
    count, is_given = _opening_frames(result, run), np.ones(run.shape, bool)
    inside = slice(1, -1) if _has_edges(result, data) else slice(None)
    is_given[count:, *[inside] * len(run.shape[1:])] = False
    return replace(_arrays(result, _predicted(result, data, count, times)), is_given=is_given)


def _opening_frames(result: Result, run: Run) -> int:
    """A grid is steered throughout its history, so it gets no more than its unknowns need."""
    model, frames = result.model, run.fields[result.domain.modelled[0]]
    blank = int(np.argmax(np.isfinite(frames).reshape(len(frames), -1).any(axis=1)))
    if model.hidden or any(parameter.by_run for parameter in model.parameters):
        return blank + max(2, len(frames) // 4)
    return blank + 2 * max(len(getattr(law.target, "axes", "t")) for law in model.laws) - 1


def _predicted(result: Result, data: xr.Dataset, count: int, times: Array) -> Forecast:
    """From the first ``count`` samples, with the run's own inputs and edges."""
    history = data.isel({result.domain.axes[0]: slice(count)})
    edges = data[list(result.domain.modelled)] if _has_edges(result, data) else "periodic"
    return result.predict(history, times, data, edges)


def _has_edges(result: Result, data: xr.Dataset) -> bool:
    from eqsmith.simulation.seams import period_counts

    axes, fields = result.domain.axes, [data[name].values for name in result.domain.modelled]
    nodes = [data[axis].values for axis in axes]
    return len(axes) > 1 and not period_counts(axes, nodes, fields, insist=False)


def _arrays(result: Result, forecast: Forecast) -> Simulation:
    mean, low, high = (_by_field(result, d) for d in (forecast.mean, forecast.low, forecast.high))
    times = forecast.mean[result.domain.axes[0]].values
    return Simulation(times, mean, low, high, forecast.free_from)


def _from_first_samples(result: Result, data: xr.Dataset, times: Array) -> Simulation:
    """One plain simulation, which is all that a large grid can afford, and shows a blow-up."""
    from eqsmith.simulation import Breakdown

    try:
        states, trouble = result.validate(data).simulated, ""
    except EqsmithError as error:
        if not isinstance(error, Breakdown) or error.partial is None:
            return Simulation(times, trouble=f"No simulation. {error}")
        states = error.partial
        trouble = f"The simulation stops at {error.axis} = {error.time:.6g}: {error.cause}."
    mean = _by_field(result, states.reindex_like(data))
    low, high = (
        {name: mean[name] + side * result.noise.get(name, 0.0) for name in mean}
        for side in (-1.96, 1.96)
    )
    return Simulation(times, mean, low, high, is_noise_band=True, trouble=trouble)


def _dataset(result: Result, run: Run) -> xr.Dataset:
    """A series begins with its first measurement."""
    domain, data = result.domain, to_dataset(Observations(result.domain, (run,)))
    if domain.axes[1:]:
        return data
    is_known = np.isfinite([run.fields[name] for name in domain.modelled]).any(axis=0)
    return data.isel({domain.axes[0]: slice(int(is_known.argmax()), None)})


def _by_field(result: Result, data: xr.Dataset) -> dict[str, Array]:
    return {str(name): field.transpose(*result.domain.axes).values for name, field in data.items()}
