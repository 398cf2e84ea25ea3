"""Smoothing splines: least squares with a Tikhonov penalty on a high derivative."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from eqsmith.builtin.differentiators.scheme import Scheme
from eqsmith.builtin.parameters import check_number, check_whole
from eqsmith.evaluation.noise import some_lines
from eqsmith.model import Array

LEAST_SMOOTHING = 0.7  # all but interpolates
SMOOTHING_RATIO = 1.3  # between the values tried
TRIAL_VALUES = 6000
PROBES = 8
INDIFFERENCE = 1.01  # derivatives want more smoothing than values, so a near tie goes to more


@dataclass(frozen=True, kw_only=True)
class Spline(Scheme):
    """``smoothing`` is the half wavelength, in samples, below which detail is taken for noise.

    By default generalised cross-validation chooses it, once for all lines along an axis.
    """

    name: str = "spline"
    degree: int = 7
    smoothing: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole(self, "degree", 3, 9)
        if self.smoothing is not None:
            check_number(self, "smoothing", LEAST_SMOOTHING)

    def derivative(self, values: Array, positions: Array, axis: int, order: int) -> Array:
        degree = min(self.degree, len(positions))
        if order > degree - 2:  # the next derivative is the one that the penalty flattens
            return np.full(values.shape, np.nan)
        smoothing = self.smoothing or _cross_validated(values, positions, axis, degree)
        moved = np.moveaxis(values, axis, 0)
        lines = moved.reshape(len(positions), -1)
        result = _Smoother(positions, degree, smoothing)(lines - lines.mean(axis=0), order)
        return np.moveaxis(result.reshape(moved.shape), 0, axis)

    def margin(self, size: int, is_time: bool) -> int:
        return max(self.degree // 2, size // 20)


class _Smoother:
    """Knots thin out as the smoothing grows, which keeps the equations well conditioned."""

    def __init__(self, positions: Array, degree: int, smoothing: float) -> None:
        last = len(positions) - 1
        pieces = math.ceil(last / max(smoothing / 2, 1))
        spacing = last / pieces
        self._positions, self._degree = positions - positions[0], degree
        inner = np.interp(np.linspace(0, last, pieces + 1), np.arange(last + 1), self._positions)
        self._knots = np.pad(inner, degree, mode="reflect", reflect_type="odd")
        self._basis = self._design(0)
        # Measured by the local distance between knots, the roughness has no units.
        penalised = degree - 1
        local = (self._knots[degree:] - self._knots[:-degree]) / degree
        rough = self._differences(penalised)
        scale = (
            local[penalised // 2 + 1 :][: rough.shape[0]] * min(smoothing / spacing, 4) / math.pi
        )
        rough = sparse.diags_array(math.sqrt(spacing) * scale**penalised) @ rough
        normal = self._basis.T @ self._basis + rough.T @ rough
        self._bands = np.array([np.pad(normal.diagonal(k), (0, k)) for k in range(degree + 1)])

    def __call__(self, lines: Array, order: int = 0) -> Array:
        """``lines`` is (samples, lines)."""
        right = self._basis.T @ lines
        coefficients = linalg.solveh_banded(self._bands, right, lower=True, check_finite=False)
        if not order:
            return self._basis @ coefficients
        return self._design(order) @ (self._differences(order) @ coefficients)

    def _design(self, order: int) -> sparse.csr_array:
        from scipy.interpolate import BSpline

        knots = self._knots[order : len(self._knots) - order]
        return BSpline.design_matrix(self._positions, knots, self._degree - order, extrapolate=True)

    def _differences(self, order: int) -> sparse.csr_array:
        """Takes a spline's coefficients to those of its derivative."""
        matrix = sparse.eye_array(len(self._knots) - self._degree - 1, format="csr")
        for done in range(1, order + 1):
            knots, degree = self._knots[done:-done], self._degree - done + 1
            rates = degree / (knots[degree:] - knots[:-degree])
            shape = (len(rates), len(rates) + 1)
            matrix = sparse.diags_array([-rates, rates], offsets=(0, 1), shape=shape) @ matrix
        return matrix


def _cross_validated(values: Array, positions: Array, axis: int, degree: int) -> float:
    lines = some_lines(values, axis, TRIAL_VALUES).T
    # Of a long axis, the stretch that varies the most decides.
    stretches = np.array_split(np.arange(len(positions)), len(positions) // TRIAL_VALUES + 1)
    kept = max(stretches, key=lambda stretch: lines[stretch].var(axis=0).sum())
    lines = lines[kept] - lines[kept].mean(axis=0)
    # What the smoother removes from random signs estimates the residual's degrees of freedom.
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (len(kept), PROBES))
    both = np.hstack([probes, lines])
    best, least, smoothing = LEAST_SMOOTHING, math.inf, LEAST_SMOOTHING
    while smoothing < len(kept) / 2:
        lost = both - _Smoother(positions[kept], degree, smoothing)(both)
        score = (lost[:, PROBES:] ** 2).sum() / (lost[:, :PROBES] * probes).sum() ** 2
        if score <= INDIFFERENCE * least:
            best, least = smoothing, min(score, least)
        elif score > 4 * least:
            break
        smoothing *= SMOOTHING_RATIO
    return best
