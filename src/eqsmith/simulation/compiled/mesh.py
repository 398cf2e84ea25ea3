"""Derivatives in space on the data's own grid, as the kernel applies them."""

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np
from scipy import sparse

from eqsmith.evaluation.stencils import difference_matrix
from eqsmith.model import Array

ACCURACY = {True: 6, False: 4}  # periodic or not: wider stencils are unstable beside an edge


class Mesh:
    """Grid points in C order. A series has one point, and no axis."""

    def __init__(self, points: Mapping[str, Array], is_periodic: bool = False) -> None:
        self.points, self.is_periodic = points, is_periodic
        self.shape = tuple(map(len, points.values()))
        self.size = math.prod(self.shape)
        inside = np.zeros(self.shape, bool)
        inside[tuple(slice(None) if is_periodic else slice(1, -1) for _ in points)] = True
        self.inside, self.edges = inside.ravel(), np.flatnonzero(~inside)
        self._numbers: dict[tuple[str, ...], int] = {}
        self.rows = np.zeros((0, self.size + 1), np.int64)
        self.columns, self.weights = np.zeros(0, np.int64), np.zeros(0)

    def coordinate(self, axis: str) -> Array:
        grids = np.meshgrid(*self.points.values(), indexing="ij")
        return grids[list(self.points).index(axis)].ravel()

    def stencil(self, axes: tuple[str, ...]) -> int:
        """The number under which this derivative is packed."""
        if axes not in self._numbers:
            matrix = self.matrix(axes)
            self._numbers[axes] = len(self.rows)
            self.rows = np.vstack([self.rows, matrix.indptr + len(self.weights)])
            self.columns = np.concatenate([self.columns, matrix.indices])
            self.weights = np.concatenate([self.weights, matrix.data])
        return self._numbers[axes]

    def matrix(self, axes: tuple[str, ...]) -> sparse.csr_array:
        parts = (self._along(at, axes.count(axis)) for axis, at in self.points.items())
        return sparse.csr_array(reduce(sparse.kron, parts, sparse.eye_array(1)))

    def _along(self, at: Array, order: int) -> sparse.sparray:
        size, width = len(at), order + ACCURACY[self.is_periodic] - 1 + order % 2
        if not order:
            return sparse.eye_array(size)
        if not self.is_periodic:
            if size <= order:
                return sparse.csr_array((size, size))
            return difference_matrix(at, order, min(width, size))
        step = (at[-1] - at[0]) / (size - 1)
        weights = difference_matrix(step * np.arange(width), order, width).toarray()[width // 2]
        columns = (np.arange(size)[:, None] + np.arange(width) - width // 2) % size
        entries = np.tile(weights, size), (np.repeat(np.arange(size), width), columns.ravel())
        return sparse.csr_array(entries, (size, size))
