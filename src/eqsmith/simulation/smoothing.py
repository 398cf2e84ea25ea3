"""Noise taken out of a run, also at its ends, where a simulation takes its start and edges."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from eqsmith.model import Array
from eqsmith.simulation.signals import DEGREE, filled

# The noise variances that a parameter must explain. Mallows's 2 overfits when few samples judge.
PENALTY = 4.0


def smoothed(
    values: Array, nodes: Sequence[Array], noise: float, counts: Sequence[int] = ()
) -> Array:
    """Values on (time, *space) without gaps or noise. ``counts`` has each period's points."""
    present = np.isfinite(values)
    values = filled(values, nodes, 1 if noise else 3)
    if not noise:
        return values
    variance, space = noise**2 / present.mean(), tuple(range(1, values.ndim))
    # Each mode is smoothed in time by itself, since long waves change slowly and allow more.
    if not counts:
        for axis in space:
            values = _spline_fit(values, nodes[axis], axis, variance, jointly=True)
        modes = _spline_fit(fft.dctn(values, axes=space, norm="ortho"), nodes[0], 0, variance)
        return fft.idctn(modes, axes=space, norm="ortho")
    modes = fft.fftn(values[:, *map(slice, counts)], axes=space, norm="ortho")
    power = np.mean(np.abs(modes) ** 2, axis=0)
    kept = power > variance * (1 + 6 / math.sqrt(len(values)))
    kept.flat[0] = True
    modes[:, ~kept] = 0
    real, imaginary = (
        _spline_fit(part[:, kept], nodes[0], 0, variance / 2) for part in (modes.real, modes.imag)
    )
    modes[:, kept] = real + 1j * imaginary
    repeated = np.ix_(*(np.arange(n) % c for n, c in zip(values.shape[1:], counts, strict=True)))
    return fft.ifftn(modes, axes=space, norm="ortho").real[:, *repeated]


def _spline_fit(
    values: Array, nodes: Array, axis: int, variance: float, jointly: bool = False
) -> Array:
    """For each line along an axis, or for all ``jointly``, the spline of least expected error."""
    from scipy.interpolate import BSpline
    from scipy.sparse.linalg import splu

    size, moved = len(nodes), np.moveaxis(values, axis, 0)
    lines = moved.reshape(size, -1)
    cost = variance / size * (PENALTY / 2 if jointly else PENALTY)
    best, least = lines, np.full(lines.shape[1], cost * size)
    for count in np.unique(np.geomspace(1, max(0.6 * size, 1), 20).astype(int)):
        degree = min(DEGREE, count - 1)
        inner = np.quantile(nodes, np.linspace(0, 1, count - degree + 1))
        basis = BSpline.design_matrix(nodes, np.pad(inner, degree, mode="edge"), degree)
        fit = basis @ splu((basis.T @ basis).tocsc()).solve(basis.T @ lines)
        risk = np.mean((fit - lines) ** 2, axis=None if jointly else 0) + cost * count
        best, least = np.where(risk < least, fit, best), np.minimum(risk, least)
    return np.moveaxis(best.reshape(moved.shape), 0, axis)
