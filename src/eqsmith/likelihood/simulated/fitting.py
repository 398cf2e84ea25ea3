"""Fit by simulation: from a short memory, which forgives a poor start, to whole runs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqsmith.likelihood.optimiser import Linearisation, minimise
from eqsmith.likelihood.simulated.ledger import Landing, Ledger
from eqsmith.likelihood.simulated.likelihood import Simulated
from eqsmith.likelihood.simulated.record import Record
from eqsmith.likelihood.simulated.scatter import Scatter
from eqsmith.model import Array, Model

LENGTHENING, RETRIES = 4.0, 6
USELESS = 0.7  # an error at which the data's mean does about as well
LOST = 0.3  # of the spread: an error that leaps beyond it shows that the simulation lost the data
SLOW = 20.0  # a final fit may take this many times the steps of a trial
LEAP = 2 * LENGTHENING**1.5  # more than an error in frequency or its drift gains in one lengthening
FEWEST_PACES = 8  # that a run must span for chaos to show


@dataclass(frozen=True, eq=False)
class Shot:
    """A model at its optimum under one likelihood."""

    likelihood: Simulated
    values: Array
    latent: Array
    cost: float

    @cached_property
    def linearisation(self) -> Linearisation:
        """Made again on demand, since few fits need it, and it is large to send or save."""
        linear = self.likelihood.linearise(self.values, self.latent)
        assert linear
        return linear

    @cached_property
    def error(self) -> float:
        """The RMS residual, as a share of the data's spread under the usual weights."""
        return math.sqrt(self.cost / max(self.likelihood.count, 1))

    @cached_property
    def model(self) -> Model:
        model, layout = self.likelihood.model.with_values(self.values), self.likelihood.layout
        parameters = list(model.parameters)
        for index, own in zip(layout.varying, self.latent.T[len(layout.free) :], strict=True):
            by_run = tuple(own.tolist())
            parameters[index] = replace(parameters[index], value=float(own.mean()), by_run=by_run)
        return replace(model, parameters=tuple(parameters))

    @property
    def unknowns(self) -> int:
        return len(self.values) - len(self.likelihood.layout.varying) + self.latent.size

    @cached_property
    def scatter(self) -> Scatter:
        return Scatter.of(self.likelihood, self.values, self.latent, self.unknowns)

    def refitted(self, rounds: int = 20, **changes: object) -> Shot | None:
        return shoot(self.likelihood.but(**changes), self.values, self.latent, rounds)

    def moved_to(self, likelihood: Simulated, rounds: int = 20) -> Shot | None:
        """Fitted on other samples of the same runs, where further parameters may vary by run."""
        layout, record = likelihood.layout, likelihood.record
        latent = layout.guess(record, self.values)
        is_same = record is self.likelihood.record
        states = [layout.system.state[index] for index in layout.free]
        kept = [is_same or state.name in likelihood.model.hidden for state in states]
        kept += [self.latent.shape == latent.shape] * len(layout.varying)
        columns = np.flatnonzero(kept)
        latent[:, columns] = self.latent[:, columns]
        likelihood = likelihood.but(patience=SLOW)
        direct = shoot(likelihood.but(memory=self.likelihood.memory), self.values, latent, rounds)
        if direct and direct.error < 1.5 * max(self.error, *(record.noise / record.spreads)):
            return lengthened(direct, rounds)
        steered = shoot(likelihood.but(memory=next(memories(record))), self.values, latent, 3)
        return lengthened(steered, rounds) if steered else direct

    @cached_property
    def standing(self) -> tuple[bool, float]:
        """Lower is better. Fits that cannot run free are compared under one short memory."""
        record = self.likelihood.record
        if self.likelihood.memory == math.inf and not is_lost(self.error, math.inf, record):
            return False, self.error
        steered = self.refitted(0, memory=record.pace)
        return True, steered.error if steered else math.inf


@dataclass(frozen=True, eq=False)
class Descent:
    """One fit, which can run in any process."""

    likelihood: Simulated
    values: Array
    latent: Array
    rounds: int
    tolerance: float

    def __call__(self) -> Landing:
        own = self.likelihood.but(ledger=Ledger())
        negligible = own.count * own.tolerance**2  # the integrator's own error
        limits = self.rounds, self.tolerance, negligible
        found = minimise(own, self.values, own.model.bounds, self.latent, *limits)
        if found is None:
            return Landing(self.values, self.latent, math.nan, own.ledger.operations)
        return Landing(found.values, found.latent, found.cost, own.ledger.operations)


def shoot_all(descents: Sequence[Descent]) -> list[Shot | None]:
    """As one batch. Their likelihoods share a ledger."""
    landings = descents[0].likelihood.ledger.run(descents) if descents else ()
    return [
        None if math.isnan(cost) else Shot(descent.likelihood, values, latent, cost)
        for descent, (values, latent, cost, _) in zip(descents, landings, strict=True)
    ]


def shoot(
    likelihood: Simulated, values: Array, latent: Array, rounds: int = 20, tolerance: float = 1e-3
) -> Shot | None:
    return shoot_all([Descent(likelihood, values, latent, rounds, tolerance)])[0]


def memories(record: Record) -> Iterator[float]:
    """From about the data's own pace, to none of the steering."""
    memory = record.pace / 2
    while memory < record.span / 2:
        yield memory
        memory *= LENGTHENING
    yield math.inf


def is_lost(error: float, before: float, record: Record) -> bool:
    """Whether a longer memory has let the simulation leave the data, as it does in chaos."""
    is_long = record.span > FEWEST_PACES * record.pace
    return is_long and (error > max(LOST, min(2 * before, USELESS)) or error > LEAP * before > 0.01)


def lengthened(shot: Shot, rounds: int = 20) -> Shot:
    """The fit under the longest memory with which the model still follows the data."""
    record, free = shot.likelihood.record, shot.refitted(0, memory=math.inf)
    ladder = [memory for memory in memories(record) if memory > shot.likelihood.memory]
    shorter = shot
    if free and free.error < 3 * shot.error and not is_lost(free.error, shot.error, record):
        ladder = ladder[-1:]
    for _ in range(len(ladder) + RETRIES):
        if not ladder:
            break
        longer, memory = shot.refitted(rounds, memory=ladder[0]), shot.likelihood.memory
        if longer is None:  # it blew up, so approach more gently
            ladder.insert(0, min(math.sqrt(memory * ladder[0]), 2 * memory))
        elif is_lost(longer.error, shot.error, record):
            return shorter if shot.error > 2 * shorter.error else shot  # it was slipping already
        else:
            shorter, shot, ladder = shot, longer, ladder[1:]
    return shot
