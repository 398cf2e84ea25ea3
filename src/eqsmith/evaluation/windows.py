"""Smooth functions along one axis that vanish at its ends, in order of roughness."""

from functools import lru_cache

import numpy as np
from scipy import fft

from eqsmith.evaluation.stencils import along
from eqsmith.model import Array

MOST_DENSE_MODES = 128


def project(values: Array, axis: int, margin: int, modes: int) -> Array:
    """The values' components along the first ``modes`` functions, which skip ``margin`` ends."""
    size = values.shape[axis]
    if modes <= MOST_DENSE_MODES:
        functions = orthonormal(size, margin, modes).astype(values.dtype, copy=False)
        return along(functions, values, axis)
    inner = np.moveaxis(values, axis, -1)[..., margin : size - margin]
    transformed = fft.dct(inner * _window(inner.shape[-1], modes // 3), norm="ortho")
    return np.moveaxis(transformed[..., :modes], -1, axis)


def ramp(share: Array) -> Array:
    """Rises from 0 to 1 with four vanishing derivatives at each end."""
    s = np.clip(share, 0, 1)
    return s**5 * (126 + s * (-420 + s * (540 + s * (-315 + 70 * s))))


def _window(size: int, modes: int) -> Array:
    position = (np.arange(size) + 1) / (size + 1)
    return ramp(np.minimum(position, 1 - position) / min(3 / modes, 0.5))


@lru_cache(maxsize=64)
def orthonormal(size: int, margin: int, modes: int) -> Array:
    inner = size - 2 * margin
    angles = np.pi * np.outer(np.arange(inner) + 0.5, np.arange(modes)) / inner
    basis = np.linalg.qr(np.cos(angles) * _window(inner, modes)[:, None])[0]
    bends = np.diff(np.pad(basis, ((2, 2), (0, 0))), 2, axis=0)
    ordered = basis @ np.linalg.eigh(bends.T @ bends)[1]
    return np.ascontiguousarray(np.pad(ordered, ((margin, margin), (0, 0))).T)
