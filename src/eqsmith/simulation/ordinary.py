"""Ordinary differential equations, on the compiled integrator."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import Array, Coordinate, Domain, Equation, Expression, Field
from eqsmith.simulation.compiled.curves import Curve, Curves, Reading
from eqsmith.simulation.compiled.integrator import Integrator
from eqsmith.simulation.compiled.mesh import Mesh
from eqsmith.simulation.compiled.stepping import Course
from eqsmith.simulation.delays import lags
from eqsmith.simulation.progress import Breakdown
from eqsmith.simulation.signals import Signal, gather_inputs, step_limit
from eqsmith.simulation.start import Start
from eqsmith.simulation.system import System

TOLERANCE = 1e-10
JUMP_WIDTHS = (1e-8, 1e-6, 1e-4)  # shares of the argument's size, tried in turn
MOST_STEPS = 1e8


class RateFunction:
    """``f(t, y)`` for ``scipy.integrate.solve_ivp``. ``state`` names the entries of ``y``."""

    def __init__(
        self, system: System, inputs: Mapping[str, Signal], past: Mapping[str, Signal] | None = None
    ) -> None:
        self.state = system.names
        self._inputs = [inputs[field.name] for field in system.inputs]
        signals = {**inputs, **(past or {})}
        curves, mesh = Curves(1, lambda _, read: _curve(signals[read.name], read)), Mesh({})
        self.integrator = Integrator(system, curves, mesh)
        self._widths = np.zeros(len(system.jumps))

    def __call__(self, t: float, y: Any) -> Array:
        for signal in self._inputs:
            signal.require(signal.time, t, t)
        return self.integrator.rates(t, np.asarray(y, float), self._widths)


def _curve(signal: Signal, reading: Reading) -> Curve | Callable[[float], float]:
    if signal.function:
        return signal.series({}, reading.axes)
    times = signal.nodes.get(signal.time, np.zeros(1))
    return Curve.through(times, signal.values, signal.degree, len(reading.axes))


def rate_function(
    equations: Sequence[Equation], domain: Domain, inputs: Any = None
) -> RateFunction:
    """Ordinary differential equations as a first-order system for scipy's ``solve_ivp``."""
    system = System.of(equations, domain)
    if system.space or system.delays:
        raise InputError(
            "A rate function exists only for ordinary differential equations without delays. "
            "Use simulate() for this one."
        )
    return RateFunction(system, gather_inputs(system.input_names, system.axes, inputs))


def from_numbers(system: System, state: Sequence[float], times: Array) -> Array:
    """The fields as columns, for equations that need nothing but their state at ``times[0]``."""
    start = Start(times[0], np.array(state), {})
    longest = step_limit(times[-1] - times[0], len(times), (), system.has_clock)
    try:
        with np.errstate(all="ignore"):
            states = [start.state, *integrate(system, start, times[1:], {}, longest)]
    except Breakdown as breakdown:
        breakdown.axis = system.time
        raise
    return np.array(states)[:, system.shown]


def integrate(
    system: System,
    start: Start,
    times: Array,
    inputs: Mapping[str, Signal],
    longest_step: float,
    tolerance: float = TOLERANCE,
) -> Iterator[Array]:
    """The states at ``times``, which all lie after the start."""
    span, past = times[-1] - start.time, {}
    for delay, lag in lags(system, start.time).items():
        if delay.name in system.fields:
            history = start.data[delay.name]
            past[delay.name] = Signal(f"The history of {delay.name!r}", history, system.axes)
            # A step longer than a delay would read values that it has yet to compute.
            longest_step = min(longest_step, max(lag, span / 1e4))
        else:
            for time in (start.time, times[-1]):
                inputs[delay.name].require(system.time, time - lag, time - lag)
    rate = RateFunction(system, inputs, past)
    sizes = _sizes(rate, start, min(span, longest_step) if system.delays else span)
    switches = np.concatenate([[], *(signal.switches for signal in inputs.values())])
    switches = switches[(switches > start.time) & (switches < times[-1])]
    every = np.unique(np.concatenate([[start.time], times, switches]))
    course = Course.free(
        [every],
        np.isin(every, switches),
        1e-3 * sizes,
        tolerance,
        longest_step,
        MOST_STEPS + 20 * span / longest_step,
        bool(past),
    )
    nearby = _Nearby(system, start, sizes, inputs)
    spreads = np.array([system.spread(jump, nearby) for jump in system.jumps])
    for share in JUMP_WIDTHS if system.jumps else JUMP_WIDTHS[:1]:
        starts, widths = start.state.reshape(1, -1, 1, 1), share * spreads.reshape(1, -1, 1)
        states, breakdown, _ = rate.integrator.solve(course, starts, widths)
        if not breakdown:
            break
    reached = times[times < breakdown.time] if breakdown else times
    yield from states[np.searchsorted(every, reached), :, 0, 0]
    if breakdown:
        raise breakdown


class _Nearby:
    """A ``Sample`` of states around the start."""

    def __init__(
        self, system: System, start: Start, sizes: Array, inputs: Mapping[str, Signal]
    ) -> None:
        states = start.state + np.vstack([np.diag(sizes), -np.diag(sizes)])
        self._values: dict[Expression, Any] = dict(zip(system.state, states.T, strict=True))
        self._values |= {f: inputs[f.name].series({}, f.axes)(start.time) for f in system.inputs}
        self._values[Coordinate(system.time)] = start.time

    def field(self, field: Field) -> Array:
        return self._values.get(field, 0.0)

    def coordinate(self, name: str) -> Array:
        return self._values[Coordinate(name)]


def _sizes(rate: RateFunction, start: Start, span: float) -> Array:
    """A positive size for each entry of the state, so that tolerances do not depend on units."""
    sizes = np.abs(start.state)
    for _ in range(len(sizes)):
        probe = np.where(start.state == 0, sizes, start.state)
        moments = start.time + span * np.array([0, 0.137, 0.519, 0.883])
        speeds = np.nan_to_num(np.abs([rate(t, probe) for t in moments]), posinf=0).max(axis=0)
        moving = (sizes > 0) & (speeds > 0)
        brief = np.clip((sizes[moving] / speeds[moving]).max(initial=0) or span, 0, span / 100)
        # An entry that is zero but for rounding takes its size from its rate, too.
        sizes = np.where(sizes > 1e-6 * brief * speeds, sizes, brief * speeds)
        if sizes.all():
            break
    return np.where(sizes > 0, sizes, sizes[sizes > 0].min(initial=1e-3))
