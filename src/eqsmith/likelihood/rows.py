"""The rows of a discretisation, pointwise or weak, taken as independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eqsmith.evaluation.columns import Columns
from eqsmith.likelihood.fit import NEEDLESS_GAIN, Fit, Job
from eqsmith.likelihood.optimiser import Linearisation, minimise
from eqsmith.likelihood.parameters import (
    Fixed,
    Parameters,
    constants_of,
    slopes_by_constants,
    with_constants,
)
from eqsmith.likelihood.regression import RowNoise, sandwich, solve, whitening
from eqsmith.model import Array, Equation, Term
from eqsmith.plugin.contracts import Discretisation

REWEIGHTINGS = 3  # weights and coefficients depend on each other, and settle in as many turns
LARGEST_GRID_ERROR = 0.04  # of the left side
REDRAWS = 10  # with the search's own draws, they fix a standard error to a sixth
NOISE_RANGE = 1.8  # the factor within which a misfit says that the residual is noise
ROUNDS, STALL = 12, 0.03  # the right constants gain much in each round, and soon settle


class Rows(NamedTuple):
    weights: Array
    residual: Array


class RowLikelihood:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.relevance = columns.discretisation.weights
        self.rows = float(self.relevance.sum() ** 2 / (self.relevance**2).sum())
        self.chance: float | None = None
        self.noise = None
        if columns.noisy:
            self.rows = float(self.relevance.sum())
            self.chance = NEEDLESS_GAIN / self.rows + math.sqrt(1 / self.rows)
            self.noise = RowNoise(self.relevance, columns.noisy.pooling)

    def job(self, equation: Equation, weights: Array, fixed: Fixed) -> Job:
        """Fit the coefficients under the equation's own noise, starting from these ``weights``."""
        equation = self.columns.equation(self.columns.candidate(equation))
        responses = self.columns.responses([*equation.terms, equation.target])
        return Job((equation,), partial(_fit, responses, self.noise, weights, fixed), is_light=True)

    def fit(self, equation: Equation, weights: Array, fixed: Fixed) -> Fit:
        """As ``job``, here and now."""
        fit = self.job(equation, weights, fixed)()
        assert fit
        return fit

    def polishing(self, equation: Equation, weights: Array, fixed: Fixed) -> Job:
        """Fit the constants inside the terms, under these weights."""
        terms = [term for term in (*equation.terms, equation.target) if not term.constants]
        known = {term: self.columns.column(term) for term in terms}
        polish = _Polish(self.columns.discretisation, known, np.sqrt(weights), fixed, equation)
        return Job((equation,), polish.fit)

    def starting_weights(self, target: Term) -> Array:
        return self.weights_under(Equation(target, (), ()))

    def weights_under(self, equation: Equation) -> Array:
        if not self.noise:
            return self.relevance
        responses = np.array(self.columns.responses([*equation.terms, equation.target]))
        return self.noise.weigh(responses, np.append(np.negative(equation.coefficients), 1.0))[0]

    def unweighted_error(self, equation: Equation) -> float:
        """On clean data, a wrong equation's own weights favour the few rows that it fits."""
        indices = self.columns.add([*equation.terms, equation.target])
        rows = self.columns.matrix[indices] * np.sqrt(self.relevance)
        residual = rows[-1] - solve(rows[:, None], np.ones(rows.shape[1]))[0] @ rows[:-1]
        return float(np.linalg.norm(residual) / np.linalg.norm(rows[-1]))

    def assessed(self, fit: Fit, fixed: Fixed, redraws: int = REDRAWS) -> Fit:
        """The fit with its covariance."""
        equation, free = fit.equation, Parameters([fit.equation], [fixed]).is_free
        terms = [*equation.terms, equation.target]
        responses = np.array(self.columns.responses(terms))
        slopes = np.zeros((len(free) - len(equation.terms), *responses.shape[1:]))
        found = slopes_by_constants(
            equation.terms, equation.coefficients, responses[:, 0], self.columns.column
        )
        slopes[:, 0] = np.nan_to_num(found)
        design = np.concatenate([responses[:-1], slopes])[free]
        mix = np.append(np.negative(equation.coefficients), 1.0)
        law = Weighted(terms, mix, responses, fit.state.weights, fit.misfit)
        covariance = np.zeros((len(free),) * 2)
        covariance[np.ix_(free, free)], freedom = self.covariance([law], design, redraws)
        if fit.misfit is None and len(law.weights) < 3 * len(design):
            # So few rows fit whatever terms were picked for them.
            np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), fit.values**2 * free))
        return replace(fit, covariance=covariance, freedom=freedom)

    def covariance(
        self, laws: Sequence[Weighted], design: Array, redraws: int
    ) -> tuple[Array, float]:
        """With its degrees of freedom. ``design`` holds each parameter's responses, law by law."""
        noisy, root = self.columns.noisy, np.sqrt(np.concatenate([law.weights for law in laws]))
        if not len(design):
            return np.empty((0, 0)), math.inf
        if not noisy:
            residual = np.concatenate([law.mix @ law.responses[:, 0] for law in laws]) * root
            inverse, _ = whitening(np.vstack([design[:, 0] * root, residual]))
            freedom = max(len(residual) - len(design), 1)
            return inverse @ inverse.T * (residual @ residual / freedom), freedom
        misfits = np.array([law.misfit for law in laws], float)
        is_noise = (misfits > 1 / NOISE_RANGE) & (misfits < NOISE_RANGE)
        draws = [law.responses[:, 2:] for law in laws]
        if redraws and is_noise.any():  # otherwise the spread is only a guide, and not worth more
            fresh = np.nan_to_num(noisy.redraws([t for law in laws for t in law.terms], redraws))
            parts = np.split(fresh, np.cumsum([len(law.terms) for law in laws])[:-1])
            draws = [np.concatenate(pair, axis=1) for pair in zip(draws, parts, strict=True)]
        scales = np.sqrt(np.where(is_noise, 1, misfits))
        shaken = np.hstack(
            [s * np.tensordot(law.mix, d, 1) for law, d, s in zip(laws, draws, scales, strict=True)]
        )
        correction = min(misfits.mean(), 1)
        covariance = sandwich(design[:, 0] * root, design[:, 2:] * root, shaken * root, correction)
        return covariance, len(shaken)


