"""Fit a system of ODEs by integrating it against the data: multiple shooting, one step a shot.

The states at all samples are unknowns, tied together by Runge-Kutta steps. Each round of the
optimiser is then one banded solve, and it works for chaotic and unstable motion too.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from eqsmith.likelihood.defects import Defects, defects_of, states_of
from eqsmith.likelihood.fit import NEEDLESS_GAIN, Fit, Job, extension, is_slight
from eqsmith.likelihood.optimiser import Linearisation, Optimum, Tangent, minimise
from eqsmith.likelihood.parameters import (
    Fixed,
    Parameters,
    constants_of,
    nudged,
    slopes_by_constants,
    with_values,
)
from eqsmith.likelihood.regression import whitening
from eqsmith.likelihood.track import Track
from eqsmith.model import Array, Equation, Field, Term

ROUNDS = 12  # a path that has not settled by then seldom does
SLIGHT_GAIN = 0.3  # in chi-squared: half a standard error
HOPELESS = 3.0  # times the misfit to beat


@dataclass(frozen=True, eq=False)
class MultipleShot:
    """A fitted system and its path."""

    start: tuple[Equation, ...]
    values: Array
    covariance: Array
    system: tuple[Equation, ...]
    defects: Defects
    misfit: float  # the mean squared distance of the data from the path, in units of the noise
    design: tuple[Array, ...]  # per equation: its coefficients' columns, then its constants'

    @property
    def residual(self) -> Array:
        return self.defects.residual

    def power(self, position: int) -> float:
        """Of one equation's right side, in units of the noise."""
        coefficients = self.system[position].coefficients
        rate = coefficients @ self.design[position][: len(coefficients)]
        return float(rate @ rate)

    def fit(self, position: int, grid_error: float = 0.0, power: float | None = None) -> Fit:
        """Rivals share one ``power`` for their error, lest the more sensitive look closer."""
        equation, track = self.system[position], self.defects.track
        power = self.power(position) if power is None or not equation.terms else power
        distance = self.misfit * track.count
        sample, ones = track.at_samples(self.defects.path), np.ones(len(track.times))
        pairs = zip(equation.coefficients, equation.terms, strict=True)
        parts = np.array([c * t.values(sample) * ones for c, t in pairs]).reshape(-1, len(ones))
        return Fit(
            self.start,
            self.values,
            math.sqrt(distance / (distance + power + 1e-300)),
            self.misfit,
            grid_error,
            position,
            self.covariance,
            track.count - len(equation.terms),
            np.linalg.norm(parts, axis=1) / (np.linalg.norm(parts.sum(axis=0)) + 1e-300),
            kept=self,
        )

    def regressed(self, position: int, terms: Sequence[Term]) -> tuple[Equation, float]:
        """One equation with other terms, coefficients to start from, and the misfit to expect."""
        equation = self.system[position]
        rows = self.defects.columns([*terms, *equation.terms], equation.target.fields[0])
        rows = np.nan_to_num(rows)
        wanted = equation.coefficients @ rows[len(terms) :] - self.residual
        inverse, projected = whitening(np.vstack([rows[: len(terms)], wanted]))
        regressed = Equation(equation.target, tuple(terms), tuple((inverse @ projected).tolist()))
        return regressed, (wanted @ wanted - projected @ projected) / self.defects.track.count


