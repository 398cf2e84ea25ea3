"""Krogstad's fourth-order exponential Runge-Kutta step for y' = L y + N(t, y).

L is a small matrix for each Fourier mode, stored as (row, column, mode).
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from eqsmith.model import Array

Forcing = Callable[[float, Array], Array]
Phis = tuple[Array, Array, Array, Array]  # exp(A) - 1, phi_1(A), phi_2(A), phi_3(A)


def apply(matrix: Array, vector: Array) -> Array:
    """Each mode's matrix times its vector. A diagonal matrix is stored as (row, mode)."""
    return matrix * vector if matrix.ndim == 2 else (matrix * vector).sum(axis=1)


class ExponentialStepper:
    def __init__(self, linear: Array, forcing: Forcing) -> None:
        identity = np.eye(len(linear))[:, :, None]
        is_diagonal = not (linear * (1 - identity)).any()
        self._linear = np.diagonal(linear).T.copy() if is_diagonal else linear
        self._one = np.ones((1, 1)) if is_diagonal else identity
        self._forcing = forcing
        self._weights = lru_cache(maxsize=8)(self._make_weights)

    def steps(self, time: float, state: Array, length: float) -> tuple[Array, Array, Array]:
        """The state after each of two half steps, and the error of the second."""
        half, whole = self._weights(float(f"{length:.11e}"))
        first = self._forcing(time, state)
        rough = self._step(time, state, first, length, whole)
        middle = self._step(time, state, first, length / 2, half)
        time += length / 2
        end = self._step(time, middle, self._forcing(time, middle), length / 2, half)
        return middle, end, (end - rough) / 15

    def _step(self, t: float, y: Array, first: Array, h: float, weights: list[Array]) -> Array:
        half_exp, half_1, half_2, exp, whole_1, whole_2, middle, last = weights
        a = apply(half_exp, y) + apply(half_1, first)
        second = self._forcing(t + h / 2, a) - first
        third = self._forcing(t + h / 2, a + apply(half_2, second)) - first
        euler = apply(exp, y) + apply(whole_1, first)
        fourth = self._forcing(t + h, euler + apply(whole_2, third)) - first
        return euler + apply(middle, second + third) + apply(last, fourth)

    def _make_weights(self, length: float) -> list[list[Array]]:
        quarter = self._phis(self._linear * (length / 4))
        half = self._doubled(quarter)
        one = self._one
        return [
            [
                *(a[0] + one, h / 2 * a[1], h * a[2]),
                *(b[0] + one, h * b[1], 2 * h * b[2]),
                *(h * (2 * b[2] - 4 * b[3]), h * (4 * b[3] - b[2])),
            ]
            for h, a, b in ((length / 2, quarter, half), (length, half, self._doubled(half)))
        ]

    def _phis(self, matrix: Array) -> Phis:
        """By scaling and squaring, which also suits the defective matrices of wave equations."""
        size = math.sqrt(np.abs(_product(matrix, matrix)).max()) * len(matrix)
        halvings = max(math.frexp(size)[1] + 2, 0)
        small = matrix / 2.0**halvings
        third = np.zeros_like(small)
        for power in range(13, 2, -1):
            third = _product(small, third) + self._one / math.factorial(power)
        second = _product(small, third) + self._one / 2
        first = _product(small, second) + self._one
        phis = (_product(small, first), first, second, third)
        for _ in range(halvings):
            phis = self._doubled(phis)
        return phis

    def _doubled(self, phis: Phis) -> Phis:
        grown, first, second, third = phis
        factor = grown + 2 * self._one
        return (
            _product(factor, grown),
            _product(factor, first) / 2,
            (_product(factor, second) + first) / 4,
            (_product(factor, third) + second + first / 2) / 8,
        )


def _product(left: Array, right: Array) -> Array:
    return left * right if left.ndim == 2 else np.einsum("ijk,jlk->ilk", left, right)
