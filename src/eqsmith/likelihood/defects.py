"""How far each step of a path misses a system of ODEs, whitened by the data's noise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from eqsmith.likelihood.track import StateSample, Track
from eqsmith.model import Array, Equation, Field, Term

NUDGE = 1e-7


@dataclass(frozen=True, eq=False)
class Defects:
    """The steps' defects around one path, whitened so that least squares is maximum likelihood."""

    track: Track
    path: Mapping[Field, Array]
    transition: Array  # (steps, states, states)
    factor: Array  # the banded Cholesky factor of the defects' covariance
    residual: Array
    offset: Array  # the data less the path, (samples, states)
    variance: Array  # of the data, (samples, states)

    def columns(self, terms: Sequence[Term], target: Field) -> Array:
        """How adding each term to the target's equation changes the residual."""
        state = list(self.path).index(Field(target.name, target.axes[1:]))
        sample = self.track.at_samples(self.path)
        values = np.empty((len(terms), len(self.track.times)))
        for row, term in zip(values, terms, strict=True):
            row[:] = term.values(sample)
        half = self.track.steps[:, None] / 2
        change = values[:, :-1, None] * (self.transition[:, :, state] * half)
        change[:, :, state] += values[:, 1:] * half[:, 0]
        return _substituted(self.factor, change.reshape(len(terms), len(self.residual)))

    def next_path(self, residual: Array) -> dict[Field, Array]:
        """The path nearest the data on which the linearised steps join up."""
        pull = _substituted(self.factor, residual[None], "T").reshape(self.transition.shape[:2])
        noise = np.zeros(self.offset.shape)
        noise[:-1] = np.einsum("nij,ni->nj", self.transition, pull)
        noise[1:] -= pull
        change = self.offset - self.variance * noise
        return {state: values + change[:, i] for i, (state, values) in enumerate(self.path.items())}


def states_of(system: Sequence[Equation]) -> list[Field]:
    targets = [equation.target.fields[0] for equation in system]
    return [Field(t.name, t.axes[:order]) for t in targets for order in range(len(t.axes))]


def defects_of(
    track: Track, system: Sequence[Equation], path: Mapping[Field, Array]
) -> Defects | None:
    states, size = list(path), len(path)
    nodes = np.array([path[state] for state in states])
    nudges = NUDGE * (np.abs(nodes) + 1e-3 * nodes.std(axis=1, keepdims=True) + 1e-300)[:, :-1]
    copies = np.repeat(nodes[:, None, :-1], size + 1, axis=1)
    copies[np.arange(size), np.arange(size) + 1] += nudges
    ends = advance(track, system, states, copies, track.substeps)
    linked = track.steps > 0
    transition = ((ends[:, 1:] - ends[:, :1]) / nudges).transpose(2, 0, 1) * linked[:, None, None]
    offset, variance = track.evidence(path)
    defect = (ends[:, 0] - nodes[:, 1:]).T + np.einsum("nij,nj->ni", transition, offset[:-1])
    defect = (defect - offset[1:]) * linked[:, None]
    spread = transition * variance[:-1, None, :]
    own = spread @ transition.transpose(0, 2, 1)
    diagonal = np.einsum("nii->ni", own)
    diagonal += variance[1:] + track.step_variance(states)
    diagonal *= 1 + 1e-14
    # Column j of the band holds the diagonal block's column j, then the next block's.
    blocks = np.zeros((len(own), 3 * size, size))
    blocks[:, :size] = own
    blocks[:-1, size : 2 * size] = -spread[1:] * linked[:-1, None, None]
    column = np.arange(size)[:, None]
    band = blocks[:, column + np.arange(2 * size), column].reshape(-1, 2 * size).T
    if not (np.isfinite(band).all() and np.isfinite(defect).all()):
        return None
    factor, failed = lapack.dpbtrf(band, lower=True)
    if failed:
        return None
    residual = _substituted(factor, defect.reshape(1, -1))[0]
    return Defects(track, path, transition, factor, residual, offset, variance)


def advance(
    track: Track, system: Sequence[Equation], states: Sequence[Field], values: Array, substeps: int
) -> Array:
    """Take every step at once, by the classic Runge-Kutta method."""
    slope = _slope(track, system, states, substeps)
    for done in range(substeps):
        first = slope(values, done)
        second = slope(values + first / 2, done + 0.5)
        third = slope(values + second / 2, done + 0.5)
        values = values + (first + 2 * (second + third) + slope(values + third, done + 1)) / 6
    return values


def crude_error(linear: Defects, system: Sequence[Equation]) -> float:
    """The misfit of a second-order solver that holds the clock at the start of each step."""
    track, states = linear.track, list(linear.path)
    starts = np.array([values[:-1] for values in linear.path.values()])
    slope = _slope(track, system, states, 1)
    crude = starts + slope(starts + slope(starts, 0) / 2, 0)
    defect = crude - advance(track, system, states, starts, track.substeps)
    whitened = _substituted(linear.factor, np.nan_to_num(defect.T).reshape(1, -1))
    return float((whitened**2).sum()) / track.count


def _slope(
    track: Track, system: Sequence[Equation], states: Sequence[Field], substeps: int
) -> Callable[[Array, float], Array]:
    """The change of the states over one substep at their present rates, so many substeps in."""
    equations = {equation.target.fields[0]: equation for equation in system}
    rates = [Field(state.name, (*state.axes, track.axis)) for state in states]
    step = track.steps / substeps

    def slope(at: Array, done: float) -> Array:
        sample = StateSample(track, dict(zip(states, at, strict=True)), done / substeps)
        result = np.empty_like(at)
        for row, rate in zip(result, rates, strict=True):
            row[:] = equations[rate].right_side(sample) if rate in equations else sample.field(rate)
        return result * step

    return slope


def _substituted(factor: Array, rows: Array, transposed: str = "N") -> Array:
    if not len(rows):
        return rows
    return lapack.dtbtrs(factor, rows.T, uplo="L", trans=transposed)[0].T
