"""Equations read as a system of first order in time."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import (
    Call,
    Coordinate,
    Domain,
    Equation,
    Expression,
    Field,
    FieldAt,
    Law,
    Model,
    Sample,
)
from eqsmith.model.expression import opened, undelayed, walk
from eqsmith.model.notation import text
from eqsmith.model.numeric import evaluate
from eqsmith.model.pressure import without_pressure


class System:
    """Which values make the state, and what else the right sides read."""

    def __init__(self, laws: Sequence[Law], domain: Domain) -> None:
        if domain.time is None and len(domain.space) != 1:
            raise InputError(
                f"A static problem in {', '.join(domain.space)} has no axis to step along, so it "
                "cannot be simulated. Export it with to_sympy() to a boundary-value solver."
            )
        if not laws:
            raise InputError("There is no equation to simulate.")
        self.axes = domain.axes
        self.time, self.space = self.axes[0], self.axes[1:]
        laws, pressed = without_pressure(laws, domain)
        if pressed and domain.geometry and domain.geometry.is_curved:
            raise InputError("A law with an unmeasured pressure needs straight axes to simulate.")
        # For each vector that a pressure keeps free of divergence, its components' axes.
        self.solenoidal = [dict(zip(v.components, domain.frame, strict=True)) for v in pressed]
        self.laws = laws = tuple(Law(law.target, opened(law.right)) for law in laws)
        self.targets = tuple(map(self._target, laws))
        self.fields = tuple(target.name for target in self.targets)
        if len(set(self.fields)) < len(self.fields):
            raise InputError("Two equations have the same field on the left. Keep one of them.")
        self.state = tuple(
            Field(target.name, target.axes[:order])
            for target in self.targets
            for order in range(len(target.axes))
        )
        self.names = tuple(text(field) for field in self.state)
        self.shown = [self.state.index(Field(name)) for name in self.fields]
        # Each state's rate is another state or a target: its place in ``state + targets``.
        known = self.state + self.targets
        self.rates = [known.index(Field(f.name, (*f.axes, self.time))) for f in self.state]

        self.nodes = Model(self.laws).nodes
        self.has_clock = Coordinate(self.time) in self.nodes
        steps = (n for n in self.nodes if isinstance(n, Call) and n.name in ("sign", "Heaviside"))
        arguments = dict.fromkeys(step.arguments[0] for step in steps)
        self.jumps = [a for a in arguments if any(part in self.state for part in walk(a))]
        read = [node for node in self.nodes if isinstance(node, Field)]
        self.unknowns = tuple(field for field in read if field.name in self.fields)
        self.inputs = tuple(field for field in read if field.name not in self.fields)
        self.delays = tuple(node for node in self.nodes if isinstance(node, FieldAt))
        self.is_implicit = any(self.in_time(field) in self.targets for field in self.unknowns)
        for field in self.unknowns:
            if self.in_time(field) not in known:
                raise InputError(
                    f"{text(field)} is of higher order in {self.time} than the left side of the "
                    f"equation for {field.name}. Solve that equation for its highest derivative."
                )
        if self.delays and self.space:
            raise InputError(
                f"{text(self.delays[0])} is not pointwise. Such factors can be simulated in "
                "ordinary differential equations only."
            )

    @classmethod
    def of(cls, equations: Sequence[Equation], domain: Domain) -> System:
        return cls([Law.of(equation) for equation in equations], domain)

    @cached_property
    def equations(self) -> tuple[Equation, ...]:
        """Term by term, for laws without parameters."""
        return Model(self.laws).equations()

    def spread(self, argument: Expression, sample: Sample) -> float:
        """The size of a jump's argument. A delayed field in it counts as the field."""
        values = np.abs(evaluate(undelayed(argument), sample))
        return float(values[np.isfinite(values)].max(initial=0.0))

    @property
    def input_names(self) -> tuple[str, ...]:
        names = [field.name for field in self.inputs] + [delay.name for delay in self.delays]
        return tuple(name for name in dict.fromkeys(names) if name not in self.fields)

    def in_time(self, field: Field) -> Field:
        """The derivative without its space axes."""
        return Field(field.name, (self.time,) * field.axes.count(self.time))

    def _target(self, law: Law) -> Field:
        if isinstance(law.target, FieldAt):
            raise InputError("A map has no rates to integrate. Use `simulate` or `predict`.")
        if not isinstance(law.target, Field) or set(law.target.axes) != {self.time}:
            example = text(Field(law.field, (self.time,)))
            raise InputError(
                f"Cannot simulate {law:.4g}: its left side is not a plain derivative along "
                f"{self.time}. Search again with a target such as {example!r}."
            )
        return law.target
