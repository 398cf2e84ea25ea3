"""Fit stated maps, and stated drifts of fields that noise drives."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eqsmith.errors import InputError
from eqsmith.likelihood.optimiser import Linearisation, minimise
from eqsmith.likelihood.parameters import STEP
from eqsmith.likelihood.sequential.chain import Chain
from eqsmith.likelihood.sequential.innovations import sensor_noise
from eqsmith.likelihood.sequential.moments import Moments
from eqsmith.likelihood.sequential.successors import Successors, Windows, noise_left_by
from eqsmith.likelihood.stated_rows import RowEstimate, fit_to_rows
from eqsmith.model import Array, Law, Model
from eqsmith.model.estimate import Estimate
from eqsmith.model.maps import depth_of, is_map
from eqsmith.plugin.contracts import GeneType, Method, Request
from eqsmith.search.sequential import discrete, stochastic
from eqsmith.search.sequential.amplitudes import left_by, with_amplitudes
from eqsmith.search.sequential.searching import Searcher
from eqsmith.search.sequential.signs import kicks_in, predictability, sharpened
from eqsmith.search.stated import row_outcome, row_scores, stated_outcomes
from eqsmith.selection.outcome import Outcome


def are_sequential(models: Sequence[Model], is_driven: bool | None) -> bool:
    """Unless the user says otherwise, a result keeps its driving noise."""
    if is_driven not in (None, True, False):
        raise InputError(f"`stochastic` is True, False or None, not {is_driven!r}.")
    has_noise = any(model.diffusion for model in models)
    return any(map(is_map, models)) or (has_noise if is_driven is None else is_driven)


@np.errstate(all="ignore")
def fit_sequential(
    models: Sequence[Model],
    request: Request,
    genes: Sequence[GeneType],
    method: Method,
    is_driven: bool | None,
) -> list[Outcome]:
    """The gene types give the form of the driving noise's amplitude."""
    searcher = Searcher.here(request, genes, method)
    if any(m.hidden or any(p.by_run is not None for p in m.parameters) for m in models):
        raise InputError(
            "A map, or a model with driving noise, can have no hidden state or parameter by run."
        )
    if any(map(is_map, models)):
        fits, outcomes = _fit_maps(models, searcher, is_driven is not False)
    else:
        fits, outcomes = _fit_drifts(models, searcher)
    scores = row_scores(fits, request.observations, method.fitness)
    return stated_outcomes(outcomes, scores)


def _fit_maps(
    models: Sequence[Model], searcher: Searcher, may_be_driven: bool
) -> tuple[list[RowEstimate], list[Outcome]]:
    """All on the same rows, under the noise that the closest of them leaves."""
    chain, seed = discrete.chain_for_map(searcher.request.observations), searcher.request.seed
    laws = [law for model in models for law in model.laws]
    discrete.check_steps([law.target for law in laws], chain.step)
    windows = Windows(chain, depth_of((law.right for law in laws), chain.step))
    told = predictability(chain)
    noise = discrete.first_noise(chain, told, may_be_driven)
    for _ in range(discrete.PASSES):
        rows = Successors(windows, noise, seed)
        fits = [fit_to_rows(model, rows, seed) for model in models]
        best = min(fits, key=lambda one: sum(fit.misfit or 0 for fit in one.fits))
        noise = noise_left_by(best.estimate.equations(), windows, told.ceilings, may_be_driven)
    common = Outcome((), (), noise=noise.sensor)
    return fits, [discrete.with_noise(row_outcome(fit, common), noise, windows) for fit in fits]


def _fit_drifts(
    models: Sequence[Model], searcher: Searcher
) -> tuple[list[RowEstimate], list[Outcome]]:
    observations = searcher.request.observations
    equations = [e for m in models for e in m.with_values(np.ones(len(m.names))).equations()]
    targets = list(dict.fromkeys(equation.target for equation in equations))
    terms = [term for equation in equations for term in equation.terms]
    if reason := stochastic.obstacle(observations, targets, terms):
        raise InputError(reason)
    if len(targets) > len(observations.domain.modelled):
        raise InputError("Models with driving noise must have the same left sides to be compared.")
    stochastic.require_rows(chain := Chain.of(observations, stochastic.MOST_SAMPLES))
    kicks = sharpened(kicks_in(chain, {t.fields[0].name: t.order for t in targets}))
    rows = {own.increments.field: Moments.of_drift(own, sensor_noise(kicks)) for own in kicks}
    fits = [_Drifts(model, rows).fitted(searcher.request.seed) for model in models]
    plain = (row_outcome(fit, Outcome((), ())) for fit in fits)
    return fits, [_finished(with_amplitudes(o, left_by(o, kicks), searcher)) for o in plain]


def _finished(steps: Generator[None, None, Outcome]) -> Outcome:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


@dataclass(frozen=True)
class _Drifts:
    """Each law has its own rows, and they may share parameters."""

    model: Model
    rows: dict[str, Moments]

    def fitted(self, seed: int) -> RowEstimate:
        model, starts = self.model, dict[str, float]()
        for field, rows in self.rows.items():
            alone = fit_to_rows(stochastic.law_of(model, field), rows, seed).estimate.model
            starts |= dict(zip(alone.names, alone.values, strict=True))
        values = np.array([starts[name] for name in model.names])
        found = minimise(self, values, model.bounds, tolerance=STEP)
        assert found  # each law is finite at its own optimum
        estimate = Estimate(model.with_values(found.values), found.linearisation.covariance())
        parts = [
            fit_to_rows(Model((Law.of(e),)), self.rows[e.field], seed) for e in estimate.equations()
        ]
        return replace(parts[0], estimate=estimate, fits=tuple(part.fits[0] for part in parts))

    def linearise(self, values: Array, latent: object) -> Linearisation:
        residual, steps = self._residual(values), STEP * np.where(values, np.abs(values), 1.0)
        changes = [self._residual(values + change) - residual for change in np.diag(steps)]
        slopes = np.reshape(changes, (len(values), len(residual))) / steps[:, None]
        return Linearisation(residual, slopes)

    def _residual(self, values: Array) -> Array:
        parts = []
        for equation in self.model.with_values(values).equations():
            rows, terms = self.rows[equation.field], (equation.target, *equation.terms)
            parts.append([-1, *equation.coefficients] @ np.array(list(map(rows.column, terms))))
        return np.concatenate(parts)
