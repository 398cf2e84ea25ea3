"""Adaptive steps: Dormand-Prince, and linearly implicit extrapolation where that is stiff."""

import math
from typing import NamedTuple

import numpy as np

from eqsmith.model import Array
from eqsmith.simulation.compiled.interpreter import (
    STEP_ORDER,
    Machine,
    compiled,
    compute_rates,
    inner,
    interpolated,
)

FINISHED, BLOWN_UP, STALLED = range(3)
LARGEST_VALUE = 1e100
LARGEST_STIFF = 100  # unknowns: the implicit steps use a dense matrix
STIFF_STEP, PATIENCE = 1.5, 8  # step times fastest rate, and the steps that a switch waits for
INSIDE = 1e-9  # of a step: its ends are read just within it, since an input may jump there

NODES = np.array([INSIDE, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1 - INSIDE, 1 - INSIDE])
STAGES = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
ERRORS = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])
BULGES = np.array(
    [
        *(-12715105075 / 11282082432, 0, 87487479700 / 32700410799, -10690763975 / 1880347072),
        *(701980252875 / 199316789632, -1453857185 / 822651844, 69997945 / 29380423),
    ]
)
# Rows of the work array: seven stages, the state, its allowed error, two to spare, then a table.
LAST, STATE, ALLOWED, SPARE, CHANGE, TABLE, MOST_COLUMNS = 6, 7, 8, 9, 10, 11, 6


class Course(NamedTuple):
    """The runs, laid end to end. After each time, a state moves by its gain towards the data."""

    times: Array
    ends: Array  # where each run begins, then where the last ends
    is_stop: Array  # by time: whether a step must end there
    gains: Array  # (times, states), or no rows
    data: Array  # (times, states, points): for a state with a gain, the measured field
    sources: Array  # by state, the state that this field measures
    scales: Array  # by state, the size below which errors count as absolute
    tolerance: float
    longest: float  # step
    most_steps: float  # in a run
    has_past: bool
    largest: float = math.inf  # times its scale, a state has blown up

    @classmethod
    def free(
        cls,
        runs: list[Array],
        is_stop: Array,
        scales: Array,
        tolerance: float,
        longest: float,
        most_steps: float,
        has_past: bool,
    ) -> Course:
        """Without gains."""
        ends = np.cumsum([0, *map(len, runs)])
        ungained = np.zeros((0, 0)), np.zeros((0, 0, 0)), np.zeros(0, np.int64)
        limits = float(tolerance), float(longest), float(most_steps)
        return cls(np.concatenate(runs), ends, is_stop, *ungained, scales, *limits, has_past)


@inner
def _load(machine: Machine, work: Array, row: int) -> None:
    r = machine.registers
    for state in range(len(machine.rates)):
        to = np.uint64(state * r.shape[1])
        for i in range(np.uint64(r.shape[1])):
            r[state, i] = work[row, to + i]


@inner
def _explicit(
    machine: Machine, run: int, t: float, h: float, steps: Array, count: int, work: Array
) -> tuple[float, float]:
    """One step into ``work[TABLE]``. Gives its error, and the step times the fastest rate."""
    total = work.shape[1]
    for stage in range(1, LAST + 1):
        row = SPARE if stage < LAST else TABLE
        for i in range(total):
            work[row, i] = work[STATE, i] + h * STAGES[stage, 0] * work[0, i]
        for earlier in range(1, stage):
            weight = h * STAGES[stage, earlier]
            for i in range(total):
                work[row, i] += weight * work[earlier, i]
        _load(machine, work, row)
        compute_rates(machine, run, t + NODES[stage] * h, steps, count, work, stage)
    error, pull, gap = 0.0, 0.0, 1e-300
    for i in range(0, total, machine.lanes):
        miss = 0.0
        for stage in range(LAST + 1):
            miss += ERRORS[stage] * work[stage, i]
        error += (h * miss / work[ALLOWED, i]) ** 2
        pull += ((work[LAST, i] - work[LAST - 1, i]) / work[ALLOWED, i]) ** 2
        gap += ((work[TABLE, i] - work[SPARE, i]) / work[ALLOWED, i]) ** 2
    return math.sqrt(error * machine.lanes / total), h * math.sqrt(pull / gap)


@inner
def _factorise(matrices: Array, h: float) -> None:
    """``1 - h*matrices[0]`` as L and U in ``matrices[1]``, whose last column notes the pivots."""
    size = matrices.shape[1]
    for i in range(size):
        for j in range(size):
            matrices[1, i, j] = (i == j) - h * matrices[0, i, j]
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            best = i if abs(matrices[1, i, k]) > abs(matrices[1, best, k]) else best
        matrices[1, k, size] = best
        for j in range(k, size):
            matrices[1, k, j], matrices[1, best, j] = matrices[1, best, j], matrices[1, k, j]
        for i in range(k + 1, size):
            matrices[1, i, k] /= matrices[1, k, k]
            if matrices[1, i, k] != 0:
                for j in range(k + 1, size):
                    matrices[1, i, j] -= matrices[1, i, k] * matrices[1, k, j]


