"""``fit`` and ``compare``: the search's path, for models that the user states."""

# Keeps inspect.signature from evaluating the names that only TYPE_CHECKING imports.
from __future__ import annotations

import math
import time as clock
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from eqsmith.api.execution import Runner
from eqsmith.api.settings import check_limits, choose
from eqsmith.api.spatial import equipped
from eqsmith.api.statement import narrowed, parameter_notes, read_models
from eqsmith.data import Observations, read
from eqsmith.errors import InputError
from eqsmith.model import Model
from eqsmith.plugin.contracts import Request
from eqsmith.recording import Origin, repair_with_sources
from eqsmith.results import Result
from eqsmith.results.restoring import restored
from eqsmith.search.curves.stated import fit_with_functions
from eqsmith.search.sequential.stated import are_sequential, fit_sequential
from eqsmith.search.stated import fit_stated
from eqsmith.selection.outcome import Outcome

if TYPE_CHECKING:
    import pandas as pd


def fit(
    model: Any,
    data: Any,
    *,
    start: Mapping[str, float] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    per_run: str | Sequence[str] = (),
    stochastic: bool | None = None,
    seed: int = 0,
    time: str | None = None,
    inputs: str | Sequence[str] = (),
    vectors: Mapping[str, Any] | None = None,
    geometry: str | None = None,
    plugins: Any = (),
    differentiator: Any = None,
    executor: Any = None,
    time_limit: float | None = None,
) -> Result:
    """Fit a stated model to data. It needs no starting values.

    Args:
        model: Text or sympy, one equation or a list, or a ``Result``. A name that the data lack
            is a parameter, and a field with an equation and no data is hidden.
        data: As for ``discover``.
        start: Values to try first, by parameter.
        bounds: ``(low, high)`` by parameter; ``None`` leaves a side open.
        per_run: Parameters that take their own value in each run.
        stochastic: Whether noise drives the fields. By default, only for a ``Result`` with it.
        seed: The same seed gives the same answer.
        time: The time axis, if it is not called ``t`` or ``time``.
        inputs: Fields that get no equation. A field that the model only reads is one anyway.
        vectors: Which fields form a vector, as in ``{"U": ["u", "v"]}``.
        geometry: The kind of the space axes, such as ``"polar"``, if their names do not show it.
        plugins: Plugins or single parts to add for this call alone.
        differentiator: Fit on this differentiator's rows, and not by simulation.
        executor: A ``concurrent.futures`` executor or a Dask client to run the work on.
        time_limit: Seconds after which no further start is tried.
    """
    options = start, bounds, per_run, seed, time, inputs, plugins, differentiator, executor
    return _fitted([model], data, *options, time_limit, None, vectors, geometry, stochastic)[0]


def compare(
    models: Sequence[Any],
    data: Any,
    *,
    start: Mapping[str, float] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    per_run: str | Sequence[str] = (),
    stochastic: bool | None = None,
    seed: int = 0,
    time: str | None = None,
    inputs: str | Sequence[str] = (),
    vectors: Mapping[str, Any] | None = None,
    geometry: str | None = None,
    plugins: Any = (),
    differentiator: Any = None,
    executor: Any = None,
    time_limit: float | None = None,
    fitness: Any = None,
) -> pd.DataFrame:
    """Fit each model, and rank them by the score that ``discover`` uses.

    The table has the best first, with the columns ``model`` (as it was given), ``probability``
    (among these models), ``error``, ``parameters`` and ``result``. The keywords are those of
    ``fit``, and one that names parameters applies to each model that has them.
    """
    import pandas as pd

    if not isinstance(models, list | tuple) or not models:
        raise InputError(
            "`models` must be a list of models, such as ['u_t = a*u', 'u_t = b*u**2']."
        )
    options = start, bounds, per_run, seed, time, inputs, plugins, differentiator, executor
    results = _fitted(models, data, *options, time_limit, fitness, vectors, geometry, stochastic)
    table = pd.DataFrame(
        {
            "model": pd.Series(list(models), dtype=object),
            "probability": [1.0 if r.probability is None else r.probability for r in results],
            # In the middle, which pandas leaves out when it prints a wide table.
            "result": pd.Series(results, dtype=object),
            "parameters": [len(result.parameters) for result in results],
            "error": [max(d.error for d in result.diagnostics.values()) for result in results],
        }
    )
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def _fitted(
    given: Sequence[Any],
    data: Any,
    start: Any,
    bounds: Any,
    per_run: Any,
    seed: int,
    time: str | None,
    inputs: str | Sequence[str],
    plugins: Any,
    differentiator: Any,
    executor: Any,
    time_limit: float | None,
    fitness: Any,
    vectors: Any,
    geometry: Any,
    stochastic: bool | None,
) -> list[Result]:
    check_limits(seed, time_limit)
    deadline = clock.monotonic() + (time_limit or math.inf)
    settings = choose(plugins, "auto", None, differentiator, None, fitness, None)
    whole = read(data, time=time, inputs=inputs)
    earlier = (v for one in given if isinstance(one, Result) for v in one.domain.vectors)
    vectors = vectors or {vector.name: vector.components for vector in earlier}
    whole = equipped(whole, settings.operators, vectors, geometry)
    models = read_models(given, whole, start, bounds, per_run)
    observations, mapper = narrowed(whole, models), Runner(executor)
    fitter: Callable[..., Sequence[Outcome]]
    own: tuple[Any, ...]
    if are_sequential(models, stochastic):
        request = Request(observations, int(seed), mapper=mapper)
        fitter, own = fit_sequential, (settings.genes, settings.method, stochastic)
    else:
        observations = _repaired(observations, models)
        request = Request(observations, int(seed), mapper=mapper)
        insists, score = differentiator is not None, settings.method.fitness
        fitter, own = fit_stated, (settings.differentiator, insists, score, deadline)
    outcomes = fit_with_functions(
        models, lambda m: fitter(m, request, *own), request, settings.differentiator
    )
    origin = Origin.of(observations, keep=whole.domain.fields)
    return [
        Result.of(
            restored(outcome, origin, whole.domain).qualified(
                (), parameter_notes(model, whole.domain)
            ),
            observations,
            {"seed": int(seed)},
        )
        for model, outcome in zip(models, outcomes, strict=True)
    ]


def _repaired(observations: Observations, models: Sequence[Model]) -> Observations:
    """A parameter by run has one value for a whole run, so then no run may be cut in pieces."""
    repaired, sources = repair_with_sources(observations)
    varies = any(p.by_run is not None for model in models for p in model.parameters)
    return observations if varies and sources != tuple(range(len(observations.runs))) else repaired
