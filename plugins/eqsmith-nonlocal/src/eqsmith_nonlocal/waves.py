"""Operators in space, each defined by what it does to a wave."""

import numpy as np

from eqsmith import Array, FourierOperator


def _squared(k: Array) -> Array:
    return (k**2).sum(axis=0)


def _hilbert(k: Array) -> Array:
    """Along the first space axis, as in two-dimensional forms of the Benjamin-Ono equation."""
    return -1j * np.sign(k[0])


def _fractional(k: Array, power: float) -> Array:
    squared = _squared(k)
    return np.power(squared, power, out=np.zeros_like(squared), where=squared > 0)


def _gaussian(k: Array, width: float) -> Array:
    return np.exp(-_squared(k) * width**2 / 2)


def _exponential(k: Array, width: float) -> Array:
    return (1 + _squared(k) * width**2) ** (-(len(k) + 1) / 2)


HILBERT = FourierOperator("hilbert", _hilbert, r"\mathcal{H} #1")
FRACTIONAL = FourierOperator("fractional_laplacian", _fractional, r"(-\nabla^{2})^{#2} #1")
GAUSSIAN = FourierOperator("convolve_gaussian", _gaussian, r"G_{#2} * #1")
EXPONENTIAL = FourierOperator("convolve_exponential", _exponential, r"E_{#2} * #1")
