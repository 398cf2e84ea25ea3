"""Fit a model with named parameters to the rows of a discretisation, under their noise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from eqsmith.errors import InputError
from eqsmith.evaluation.columns import Columns
from eqsmith.likelihood.fit import Fit
from eqsmith.likelihood.optimiser import Linearisation, Optimum, minimise
from eqsmith.likelihood.parameters import STEP, Parameters
from eqsmith.likelihood.regression import solve
from eqsmith.likelihood.rows import REWEIGHTINGS, RowLikelihood, Weighted, measured
from eqsmith.model import Array, Field, Term
from eqsmith.model.estimate import Estimate
from eqsmith.model.model import Model
from eqsmith.plugin.contracts import Discretisation

STARTS = 12  # for parameters inside terms; they end early once three reach the same least cost
REDRAWS = 30  # of the noise: a stated model's intervals are its whole point
FREE = 10 * STEP  # a direction of the parameters this weak is the error of the differences
VAST = 1e20  # the variance along it, for columns of length one


@dataclass(frozen=True)
class RowEstimate:
    """``is_explained(fit, chance)`` says whether noise accounts for a law's residual."""

    estimate: Estimate
    fits: tuple[Fit, ...]  # one per law, with its error, misfit and residual
    rows: float
    chance: float | None


@np.errstate(all="ignore")
def fit_to_rows(model: Model, discretisation: Discretisation, seed: int = 0) -> RowEstimate:
    """Parameters whose value is NaN need no start."""
    problem = _Problem(model, RowLikelihood(Columns(discretisation)))
    values = problem.best_start(np.random.default_rng(seed))
    for _ in range(REWEIGHTINGS):
        problem.reweigh(values)
        found = minimise(problem, values, model.bounds, tolerance=STEP)
        values = found.values if found else values
    for _ in range(REWEIGHTINGS if problem.rows.noise and len(values) else 0):
        values = problem.corrected(values)
    laws, fits = problem.reweigh(values)
    design, told, untold = problem.directions(values)
    covariance, freedom = problem.rows.covariance(laws, design, REDRAWS)
    covariance = told.T @ covariance @ told + VAST * untold.T @ untold
    estimate = Estimate(model.with_values(values), covariance, freedom)
    return RowEstimate(estimate, tuple(fits), problem.rows.rows, problem.rows.chance)


