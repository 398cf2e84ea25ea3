"""Step many paths at once: of a map, or of equations that noise drives."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import Array, Domain, Expression, Field, FieldAt, Model, Symbol
from eqsmith.model.calculus import substituted
from eqsmith.model.expression import ZERO, walk
from eqsmith.model.maps import SLACK, depth_of, earlier, lag_of, pointwise, step_of
from eqsmith.model.numeric import evaluate
from eqsmith.model.points import Points
from eqsmith.simulation.signals import gather_inputs
from eqsmith.simulation.system import System

SUBSTEPS = 3  # between two samples of the data
MOST_STEPS = 5e6


@dataclass(frozen=True)
class Draws:
    """``values`` has a row for each parameter, and a column for each path."""

    values: Array
    rng: np.random.Generator | None  # None for no driving noise


class Stepper:
    """A state has a row for each of ``state``, and a column for each path."""

    state: tuple[Field, ...]
    depth = 1  # samples that make a state

    def __init__(self, model: Model, domain: Domain, draws: Draws, step: float) -> None:
        self.time, self.step, self.rng = domain.axes[0], step, draws.rng
        self.fields = tuple(law.field for law in model.laws)
        self.names = self.fields
        self.count = draws.values.shape[1]
        self._values = {Field(f"${n}"): v for n, v in zip(model.names, draws.values, strict=True)}
        leaves: dict[Expression, Expression] = {Symbol(n): Field(f"${n}") for n in model.names}
        self._rights = [substituted(law.right, leaves) for law in model.laws]
        self._sizes = [model.diffusion.get(name, ZERO) for name in self.fields]
        nodes = [node for own in (*self._rights, *self._sizes) for node in walk(own)]
        reads = dict.fromkeys(n for n in nodes if isinstance(n, Field | FieldAt))
        self._lags = {
            (read.name, lag_of(read, step) if isinstance(read, FieldAt) else 0)
            for read in reads
            if read.name in domain.inputs
        }
        self._inputs: dict[str, Any] = {}

    def take_inputs(self, given: Any, first: float, last: float) -> None:
        """For steps that start from ``first`` to ``last``."""
        signals = gather_inputs(sorted({name for name, _ in self._lags}), [self.time], given)
        for name, lag in self._lags if last >= first else ():
            signals[name].require(self.time, first - lag * self.step, last - lag * self.step)
        self._inputs = {name: signal.series({}) for name, signal in signals.items()}

    def advance(self, state: Array, start: float, end: float) -> Array:
        raise NotImplementedError

    def _read(self, formulas: list[Expression], state: Array, time: float) -> Array:
        values = self._values | dict(zip(self.state, state, strict=True))
        for name, lag in self._lags:
            values[earlier(name, lag)] = self._inputs[name](time - (lag - 1e-9) * self.step)
        points, found = Points(time, values), np.empty((len(formulas), self.count))
        for row, formula in zip(found, formulas, strict=True):
            row[:] = evaluate(formula, points)
        return found

    def _kicks(self, state: Array, time: float) -> Array | float:
        if self.rng is None:
            return 0.0
        sizes = self._read(self._sizes, state, time)
        # The root of a power that has fallen below zero is no noise.
        return np.where(np.isnan(sizes), 0.0, sizes) * self.rng.standard_normal(sizes.shape)

    def _count(self, steps: float) -> int:
        if steps > MOST_STEPS:
            raise InputError(f"That takes over {MOST_STEPS:,.0f} steps. Ask for a shorter time.")
        return round(steps)


class MapStepper(Stepper):
    """The state is the latest samples: all fields now, then one step earlier, and so on."""

    def __init__(self, model: Model, domain: Domain, draws: Draws) -> None:
        super().__init__(model, domain, draws, step_of(model.laws))
        self.depth = depth_of(self._rights, self.step)
        self.state = tuple(earlier(name, lag) for lag in range(self.depth) for name in self.fields)
        self._rights = [pointwise(right, self.step) for right in self._rights]

    def advance(self, state: Array, start: float, end: float) -> Array:
        steps = (end - start) / self.step
        if abs(steps - (count := self._count(steps))) > SLACK:
            raise InputError(
                f"The map moves in steps of {self.step:.6g}, so it has no value {end - start:.6g} "
                f"after {self.time} = {start:.8g}. Ask for times that are whole steps apart."
            )
        for time in np.linspace(start, end, count, endpoint=False):
            following = self._read(self._rights, state, time) + self._kicks(state, time)
            state = np.vstack([following, state[: -len(self.fields)]])
        return state


class NoiseStepper(Stepper):
    """Heun's method for the drift, with Itô's kicks. ``step`` is that of the data."""

    def __init__(self, model: Model, domain: Domain, draws: Draws, step: float) -> None:
        super().__init__(model, domain, draws, step)
        self.system = system = System(model.laws, domain)
        self.state, self.names = system.state, system.names
        self._kicked = [system.rates.index(len(self.state) + n) for n in range(len(self.fields))]

    def advance(self, state: Array, start: float, end: float) -> Array:
        count = self._count(math.ceil(SUBSTEPS * (end - start) / self.step - 0.01))
        step = (end - start) / max(count, 1)
        for time in start + step * np.arange(count):
            rates, kicked = self._rates(state, time), state.copy()
            kicked[self._kicked] += math.sqrt(step) * self._kicks(state, time)
            state = kicked + step * (rates + self._rates(kicked + step * rates, time + step)) / 2
        return state

    def _rates(self, state: Array, time: float) -> Array:
        return np.concatenate([state, self._read(self._rights, state, time)])[self.system.rates]
