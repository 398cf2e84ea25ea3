"""The method of lines: finite differences in space, and scipy's solvers in time."""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import Array
from eqsmith.simulation.grid import Grid
from eqsmith.simulation.progress import STALLED, UNRESOLVED, Breakdown, Watch, march
from eqsmith.simulation.signals import Signal
from eqsmith.simulation.start import Start
from eqsmith.simulation.system import System

TOLERANCE = 1e-6
FEWEST_CELLS = (200, 30, 12)  # along each axis, by number of axes
MOST_POINTS = 70_000
EXPLICIT_STEPS = (300, 600, 50_000)  # beyond them an implicit solver is the faster
RESOLVED = (3e-4, 3e-3, 1e-2)  # the roughness, over the variation, that calls for a finer grid
LOST = 2e-2  # the same, where the grid cannot be refined further
STABLE_STEP = 4.5  # times the fastest rate, for the explicit solver
DAMPING = 0.1  # of detail at the grid's scale, as a share of the fastest rate


def integrate(
    system: System,
    start: Start,
    times: Array,
    inputs: Mapping[str, Signal],
    longest_step: float,
    boundary: Mapping[str, Signal | None],
    periods: Mapping[str, float],
) -> Iterator[Array]:
    """The states at ``times``. The work is repeated on a finer grid if the solution needs one."""
    if system.solenoidal:
        raise InputError(
            "A law with an unmeasured pressure can be simulated only in a periodic box: at a wall "
            "or an open edge, the pressure depends on what lies beyond the data."
        )
    kind = min(len(system.space), 3) - 1
    splits = [math.ceil(FEWEST_CELLS[kind] / (len(at) - 1)) for at in start.points.values()]
    for spare in range(3 - kind, -1, -1):
        grid = Grid(system, start, splits, inputs, boundary, periods)
        may_refine = spare and math.prod(grid.shape) * 2 ** len(splits) <= MOST_POINTS
        # Noise in the start, or a jump between it and the edges, is no fault of the grid.
        allowed = 3 * grid.roughness(grid.whole(start.time, grid.inner(grid.initial)), margin=0)
        frames = []
        peaks = _spreads(grid.initial[system.shown])
        try:
            states = _solve(system, grid, start, times, longest_step)
            for time, state in zip(times, states, strict=True):
                whole = grid.whole(time, state)
                spreads = _spreads(whole[system.shown])
                peaks = np.maximum(peaks, spreads)
                limit = (RESOLVED[kind] if may_refine else LOST) * (spreads + peaks / 10)
                if (grid.roughness(whole) > np.maximum(limit, allowed)).any():
                    raise Breakdown(time, UNRESOLVED)
                frames.append(whole[:, *(slice(None, None, split) for split in splits)].copy())
        except Breakdown as breakdown:
            if may_refine and breakdown.cause == UNRESOLVED:
                splits = [2 * split for split in splits]
                continue
            yield from frames
            raise
        yield from frames
        return


def _spreads(fields: Array) -> Array:
    return np.array([field.std() + 1e-5 * np.abs(field).max() for field in fields])


def _solve(
    system: System, grid: Grid, start: Start, times: Array, longest_step: float
) -> Iterator[Array]:
    from scipy.integrate import BDF, DOP853, Radau

    span, state, done = times[-1] - start.time, grid.inner(grid.initial), 0
    sizes = grid.sizes(start.time, times[-1])
    fastest = _fastest_rate(lambda y: grid.rate(start.time, y), state, sizes)
    grid.damp(DAMPING * fastest)
    patience = EXPLICIT_STEPS[min(len(grid.shape), 3) - 1] * (30 if _is_wavelike(system) else 1)
    patience *= len(system.state) ** (2 * len(grid.shape) - 2)  # coupling fills the factors
    # Measured from the start, so that a field's offset does not loosen the relative tolerance.
    problem = (lambda t, y: grid.rate(t, state + y), start.time, 0 * state, times[-1])
    tolerances = {"rtol": TOLERANCE, "atol": TOLERANCE * sizes}
    patience += span / longest_step
    if fastest * span / STABLE_STEP < patience:
        # Steps at the edge of stability pass the error test, but spoil the values between them.
        step = min(longest_step, STABLE_STEP / fastest if fastest else math.inf)
        solver = DOP853(*problem, max_step=step, **tolerances)
        watch = Watch(start.time, times[-1], 100, 10 * patience)
        try:
            for change in march(solver, times, watch):
                done += 1
                yield state + change
            return
        except Breakdown as breakdown:
            if breakdown.cause != STALLED:
                raise
    # BDF factorises less, but is stable only where the fast modes decay rather than oscillate.
    method = BDF if len(grid.shape) > 1 and _is_diffusive(system) else Radau
    solver = method(
        *problem, jac=lambda t, y: grid.jacobian(t, state + y), max_step=longest_step, **tolerances
    )
    watch = Watch(start.time, times[-1], 50, 1e5 + 20 * span / longest_step)
    for change in march(solver, times[done:], watch):
        yield state + change


def _is_wavelike(system: System) -> bool:
    """No higher order in space than in time. Fast modes then last, and must be followed anyway."""
    return all(
        len(read.axes) <= len(target.axes)
        for equation, target in zip(system.equations, system.targets, strict=True)
        for term in equation.terms
        for read in term.fields
    )


def _is_diffusive(system: System) -> bool:
    """First order in time, with no dispersion and no derivatives of other fields."""
    return len(system.state) == len(system.fields) and all(
        not read.axes or (read.name == equation.field and len(read.axes) != 3)
        for equation in system.equations
        for term in equation.terms
        for read in term.fields
    )


def _fastest_rate(rate: Callable[[Array], Array], state: Array, sizes: Array) -> float:
    """The Jacobian's spectral radius, by power iteration."""
    base, growth = rate(state), []
    direction = np.random.default_rng(0).standard_normal(len(state))
    for _ in range(12):
        direction = (rate(state + 1e-6 * sizes * direction) - base) / (1e-6 * sizes)
        growth.append(np.abs(direction).max())
        if not 0 < growth[-1] < math.inf:
            return 0.0
        direction /= growth[-1]
    return math.sqrt(growth[-1] * growth[-2])  # waves alternate between a field and its rate
