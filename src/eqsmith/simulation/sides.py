"""The right sides of partial differential equations, on any grid."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import Array, Call, Coordinate, Expression, Field, Term
from eqsmith.model.expression import Applied, walk
from eqsmith.model.nonlocal_operators import definition
from eqsmith.simulation.formulas import Formula, compile_formula, compile_sum
from eqsmith.simulation.progress import Breakdown
from eqsmith.simulation.signals import Signal
from eqsmith.simulation.system import System

MOST_ITERATIONS = 200
JUMP_WIDTH = 1e-3


class Sides:
    """Each right side, split into the linear terms that ``set_aside`` picks and the rest."""

    def __init__(
        self,
        system: System,
        points: Mapping[str, Array],
        inputs: Mapping[str, Signal],
        periods: Mapping[str, float] | None,
        set_aside: Callable[[Field], bool],
        in_modes: bool = False,
    ) -> None:
        self.linear: list[tuple[int, Field, float]] = []  # equation, term, coefficient
        self.filtered: list[tuple[int, Applied, float]] = []  # the same, if solved ``in_modes``
        rest: list[list[tuple[Term, float]]] = [[] for _ in system.equations]
        for row, equation in enumerate(system.equations):
            for term, coefficient in zip(equation.terms, equation.coefficients, strict=True):
                field = term.as_field
                if field is not None and field in system.unknowns and set_aside(field):
                    self.linear.append((row, field, coefficient))
                elif in_modes and (node := _filtered_field(term, system)):
                    self.filtered.append((row, node, coefficient))
                else:
                    rest[row].append((term, coefficient))
        read = {field for pairs in rest for term, _ in pairs for field in term.fields}
        self.reads = [field for field in system.unknowns if field in read]
        self.is_empty = not any(rest)
        self.is_implicit = any(system.in_time(field) in system.targets for field in self.reads)

        mesh = np.meshgrid(*points.values(), indexing="ij", sparse=True)
        self._shape = (len(rest), *map(len, points.values()))
        self._inputs = [inputs[f.name].series(points, f.axes, periods) for f in system.inputs]
        self._mesh = list(mesh)
        slots = (*self.reads, *system.inputs, *map(Coordinate, (*system.space, system.time)))

        def reader(node: Expression) -> Formula | None:
            match node:
                case Applied():
                    inner = compile_formula(node.arguments[0], reader)
                    return _filter(node, inner, self._shape[1:], periods)
                case Call("sign" | "Heaviside" as name, (inner,)) if any(
                    part in self.reads for part in walk(inner)
                ):
                    sign = _rounded_sign(compile_formula(inner, reader))
                    return sign if name == "sign" else lambda values: (1 + sign(values)) / 2
            return itemgetter(slots.index(node)) if node in slots else None

        self._formulas = [compile_sum(pairs, reader) for pairs in rest]

    def rest(self, time: float, reads: Any) -> Array:
        """The other terms' sums, from the values of ``self.reads``."""
        values = [*reads, *(series(time) for series in self._inputs), *self._mesh, time]
        sums = np.empty(self._shape)
        for row, formula in enumerate(self._formulas):
            sums[row] = formula(values)
        return sums


def _filtered_field(term: Term, system: System) -> Applied | None:
    node = term.expression
    return node if isinstance(node, Applied) and node.arguments[0] in system.unknowns else None


def _filter(
    node: Applied, inner: Formula, shape: Sequence[int], periods: Mapping[str, float] | None
) -> Formula:
    operator, sizes = definition(node), list((periods or {}).values())
    if not sizes or not hasattr(operator, "filtered"):
        raise InputError(f"{node.name}(...) can be simulated only with a periodic boundary.")
    return lambda values: operator.filtered(node, np.broadcast_to(inner(values), shape), sizes)


def _rounded_sign(argument: Formula) -> Formula:
    """No grid resolves a jump, so it gets a width from the argument's first values."""
    width = 0.0

    def sign(values: Any) -> Array:
        nonlocal width
        value = argument(values)
        width = width or JUMP_WIDTH * np.abs(value).max()
        return np.tanh(value / width) if width else value

    return sign


def settled(update: Callable[[Array], Array], guess: Array, time: float) -> Array:
    """The fixed point of targets that also stand in nonlinear terms."""
    for _ in range(MOST_ITERATIONS):
        guess, last = update(guess), guess
        if not np.abs(guess - last).max() > 1e-10 * np.abs(guess).max():
            return guess
    raise Breakdown(time, "the equations cannot be solved for their highest derivatives")