@inner
def _solve(matrices: Array, work: Array, lanes: int) -> None:
    """In place, for each lane of ``work[CHANGE]``."""
    size = matrices.shape[1]
    for k in range(size):
        own, other = k * lanes, int(matrices[1, k, size]) * lanes
        for n in range(lanes):
            kept = work[CHANGE, own + n]
            work[CHANGE, own + n], work[CHANGE, other + n] = work[CHANGE, other + n], kept
        for i in range(k + 1, size):
            if matrices[1, i, k] != 0:
                for n in range(lanes):
                    work[CHANGE, i * lanes + n] -= matrices[1, i, k] * work[CHANGE, own + n]
    for k in range(size - 1, -1, -1):
        for j in range(k + 1, size):
            if matrices[1, k, j] != 0:
                for n in range(lanes):
                    work[CHANGE, k * lanes + n] -= matrices[1, k, j] * work[CHANGE, j * lanes + n]
        for n in range(lanes):
            work[CHANGE, k * lanes + n] /= matrices[1, k, k]


@inner
def _implicit(
    machine: Machine,
    run: int,
    t: float,
    h: float,
    steps: Array,
    count: int,
    work: Array,
    matrices: Array,
    columns: int,
) -> tuple[float, float]:
    """As ``_explicit``. The method needs no exact Jacobian, so the first lane's serves all."""
    lanes, total, size, fastest = machine.lanes, work.shape[1], matrices.shape[1], 0.0
    for j in range(size):
        for i in range(total):
            work[SPARE, i] = work[STATE, i]
        nudge = 1e-3 * work[ALLOWED, j * lanes] + 1e-10 * abs(work[STATE, j * lanes])
        work[SPARE, j * lanes] += nudge
        _load(machine, work, SPARE)
        compute_rates(machine, run, t + INSIDE * h, steps, count, work, CHANGE)
        for i in range(size):
            matrices[0, i, j] = (work[CHANGE, i * lanes] - work[0, i * lanes]) / nudge
    for i in range(size):  # the diagonal of the Jacobian's square does not depend on units
        square = 0.0
        for j in range(size):
            square += abs(matrices[0, i, j] * matrices[0, j, i])
        fastest = max(fastest, math.sqrt(square))
    for parts in range(1, columns + 1):
        _factorise(matrices, h / parts)
        row = TABLE + parts - 1
        for i in range(total):
            work[row, i], work[CHANGE, i] = work[STATE, i], work[0, i]
        for part in range(parts):
            if part:
                _load(machine, work, row)
                compute_rates(machine, run, t + part * h / parts, steps, count, work, CHANGE)
            _solve(matrices, work, lanes)
            for i in range(total):
                work[row, i] += h / parts * work[CHANGE, i]
        for earlier in range(parts - 1, 0, -1):
            row = TABLE + earlier - 1
            for i in range(total):
                gap = work[row + 1, i] - work[row, i]
                work[row, i] = work[row + 1, i] + gap * earlier / (parts - earlier)
    _load(machine, work, TABLE)
    compute_rates(machine, run, t + (1 - INSIDE) * h, steps, count, work, LAST)
    for i in range(total):  # the table cannot see a jump in the last part of the step; this can
        work[CHANGE, i] = h * work[LAST, i] - (work[TABLE, i] - work[STATE, i])
    _solve(matrices, work, lanes)
    error, surprise = 0.0, 0.0
    for i in range(0, total, lanes):
        error += ((work[TABLE, i] - work[TABLE + 1, i]) / work[ALLOWED, i]) ** 2
        moved = abs(work[TABLE, i] - work[STATE, i]) + work[ALLOWED, i]
        surprise += (work[CHANGE, i] / moved) ** 2
    return math.sqrt((error + surprise**3) / size), h * fastest


@inner
def _record(steps: Array, step: int, t: float, h: float, work: Array, is_stiff: bool) -> None:
    steps[step, 0], steps[step, 1] = t, h
    for i in range(work.shape[1]):
        c, change, bulge = 2 + STEP_ORDER * i, work[TABLE, i] - work[STATE, i], 0.0
        for stage in range(0 if is_stiff else LAST + 1):
            bulge += h * BULGES[stage] * work[stage, i]
        steps[step, c], steps[step, c + 1], steps[step, c + 4] = work[STATE, i], change, bulge
        steps[step, c + 2] = h * work[0, i] - change
        steps[step, c + 3] = 2 * change - h * (work[0, i] + work[LAST, i])


