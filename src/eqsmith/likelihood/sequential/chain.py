"""The runs of a series end to end, so that whole arrays can be shifted."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from eqsmith.data import Observations
from eqsmith.model import Array, Domain, Field
from eqsmith.model.maps import SLACK
from eqsmith.model.points import Points

LONGEST_STEP = 5.0  # usual steps: a longer one ends a stretch
SPIKE = 10.0  # times the usual change nearby
MOST_SPIKES = 0.03  # of the samples: more are part of the signal
SHORTEST_SHARE = 200  # samples of a run, where there is no room for all


@dataclass(frozen=True)
class Chain:
    """Only the samples at which every field is known, and none is an outlier."""

    domain: Domain
    times: Array
    values: dict[str, Array]
    stretches: Array  # each sample's unbroken stretch, by number
    step: float  # the usual one
    is_whole: bool
    outliers: int

    @classmethod
    def of(cls, observations: Observations, most: int) -> Chain:
        """With the first samples of each run, about ``most`` in all."""
        domain, runs = observations.domain, observations.runs
        share = min(most / sum(run.shape[0] for run in runs), 1.0)
        tables: list[Array] = []
        for number, run in enumerate(runs):
            if sum(table.shape[1] for table in tables) < most:
                kept = slice(max(round(share * run.shape[0]), SHORTEST_SHARE))
                times = run.axes[domain.axes[0]][kept]
                fields = (np.asarray(run.fields[name][kept], float) for name in domain.fields)
                tables.append(np.array([np.full(len(times), number), times, *fields]))
        table = np.hstack(tables)
        table = table[:, np.isfinite(table).all(axis=0)]
        spikes = np.any([_spikes(table[2 + domain.fields.index(n)]) for n in domain.modelled], 0)
        numbers, times, *values = table[:, ~spikes]
        steps, is_within = np.diff(times), np.diff(numbers) == 0
        step = _usual(steps[is_within])
        stretches = np.cumsum([0, *(~is_within | (steps > LONGEST_STEP * step))])[: len(times)]
        by_name = dict(zip(domain.fields, values, strict=True))
        return cls(domain, times, by_name, stretches, step, share == 1, int(spikes.sum()))

    @property
    def notes(self) -> list[str]:
        far = f"{self.outliers} sample(s) far from their neighbours were left out as outliers."
        return [far] * bool(self.outliers)

    def __len__(self) -> int:
        return len(self.times)

    def ahead(self, values: Array, count: int) -> Array:
        """Each sample's value ``count`` places on along the last axis; NaN beyond its stretch."""
        moved = np.roll(values, -count, axis=-1).astype(float, copy=False)
        moved[..., np.roll(self.stretches, -count) != self.stretches] = np.nan
        moved[..., slice(max(len(self) - count, 0), None) if count >= 0 else slice(-count)] = np.nan
        return moved

    def steps_on(self, values: Array, count: int) -> Array:
        """As ``ahead``, but NaN unless that is as many usual steps later."""
        elapsed = (self.ahead(self.times, count) - self.times) / self.step
        return np.where(np.abs(elapsed - count) < 2 * SLACK, self.ahead(values, count), np.nan)

    @property
    def is_even(self) -> bool:
        """Whether the samples come at whole steps, though some may be missing."""
        steps = np.diff(self.times)[np.diff(self.stretches) == 0] / self.step
        return bool((np.abs(steps - steps.round()) < SLACK).all())

    def points(self) -> Points:
        """The fields, and their rates by central differences."""
        span = self.ahead(self.times, 1) - self.ahead(self.times, -1)
        values = {Field(name): own for name, own in self.values.items()}
        for name in self.domain.modelled:
            change = self.ahead(self.values[name], 1) - self.ahead(self.values[name], -1)
            values[Field(name, self.domain.axes)] = change / span
        return Points(self.times, values)

    def samples(self) -> list[Points]:
        """For the gene types: the stretch with most samples, then all the samples."""
        values, axes = dict(self.points().values), self.domain.axes
        for name in self.domain.modelled:
            values[Field(name, axes * 2)] = np.gradient(values[Field(name, axes)], self.step)
        whole = Points(self.times, {field: np.nan_to_num(own) for field, own in values.items()})
        return [whole.at(self.stretches == np.bincount(self.stretches).argmax()), whole]


def _usual(steps: Array) -> float:
    """The mean of those near the median, so that many of them add up right."""
    if not len(steps):
        return 1.0
    middle = np.quantile(steps, 0.5, method="lower")
    return float(steps[np.abs(steps / middle - 1) < SLACK].mean())


def _spikes(values: Array) -> Array:
    """Single samples far from both neighbours: by the changes nearby, or by the whole range."""
    if len(values) < 1 / MOST_SPIKES:
        return np.zeros(len(values), bool)
    changes = np.diff(values)
    usual = ndimage.uniform_filter1d(np.minimum(abs(changes), np.quantile(abs(changes), 0.9)), 41)
    height = np.minimum(abs(changes[:-1]), abs(changes[1:])) * (changes[:-1] * changes[1:] < 0)
    low, high = np.quantile(values, [0.05, 0.95])
    is_outside = (abs(values[1:-1] - (low + high) / 2) > 1.5 * (high - low)) & (height > high - low)
    found = np.pad((height > SPIKE * usual[1:].clip(usual.mean())) | is_outside, 1)
    return found & (found.mean() < MOST_SPIKES)
