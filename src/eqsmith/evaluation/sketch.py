"""A small stand-in for a discretisation, on which a thousand new equations are fitted a second.

An equation holds at every point, so a few points are enough, and a few averages over them make the
rows. Neighbouring rows share their noise, so they are whitened by its covariance.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import linalg, ndimage

from eqsmith.evaluation.lattice import Lattice, radians
from eqsmith.evaluation.projection import Projection, half_width
from eqsmith.evaluation.sample import GridSample
from eqsmith.evaluation.sensitivity import Shifted
from eqsmith.evaluation.stencils import along, difference_matrix
from eqsmith.evaluation.weak_form import WeakForm
from eqsmith.model import Array, Domain, Equation, Factor, Field, Sample, Term
from eqsmith.plugin.contracts import Discretisation

FEWEST_ROWS, MOST_ROWS = 100, 200
MOST_SAMPLES = 12
NUDGE = 1e-6
LEAST_NOISE = 2e-4  # of a field's spread
EXACTNESS = 1e-7  # of the left side
DISTRUST = 0.01  # the share of its reference's error that a better equation is expected to keep
NEAR_NOISE = 1e4  # the misfit up to which a residual's detail is taken to be noise


@dataclass(frozen=True)
class Rows:
    """``project(values)`` gives a term's column, in which noise has unit variance."""

    matrix: Array  # (points, rows)
    left: Array  # the left side's column

    def project(self, values: Array) -> Array:
        """For one array of values at the points, or several along the first axis."""
        return values @ self.matrix


class Sketch:
    def __init__(self, discretisation: Discretisation, domain: Domain) -> None:
        samples = discretisation.samples
        original = getattr(discretisation, "_made", discretisation)
        weak = original.parts if isinstance(original, WeakForm) else None
        fields = [[sample.field(Field(name)) for name in domain.modelled] for sample in samples]
        chosen = sorted(range(len(samples)), key=lambda i: -fields[i][0].size)[:MOST_SAMPLES]
        rows = float(MOST_ROWS)
        if len(domain.axes) == 1:
            rows = np.clip(sum(radians(fields[i])[0] for i in chosen), FEWEST_ROWS, MOST_ROWS)
        total = sum(fields[i][0].size for i in chosen)
        self._parts = []
        for i in chosen:
            axes = [samples[i].coordinate(axis).ravel() for axis in domain.axes]
            lattice = Lattice(axes, fields[i], rows * fields[i][0].size / total)
            self._parts.append(_Part(samples[i], domain, lattice, weak[i] if weak else None))
        self._ones = np.ones(sum(part.lattice.averages.shape[1] for part in self._parts))
        self._factors: dict[Factor, Array] = {}

    @np.errstate(all="ignore")
    def values(self, term: Term) -> Array:
        """At the points."""
        for factor in term.factors:
            if factor not in self._factors:
                self._factors[factor] = np.concatenate([p.values(factor) for p in self._parts])
        return math.prod(map(self._factors.__getitem__, term.factors), start=self._ones)

    @np.errstate(all="ignore")
    def rows(self, reference: Equation) -> Rows:
        """Whitened for equations near the reference: its slopes carry the noise into the rows."""
        modes = [part.modes(reference) for part in self._parts]
        matrix = linalg.block_diag(*(mode[0] for mode in modes))
        left, residual, variance = (np.concatenate([mode[i] for mode in modes]) for i in (1, 2, 3))
        variance = np.maximum(variance, 1e-3 * np.median(variance) + 1e-300)
        # What the reference itself lacks is a further, smooth error, which must not be amplified.
        trials = np.mean(residual**2) * np.logspace(-7, 0, 22)[:, None] + variance
        total = trials[(residual**2 / trials + np.log(trials)).sum(axis=1).argmin()]
        total = variance + (total - variance) * DISTRUST
        scale = 1 / np.sqrt(total * np.mean(variance / total))
        return Rows(matrix * scale, left * scale)


