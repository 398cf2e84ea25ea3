"""A system's right sides, translated into the kernel's operations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import Call, Constant, Coordinate, Expression, Field, FieldAt, Number, Symbol
from eqsmith.model.calculus import HALF, derivative, over, plus, times
from eqsmith.model.expression import ONE, ZERO, walk
from eqsmith.model.numeric import FUNCTIONS
from eqsmith.simulation.compiled import interpreter as codes
from eqsmith.simulation.compiled.curves import Curves, Reading
from eqsmith.simulation.compiled.mesh import Mesh
from eqsmith.simulation.system import System

NEWTON_STEPS = 12  # for equations that are not linear in their highest derivatives
MULTIPLIED_POWERS = range(1, 9)
TINY = Number(1e-30)
Key = tuple[int, Any, Any, Any]  # an operation's code and arguments


class Program:
    """``constants`` are the parameters, then each jump's width, then plain numbers.

    A ``lenient`` program takes what is negative under a root or a logarithm for zero, since a
    trial fit strays there.
    """

    def __init__(
        self,
        system: System,
        curves: Curves,
        mesh: Mesh,
        parameters: Sequence[str] = (),
        lenient: bool = False,
    ) -> None:
        self._system, self._curves, self._mesh, self._lenient = system, curves, mesh, lenient
        self.jumps = system.jumps
        numbers = [n.value for n in system.nodes if isinstance(n, Number | Constant)]
        self._clock = len(system.state)
        self._first_number = self._clock + 1 + len(parameters) + len(self.jumps)
        self._numbers = {value: i for i, value in enumerate(dict.fromkeys(numbers))}
        self._leaves: dict[Expression, int] = {f: i for i, f in enumerate(system.state)}
        self._leaves[Coordinate(system.time)] = self._clock
        self._leaves |= {Symbol(n): self._clock + 1 + i for i, n in enumerate(parameters)}
        self._operations: dict[Key, int] = {}  # results count down from -1, until they are placed
        self.functions: list[Callable[[float, float], float]] = []
        self._pins = self._pinned()
        known = [*range(len(system.state)), *self._highest()]
        rates = [known[index] for index in system.rates]
        if self._pins:
            inside = self._signal(Reading("inside"), self._clock)
            rates = [self._emit(codes.MULTIPLY, rate, inside) for rate in rates]
        self._place(rates)

    def _place(self, rates: list[int]) -> None:
        """The results go after the numbers, which are known only now."""
        base = self._first_number + len(self._numbers)
        rows = [(code, result, *rest) for (code, *rest), result in self._operations.items()]
        table = np.array([*self._pins, *rows], np.int64).reshape(-1, 5)
        self.operations = np.where(table < 0, base - 1 - table, table).astype(np.uint32)
        self.rates = np.array([base - 1 - r if r < 0 else r for r in rates], np.uint32)
        self.numbers, self.size = np.array(list(self._numbers)), base + len(rows)

    def _pinned(self) -> list[tuple[int, ...]]:
        system, pins = self._system, []
        differentiated = {f.name for f in system.unknowns if f != system.in_time(f)}
        for name, state in zip(system.fields, system.shown, strict=True):
            if len(self._mesh.edges) and name in differentiated:
                pins.append((codes.PIN, state, self._clock, self._curves[Reading("edge", name)], 0))
        return pins  # type: ignore[return-value]

    def _emit(self, code: int, a: int, b: int = 0, c: int = 0) -> int:
        return self._operations.setdefault((code, a, b, c), -1 - len(self._operations))

    def _number(self, value: float) -> int:
        return self._first_number + self._numbers.setdefault(value, len(self._numbers))

    def _highest(self) -> list[int]:
        """Each field's highest derivative. Where they stand on both sides, by Newton's method."""
        system = self._system
        rights = [law.right for law in system.laws]
        if not system.is_implicit:
            return [self._value(right, self._leaves) for right in rights]
        if system.space:
            raise InputError("A field whose rate stands on both sides needs the weak form.")
        slopes = [[derivative(right, target) for target in system.targets] for right in rights]
        is_linear = not any(n in system.targets for row in slopes for s in row for n in walk(s))
        guesses, minus_one = [self._number(0.0)] * len(rights), self._number(-1.0)
        for _ in range(1 if is_linear else NEWTON_STEPS):
            leaves = self._leaves | dict(zip(system.targets, guesses, strict=True))
            rows = []
            for i, (right, guess) in enumerate(zip(rights, guesses, strict=True)):
                row = [plus(s, Number(-1.0 if i == j else 0.0)) for j, s in enumerate(slopes[i])]
                miss = self._emit(codes.MULTIPLY_ADD, minus_one, self._value(right, leaves), guess)
                rows.append([*(self._value(entry, leaves) for entry in row), miss])
            steps = self._solution(rows)
            guesses = [self._emit(codes.ADD, *pair) for pair in zip(guesses, steps, strict=True)]
        return guesses

    def _solution(self, rows: list[list[int]]) -> list[int]:
        """Gauss-Jordan elimination. Each equation is solved for its own target, so none swaps."""
        for k, pivot in enumerate(rows):
            pivot[k + 1 :] = [self._emit(codes.DIVIDE, entry, pivot[k]) for entry in pivot[k + 1 :]]
            for row in (row for row in rows if row is not pivot):
                factor = self._emit(codes.MULTIPLY, row[k], self._number(-1.0))
                for j in range(k + 1, len(row)):
                    row[j] = self._emit(codes.MULTIPLY_ADD, factor, pivot[j], row[j])
        return [row[-1] for row in rows]

    def _value(self, node: Expression, leaves: Mapping[Expression, int]) -> int:
        match node:
            case Call():
                return self._called(node, leaves)
            case Number(value) | Constant(value):
                return self._number(value)
            case FieldAt(name, (when, *_)):
                time = self._value(when, leaves)
                if name not in self._system.fields:
                    return self._signal(Reading("delayed", name), time)
                past: Any = self._curves[Reading("past", name)]
                return self._emit(codes.PAST, time, past, self._system.state.index(Field(name)))
            case _ if node in leaves:
                return leaves[node]
            case Field(name, axes) if name in self._system.fields:
                along = tuple(axis for axis in axes if axis != self._system.time)
                state = leaves[self._system.in_time(node)]
                return self._emit(codes.STENCIL, state, self._mesh.stencil(along))
            case Field(name, axes):
                return self._signal(Reading("input", name, axes), self._clock)
        return self._signal(Reading("coordinate", node.name), self._clock)

    def _signal(self, reading: Reading, time: int) -> int:
        found = self._curves[reading]
        if callable(found):
            return self._python(lambda moment, _: found(moment), time, time)
        return self._emit(codes.SIGNAL, time, found)

    def _python(self, function: Callable[..., Any], a: int, b: int) -> int:
        self.functions.append(function)
        return self._emit(codes.CALLBACK, a, b, len(self.functions) - 1)

    def _called(self, node: Call, leaves: Mapping[Expression, int]) -> int:
        def value(part: Expression) -> int:
            return self._value(part, leaves)

        match node.name, node.arguments:
            case ("+", (c, Call("*", (a, b)))) | ("+", (Call("*", (a, b)), c)):
                return self._emit(codes.MULTIPLY_ADD, value(a), value(b), value(c))
            case "+" | "*" | "/", (a, b):
                code = {"+": codes.ADD, "*": codes.MULTIPLY, "/": codes.DIVIDE}[node.name]
                return self._emit(code, value(a), value(b))
            case "**", (base, Number(power)) if abs(power) in MULTIPLIED_POWERS:
                product = times(*[base] * abs(int(power)))
                return value(product if power > 0 else over(ONE, product))
            case "cot", (angle,):
                return value(over(ONE, Call("tan", (angle,))))
            case "Heaviside", (inside,):
                return value(plus(HALF, times(HALF, Call("sign", (inside,)))))
        first, *rest = map(value, node.arguments)
        if node.name == "sign":
            inside = node.arguments[0]
            widths = self._first_number - len(self.jumps)
            rest = [widths + self.jumps.index(inside) if inside in self.jumps else value(ZERO)]
        elif self._lenient and _needs_a_positive(node):
            first = self._emit(codes.FUNCTION, first, value(TINY), codes.NATIVE.index("Max"))
        second = rest[0] if rest else first
        if node.name in codes.NATIVE:
            return self._emit(codes.FUNCTION, first, second, codes.NATIVE.index(node.name))
        if function := FUNCTIONS.get(node.name):
            return self._python(lambda *both: function(*both[: 1 + len(rest)]), first, second)
        raise InputError(
            f"{node.name}(...) is neither a pointwise formula nor a delay, so it cannot be "
            "simulated. Choose an equation without it, or forbid it in the search."
        )


def _needs_a_positive(node: Call) -> bool:
    match node.name, node.arguments:
        case "**", (_, Number(power)):
            return power % 1 != 0
    return node.name in ("sqrt", "log", "**")
