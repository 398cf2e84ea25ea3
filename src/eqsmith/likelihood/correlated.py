"""The rows of a grid under their full covariance.

The search treats rows as independent. Here the misfit is the squared distance, in units of the
noise, by which the data would have to move for the equation to hold: a likelihood ratio.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

from eqsmith.likelihood.fit import NEEDLESS_GAIN, UNLUCKY_MISFIT, Fit, Job, extension, is_slight
from eqsmith.likelihood.optimiser import Likelihood, Linearisation, Tangent, minimise
from eqsmith.likelihood.parameters import Fixed, Parameters, constants_of, slopes_by_constants
from eqsmith.model import Array, Equation, Term
from eqsmith.plugin.contracts import CorrelatedRows

ROUNDS = 3  # the start is close, and each one factors the covariance
SLIGHT_GAIN = 3.0  # in chi-squared: a step this short goes as promised
LOADING = 0.01  # added to the covariance's diagonal, for what the linearisation leaves out


def is_pointwise(equation: Equation) -> bool:
    return all(factor.is_pointwise for term in equation.terms for factor in term.factors)


class CorrelatedLikelihood:
    def __init__(self, patches: Sequence[CorrelatedRows]) -> None:
        self._patches = patches
        self._columns: dict[tuple[Term, int], Array] = {}
        self._sensitivities: dict[tuple[Term, int], dict[str, tuple[float, Array]]] = {}
        self.rows = sum(len(patch.column(Term())) for patch in patches)
        self.chance = NEEDLESS_GAIN / self.rows

    def job(self, rough: Fit, fixed: Fixed, stem: Fit | None = None) -> Job:
        """Refit the coefficients of a fit to independent rows, whose other figures stand.

        Terms that add little to a ``stem`` hardly change its covariance, so that is tried first.
        """
        equation, rough = rough.equation, replace(rough, kept=None, job=None)
        if stem and extension(equation, stem.equation):
            return Job((equation,), partial(self._fit_beside, stem, rough, fixed))
        return Job((equation,), partial(self._fit, _Distance(self, equation), rough, fixed))

    def linearise(self, equation: Equation, coefficients: Array) -> Linearisation:
        terms, mix = [*equation.terms, equation.target], np.append(-coefficients, 1.0)
        parts, roots = zip(
            *(self._whitened(n, terms, mix) for n in range(len(self._patches))), strict=True
        )
        rows = np.hstack(parts)
        return _Whitened(rows[-1], -rows[:-1], coefficients=coefficients, roots=roots)

    def _fit_beside(
        self, stem: Fit, rough: Fit, fixed: Fixed, start: tuple[Equation, ...]
    ) -> Fit | None:
        own: _Whitened = stem.state
        slopes = dict(zip(stem.equation.terms, own.jacobian, strict=True))
        for term in (term for term in start[0].terms if term not in slopes):
            columns = (self._column(term, patch) for patch in range(len(self._patches)))
            slopes[term] = -np.concatenate(list(map(_divided, own.roots, columns, strict=True)))
        left = own.residual - own.coefficients @ own.jacobian
        jacobian = np.array([slopes[term] for term in start[0].terms])
        fit = self._fit(Tangent(left, jacobian, np.zeros(len(jacobian))), rough, fixed, start)
        further = len(jacobian) - len(own.jacobian)
        if fit and is_slight(fit.misfit or 0, stem.misfit or 0, self.rows, further):
            return fit
        return self._fit(_Distance(self, start[0]), rough, fixed, start)

    def _fit(
        self, distance: Likelihood, rough: Fit, fixed: Fixed, start: tuple[Equation, ...]
    ) -> Fit | None:
        parameters, size = Parameters(start, [fixed]), len(start[0].terms)
        # The constants stay, since moving them means new sensitivities. They count in the spread.
        low, high = (
            np.append(bound[:size], parameters.values[size:]) for bound in parameters.bounds
        )
        found = minimise(
            distance,
            parameters.values,
            (low, high),
            rounds=ROUNDS,
            tolerance=0.0,
            negligible=SLIGHT_GAIN,
            hopeless=UNLUCKY_MISFIT * self.rows,
        )
        if found is None:
            return None
        values, cost = found.extrapolated((low, high))
        misfit = max(cost, found.cost - SLIGHT_GAIN) / self.rows
        values, covariance = parameters.settled(values, found.linearisation)
        return replace(
            rough,
            start=start,
            values=values,
            misfit=misfit,
            covariance=covariance * max(misfit, 1),
            freedom=self.rows,
            kept=found.linearisation,
        )

    def _whitened(self, patch: int, terms: Sequence[Term], mix: Array) -> tuple[Array, Array]:
        """The terms' columns on the moved data, the constants' slopes, then the residual; and the
        Cholesky factor by which they were divided."""
        columns = np.array([self._column(term, patch) for term in terms])
        own = [self._sensitivity(term, patch) for term in terms]
        unit = max(
            abs(c) * scale for c, parts in zip(mix, own, strict=True) for scale, _ in parts.values()
        )
        total: dict[str, Array] = {}
        for coefficient, parts in zip(mix, own, strict=True):
            for name, (scale, matrix) in parts.items():
                if name not in total:
                    total[name] = np.zeros(matrix.shape, np.float32)
                blas.saxpy(matrix.ravel(), total[name].ravel(), a=coefficient * scale / unit)
        covariance = sum(blas.ssyrk(1.0, m.T, trans=True, lower=True) for m in total.values())
        covariance = np.asarray(covariance, float)
        np.einsum("rr->r", covariance)[:] *= 1 + LOADING
        factor, failed = lapack.dpotrf(covariance, lower=True, overwrite_a=True)
        if failed:
            return np.full((len(terms) + len(constants_of(terms[:-1])), 1), np.nan), factor
        residual = mix @ columns
        pull = lapack.dpotrs(factor, residual / unit, lower=True)[0].astype(np.float32)
        noise = {name: pull @ matrix for name, matrix in total.items()}
        moved = [
            column
            - sum(scale * (matrix @ noise[n]).astype(float) for n, (scale, matrix) in parts.items())
            for column, parts in zip(columns[:-1], own, strict=False)
        ]
        extra = slopes_by_constants(terms[:-1], -mix, columns, partial(self._column, patch=patch))
        factor *= unit
        return _divided(factor, np.array([*moved, *extra, residual])), factor

    def _column(self, term: Term, patch: int) -> Array:
        if (term, patch) not in self._columns:
            self._columns[term, patch] = self._patches[patch].column(term)
        return self._columns[term, patch]

    def _sensitivity(self, term: Term, patch: int) -> dict[str, tuple[float, Array]]:
        """In single precision, which halves the time, with the scale held apart."""
        if (term, patch) not in self._sensitivities:
            matrices = self._patches[patch].sensitivity(term)
            self._sensitivities[term, patch] = {n: _compact(m) for n, m in matrices.items()}
        return self._sensitivities[term, patch]


def _divided(root: Array, rows: Array) -> Array:
    return lapack.dtrtrs(root, rows.T, lower=True)[0].T


def _compact(matrix: Array) -> tuple[float, Array]:
    scale = float(max(matrix.max(), -matrix.min())) + 1e-300
    return scale, np.multiply(matrix, 1 / scale, out=np.empty(matrix.shape, np.float32))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Whitened(Linearisation):
    coefficients: Array
    roots: Sequence[Array]  # by patch, of the covariance


@dataclass(frozen=True)
class _Distance:
    likelihood: CorrelatedLikelihood
    equation: Equation

    def linearise(self, values: Array, latent: None) -> Linearisation:
        return self.likelihood.linearise(self.equation, values[: len(self.equation.terms)])
