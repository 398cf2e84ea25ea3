"""Inputs, histories and edge values as piecewise polynomials, packed for the kernel."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from typing import Literal, NamedTuple

import numpy as np

from eqsmith.model import Array
from eqsmith.simulation.compiled.interpreter import CURVE_ORDER
from eqsmith.simulation.signals import spline


class Reading(NamedTuple):
    """What a model asks to be given. ``inside`` is 1 at the points that no edge value pins."""

    role: Literal["input", "delayed", "past", "edge", "coordinate", "inside"]
    name: str = ""
    axes: tuple[str, ...] = ()  # of a derivative


class Curve(NamedTuple):
    knots: Array
    pieces: Array  # (knots, grid points or 1, CURVE_ORDER); the last piece is constant

    @classmethod
    def through(cls, times: Array, values: Array, degree: int, order: int = 0) -> Curve:
        """A spline, or its derivative of that order. Degree 0 holds each value until the next."""
        values = np.reshape(values, (len(times), -1))
        pieces = np.zeros((*values.shape, CURVE_ORDER))
        if degree and len(times) > 1:
            curve = spline(times, values, degree=degree)
            for power in range(curve.k + 1 - order):
                pieces[..., power] = curve(times, power + order) / math.factorial(power)
            pieces[-1, :, 1:] = 0
        elif not order:
            pieces[..., 0] = values
        return cls(times, pieces)

    @classmethod
    def constant(cls, values: Array | float) -> Curve:
        return cls.through(np.zeros(1), np.asarray(values), 0)


Source = Callable[[int, Reading], Curve | Callable[[float], float]]  # by run


class Curves:
    """The curves of some runs. Each is made once, when a model first asks for it."""

    def __init__(self, runs: int, source: Source) -> None:
        self._runs, self._source = runs, source
        self._found: dict[Reading, int | Callable[[float], float]] = {}
        self.index = np.zeros((runs, 0, 5), np.int64)
        self.knots, self.pieces = np.zeros(0), np.zeros((0, CURVE_ORDER))

    def __getitem__(self, reading: Reading) -> int | Callable[[float], float]:
        """The curve's number, or the user's own function."""
        if reading not in self._found:
            given = [self._source(run, reading) for run in range(self._runs)]
            curves = [curve for curve in given if isinstance(curve, Curve)]
            self._found[reading] = given[0] if callable(given[0]) else self._packed(curves)
        return self._found[reading]

    def for_runs(self, numbers: Sequence[int]) -> Curves:
        """The curves made so far, for runs that are parts of these."""
        other = copy(self)
        other._runs, other._source = (
            len(numbers),
            lambda run, read: self._source(numbers[run], read),
        )
        other._found, other.index = dict(self._found), self.index[numbers]
        return other

    def _packed(self, curves: Sequence[Curve]) -> int:
        counts, widths = np.array([curve.pieces.shape[:2] for curve in curves]).T
        first = len(self.knots) + np.cumsum(counts) - counts
        piece = len(self.pieces) + np.cumsum(counts * widths) - counts * widths
        entry = np.column_stack([first, first + counts - 1, piece, widths, first])
        self.index = np.concatenate([self.index, entry[:, None]], axis=1)
        self.knots = np.concatenate([self.knots, *(curve.knots for curve in curves)])
        rows = (curve.pieces.reshape(-1, CURVE_ORDER) for curve in curves)
        self.pieces = np.concatenate([self.pieces, *rows])
        return self.index.shape[1] - 1