class ShootingLikelihood:
    """Fits other equations for one field, beside the ``current`` ones of the rest."""

    def __init__(
        self, current: MultipleShot, position: int, fixed: Sequence[Fixed], grid_error: float
    ) -> None:
        self._track, self._position, self._fixed = current.defects.track, position, fixed
        self._grid_error, self._power = grid_error, current.power(position)
        self._hopeless = HOPELESS * max(current.misfit, 1)
        self.rows = self._track.count
        self.chance = NEEDLESS_GAIN / self.rows

    def job(self, equation: Equation, near: MultipleShot) -> Job | None:
        """None if regression along the path of ``near`` shows that the equation cannot fit.

        That regression also gives its start to an equation without coefficients.
        """
        system, has_start = list(near.system), len(equation.coefficients) == len(equation.terms)
        if longer := extension(equation, system[self._position]):
            system[self._position] = longer
            return Job(tuple(system), partial(self._fit_beside, near))
        if equation.target == system[self._position].target:
            regressed, misfit = near.regressed(self._position, equation.terms)
            if misfit > HOPELESS * self._hopeless and not constants_of(equation.terms):
                return None
            equation = equation if has_start else regressed
        system[self._position] = equation
        return Job(tuple(system), partial(self._fit, near.defects.path))

    def _fit_beside(self, stem: MultipleShot, system: tuple[Equation, ...]) -> Fit | None:
        """Terms that add little hardly move the path, so they need no shot of their own."""
        parameters, design = Parameters(system, self._fixed), list(stem.design)
        design[self._position] = _design(stem.defects, system[self._position])
        tangent = Tangent(stem.residual, np.vstack(design), parameters.values)
        found = minimise(tangent, parameters.values, parameters.bounds, rounds=0)
        if found is None or len(parameters.values) + 1 >= self.rows:
            return None
        shot = _shot(system, parameters, found, stem.defects, tuple(design))
        if is_slight(shot.misfit, stem.misfit, self.rows, len(shot.values) - len(stem.values)):
            return shot.fit(self._position, self._grid_error, self._power)
        return self._fit(stem.defects.path, shot.system)

    def _fit(self, path: Mapping[Field, Array], system: tuple[Equation, ...]) -> Fit | None:
        shot = shoot(self._track, system, self._fixed, path, self._hopeless)
        return shot.fit(self._position, self._grid_error, self._power) if shot else None


def shoot(
    track: Track,
    system: Sequence[Equation],
    fixed: Sequence[Fixed],
    start: Mapping[Field, Array],
    hopeless: float = math.inf,
) -> MultipleShot | None:
    """Fit from the path ``start``. None if the fit diverges, or stays above ``hopeless``."""
    parameters, steps = Parameters(system, fixed), _Steps(track, tuple(system))
    if len(parameters.values) + 1 >= track.count:
        return None
    path = {s: start[s] if s in start else track.smooth(s) for s in states_of(system)}
    found = minimise(
        steps,
        parameters.values,
        parameters.bounds,
        path,
        ROUNDS,
        tolerance=4e-3,
        negligible=SLIGHT_GAIN,
        expected=1.2 * track.count,
        hopeless=hopeless * track.count,
        strides=parameters.scales,
    )
    if found is None or not found.converged or steps.last is None:
        return None
    return _shot(steps.system, parameters, found, *steps.last)


def _shot(
    system: tuple[Equation, ...],
    parameters: Parameters,
    found: Optimum,
    defects: Defects,
    design: tuple[Array, ...],
) -> MultipleShot:
    track = defects.track
    values, cost = found.extrapolated(parameters.bounds)
    values, covariance = parameters.settled(values, found.linearisation)
    covariance *= cost / max(track.count - len(defects.path) * track.runs - len(values), 1)
    fitted = with_values(system, values)
    return MultipleShot(system, values, covariance, fitted, defects, cost / track.count, design)


@dataclass
class _Steps:
    track: Track
    system: tuple[Equation, ...]
    last: tuple[Defects, tuple[Array, ...]] | None = None

    def linearise(self, values: Array, path: Mapping[Field, Array]) -> Linearisation | None:
        system = with_values(self.system, values)
        if sum(len(e.terms) + len(constants_of(e.terms)) for e in system) < len(values):
            return None  # two factors have met at a bound
        if (defects := defects_of(self.track, system, path)) is None:
            return None
        self.last = defects, tuple(_design(defects, equation) for equation in system)
        residual, jacobian = defects.residual, np.vstack(self.last[1])

        def follow(step: Array, share: float) -> dict[Field, Array]:
            return defects.next_path(residual + step @ jacobian)

        return Linearisation(residual, jacobian, follow=follow, is_provisional=True)


def _design(linear: Defects, equation: Equation) -> Array:
    if not equation.terms:
        return np.empty((0, len(linear.residual)))

    terms = [*equation.terms, *(term for *_, term in nudged(equation.terms))]
    rows = linear.columns(terms, equation.target.fields[0])  # all at once, which is far cheaper
    column = dict(zip(terms, rows, strict=True)).__getitem__
    slopes = slopes_by_constants(equation.terms, equation.coefficients, rows, column)
    return np.vstack([rows[: len(equation.terms)], slopes])
