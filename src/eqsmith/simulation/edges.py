"""One axis of a finite-difference grid: its derivatives, and how its ends are closed."""

from functools import cache

import numpy as np
from scipy import sparse

from eqsmith.evaluation.stencils import difference_matrix
from eqsmith.model import Array

FILTER_ORDER = 5
WRAP = 12  # more points than any stencil reaches


class Line:
    """Points along an axis, and its period if it has one. Stencils have order ``2 * reach``."""

    def __init__(self, points: Array, period: float | None, reach: int) -> None:
        self.points, self.period, self._reach = points, period, reach
        self.derivative = cache(self._derivative)

    def _derivative(self, order: int) -> sparse.csr_array:
        size, least = len(self.points), (order + 1) // 2
        if not order:
            return sparse.eye_array(size, format="csr")
        half = least + self._reach - 1
        if self.period:
            return self._stencils(order, 2 * half + 1)
        # Wide one-sided stencils are unstable, so stencils stay centred and narrow near the ends.
        depth = np.minimum(np.arange(size), np.arange(size)[::-1]).clip(least, half)
        return sparse.csr_array(
            sum(
                sparse.diags_array(1.0 * (depth == n)) @ self._stencils(order, 2 * n + 1)
                for n in range(least, half + 1)
            )
        )

    def roughness(self) -> sparse.csr_array:
        """High differences, with rows of length one: large only for detail at the grid's scale."""
        rows = self._stencils(FILTER_ORDER, FILTER_ORDER + 1)
        if not self.period:
            rows = rows[(FILTER_ORDER + 1) // 2 : -(FILTER_ORDER // 2)]
        return sparse.diags_array(rows.multiply(rows).sum(axis=1) ** -0.5) @ rows

    def closure(self, orders: list[int]) -> tuple[sparse.csr_array, Array]:
        """Matrices that give all the values, from the inner ones and from the conditions.

        The conditions are the derivatives of the given ``orders``, each at both ends.
        """
        size, layers = len(self.points), len(orders)
        inner = sparse.eye_array(size, format="csr")[:, layers : size - layers]
        from_ends = np.zeros((size, 2 * layers))
        if not layers:
            return inner, from_ends
        rows = [self._stencils(n, n + 4) if n else self.derivative(0) for n in orders]
        conditions = np.vstack([matrix[[0, size - 1]].toarray() for matrix in rows])
        outer = np.r_[:layers, size - layers : size]
        from_ends[outer] = np.linalg.inv(conditions[:, outer])
        return inner - sparse.csr_array(from_ends) @ sparse.csr_array(conditions) @ inner, from_ends

    def _stencils(self, order: int, width: int) -> sparse.csr_array:
        if not self.period:
            return difference_matrix(self.points, order, width)
        size = len(self.points)
        turns, index = np.divmod(np.arange(-WRAP, size + WRAP), size)
        matrix = difference_matrix(self.points[index] + turns * self.period, order, width)
        return matrix[WRAP:-WRAP] @ self.derivative(0)[index]
