"""The machine that computes a model's rates: a list of operations on rows of numbers."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from eqsmith.model import Array

# An operation is (code, result, a, b, c). The last four are registers, unless noted.
MULTIPLY, MULTIPLY_ADD, ADD, DIVIDE, FUNCTION = range(5)  # FUNCTION: c is one of NATIVE
CALLBACK = 5  # c numbers a function that only Python can compute
SIGNAL = 6  # a holds the time, and b numbers a curve
PAST = 7  # the same, before the start; after it, the state c
PIN = 8  # the same, written to the result's edges alone
STENCIL = 9  # b numbers a derivative in space
NATIVE = (
    *("sin", "cos", "exp", "log", "sqrt", "Abs", "tanh", "sign", "Max", "Min", "**"),
    *("tan", "asin", "acos", "atan", "sinh", "cosh", "erf"),
)
NUDGED = 1e-4  # of an argument: lanes that differ by more are each computed in full
CURVE_ORDER = 6  # coefficients of each piece of a curve
STEP_ORDER = 5  # and of each step's interpolant
SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]


class Machine(NamedTuple):
    """A register's entries are its lanes at the first grid point, then at the next, and so on.

    The first registers hold the states, the next the time, and then come the constants.
    """

    operations: Array
    rates: Array  # the register of each state's rate
    lanes: int
    registers: Array
    curves: Array  # (runs, curves, 5): first knot, last knot, first piece, width, the knot in use
    knots: Array
    pieces: Array  # (pieces, CURVE_ORDER): powers of the time since the knot
    rows: Array  # (stencils, points + 1), with the next two a compressed sparse matrix
    columns: Array
    weights: Array
    edges: Array  # the grid points whose values are given
    callback: int  # the address of a C function of (number, a, b)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Kept on disk where there is a place to write; otherwise compiled in each process."""
    options |= {"error_model": "numpy", "nogil": True, "fastmath": {"contract"}}
    # numba checks only the file of `function`, not those of its callees. It names the cache
    # after __qualname__, so this suffix invalidates it when any module of this package changes.
    function.__qualname__ += f"_{SOURCE_DIGEST}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def inner(function: Callable[..., Any]) -> Any:
    """For functions that make no array. Counting references would double their time."""
    return compiled(function, _nrt=False, no_cpython_wrapper=True)


def _calling(context: Any, address: Any, number: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.IntType(64), *[ir.DoubleType()] * 2])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return numba.float64(numba.int64, numba.int64, numba.float64, numba.float64), generate


_call_back: Any = intrinsic(_calling)


@inner
def _native(which: int, a: float, b: float) -> float:
    if which == 0:
        return math.sin(a)
    if which == 1:
        return math.cos(a)
    if which == 2:
        return math.exp(a)
    if which == 3:
        return math.log(a)
    if which == 4:
        return math.sqrt(a)
    if which == 5:
        return abs(a)
    if which == 6:
        return math.tanh(a)
    if which == 7:  # rounded over the width b, so that a solution can slide along the jump
        return a / (math.sqrt(a * a + b * b) + 1e-300)
    if which == 8:
        return b if a < b else a
    if which == 9:
        return b if a > b else a
    if which == 10:
        return a**b
    if which == 11:
        return math.tan(a)
    if which == 12:
        return math.asin(a)
    if which == 13:
        return math.acos(a)
    if which == 14:
        return math.atan(a)
    if which == 15:
        return math.sinh(a)
    return math.cosh(a) if which == 16 else math.erf(a)


@inner
def _apply(which: int, r: Array, d: int, a: int, b: int, first: int, last: int) -> None:
    """Lanes differ by nudges, so a line through the first and the furthest gives them all."""
    base, reach, is_alike = r[a, first], 0.0, True
    for i in range(np.uint64(first + 1), np.uint64(last)):
        reach = r[a, i] - base if abs(r[a, i] - base) > abs(reach) else reach
        is_alike &= a == b or r[b, i] == r[b, first]
    if is_alike and abs(reach) <= NUDGED * abs(base):
        value = _native(which, base, r[b, first])
        slope = (_native(which, base + reach, r[b, first]) - value) / reach if reach else 0.0
        for i in range(np.uint64(first), np.uint64(last)):
            r[d, i] = value + slope * (r[a, i] - base)
    else:
        for i in range(np.uint64(first), np.uint64(last)):
            r[d, i] = _native(which, r[a, i], r[b, i])


