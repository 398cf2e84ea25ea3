"""Local least-squares polynomials (Savitzky-Golay)."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import sparse

from eqsmith.builtin.differentiators.scheme import Scheme
from eqsmith.builtin.parameters import check_whole
from eqsmith.evaluation.stencils import along, is_even
from eqsmith.model import Array

VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True, kw_only=True)
class LocalPolynomial(Scheme):
    """The derivatives of a polynomial fitted to the ``window`` samples around each one."""

    name: str = "polynomial"
    window: int = 11
    degree: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole(self, "degree", 1, 20)
        check_whole(self, "window", self.degree + 1, 1001)

    def derivative(self, values: Array, positions: Array, axis: int, order: int) -> Array:
        size = len(positions)
        window = min(self.window, size)
        degree = min(self.degree, window - 1)
        if order > degree:
            return np.full(values.shape, np.nan)
        first = np.clip(np.arange(size) - window // 2, 0, size - window)
        columns = first[:, None] + np.arange(window)
        if is_even(positions):  # one window then serves for all
            nodes = np.linspace(positions[0], positions[-1], size)[None, :window]
            weights = _weights(nodes, nodes, degree, order)[0, np.arange(size) - first]
        else:
            batches = np.array_split(np.arange(size), columns.size * degree // VALUES_AT_ONCE + 1)
            weights = np.concatenate(
                [
                    _weights(positions[columns[b]], positions[b, None], degree, order)
                    for b in batches
                ]
            )
        starts = window * np.arange(size + 1)
        matrix = sparse.csr_array((weights.ravel(), columns.ravel(), starts), (size, size))
        return along(matrix, values, axis)

    def margin(self, size: int, is_time: bool) -> int:
        return self.window // 2


def _weights(nodes: Array, targets: Array, degree: int, order: int) -> Array:
    """As (windows, targets, nodes). Plain powers would lose all digits in a wide window."""
    low, half = nodes[:, :1], (nodes[:, -1:] - nodes[:, :1]) / 2
    basis, triangle = np.linalg.qr(legendre.legvander((nodes - low) / half - 1, degree))
    slopes = legendre.legvander((targets - low) / half - 1, degree - order)
    slopes = slopes @ legendre.legder(np.eye(degree + 1), order)
    weights = slopes @ np.linalg.solve(triangle, basis.mT) / half[:, None] ** order
    return weights - weights.mean(axis=2, keepdims=True)  # so that an offset leaves no trace
