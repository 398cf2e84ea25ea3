"""Which unknowns each run has of its own, and how they become the integrator's starts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from eqsmith.likelihood.simulated.magnitudes import field_size
from eqsmith.likelihood.simulated.record import Batch, Record
from eqsmith.model import Array, Field, Model
from eqsmith.model.expression import undelayed
from eqsmith.model.monomials import bound
from eqsmith.model.numeric import evaluate
from eqsmith.simulation.signals import filled
from eqsmith.simulation.system import System

JUMP_WIDTH = 0.004  # of its argument's size: sharper jumps cost steps and change no fit


@dataclass(frozen=True, eq=False)
class Layout:
    """A series has a free start for each state. A grid starts from its first frames as measured,
    and only a hidden field has a free level. Parameters that vary by run come last."""

    system: System
    orders: tuple[tuple[int, int], ...]  # by law: its field's place in the data or -1, its order
    free: list[int]  # states
    varying: list[int]  # parameters
    sizes: Array  # by state, how much it varies
    liveliness: float  # the least of that as a share of a state's value, for an offset
    widths: Array  # by jump
    scales: Array  # by unknown
    bounds: tuple[Array, Array]

    @classmethod
    def of(cls, model: Model, record: Record, hidden: Mapping[str, float] | None = None) -> Layout:
        """``hidden`` has the size of each hidden field."""
        system, measured = System(model.laws, record.domain), record.domain.modelled
        orders = tuple(
            (measured.index(target.name) if target.name in measured else -1, len(target.axes))
            for target in system.targets
        )
        spreads = dict(zip(measured, record.spreads, strict=True))
        spreads |= {name: (hidden or {}).get(name, record.spreads[0]) for name in model.hidden}
        sizes = np.array([spreads[s.name] / record.pace ** len(s.axes) for s in system.state])
        ratios = [3 * spreads[name] / field_size(record, Field(name)) for name in measured]
        free = [i for i, s in enumerate(system.state) if not system.space or s.name in model.hidden]
        varying = [i for i, p in enumerate(model.parameters) if p.by_run is not None]
        typical = Typical(dict(zip(system.state, sizes, strict=True)), record)
        values = {p.name: p.scale if np.isnan(p.value) else p.value for p in model.parameters}
        jumps = [evaluate(undelayed(bound(jump, values)), typical) for jump in system.jumps]
        own = [model.parameters[index] for index in varying]
        return cls(
            system,
            orders,
            free,
            varying,
            sizes,
            min([1.0, *ratios]),
            JUMP_WIDTH * np.array([np.std(jump) for jump in jumps]),
            np.array([*sizes[free], *(p.scale for p in own)]),
            (
                np.array([_floor(system.state[i], record) for i in free] + [p.low for p in own]),
                np.array([np.inf] * len(free) + [p.high for p in own]),
            ),
        )

    @cached_property
    def shown(self) -> list[int]:
        """The state of each measured field, in the data's order."""
        pairs = sorted(zip(self.orders, self.system.shown, strict=True))
        return [state for (place, _), state in pairs if place >= 0]

    def guess(self, record: Record, values: Array) -> Array:
        """The unknowns as the first samples suggest them. Hidden states start at zero."""
        states = np.concatenate([self._openings(batch, record.pace) for batch in record.batches])
        own = np.tile(values[self.varying], (len(states), 1))
        return np.clip(np.hstack([states[:, self.free].mean(axis=2), own]), *self.bounds)

    def starts(self, batch: Batch, latent: Array) -> Array:
        """(runs, states, points, lanes), from (runs, unknowns, lanes)."""
        if not self.system.space:
            return latent[:, : len(self.free), None]
        starts = np.repeat(self._openings(batch, 0.0)[..., None], latent.shape[-1], axis=3)
        starts[:, self.free] = latent[:, : len(self.free), None]
        return starts

    def constants(self, values: Array, latent: Array) -> Array:
        constants = np.empty((len(latent), len(values) + len(self.widths), latent.shape[-1]))
        constants[:, : len(values)], constants[:, len(values) :] = values, self.widths[:, None]
        constants[:, self.varying] = latent[:, len(self.free) :]
        return constants

    def _openings(self, batch: Batch, pace: float) -> Array:
        parts = [
            _opening(batch, place, pace, order)[:, :order]
            if place >= 0
            else np.zeros((len(batch.times), order, batch.mesh.size))
            for place, order in self.orders
        ]
        return np.concatenate(parts, axis=1)


def _floor(state: Field, record: Record) -> float:
    """An amount that is never negative in the data does not start so: growth would run away."""
    values = record.pooled.get(state.name, np.empty(0))
    return 0.0 if len(values) and not state.axes and values.min() >= 0 else -np.inf


@lru_cache(maxsize=64)
def _opening(batch: Batch, place: int, pace: float, order: int) -> Array:
    """By run, a field and its first rates at the start, from a polynomial over half a pace."""
    found = np.zeros((len(batch.times), order, batch.mesh.size))
    for row, (times, values) in zip(found, batch.runs(), strict=True):
        known = np.flatnonzero(np.isfinite(values[:, place]).any(axis=1))
        if not len(known):
            continue
        count = max(int(np.searchsorted(times[known], times[0] + pace / 2)), 2 * order - 1)
        since, length = times[known[:count]] - times[0], times[known[:count][-1]] - times[0] or 1.0
        frames = values[known[:count], place].reshape(-1, *batch.mesh.shape)
        frames = filled(frames, [since, *batch.mesh.points.values()], 1).reshape(len(since), -1)
        powers = np.vander(since / length, min(order + 2, len(since)), increasing=True)
        rates = np.linalg.lstsq(powers, frames)[0][:order]
        row[: len(rates)] = (rates.T * np.cumprod([1, *np.arange(1, len(rates)) / length])).T
    return found


class Typical:
    """A ``Sample`` in which each state and input varies as much as it does in the data."""

    def __init__(self, sizes: Mapping[Field, float], record: Record) -> None:
        self._sizes, self._record, self._rng = sizes, record, np.random.default_rng(0)

    def field(self, field: Field) -> Array:
        if field.name in self._record.pooled and not field.axes:
            return self.coordinate(field.name)
        size = self._sizes.get(field) or field_size(self._record, field)
        return size * self._rng.standard_normal(64)

    def coordinate(self, name: str) -> Array:
        return self._rng.choice(self._record.pooled[name], 64)