@inner
def _curve(
    curves: Array, knots: Array, pieces: Array, run: int, number: int, time: float, column: int
) -> float:
    """A curve holds its first and last values beyond its ends."""
    first, last, at = curves[run, number, 0], curves[run, number, 1], curves[run, number, 4]
    while at > first and knots[at] > time:
        at -= 1
    while at < last and knots[at + 1] <= time:
        at += 1
    curves[run, number, 4] = at
    width = curves[run, number, 3]
    piece = curves[run, number, 2] + (at - first) * width + min(column, width - 1)
    since, value = max(time - knots[at], 0.0), 0.0
    for power in range(CURVE_ORDER - 1, -1, -1):
        value = value * since + pieces[piece, power]
    return value


@inner
def interpolated(steps: Array, step: int, entry: int, share: float) -> float:
    """A state's value, that share of the way through a step."""
    rest, c = 1 - share, 2 + STEP_ORDER * entry
    inside = steps[step, c + 2] + share * (steps[step, c + 3] + rest * steps[step, c + 4])
    return steps[step, c] + share * (steps[step, c + 1] + rest * inside)


@inner
def _recalled(steps: Array, count: int, entry: int, time: float) -> float:
    low, high = 0, count - 1
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if steps[middle, 0] <= time else (low, middle - 1)
    return interpolated(steps, low, entry, min((time - steps[low, 0]) / steps[low, 1], 2.0))


@inner
def compute_rates(
    machine: Machine, run: int, time: float, steps: Array, count: int, rates: Array, row: int
) -> None:
    """At the states in the registers, into ``rates[row]``. ``steps[:count]`` is the past."""
    operations, r, lanes = machine.operations, machine.registers, machine.lanes
    curves, knots, pieces = machine.curves, machine.knots, machine.pieces
    size, width = len(machine.rates), r.shape[1]
    for i in range(width):
        r[size, i] = time
    for k in range(len(operations)):
        code, d = operations[k, 0], operations[k, 1]
        a, b, c = operations[k, 2], operations[k, 3], operations[k, 4]
        if code == MULTIPLY_ADD:
            for i in range(width):
                r[d, i] = r[a, i] * r[b, i] + r[c, i]
        elif code == MULTIPLY:
            for i in range(width):
                r[d, i] = r[a, i] * r[b, i]
        elif code == ADD:
            for i in range(width):
                r[d, i] = r[a, i] + r[b, i]
        elif code == DIVIDE:
            for i in range(width):
                r[d, i] = r[a, i] / r[b, i]
        elif code == FUNCTION:
            for first in range(0, width, lanes):
                _apply(np.int64(c), r, np.int64(d), np.int64(a), np.int64(b), first, first + lanes)
        elif code == STENCIL:
            for point in range(width // lanes):
                to = np.uint64(point * lanes)
                for lane in range(np.uint64(lanes)):
                    r[d, to + lane] = 0.0
                for j in range(machine.rows[b, point], machine.rows[b, point + 1]):
                    weight, source = machine.weights[j], np.uint64(machine.columns[j] * lanes)
                    for lane in range(np.uint64(lanes)):
                        r[d, to + lane] += weight * r[a, source + lane]
        elif code == CALLBACK:
            for i in range(width):
                r[d, i] = _call_back(machine.callback, np.int64(c), r[a, i], r[b, i])
        else:
            for column in range(len(machine.edges) if code == PIN else width // lanes):
                first, value = lanes * (machine.edges[column] if code == PIN else column), 0.0
                for i in range(first, first + lanes):
                    if code == PAST and count > 0 and r[a, i] > steps[0, 0]:
                        value = _recalled(steps, count, np.int64(c) * width + i, r[a, i])
                    elif code == PAST or i == first or r[a, i] != r[a, i - 1]:
                        value = _curve(curves, knots, pieces, run, np.int64(b), r[a, i], column)
                    r[d, i] = value
    for state in range(size):
        source, to = machine.rates[state], np.uint64(state * width)
        for lane in range(np.uint64(width)):
            rates[row, to + lane] = r[source, lane]