class _Part:
    """One run or patch, and the ``Sample`` of its points. Only the weak form knows its noise."""

    def __init__(
        self, sample: Sample, domain: Domain, lattice: Lattice, weak: Projection | None
    ) -> None:
        self.sample, self.lattice, self._domain, self._weak = sample, lattice, domain, weak
        self._axes = [sample.coordinate(axis).ravel() for axis in domain.axes]
        self._mask = weak.masked(np.ones(lattice.shape)) if weak else 1.0
        self._averages = lattice.averages * lattice.at_points(self._mask)
        self._overlap = reduce(np.kron, [tests @ tests.T for tests in lattice.tests])
        self._overlap += 1e-9 * self._overlap.max() * np.eye(len(self._overlap))
        self._fields: dict[Field, Array] = {}
        if weak:
            patch = weak.patch
            smooth = {name: sample.field(Field(name)) for name in patch.fields}
            removed = {name: patch.fields[name] - values for name, values in smooth.items()}
            self._removed = GridSample(patch.axes, removed, weak.derivative)
            self._deviations = {
                name: patch.noise[name].deviation(values) * patch.thinning[name]
                for name, values in smooth.items()
            }

    def values(self, factor: Factor) -> Array:
        if factor.is_pointwise:
            return np.broadcast_to(factor.values(self), self._averages.shape[1])
        return self.lattice.at_points(factor.values(self.sample))

    def coordinate(self, name: str) -> Array:
        return self.lattice.at_points(self.sample.coordinate(name))

    def field(self, field: Field) -> Array:
        """At the points. On a noisy grid they get the least change that gives them the data's own
        rows, since a high derivative magnifies whatever the smoother did."""
        if field not in self._fields:
            smooth = self.sample.field(field)
            values = self.lattice.at_points(smooth)
            if self._is_noisy_grid:
                lack = (
                    self._exact_rows(smooth + self._removed.field(field)) - self._averages @ values
                )
                values = values + self._averages.T @ (self._spreading @ lack)
            self._fields[field] = values
        return self._fields[field]

    @cached_property
    def _spreading(self) -> Array:
        return linalg.pinvh(self._averages @ self._averages.T, rtol=1e-4)

    @cached_property
    def _is_noisy_grid(self) -> bool:
        if not self._weak or len(self._axes) == 1:
            return False
        pairs = (
            (np.mean(d), self.sample.field(Field(n)).std()) for n, d in self._deviations.items()
        )
        return any(noise > LEAST_NOISE * spread for noise, spread in pairs)

    def modes(self, equation: Equation) -> tuple[Array, Array, Array, Array]:
        """Rows whose noise is independent: their (points, rows) matrix, the equation's left side
        and residual, and their variance."""
        target = equation.target.values(self.sample)
        left = self._rough_rows(equation.target)
        pairs = zip(equation.coefficients, equation.terms, strict=True)
        residual = left - sum(value * self._rough_rows(term) for value, term in pairs)
        covariance = self._overlap * EXACTNESS**2 * np.mean(target**2)  # if the noise is unknown
        if self._weak:
            slopes = _slopes(equation, self.sample)
            covariance = self._stencil_error(equation.target, target) + sum(
                self._covariance(name, slopes) for name in self._deviations
            )
            shift = self._correction(equation, slopes, residual, np.trace(covariance))
            left, residual = left + shift, residual + shift
        variance, basis = linalg.eigh(
            covariance, self._overlap, driver="gv"
        )  # the default may fail
        return self._averages.T @ basis, left @ basis, residual @ basis, variance

    def _correction(
        self, equation: Equation, slopes: Mapping[Field, Array], residual: Array, noise: float
    ) -> Array:
        """Puts right the smoother's bias, and noise between the points, for this equation."""
        shift = self._exact_rows(sum(s * self._removed.field(f) for f, s in slopes.items()))
        gap = equation.target.values(self.sample) - equation.right_side(self.sample)
        exact = self._exact_rows(gap) + shift
        is_noise = exact @ exact < max(NEAR_NOISE * noise, residual @ residual / 2)
        return exact - residual if is_noise or self._is_noisy_grid else shift

    def _rough_rows(self, term: Term) -> Array:
        values = math.prod(map(self.values, term.factors), start=np.ones(self._averages.shape[1]))
        return self._averages @ np.nan_to_num(values, posinf=0, neginf=0)

    def _exact_rows(self, values: Any) -> Array:
        return self.lattice.exact_rows(np.nan_to_num(values * self._mask, posinf=0, neginf=0))

    def _covariance(self, name: str, slopes: Mapping[Field, Array]) -> Array | float:
        """Of the rows, from one field's noise."""
        own = {field: slope * self._mask for field, slope in slopes.items() if field.name == name}
        if not own:
            return 0.0
        tests, deviation = self.lattice.tests, self._deviations[name]
        if len(tests) == 1:
            moves = sum(self._differentiated(tests[0] * own[field], 0, field) for field in own)
            return (moves * deviation**2) @ np.transpose(moves)
        # On a grid, as if the slopes were the same everywhere: then the axes separate.
        maps = {f: [self._differentiated(t, a, f) for a, t in enumerate(tests)] for f in own}
        points = {f: self.lattice.at_points(slope * deviation) for f, slope in own.items()}
        return sum(
            np.mean(points[one] * points[other])
            * reduce(np.kron, map(np.inner, maps[one], maps[other], strict=True))
            for one in own
            for other in own
        )

    def _differentiated(self, tests: Array, axis: int, field: Field) -> Array:
        """What tests of a derivative along an axis do to the field itself."""
        order = field.axes.count(self._domain.axes[axis])
        return tests @ self._stencils(axis, order, 0) if order else tests

    def _stencils(self, axis: int, order: int, narrower: int) -> Any:
        positions = self._axes[axis]
        width = max(2 * (half_width(len(positions)) - narrower) + 1, order + 1)
        return difference_matrix(positions, order, min(width, len(positions)))

    def _stencil_error(self, target: Term, values: Array) -> Array:
        """A variance for each row, from how far a narrower stencil moves the left side."""
        error = np.full(len(self._overlap), EXACTNESS * math.sqrt(np.mean(values**2)))
        error *= np.abs(self._averages).sum(axis=1)
        if (field := target.as_field) and {*field.axes} == {self._domain.axes[0]}:
            base = self.sample.field(Field(field.name))
            cruder = along(self._stencils(0, len(field.axes), 1), base, 0)
            error += ndimage.maximum_filter1d(np.abs(self._exact_rows(cruder - values)), 3)
        return np.diag(error**2)


def _slopes(equation: Equation, sample: Sample) -> dict[Field, Array]:
    """Of the left side less the right, by each field and derivative that they read."""
    signed = zip((equation.target, *equation.terms), (-1.0, *equation.coefficients), strict=True)
    slopes: dict[Field, Array] = {}
    for term, coefficient in signed:
        values = term.values(sample)
        for field in term.fields:
            step = NUDGE * (float(sample.field(field).std()) or 1.0)
            change = term.values(Shifted(sample, field, step)) - values
            slope = np.nan_to_num(change, posinf=0, neginf=0) * (-coefficient / step)
            slopes[field] = slopes.get(field, 0.0) + slope
    return slopes
