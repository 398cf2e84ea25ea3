"""Simulation of a result, from data in any form that can be read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from eqsmith import simulation
from eqsmith.model import Equation
from eqsmith.model.maps import is_map
from eqsmith.results import paths
from eqsmith.results.dates import are_dates, as_dates, drop_time_zone, positions
from eqsmith.results.given import check_stated_unit, prepared
from eqsmith.results.source import Source
from eqsmith.simulation.boundaries import KINDS

if TYPE_CHECKING:
    from eqsmith.results.forecast import Forecast
    from eqsmith.results.result import Result


def simulate(
    result: Result, initial: Any, t: Any, boundary: Any, inputs: Any, seed: int | None
) -> xr.Dataset:
    equations, source = result.equations, result.source
    times, labelled = _clock(t, source)
    if is_map(result.model) or result.model.diffusion:
        start, inputs = prepared(initial, source), prepared(inputs, source)
        return labelled(paths.simulate(result, start, times, inputs, seed))
    simulated = simulation.simulate(
        equations,
        source.domain,
        prepared(initial, source),
        times,
        _boundary(boundary, source),
        prepared(inputs, source),
    )
    return labelled(simulated)


def predict(result: Result, history: Any, t: Any, inputs: Any, boundary: Any) -> Forecast:
    from eqsmith.results import forecast  # the compiler is slow to load

    source = result.source
    times, labelled = _clock(t, source)
    history, inputs = prepared(history, source), prepared(inputs, source)
    if is_map(result.model) or result.model.diffusion:
        found = forecast.Forecast(*paths.predict(result, history, times, inputs))
    else:
        known = result.estimate, result.variability, result.noise, source.domain
        found = forecast.predict(*known, history, times, inputs, _boundary(boundary, source))
    mean, low, high = map(labelled, (found.mean, found.low, found.high))
    return replace(found, mean=mean, low=low, high=high)


def _clock(t: Any, source: Source) -> tuple[Any, Callable[[xr.Dataset], xr.Dataset]]:
    """The times as numbers, and how to give a Dataset on them the labels that were asked for."""
    check_stated_unit(source.domain.axes[0], t, source)
    t = drop_time_zone(t)
    labels = as_dates(t).values if are_dates(t) else np.atleast_1d(t)
    if labels.dtype.kind not in "Mm":
        return t, lambda data: data
    return positions(labels, source), lambda data: data.assign_coords({source.domain.time: labels})


def validate(result: Result, run: Any, boundary: Any) -> simulation.Validation:
    """What a run has of its own and does not show, such as a hidden start, is fitted to it."""
    source, model = result.source, result.model
    run, boundary = prepared(run, source, convert_time=True), _boundary(boundary, source)
    if source.domain.space or not (model.hidden or any(p.by_run for p in model.parameters)):
        return simulation.validate(result.equations, source.domain, run, boundary)
    times = np.sort(run[source.domain.axes[0]].values)
    return simulation.Validation.of(result.predict(run, times).mean, run, source.domain.modelled)


def rate_function(
    equations: Sequence[Equation], source: Source, inputs: Any
) -> simulation.RateFunction:
    return simulation.rate_function(equations, source.domain, prepared(inputs, source))


def _boundary(boundary: Any, source: Source) -> Any:
    """Text is a kind of boundary, unless a file has that name."""
    if isinstance(boundary, str) and (
        boundary in KINDS or not Path(boundary).expanduser().exists()
    ):
        return boundary
    return prepared(boundary, source)
