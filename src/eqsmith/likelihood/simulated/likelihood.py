"""The likelihood of a model's simulation, with a free start for each run.

With a finite ``memory`` the simulation is steered: after each sample, the measured states move a
little towards the data, so that older errors fade over that time. Far from the optimum, and in
chaos, that keeps the residual smooth in the parameters. With no limit, the simulation runs free.
"""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from eqsmith.likelihood.optimiser import Linearisation
from eqsmith.likelihood.simulated.layout import Layout
from eqsmith.likelihood.simulated.ledger import Ledger
from eqsmith.likelihood.simulated.record import Batch, Record
from eqsmith.model import Array, Model
from eqsmith.simulation.compiled.integrator import Integrator
from eqsmith.simulation.compiled.stepping import Course
from eqsmith.simulation.delays import lags

NUDGE = 1e-7  # of an unknown's size, for its derivative
ROUGH_TOLERANCE = 1e-5
STEPS_PER_SAMPLE, SPARE_STEPS = 12, 3000  # a trial that needs more is given up
CALL_WORK = 80_000  # what Python spends around one integration, in operations
RUNAWAY = 1e6  # times the size below which a state's errors count as absolute
RESTRAINT = 0.3  # a start moves by its size only for the gain of about a tenth of one sample


@dataclass(frozen=True)
class Belief:
    """What is known of each run's own unknowns beforehand, in the residual's units."""

    mean: Array
    root: Array  # of the precision


class Simulated:
    """A ``Likelihood``. Its latent unknowns are (runs, ``layout.names``)."""

    def __init__(self, record: Record, model: Model, layout: Layout | None = None) -> None:
        self.record, self.model = record, model
        self.layout = layout or Layout.of(model, record)
        self.memory, self.tolerance, self.restraint = math.inf, ROUGH_TOLERANCE, RESTRAINT
        self.patience = 1.0  # multiplies the steps allowed
        self.belief: Belief | None = None
        self.unit = 1.0  # the standard deviation of a weighted sample, where it is known
        self.weights = [usual_weights(record, batch) for batch in record.batches]
        self.ledger = Ledger()
        system = self.layout.system
        self._integrators = [
            Integrator(system, b.curves, b.mesh, model.names, lenient=True) for b in record.batches
        ]
        self._scales = np.array([parameter.scale for parameter in model.parameters], float)
        self._moving = [i for i in range(len(model.names)) if i not in self.layout.varying]

    def but(self, **changes: object) -> Simulated:
        """A copy with other settings. A ``record`` must be this one, thinned or cut."""
        other = copy(self)
        if isinstance(record := changes.get("record"), Record):
            other.weights = [usual_weights(record, batch) for batch in record.batches]
        vars(other).update(changes)
        return other

    def on(self, record: Record) -> Simulated:
        """The same model on other data, with the default settings."""
        return Simulated(record, self.model, self.layout).but(ledger=self.ledger)

    @property
    def count(self) -> int:
        """Of the samples that are compared."""
        return sum(int(np.count_nonzero(weights)) for weights in self.weights)

    def linearise(self, values: Array, latent: Array, /) -> Linearisation | None:
        rows = self.rows(values, latent)
        return None if rows is None else self.eliminated(rows, latent)

    def rows(self, values: Array, latent: Array) -> Array | None:
        """The weighted residual, then its slopes by each latent unknown and by each parameter."""
        lanes = self.lanes(values, latent)
        return None if lanes is None else self.compared(lanes)

    def compared(self, lanes: Sequence[Array]) -> Array:
        parts = zip(lanes, self.record.batches, self.weights, strict=True)
        shown, columns = self.layout.shown, []
        for states, batch, weights in parts:
            rows = states[:, shown].reshape(weights.size, -1).T * weights.ravel()
            rows[0] -= np.nan_to_num(batch.values * weights).ravel()
            columns.append(rows)
        return np.hstack(columns) if len(columns) > 1 else columns[0]

    def lanes(self, values: Array, latent: Array) -> list[Array] | None:
        """By batch, (times, states, points, lanes): the path, then its slopes, as in ``rows``."""
        count, moving = latent.shape[1], self._moving
        nudges = NUDGE * np.append(
            np.abs(latent).max(axis=0) + self.layout.scales, np.abs(values) + self._scales
        )
        used = [0, *range(1, count + 1), *(count + 1 + index for index in moving)]
        shifts = np.vstack([np.zeros(len(nudges)), np.diag(nudges)])[used].T
        paths = self.paths(values[:, None] + shifts[count:], latent[..., None] + shifts[:count])
        if paths is None:
            return None
        for states in paths:
            states[..., 1:] -= states[..., :1]
            states[..., 1:] /= shifts.sum(axis=0)[1:]
        if len(used) == len(nudges) + 1:
            return paths
        return [states @ np.eye(len(nudges) + 1)[used] for states in paths]

    def paths(self, values: Array, latent: Array) -> list[Array] | None:
        """For (parameters, lanes) and (runs, unknowns, lanes). None after a breakdown."""
        paths, first = [], 0
        for batch, integrator in zip(self.record.batches, self._integrators, strict=True):
            own = latent[first : first + len(batch.times)]
            course = self.course(batch, first, values[:, 0])
            states, breakdown, steps = integrator.solve(
                course, self.layout.starts(batch, own), self.layout.constants(values, own)
            )
            width = batch.mesh.size * own.shape[-1]
            length = len(integrator.program.operations)
            self.ledger.operations += CALL_WORK + steps * length * (width + 12)
            if breakdown:
                return None
            paths.append(states)
            first += len(own)
        return paths

    def course(self, batch: Batch, first: int, values: Array) -> Course:
        layout, record, system = self.layout, self.record, self.layout.system
        steered = _steering(record, batch, first, self.memory, layout.orders)
        is_driven = system.has_clock or record.driven or len(batch.mesh.edges)
        longest = 2 * record.step if is_driven else math.inf
        named = dict(zip(self.model.names, values, strict=True))
        own = [lag for d, lag in lags(system, 0, named).items() if d.name in system.fields]
        stiffness = batch.mesh.size**0.5  # diffusion takes more steps on a finer grid
        steps = STEPS_PER_SAMPLE * max(map(len, batch.times)) + SPARE_STEPS
        return steered._replace(
            scales=0.02 * layout.sizes / layout.liveliness,
            tolerance=self.tolerance * layout.liveliness,
            longest=min([longest, *(max(lag, record.step / 2) for lag in own)]),
            most_steps=self.patience * stiffness * steps,
            has_past=bool(own),
            largest=RUNAWAY * self.patience**3,
        )

    def eliminated(self, rows: Array, latent: Array) -> Linearisation:
        """From ``rows``, or those with further slopes: each run's unknowns follow the others."""
        runs, count = latent.shape
        own, rest = slice(1, count + 1), [0, *range(count + 1, len(rows))]
        cost = float(rows[0] @ rows[0])
        extra = np.zeros((runs, 2 * count, len(rows)))
        restraint = self.restraint * math.sqrt(cost / rows.shape[1]) + 1e-12
        extra[:, :count, own] = np.diag(restraint / self.layout.scales)
        if self.belief:
            extra[:, count:, own] = self.belief.root
            extra[:, count:, 0] = (latent - self.belief.mean) @ self.belief.root.T
            cost += float((extra[..., 0] ** 2).sum())
        grams = extra[..., own].mT @ extra
        parts = list(self._run_rows(rows))
        for gram, part in zip(grams, parts, strict=True):
            gram += part[own] @ part.T
        np.einsum("rkk->rk", grams[..., own])[:] *= 1 + 1e-13
        if not np.isfinite(grams).all():
            return Linearisation(rows[0] * np.nan, rows[count + 1 :])
        moves = np.linalg.solve(grams[..., own], grams[..., rest])
        left = np.hstack(
            [
                *(part[rest] - move.T @ part[own] for move, part in zip(moves, parts, strict=True)),
                (extra[..., rest] - extra[..., own] @ moves).reshape(-1, len(rest)).T,
            ]
        )

        def follow(step: Array, share: float) -> Array:
            return np.clip(latent - moves @ np.append(share, step), *self.layout.bounds)

        gain = max(cost - left[0] @ left[0], 0.0)
        return Linearisation(left[0], left[1:], gain, follow, resolution=10 * NUDGE)

    def _run_rows(self, rows: Array) -> Iterator[Array]:
        first = 0
        for _, values in self.record.runs:
            yield rows[:, first : first + values.size]
            first += values.size


