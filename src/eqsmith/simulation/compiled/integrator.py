"""Run a program's lanes over some runs."""

import ctypes
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eqsmith.model import Array
from eqsmith.simulation.compiled import stepping
from eqsmith.simulation.compiled.curves import Curves
from eqsmith.simulation.compiled.interpreter import Machine, compiled, compute_rates
from eqsmith.simulation.compiled.mesh import Mesh
from eqsmith.simulation.compiled.program import Program
from eqsmith.simulation.compiled.stepping import Course
from eqsmith.simulation.progress import BLOW_UP, STALLED, Breakdown
from eqsmith.simulation.system import System

CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.c_double, ctypes.c_double)
CAUSES = {stepping.BLOWN_UP: BLOW_UP, stepping.STALLED: STALLED}


class Solution(NamedTuple):
    states: Array  # (times, states, grid points, lanes), NaN after a breakdown
    breakdown: Breakdown | None
    steps: int


class Integrator:
    def __init__(
        self,
        system: System,
        curves: Curves,
        mesh: Mesh,
        parameters: Sequence[str] = (),
        lenient: bool = False,
    ) -> None:
        self.program = Program(system, curves, mesh, parameters, lenient)
        self._curves, self._mesh = curves, mesh
        self._failures: list[BaseException] = []
        self._machines: dict[int, Machine] = {}

    def __getstate__(self) -> dict[str, object]:
        """The machines hold an address, which means nothing in another process."""
        return {k: v for k, v in vars(self).items() if k != "_callback"} | {"_machines": {}}

    @cached_property
    def _callback(self) -> Any:
        return CALLBACK(self._call_back) if self.program.functions else None

    def solve(self, course: Course, starts: Array, constants: Array) -> Solution:
        """``starts`` is (runs, states, grid points, lanes), and ``constants`` (runs, the
        parameters and then the jumps' widths, lanes)."""
        runs, *shape = starts.shape
        out = np.full((len(course.times), math.prod(shape)), np.nan)
        ending, time, steps = stepping.integrate(
            self._machine(shape[-1]),
            course,
            np.ascontiguousarray(starts.reshape(runs, -1), float),
            self._with_numbers(constants),
            out,
        )
        self._raise_failure()
        breakdown = Breakdown(time, CAUSES[ending]) if ending else None
        return Solution(out.reshape(-1, *shape), breakdown, steps)

    def rates(self, time: float, state: Array, constants: Array) -> Array:
        """Of the first run, with its past as the curves give it."""
        machine, size = self._machine(1), len(state)
        machine.registers[:size, 0] = state
        known = np.concatenate([constants, self.program.numbers])
        machine.registers[size + 1 : size + 1 + len(known), 0] = known
        rates = np.empty((1, size))
        _rates_at(machine, float(time), rates)
        self._raise_failure()
        return rates[0]

    def _with_numbers(self, constants: Array) -> Array:
        runs, count, lanes = constants.shape
        whole = np.empty((runs, count + len(self.program.numbers), lanes))
        whole[:, :count], whole[:, count:] = constants, self.program.numbers[:, None]
        return whole

    def _machine(self, lanes: int) -> Machine:
        if lanes not in self._machines:
            program, curves, mesh = self.program, self._curves, self._mesh
            self._machines[lanes] = Machine(
                program.operations,
                program.rates,
                lanes,
                np.zeros((program.size, mesh.size * lanes)),
                curves.index.copy(),
                curves.knots,
                curves.pieces,
                mesh.rows,
                mesh.columns,
                mesh.weights,
                mesh.edges,
                (self._callback and ctypes.cast(self._callback, ctypes.c_void_p).value) or 0,
            )
        return self._machines[lanes]

    def _call_back(self, number: int, a: float, b: float) -> float:
        """An exception cannot pass through the kernel, so it waits until that has given up."""
        try:
            return math.nan if self._failures else float(self.program.functions[number](a, b))
        except BaseException as failure:
            self._failures.append(failure)
            return math.nan

    def _raise_failure(self) -> None:
        if self._failures:
            raise self._failures.pop()


@compiled
def _rates_at(machine: Machine, time: float, rates: Array) -> None:
    zero = np.int64(0)
    compute_rates(machine, zero, time, rates, zero, rates, zero)
