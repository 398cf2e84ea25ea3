"""The change of a field, or of its rate, over each step; and what a drift adds to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqsmith.deadline import heed_deadline
from eqsmith.likelihood.sequential.basis import basis, inverse_root, orthonormal
from eqsmith.likelihood.sequential.chain import Chain
from eqsmith.model import Array, Field
from eqsmith.model.points import Points

OLDER = (1, 3, 8, 20, 50)  # steps: changes over them show whether the state leaves anything out
SAMPLES_PER_FUNCTION = 40
MOST_FUNCTIONS = 80
MOST_MEMORIES = 60  # testing each field against them takes the cube of their number
WEAKEST = 0.3  # correlation of a function with its own past, below which it cannot be fitted
# A kick changes the rate between the samples, so two changes of rate share it.
KICK_SHARES = {1: (1.0,), 2: (0.5 + 12**-0.5, 0.5 - 12**-0.5)}

Drift = Callable[[Points], Array]


class States:
    """The state at each sample, given each field's order in time. ``lines`` are the angular
    frequencies of a forcing that was not measured."""

    def __init__(
        self, chain: Chain, orders: Mapping[str, int], lines: Sequence[float] = ()
    ) -> None:
        self.chain, self.orders, self.points = chain, orders, chain.points()
        self.lines, axes = lines, chain.domain.axes
        self.rates = [Field(name, axes) for name, order in orders.items() if order > 1]
        self.variables = [*map(Field, chain.domain.fields), *self.rates]
        # A rate reads the sample before its own.
        self.delay = 1 + bool(self.rates)
        ends = [chain.ahead(chain.times, count) for count in (-self.delay, 1 + self.delay)]
        self.is_row = np.isfinite(ends).all(axis=0)
        self._room = min(self.is_row.sum() / SAMPLES_PER_FUNCTION, MOST_FUNCTIONS)
        self.stages: dict[int, tuple[Array, ...]] = {}  # of the drift, shared by fields of an order

    @cached_property
    def instruments(self) -> Array:
        """Functions of what was measured before each row, so its noise has no part in them."""
        return np.vstack([self._of_the_state, self.memories])

    @cached_property
    def memories(self) -> Array:
        """The instruments that hold what the state does not: older samples, and the clock."""
        chain, known = self.chain, self._of_the_state
        older = [own - chain.ahead(own, -n) for own in self._before.values() for n in OLDER]
        if len(older) > MOST_MEMORIES:
            older = [older[i] for i in np.linspace(0, len(older) - 1, MOST_MEMORIES).astype(int)]
        rows = np.nan_to_num([*older, chain.times - chain.times.mean()]) * self.is_row
        return orthonormal(rows - rows @ known.T @ known)

    @cached_property
    def _before(self) -> dict[str, Array]:
        return {
            name: self.chain.ahead(self.chain.values[name], -self.delay) for name in self.orders
        }

    @cached_property
    def _of_the_state(self) -> Array:
        chain, before = self.chain, self._before
        variables = [*before.values(), *(chain.values[name] for name in chain.domain.inputs)]
        variables += [self._steady_change(before[rate.name]) for rate in self.rates]
        functions = basis(list(map(_filled, variables)), self._room)
        return orthonormal(np.vstack([functions, *self._turns(before)]) * self.is_row)

    @cached_property
    def functions(self) -> Array:
        return self.functions_at(self.points)

    def functions_at(self, points: Points) -> Array:
        """Enough functions of the state to make up any smooth drift."""
        own, at = ([_filled(p.field(v)) for v in self.variables] for p in (self.points, points))
        angles = {name: points.field(Field(name)) for name in self.orders}
        return np.vstack([basis(own, self._room, at), *self._turns(angles)])

    def _turns(self, values: Mapping[str, Array]) -> list[Array]:
        """A field that creeps through many turns may be an angle, whose drift repeats.
        So may the clock."""
        given = {name: self.chain.values[name] for name in values}
        angles = [
            n for n, v in given.items() if np.ptp(v) > 10 and np.median(np.abs(np.diff(v))) < 1
        ]
        phases = [_filled(values[n]) for n in angles] + [w * self.chain.times for w in self.lines]
        return [wave(phase) for phase in phases for wave in (np.sin, np.cos)]

    def _steady_change(self, values: Array) -> Array:
        """The change over as few steps as make it stand out from the sensor's noise."""
        noise = scatter(values)
        for count in (1, 2, 3, 5, 8, 13, 21):
            change = values - self.chain.ahead(values, -count)
            if np.nanvar(change) > min(20 * noise, np.nanvar(values) / 4):
                break
        return change