class Weighted(NamedTuple):
    """One fitted equation's rows. ``mix`` sums the terms, then the target, to the residual."""

    terms: Sequence[Term]
    mix: Array
    responses: Array
    weights: Array
    misfit: float | None


def _folded(rows: Array, terms: Sequence[Term], fixed: Fixed) -> tuple[Array, Array, Array]:
    """The rows with the fixed terms moved to the left side, which are free, and a first mix."""
    mix, free = np.zeros(len(rows)), np.ones(len(rows), bool)
    mix[-1] = 1.0
    if fixed:
        mix[:-1] = [-fixed.get(term.shape, 0.0) for term in terms]
        free[:-1] = [term.shape not in fixed for term in terms]
        rows = np.concatenate([rows[free][:-1], np.tensordot(mix, rows, 1)[None]])
    return rows, np.flatnonzero(free[:-1]), mix


def _fit(
    listed: Sequence[Array],
    noise: RowNoise | None,
    weights: Array,
    fixed: Fixed,
    start: tuple[Equation, ...],
) -> Fit:
    responses, terms = np.array(listed), start[0].terms
    own, free, mix = _folded(responses, terms, fixed)
    misfit, weights = 0.0, weights if noise else np.ones_like(weights)
    for turn in range(REWEIGHTINGS if noise else 1):
        if noise and turn:
            weights, misfit, _ = noise.weigh(responses, mix)
        coefficients, spread = solve(own, weights, min(misfit, 1.0))
        mix[free] = -coefficients
    values = np.append(-mix[:-1], [constant.value for constant in constants_of(terms)])
    support = np.abs(mix[free]) / (np.linalg.norm(spread, axis=1) + 1e-300)
    return measured(start, values, responses, mix, noise, support)