@lru_cache(maxsize=16)
def usual_weights(record: Record, batch: Batch) -> Array:
    """Each field counts by its spread. A grid's first frame and edges are given, not compared."""
    weights = np.isfinite(batch.values) / record.spreads[:, None] * batch.mesh.inside
    if batch.mesh.points:
        weights[0] = 0
    return weights


@lru_cache(maxsize=64)
def _steering(
    record: Record, batch: Batch, first: int, memory: float, orders: Sequence[tuple[int, int]]
) -> Course:
    """``orders`` has, for each law, its field's place in the data (or -1) and its order."""
    switches = record.switches[first : first + len(batch.times)]
    stops = np.concatenate([np.isin(*pair) for pair in zip(batch.times, switches, strict=True)])
    course = Course.free(list(batch.times), stops, np.zeros(0), 0, 0, 0, False)
    if memory == math.inf:
        return course
    gains: list[Array] = []
    columns: list[int] = []
    sources: list[int] = []
    for place, order in orders:
        present = np.flatnonzero(np.isfinite(batch.values[:, place]).any(axis=1))
        gaps = np.full(len(course.times), record.step)
        gaps[present[1:]] = np.diff(course.times[present]).clip(1e-3 * record.step)
        kept = np.exp(-gaps / memory) if place >= 0 else np.ones(len(gaps))
        # The gains of a critically damped observer: all its errors fade at one rate.
        rates = (math.comb(order, k + 1) * (1 - kept) ** (k + 1) / gaps**k for k in range(1, order))
        gains += [1 - kept**order, *rates]
        sources += [len(columns)] * order
        columns += [place] * order
    return course._replace(
        is_stop=np.isfinite(batch.values).any(axis=(1, 2)) | stops,
        gains=np.column_stack(gains),
        data=np.ascontiguousarray(batch.values[:, columns]),
        sources=np.array(sources),
    )