@inner
def _correct(course: Course, n: int, work: Array, out: Array, lanes: int) -> None:
    width = out.shape[1] // len(course.sources)
    for state in range(len(course.sources)):
        for i in range(width if course.gains[n, state] else 0):
            miss = course.data[n, state, i // lanes] - out[n, course.sources[state] * width + i]
            if not math.isnan(miss):
                work[STATE, state * width + i] += course.gains[n, state] * miss


@compiled
def integrate(
    machine: Machine, course: Course, starts: Array, constants: Array, out: Array
) -> tuple[int, float, int]:
    """Fill ``out``, (times, entries). Gives how it ended, when, and its work in explicit steps."""
    times, lanes, total = course.times, machine.lanes, starts.shape[1]
    size, width = len(machine.rates), machine.registers.shape[1]
    unknowns = total // lanes if total // lanes <= LARGEST_STIFF else 0
    work, steps = np.zeros((TABLE + MOST_COLUMNS, total)), np.empty((1, 2 + STEP_ORDER * total))
    matrices = np.empty((2, unknowns, unknowns + 1))
    columns = min(max(int(-math.log10(course.tolerance) / 2) + 1, 3), MOST_COLUMNS)
    window, taken, t = max(int(course.most_steps) // 500, 2000), 0, 0.0
    for run in range(len(course.ends) - 1):
        first, last = course.ends[run], course.ends[run + 1] - 1
        for k in range(constants.shape[1]):
            for i in range(width):
                machine.registers[size + 1 + k, i] = constants[run, k, i % lanes]
        for i in range(total):
            out[first, i] = work[STATE, i] = starts[run, i]
        t = mark = times[first]
        h = min(times[min(first + 1, last)] - t, course.longest)
        n, stop, count, attempts, votes = first + 1, first, np.int64(0), 0, 0
        is_stiff, is_fresh = False, False
        while n <= last:
            while stop < n or (stop < last and not course.is_stop[stop]):
                stop += 1
            end = times[n if is_stiff else stop]
            arrives = t + 1.01 * h >= end
            step = end - t if arrives else h
            if not is_fresh:
                _load(machine, work, STATE)
                compute_rates(machine, run, t + INSIDE * step, steps, count, work, np.int64(0))
                is_fresh = True
            for i in range(0, total, lanes):
                scale = max(abs(work[STATE, i]), course.scales[i // width])
                work[ALLOWED, i] = course.tolerance * scale
                if not scale < min(LARGEST_VALUE, course.largest * course.scales[i // width]):
                    return BLOWN_UP, t, taken
            if is_stiff:
                error, pace = _implicit(
                    machine, run, t, step, steps, count, work, matrices, columns
                )
            else:
                error, pace = _explicit(machine, run, t, step, steps, count, work)
            attempts, taken = attempts + 1, taken + (2 + unknowns // 3 if is_stiff else 1)
            if attempts % window == 0:
                if (t - mark) * (course.most_steps - attempts) < window * (times[last] - t):
                    return STALLED, t, taken
                mark = t
            change = 0.9 * (error + 1e-12) ** (-1 / (columns if is_stiff else 5))
            if not error <= 1:
                h = step * (change if change > 0.2 else 0.2)
                if not h > 1e-15 * abs(t) + 1e-30 * (times[last] - times[first]):
                    return BLOWN_UP, t, taken
                continue
            reached = end if arrives else t + step
            if course.has_past and count == len(steps):
                longer = np.empty((2 * count, steps.shape[1]))
                for k in range(count):
                    for i in range(steps.shape[1]):
                        longer[k, i] = steps[k, i]
                steps = longer
            if course.has_past or times[n] < reached:
                _record(steps, count, t, step, work, is_stiff)
            for i in range(total):
                work[STATE, i], work[0, i] = work[TABLE, i], work[LAST, i]
            while n <= last and times[n] <= reached:
                share = (times[n] - t) / step
                for i in range(total):
                    is_end = times[n] == reached
                    out[n, i] = work[STATE, i] if is_end else interpolated(steps, count, i, share)
                if course.is_stop[n]:
                    is_fresh = False
                    if len(course.gains):
                        _correct(course, n, work, out, lanes)
                n += 1
            t, count = reached, count + course.has_past
            h = min(max(step * min(change, 5.0), h * arrives), course.longest)
            votes = votes + 1 if (pace > STIFF_STEP) != is_stiff else max(votes - 1, 0)
            if votes > PATIENCE and unknowns and (is_stiff or not arrives):
                is_stiff, votes = not is_stiff, 0
    return FINISHED, t, taken