class _Problem:
    """The laws' rows, end to end."""

    def __init__(self, model: Model, rows: RowLikelihood) -> None:
        self.model, self.rows, self._columns = model, rows, rows.columns
        equations = model.with_values(np.ones(len(model.parameters))).equations()
        self._is_nested = any(term.constants for e in equations for term in e.terms)
        self._columns.add(t for e in equations for t in (e.target, *e.terms) if not t.constants)
        self._weights: list[Array] = []
        for equation in equations:
            if not self._columns.is_usable(equation.target):
                raise InputError(
                    f"{equation.target} is zero everywhere, or cannot be computed on these data."
                )
            weights = rows.starting_weights(equation.target)
            power = weights @ self._columns.column(equation.target) ** 2
            self._weights.append(weights / power)

    def best_start(self, rng: np.random.Generator) -> Array:
        found: list[Optimum] = []
        for start in self._starts(rng):
            found += filter(None, [minimise(self, start, self.model.bounds)])
            costs = sorted(optimum.cost for optimum in found)
            if len(costs) >= 3 and costs[2] < 1.01 * costs[0] < 0.5:
                break
        if not found:
            raise InputError(
                "The model is not finite on these data at any of the values tried. Check its "
                "logarithms, roots and divisions, or give `start` or `bounds`."
            )
        return min(found, key=lambda optimum: optimum.cost).values

    def linearise(self, values: Array, latent: object) -> Linearisation:
        residual, slopes = self._slopes(values, self._columns.column)
        return Linearisation(residual * self._root, slopes * self._root)

    def reweigh(self, values: Array) -> tuple[list[Weighted], list[Fit]]:
        """Weigh each law's rows by the noise that it predicts or, if unknown, by its residual."""
        laws, fits = [], []
        for equation in self.model.with_values(values).equations():
            terms = [*equation.terms, equation.target]
            responses = np.array(list(map(self._responses, terms)))
            mix = np.append(np.negative(equation.coefficients), 1.0)
            numbers = Parameters([equation], [{}]).values
            fit = measured((equation,), numbers, responses, mix, self.rows.noise)
            weights = fit.state.weights
            if not self.rows.noise:
                weights = weights / (np.mean(fit.state.residual**2) + 1e-300)
            laws.append(Weighted(terms, mix, responses, weights, fit.misfit))
            fits.append(fit)
        self._weights = [law.weights for law in laws]
        return laws, fits

    def corrected(self, values: Array) -> Array:
        """A step that takes the noise's share out of the normal equations, as the search does."""
        laws, _ = self.reweigh(values)
        low, high = self.model.bounds
        design, told, _ = self.directions(values, (low < values) & (values < high))
        residual = np.hstack([np.tensordot(law.mix, law.responses, 1) for law in laws])
        correction = min(fmean(law.misfit or 0.0 for law in laws), 1.0)
        step, _ = solve(np.concatenate([design, [residual]]), self._root**2, correction)
        moved = np.clip(values + step @ told, low, high)
        after = self._residual(moved, self._columns.column) * self._root
        is_sound = np.linalg.norm(after) < 2 * np.linalg.norm(residual[0] * self._root)
        return moved if is_sound else values

    def directions(self, values: Array, free: Array | bool = True) -> tuple[Array, Array, Array]:
        """The responses to the combinations of parameters that the rows tell, those, the rest."""
        slopes = -self._slopes(values, self._responses)[1] * np.reshape(free, (-1, 1, 1))
        lengths = np.linalg.norm(slopes[:, 0] * self._root, axis=1)
        lengths[lengths == 0] = 1.0
        scaled = slopes[:, 0] * self._root / lengths[:, None]
        powers, directions = np.linalg.eigh(scaled @ scaled.T)
        directions, is_told = directions.T / lengths, powers > FREE**2
        told = directions[is_told]
        return np.tensordot(told, slopes, 1), told, directions[~is_told]

    @property
    def _root(self) -> Array:
        return np.sqrt(np.concatenate(self._weights))

    def _responses(self, term: Term) -> Array:
        return self._columns.responses([term])[0]

    def _residual(self, values: Array, read: Callable[[Term], Array]) -> Array:
        return np.hstack(
            [
                read(e.target)
                - sum(c * read(t) for c, t in zip(e.coefficients, e.terms, strict=True))
                for e in self.model.with_values(values).equations()
            ]
        )

    def _slopes(self, values: Array, read: Callable[[Term], Array]) -> tuple[Array, Array]:
        residual = self._residual(values, read)
        steps = STEP * np.where(values, np.abs(values), 1.0)
        steps[values + steps > self.model.bounds[1]] *= -1
        slopes = np.empty((len(values), *residual.shape))
        for slope, step, change in zip(slopes, steps, np.diag(steps), strict=True):
            slope[:] = (self._residual(values + change, read) - residual) / step
        return residual, slopes

    def _starts(self, rng: np.random.Generator) -> Iterator[Array]:
        """The given values; for the others 1, then sizes that the data suggest."""
        given, sample = self.model.values, self._columns.discretisation.samples[0]
        yield np.where(np.isnan(given), 1.0, given)
        names = dict.fromkeys(node.name for node in self.model.nodes if isinstance(node, Field))
        sizes = [1.0, *(np.abs(sample.field(Field(name))).max() or 1.0 for name in names)]
        for _ in range(np.isnan(given).any() * (STARTS if self._is_nested else 2)):
            drawn = rng.choice(sizes, len(given)) ** rng.choice([-1, 1], len(given))
            yield np.where(np.isnan(given), drawn * rng.lognormal(size=len(given)), given)
