"""Fit the models that the user states, all under the one likelihood that suits the data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from eqsmith.data import Observations
from eqsmith.errors import InputError
from eqsmith.likelihood.stated_rows import RowEstimate
from eqsmith.model import Array, FieldAt, Model
from eqsmith.model.nonlocal_operators import nonlocal_parts
from eqsmith.model.vectors import holds_pressure
from eqsmith.plugin.contracts import Differentiator, FitnessFunction, Fits, Request
from eqsmith.search.vectors.stated import fitted_to_rows
from eqsmith.selection.adequacy import is_explained
from eqsmith.selection.identifiability import loose_parameters
from eqsmith.selection.model_prior import model_costs
from eqsmith.selection.outcome import Diagnostics, Doubt, DoubtKind, Outcome
from eqsmith.selection.probability import shares
from eqsmith.simulation.system import System

if TYPE_CHECKING:
    from eqsmith.likelihood.simulated.fitting import Shot

FEWEST_FRAMES = 12  # with fewer, differences in time are too crude for the weak form
MOST_POINTS, MOST_VALUES = 400, 20_000_000  # of a grid that is fitted by simulation, and in all


def fit_stated(
    models: Sequence[Model],
    request: Request,
    differentiator: Differentiator,
    insists: bool,
    fitness: FitnessFunction,
    deadline: float,
) -> list[Outcome]:
    """A series is simulated. A grid is too, unless its rows fit to the noise or it is too large.

    With ``insists``, the differentiator's rows are used in any case.
    """
    observations, domain = request.observations, request.observations.domain
    obstacle = _obstacle(models, observations)
    needs_runs = any(map(_needs_simulation, models))
    if needs_runs and (insists or obstacle):
        raise InputError(
            "Hidden states, delays and parameters by run are fitted by simulation, but "
            f"{obstacle or 'a differentiator was chosen'}."
        )
    has_frames = max(run.shape[0] for run in observations.runs) >= FEWEST_FRAMES
    on_rows: list[Outcome] = []
    if insists or obstacle or (domain.axes[1:] and has_frames and not needs_runs):
        rows, fits = fitted_to_rows(models, differentiator, request)
        scores = row_scores(fits, observations, fitness)
        common = Outcome(
            (), (), noise=dict(getattr(rows, "noise", {})), notes=tuple(getattr(rows, "notes", ()))
        )
        on_rows = stated_outcomes([row_outcome(fit, common) for fit in fits], scores)
        if (
            insists
            or obstacle
            or all(is_explained(f, fits[0].chance) for f in fits[scores.argmax()].fits)
        ):
            return on_rows
        models = [fit.estimate.model for fit in fits]
    return _simulated(models, request, fitness, deadline, on_rows)


def _simulated(
    models: Sequence[Model],
    request: Request,
    fitness: FitnessFunction,
    deadline: float,
    fallback: list[Outcome],
) -> list[Outcome]:
    from eqsmith.likelihood.simulated.record import Record  # the compiler is slow to load
    from eqsmith.likelihood.simulated.settling import settled
    from eqsmith.likelihood.simulated.starting import fitted_from_scratch
    from eqsmith.selection.simulated import outcome_of
    from eqsmith.selection.simulated_score import stated_scores

    record = Record.of(request.observations.domain, request.observations.runs)
    work: Callable[[Model], Shot | None]
    work = partial(fitted_from_scratch, record=record, seed=request.seed, deadline=deadline)
    found = list(request.mapper(work, models))
    shots = [shot for shot in found if shot]
    if len(shots) < len(models):
        if fallback:
            return fallback
        raise InputError(
            f"{models[found.index(None)]} blows up, or is too stiff to simulate, from every start "
            "that was tried. Check its signs and terms, or give `start` or `bounds`."
        )
    if (count := shots[0].likelihood.count) <= (most := max(shot.unknowns for shot in shots)):
        raise InputError(
            f"Too few samples: there are {count}, and the model has {most} unknowns, counting each "
            "run's start. Give more samples or runs, or give some parameters as numbers."
        )
    scores = np.zeros(1)
    if len(shots) > 1:
        memory = min(shots, key=lambda shot: shot.standing).likelihood.memory
        alike = [shot.refitted(memory=memory) for shot in shots]
        scores = np.full(len(shots), -math.inf)
        scores[[shot is not None for shot in alike]] = stated_scores(
            list(filter(None, alike)), fitness
        )
    return stated_outcomes([outcome_of(settled(shot)) for shot in shots], scores)


def stated_outcomes(outcomes: Sequence[Outcome], scores: Array) -> list[Outcome]:
    return [
        replace(
            outcome,
            doubts=(*loose_parameters(outcome.estimate), *outcome.doubts),
            probability=share if len(outcomes) > 1 else None,
            is_stated=True,
        )
        for outcome, share in zip(outcomes, shares(scores), strict=True)
        if outcome.estimate
    ]


def _needs_simulation(model: Model) -> bool:
    has_delay = any(isinstance(node, FieldAt) for node in model.nodes)
    return has_delay or bool(model.hidden) or any(p.by_run is not None for p in model.parameters)


def _obstacle(models: Sequence[Model], observations: Observations) -> str:
    """Why the models cannot be fitted by simulation, if they cannot."""
    domain, shapes = observations.domain, [run.shape for run in observations.runs]
    if domain.time is None and domain.axes[1:]:
        return "a static problem has no axis to step along"
    if far := nonlocal_parts(node for model in models for node in model.nodes):
        return f"{far[0].name} is not local"
    if any(holds_pressure(law.right, domain) for model in models for law in model.laws):
        return "the pressure is not measured"
    if domain.axes[1:] and any(System(model.laws, domain).is_implicit for model in models):
        return "a field's rate stands on both sides"
    if max(math.prod(shape[1:]) for shape in shapes) > MOST_POINTS:
        return f"the grid has over {MOST_POINTS} points"
    return f"the data have over {MOST_VALUES:,} samples" * (
        sum(map(math.prod, shapes)) > MOST_VALUES
    )


def row_scores(
    found: Sequence[RowEstimate], observations: Observations, fitness: FitnessFunction
) -> Array:
    """Summed over the fields, with each model's costs shared among them."""
    fields, (first, *_) = observations.domain.modelled, found
    costs = [sum(model_costs(one.estimate.model, observations.domain).values()) for one in found]
    total = np.zeros(len(found))
    for field in fields:
        fits = [next(f for f in one.fits if f.equation.field == field) for one in found]
        total += fitness.score(
            Fits(
                np.array([fit.error for fit in fits]),
                np.array(costs) / len(fields),
                np.array([len(fit.equation.terms) for fit in fits]),
                first.rows,
                first.chance or 0.0,
                None if first.chance is None else np.array([fit.misfit for fit in fits]),
                np.array([fit.grid_error for fit in fits]),
                [fit.equation for fit in fits],
                [fit.state.residual for fit in fits],
            )
        )
    return np.nan_to_num(total, nan=-math.inf)


def row_outcome(found: RowEstimate, common: Outcome) -> Outcome:
    doubts = [
        Doubt(
            DoubtKind.UNEXPLAINED,
            fit.equation.field,
            f"The equation for {fit.equation.field} leaves a residual of {fit.error:.2g} times its "
            "left side, which is more than noise explains.",
            "Pass the model to `discover` as `known`, to see which terms are missing.",
        )
        for fit in found.fits
        if not is_explained(fit, found.chance)
    ]
    diagnostics = {
        fit.equation.field: Diagnostics(fit.error, fit.misfit, tuple(fit.sizes.tolist()), (), ())
        for fit in found.fits
    }
    return replace(
        common,
        equations=found.estimate.equations(),
        doubts=tuple(doubts),
        diagnostics=diagnostics,
        estimate=found.estimate,
    )
