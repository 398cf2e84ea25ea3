"""Finite-difference and interpolation weights on any grid, as sparse matrices."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from eqsmith.model import Array

BLOCK_ROWS = 32


def is_even(positions: Array) -> bool:
    steps = np.diff(positions)
    return bool(np.ptp(steps) <= 1e-7 * steps.mean())


def difference_matrix(positions: Array, order: int, width: int) -> sparse.csr_array:
    """The derivative from ``width`` samples: centred where they fit, shifted at the ends."""
    if not is_even(positions):
        return _local_polynomials(positions, positions, order, width)
    step = (positions[-1] - positions[0]) / (len(positions) - 1)
    return _unit_differences(len(positions), order, width) / step**order


def interpolation_matrix(positions: Array, targets: Array, width: int) -> sparse.csr_array:
    """Values at ``targets`` from the polynomial through the nearest ``width`` positions."""
    width = min(width, len(positions))
    columns = _nearest(positions, targets, width)
    # Lagrange's form, by running products, is cheap for very many targets.
    windows = sliding_window_view(positions, width)
    scale = windows[:, -1] - windows[:, 0]
    gaps = (windows[:, :, None] - windows[:, None, :]) / scale[:, None, None] + np.eye(width)
    first = columns[:, 0]
    offsets = (targets - positions[columns.T]) / scale[first]
    weights = (1 / gaps.prod(axis=2)).T[:, first]
    for order in (range(width), reversed(range(width))):
        running = np.ones(len(targets))
        for node in order:
            weights[node] *= running
            running *= offsets[node]
    return _banded(weights.T, columns, len(positions))


def along(matrix: Array | sparse.csr_array, values: Array, axis: int) -> Array:
    """Apply a matrix to one axis of an array."""
    axis %= values.ndim
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    flat = values.reshape(math.prod(before), values.shape[axis], math.prod(after))
    precision = np.result_type(matrix.dtype, flat)
    result = np.empty((len(flat), matrix.shape[0], flat.shape[2]), precision)
    for rows, columns, block in _blocks(matrix, values.size):
        if not isinstance(block, np.ndarray):
            lines = block @ flat.transpose(1, 0, 2).reshape(flat.shape[1], -1)
            result[:] = lines.reshape(-1, len(flat), flat.shape[2]).transpose(1, 0, 2)
        elif flat.shape[2] == 1:
            np.matmul(flat[:, columns, 0], block.T, out=result[:, rows, 0])
        else:
            np.matmul(block, flat[:, columns], out=result[:, rows])
    return result.reshape(*before, matrix.shape[0], *after)


def _blocks(matrix: Any, size: int) -> list[tuple[slice, slice, Any]]:
    """A narrow band as small dense blocks, which multiply many lines far faster."""
    whole = [(slice(None), slice(None), matrix)]
    if isinstance(matrix, np.ndarray) or size < 24 * matrix.shape[1]:
        return whole
    band = matrix.tocsr()
    rows = np.repeat(np.arange(band.shape[0]), np.diff(band.indptr))
    blocks = []
    for start in range(0, band.shape[0], BLOCK_ROWS):
        stop = min(start + BLOCK_ROWS, band.shape[0])
        own = slice(band.indptr[start], band.indptr[stop])
        columns = band.indices[own]
        low, high = columns.min(initial=band.shape[1] - 1), columns.max(initial=0) + 1
        if not 0 < high - low < 16 * BLOCK_ROWS:
            return whole
        block = np.zeros((stop - start, high - low))
        block[rows[own] - start, columns - low] = band.data[own]
        blocks.append((slice(start, stop), slice(low, high), block))
    return blocks


@lru_cache(maxsize=64)
def _unit_differences(size: int, order: int, width: int) -> sparse.csr_array:
    grid, short = np.arange(float(size)), np.arange(float(width))
    columns = _nearest(grid, grid, width)
    weights = _weights(short - short[:, None], order)[np.arange(size) - columns[:, 0]]
    return _banded(weights, columns, size)


def _local_polynomials(nodes: Array, targets: Array, order: int, width: int) -> sparse.csr_array:
    columns = _nearest(nodes, targets, width)
    return _banded(_weights(nodes[columns] - targets[:, None], order), columns, len(nodes))


def _nearest(positions: Array, targets: Array, width: int) -> Array:
    first = np.searchsorted(positions, targets) - width // 2
    return np.clip(first, 0, len(positions) - width)[:, None] + np.arange(width)


def _weights(offsets: Array, order: int) -> Array:
    scale = np.abs(offsets).max(axis=1, keepdims=True)
    powers = (offsets / scale)[:, None, :] ** np.arange(offsets.shape[1])[:, None]
    wanted = np.zeros((*offsets.shape, 1))
    wanted[:, order] = math.factorial(order)
    weights = np.linalg.solve(powers, wanted)[..., 0]
    if order:  # so that a large offset of the field leaves no trace
        weights -= weights.mean(axis=1, keepdims=True)
    return weights / scale**order


def _banded(weights: Array, columns: Array, size: int) -> sparse.csr_array:
    starts = np.arange(len(weights) + 1) * weights.shape[1]
    return sparse.csr_array((weights.ravel(), columns.ravel(), starts), (len(weights), size))