@dataclass(frozen=True)
class Increments:
    """Of one field. A row starts at its sample, and is zero if its stretch ends too soon."""

    states: States
    field: str

    @property
    def order(self) -> int:
        return self.states.orders[self.field]

    @property
    def target(self) -> Field:
        return Field(self.field, self.states.chain.domain.axes * self.order)

    @cached_property
    def steps(self) -> tuple[Array, Array]:
        chain = self.states.chain
        first = np.nan_to_num(chain.ahead(chain.times, 1) - chain.times, nan=chain.step)
        return first, np.roll(first, -1)

    @cached_property
    def stencil(self) -> Array:
        """What each of a row's samples counts in its change."""
        first, second = self.steps
        weights = [-np.ones_like(first), np.ones_like(first)]
        if self.order > 1:
            weights = [1 / first, -1 / first - 1 / second, 1 / second]
        return np.array(weights) * self.states.is_row

    @cached_property
    def spans(self) -> Array:
        """The time over which each row's change builds up."""
        return np.mean(self.steps[: self.order], axis=0) * self.states.is_row

    @cached_property
    def change(self) -> Array:
        return self.change_of(self.states.chain.values[self.field])

    def change_of(self, values: Array) -> Array:
        later = [np.roll(values, -count) - values for count in range(self.order + 1)]
        return (self.stencil * later).sum(axis=0)

    def integral(self, rates: Array, is_refined: bool = True) -> Array:
        """What rates at the samples add to each row. It reads no sample before the row's, and
        given the past a rate's mean is smooth, so the rules for smooth curves hold."""
        middle = np.roll(rates, -1, -1)
        mean = middle if self.order > 1 else (rates + middle) / 2
        plain = np.where(self.states.is_row, mean * self.spans, 0.0)
        return plain + self.refinement(rates) if is_refined else plain

    def refinement(self, rates: Array) -> Array:
        """The next order of the integral, where the steps are even."""
        bend = rates - 2 * np.roll(rates, -1, -1) + np.roll(rates, -2, -1)
        return np.where(self._is_even, bend * self.spans * (-1) ** self.order / 12, 0.0)

    @cached_property
    def _is_even(self) -> Array:
        return self.states.is_row & np.isclose(*self.steps, rtol=0.01, atol=0)

    def flexible_drift(self, whitened: Callable[[Array], Array] | None = None) -> Drift:
        """The smooth drift that fits best, by two-stage least squares."""
        heed_deadline()
        states = self.states
        if whitened:
            stages = self._stages(whitened(self.integral(states.functions)))
        elif not (stages := states.stages.get(self.order, ())):
            stages = states.stages[self.order] = self._stages(self.integral(states.functions))
        root, left, strengths, right = stages
        moments = left.T @ (states.instruments @ (whitened or np.asarray)(self.change))
        weights = np.where(strengths > WEAKEST, moments / strengths.clip(WEAKEST), 0) @ right @ root
        return lambda at: (
            weights @ (states.functions if at is states.points else states.functions_at(at))
        )

    def _stages(self, integrals: Array) -> tuple[Array, ...]:
        root = inverse_root(integrals @ integrals.T)
        reach = self.states.instruments @ integrals.T @ root.T
        return root, *np.linalg.svd(reach, full_matrices=False)


def scatter(values: Array) -> float:
    """The variance of the white noise that would make a series this rough."""
    return float(np.mean(np.nan_to_num(np.diff(values, 4)) ** 2) / 70)


def _filled(values: Array) -> Array:
    return np.where(np.isnan(values), np.nanmean(values), values)
