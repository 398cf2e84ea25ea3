"""Periodic problems in Fourier modes, with exact linear parts and adaptive steps and grid."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

import numpy as np
from scipy import fft

from eqsmith.errors import InputError
from eqsmith.model import Array, Field
from eqsmith.model.nonlocal_operators import definition, nonlocal_parts
from eqsmith.simulation.exponential import ExponentialStepper, apply
from eqsmith.simulation.progress import BLOW_UP, UNRESOLVED, Breakdown, Watch
from eqsmith.simulation.sides import Sides, settled
from eqsmith.simulation.signals import Signal
from eqsmith.simulation.start import Start
from eqsmith.simulation.system import System

TOLERANCE = 1e-7  # per step, as a share of each field's variation
NOISE_TOLERANCE = 2e-3  # per step, as a share of what the highest modes have held all along
RESOLVED = 2e-4  # the share of a field's variation that its highest modes may hold
LOST = 2e-2  # the same, where the grid cannot be refined further
MOST_REFINEMENT = (16, 4, 2)  # by number of space axes
MOST_POINTS = 300_000
SHORTEST_STEP = 1e-10  # of the whole time


class Modes:
    """The modes of an even grid, flattened, with the mean first."""

    def __init__(self, shape: Sequence[int], periods: Sequence[float]) -> None:
        self.shape = tuple(shape)
        tops = [(size - 1) // 2 for size in shape]
        ranges = [np.r_[: top + 1, -top:0] for top in tops[:-1]] + [np.arange(tops[-1] + 1)]
        self._numbers = [mesh.ravel() for mesh in np.meshgrid(*ranges, indexing="ij")]
        self.slopes = [
            2j * np.pi * n / size for n, size in zip(self._numbers, periods, strict=True)
        ]
        high = [np.abs(n) > 0.75 * top for n, top in zip(self._numbers, tops, strict=True)]
        self.highest = np.any(high, axis=0)

    def of(self, values: Array) -> Array:
        """From stacked fields on this grid or a finer one."""
        if values.ndim == 2:
            return fft.rfft(values, norm="forward")[:, : len(self.highest)]
        return fft.rfftn(values, axes=range(1, values.ndim), norm="forward")[:, *self._numbers]

    def values(self, modes: Array, shape: Sequence[int]) -> Array:
        if len(shape) == 1:
            return fft.irfft(modes, shape[0], norm="forward")
        padded = np.zeros((len(modes), *shape[:-1], shape[-1] // 2 + 1), complex)
        padded[:, *self._numbers] = modes
        return fft.irfftn(padded, shape, norm="forward")


class Discretisation:
    """The system as y' = L y + N(t, y). N is computed on a finer grid, against aliasing."""

    def __init__(
        self,
        system: System,
        modes: Modes,
        start: Start,
        periods: Mapping[str, float],
        inputs: Mapping[str, Signal],
    ) -> None:
        self._system, self._modes = system, modes
        self._fine = [fft.next_fast_len(size * 3 // 2, real=True) for size in modes.shape]
        points = {
            axis: start.points[axis][0] + periods[axis] * np.arange(size) / size
            for axis, size in zip(system.space, self._fine, strict=True)
        }
        self.sides = Sides(system, points, inputs, periods, lambda _: True, in_modes=True)
        known, size = system.state + system.targets, len(system.state)
        count = len(modes.highest)
        self._rows = [known.index(system.in_time(field)) for field in self.sides.reads]
        self._symbols = np.array([self._symbol(f) for f in self.sides.reads]).reshape(-1, count)
        self._driven = [system.rates.index(index) for index in range(size, len(known))]

        terms = np.zeros((count, len(system.targets), len(known)), complex)
        for row, field, coefficient in self.sides.linear:
            terms[:, row, known.index(system.in_time(field))] += coefficient * self._symbol(field)
        for row, node, coefficient in self.sides.filtered:
            field = cast(Field, node.arguments[0])
            gain = definition(node).multiplier(node, [slope.imag for slope in modes.slopes])
            terms[:, row, known.index(system.in_time(field))] += (
                coefficient * gain * self._symbol(field)
            )
        self._inverse = inverse = None
        if terms[:, :, size:].any():
            try:
                inverse = np.linalg.inv(np.eye(len(system.targets)) - terms[:, :, size:])
            except np.linalg.LinAlgError:
                raise InputError("The equations do not determine their left sides.") from None
            terms, self._inverse = inverse @ terms, np.moveaxis(inverse, 0, -1)
        if system.solenoidal:
            projection = _projection(system, modes, system.targets)
            terms = projection @ terms
            self._inverse = np.moveaxis(
                projection if inverse is None else projection @ inverse, 0, -1
            )
        self._targets = np.moveaxis(terms[:, :, :size], 0, -1)
        itself = np.broadcast_to(np.eye(size)[:, :, None], (size, size, count))
        linear = np.concatenate([itself, self._targets])[system.rates]
        self.stepper = ExponentialStepper(linear, self._forcing)

    def _symbol(self, field: Field) -> Array:
        pairs = zip(self._system.space, self._modes.slopes, strict=True)
        return np.prod([slope ** field.axes.count(axis) for axis, slope in pairs], axis=0)

    def _forcing(self, time: float, state: Array) -> Array:
        if self.sides.is_empty:
            return np.zeros_like(state)
        if self.sides.is_implicit:
            linear = apply(self._targets, state)
            rest = settled(
                lambda rest: self._rest(time, np.vstack([state, linear + rest])), 0 * linear, time
            )
        else:
            rest = self._rest(time, state)
        if len(rest) == len(state):
            return rest
        forcing = np.zeros_like(state)
        forcing[self._driven] = rest
        return forcing

    def _rest(self, time: float, known: Array) -> Array:
        reads = self._modes.values(known[self._rows] * self._symbols, self._fine)
        rest = self._modes.of(self.sides.rest(time, reads))
        return rest if self._inverse is None else apply(self._inverse, rest)


class SpectralIntegrator:
    """Steps are controlled by halving them, and the grid doubles when its highest modes fill."""

    _state: Array

    def __init__(
        self,
        system: System,
        start: Start,
        periods: Mapping[str, float],
        inputs: Mapping[str, Signal],
    ) -> None:
        self._system, self._start, self._periods, self._inputs = system, start, periods, inputs
        self._shape, self._time = start.state.shape[1:], start.time
        self._use_grid(1, start.state)
        self._peaks = _variation(self._state)
        self._first_tails = self._least_tails = self._tails(self._state)

    @property
    def may_be_stiff(self) -> bool:
        """Whether high derivatives stand outside the part that is integrated exactly."""
        if self._system.solenoidal or nonlocal_parts(self._system.nodes):
            return False  # no other solver would do
        return any(len(field.axes) > 1 for field in self._parts.sides.reads)

    def run(self, times: Array, longest_step: float, most_steps: float) -> Iterator[Array]:
        span = times[-1] - self._time
        shortest = max(SHORTEST_STEP * span, 8 * np.spacing(np.abs(times).max()))
        watch = Watch(self._time, times[-1], 50, most_steps + 20 * span / longest_step)
        wanted, index = min(span / 100, longest_step), 0
        while index < len(times):
            left = times[index] - self._time
            # The middle of a step is as good as its end, so it may serve an output too.
            paired = index + 1 < len(times) and wanted >= 2 * left
            paired = paired and abs(times[index + 1] - times[index] - left) < 1e-9 * left
            pieces = math.ceil(left / wanted * (1 - 1e-9))
            length = 2 * left if paired else left / pieces
            middle, end, error = self._parts.stepper.steps(self._time, self._state, length)
            excess = self._excess(end, error)
            if not excess <= 1 and length > shortest:
                wanted = length * (max(0.8 * excess**-0.2, 0.1) if excess < math.inf else 0.1)
                continue
            if not np.isfinite(end).all():
                raise Breakdown(self._time, BLOW_UP)
            if not self._is_resolved(end):
                continue
            self._state, self._time = end, self._time + length
            self._peaks = np.maximum(self._peaks, _variation(end))
            if paired or pieces == 1:
                for state in (middle, end) if paired else (end,):
                    self._time, index = times[index], index + 1
                    yield self._sampled(state)
            else:
                watch.step(self._time, end)
            if excess < 0.1:  # a new length costs new weights, so small gains are let go
                wanted = max(wanted, length * min(0.8 * max(excess, 1e-9) ** -0.2, 4))
                wanted = min(wanted, longest_step)

    def _use_grid(self, refinement: int, values: Array) -> None:
        shape = [refinement * size for size in self._shape]
        self._refinement, self._modes = refinement, Modes(shape, list(self._periods.values()))
        self._parts = Discretisation(
            self._system, self._modes, self._start, self._periods, self._inputs
        )
        self._state = self._modes.of(values)
        if self._system.solenoidal:
            projection = _projection(self._system, self._modes, self._system.state)
            self._state = apply(np.moveaxis(projection, 0, -1), self._state)

    def _sampled(self, state: Array) -> Array:
        every = [slice(None, None, self._refinement)] * len(self._shape)
        return self._modes.values(state, self._modes.shape)[:, *every]

    def _sizes(self, state: Array) -> Array:
        return _variation(state) + 1e-3 * self._peaks + 1e-5 * np.abs(state[:, 0]) + 1e-150

    def _excess(self, state: Array, error: Array) -> float:
        """The error over what is allowed. A shift of the mean is small beside the mean itself."""
        sizes = self._sizes(state)
        shares = _variation(error) / sizes + np.abs(error[:, 0]) / (
            sizes + np.abs(state[:, 0]) / 10
        )
        # Following noise in the start to full precision would take very short steps.
        noise = (self._least_tails / sizes[self._system.shown]).max()
        return float(shares.max() / max(TOLERANCE, NOISE_TOLERANCE * noise))

    def _tails(self, state: Array) -> Array:
        return np.linalg.norm(state[self._system.shown][:, self._modes.highest], axis=1)

    def _is_resolved(self, state: Array) -> bool:
        """If not, the grid is refined, so that the step can be taken again."""
        tails, sizes = self._tails(state), self._sizes(state)[self._system.shown]
        if (tails <= np.maximum(RESOLVED * sizes, 3 * self._least_tails)).all():
            if self._refinement == 1:
                self._least_tails = np.minimum(self._least_tails, tails)
            return True
        finer = [2 * size for size in self._modes.shape]
        most = MOST_REFINEMENT[min(len(finer), len(MOST_REFINEMENT)) - 1]
        if self._refinement < most and math.prod(finer) <= MOST_POINTS:
            self._use_grid(2 * self._refinement, self._modes.values(self._state, finer))
            return False
        if not (tails <= np.maximum(LOST * sizes, 3 * self._first_tails)).all():
            raise Breakdown(self._time, UNRESOLVED)
        return True


def _projection(system: System, modes: Modes, fields: Sequence[Field]) -> Array:
    """For each mode, the matrix that does the pressure's work: it takes out any divergence."""
    slopes = dict(zip(system.space, modes.slopes, strict=True))
    matrices = np.tile(np.eye(len(fields)), (len(modes.highest), 1, 1))
    for axes, rate in itertools.product(system.solenoidal, {field.axes for field in fields}):
        along = [axes.get(field.name) if field.axes == rate else None for field in fields]
        wave = np.array([slopes[a].imag if a else np.zeros(len(matrices)) for a in along]).T
        lengths = np.maximum((wave**2).sum(axis=1), 1e-300)[:, None, None]
        matrices -= wave[:, :, None] * wave[:, None, :] / lengths
    return matrices


def _variation(modes: Array) -> Array:
    return np.linalg.norm(modes[:, 1:], axis=1)