def measured(
    start: tuple[Equation, ...],
    values: Array,
    responses: Array,
    mix: Array,
    noise: RowNoise | None,
    support: Array | None = None,
) -> Fit:
    """The figures of an equation with its numbers. ``support`` is that at a misfit of 1."""
    weights, misfit, grid_error = np.broadcast_to(1.0, responses.shape[2:]), 0.0, 0.0
    if noise:
        weights, misfit, grid_error = noise.weigh(responses, mix)
    root = np.sqrt(weights)
    rows = Rows(weights, mix @ responses[:, 0] * root)
    power = weights @ responses[-1, 0] ** 2
    error = math.sqrt(rows.residual @ rows.residual / power) if power else 0.0
    if not noise:
        return Fit(start, values, error, kept=rows)
    sizes, grid_sizes = (np.abs(mix)[:, None] * np.sqrt(responses[:, :2] ** 2 @ weights)).T
    support = np.empty(0) if support is None else support
    echoes = np.empty(0)
    if not start[0].is_plain:  # only then are they worth their time
        echoes = _echoes(mix[:-1, None, None] * responses[:-1, :2] * root)
    return Fit(
        start,
        values,
        error,
        misfit,
        # Large terms that cancel must not buy an excuse for any residual.
        min(grid_error, misfit * (LARGEST_GRID_ERROR / error) ** 2) if error else grid_error,
        sizes=sizes[:-1] / sizes[-1],
        support=support / np.sqrt(misfit / (1 + grid_error)),
        grid_sizes=grid_sizes / sizes[-1],
        echoes=echoes,
        kept=rows,
    )


def _echoes(parts: Array) -> Array:
    power = np.einsum("kcr,kcr->kc", parts, parts) + 1e-300
    distances = power[:, :1] - 2 * parts[:, 0] @ parts[:, 1].T + power[:, 1]
    return (distances / power[:, 1]).min(axis=1)


@dataclass(frozen=True)
class _Polish:
    """The optimiser sees only the constants: the coefficients are solved for at each trial."""

    discretisation: Discretisation
    known: dict[Term, Array]
    root: Array
    fixed: Fixed
    equation: Equation

    def fit(self, start: tuple[Equation, ...]) -> Fit | None:
        parameters, size = Parameters(start, [self.fixed]), len(self.equation.terms)
        low, high = (bound[size:] for bound in parameters.bounds)
        found = minimise(self, parameters.values[size:], (low, high), None, ROUNDS, stall=STALL)
        if found is None:
            return None
        coefficients, whole, left = found.linearisation.follow(found.values, 0.0)
        values, covariance = parameters.settled(np.append(coefficients, found.values), whole)
        error = math.sqrt(found.cost / (left @ left))
        return Fit(start, values, error, covariance=covariance * found.cost / len(left))

    def linearise(self, values: Array, latent: object) -> Linearisation | None:
        terms = with_constants(self.equation.terms, values.tolist())
        rows = np.array([*map(self._row, terms), self._row(self.equation.target)])
        if not np.isfinite(rows).all() or len(constants_of(terms)) < len(values):
            return None  # the last: two factors have met at a bound
        own, free, mix = _folded(rows, terms, self.fixed)
        inverse, projected = whitening(own)
        mix[free] = -inverse @ projected
        slopes = slopes_by_constants(terms, mix, rows, self._row)
        basis = inverse.T @ own[:-1]
        whole = Linearisation(mix @ rows, np.vstack([-rows[:-1], slopes]))
        return Linearisation(
            whole.residual,
            slopes - slopes @ basis.T @ basis,
            follow=lambda step, share: (-mix[:-1], whole, rows[-1]),
        )

    def _row(self, term: Term) -> Array:
        known = self.known.get(term)
        return (self.discretisation.column(term) if known is None else known) * self.root
