"""All runs of an ODE laid end to end, as the shooting fit needs them."""

import itertools
from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np
from scipy import ndimage

from eqsmith.evaluation.noise import fit_variance
from eqsmith.evaluation.sample import ResampledSeries
from eqsmith.model import Array, Domain, Field
from eqsmith.plugin.contracts import Series

# What is not observed is held loosely to its last estimate, this many times the noise away.
SLACK = 50.0


class Track:
    def __init__(self, series: Sequence[Series], domain: Domain) -> None:
        self.axis, self.runs = domain.axes[0], len(series)
        self._series = series
        self.times = np.concatenate([run.times for run in series])
        self.steps = np.concatenate([np.append(np.diff(run.times), 0.0) for run in series])[:-1]
        self.values = {
            n: np.concatenate([run.values[n] for run in series]) for n in domain.modelled
        }
        self.variance = {
            n: np.concatenate([run.variance[n] for run in series]) for n in domain.fields
        }
        self.count = sum(int(np.isfinite(values).sum()) for values in self.values.values())
        for name in domain.inputs:
            unseen = [_unseen_variance(run.values[name], run.variance[name]) for run in series]
            self.variance[name] += np.concatenate(unseen)
        self.substeps = 1
        self.looseness = 0.0  # the share by which a step may miss its equation
        self.slips: Mapping[Field, Array] = {}  # the variance that each step adds to a state
        self._known: dict[tuple[Field, float | None], Array] = {}

    def smooth(self, field: Field, share: float | None = None) -> Array:
        """The denoised field at the samples, or at that share of the way through each step."""
        if (field, share) not in self._known:
            parts = []
            for run in self._series:
                times = run.times + (share or 0.0) * np.append(np.diff(run.times), 0.0)
                parts.append(ResampledSeries(run.smooth, self.axis, times).field(field))
            self._known[field, share] = np.concatenate(parts)[: None if share is None else -1]
        return self._known[field, share]

    def at_samples(self, path: Mapping[Field, Array]) -> StateSample:
        return StateSample(self, path, None)

    def evidence(self, path: Mapping[Field, Array]) -> tuple[Array, Array]:
        """The data less the path, and the variance of that, as (samples, states)."""
        offset, variance = np.zeros((2, len(self.times), len(path)))
        usual_step = self.steps.mean()
        for index, (state, values) in enumerate(path.items()):
            noise = self.variance[state.name]
            if state.axes:
                variance[:, index] = noise * (SLACK / usual_step ** len(state.axes)) ** 2
                continue
            difference = self.values[state.name] - values
            missing = np.isnan(difference)
            offset[:, index] = np.where(missing, 0.0, difference)
            variance[:, index] = np.where(missing, SLACK**2 * noise, noise)
        return offset, variance

    def step_variance(self, states: Sequence[Field]) -> Array:
        return np.array([self.slips.get(state, 0 * self.steps) for state in states]).T

    def stepped(self, substeps: int, slips: Mapping[Field, Array], looseness: float) -> Track:
        track = copy(self)
        track.substeps, track.slips, track.looseness = substeps, slips, looseness
        return track

    def with_noise_about(self, path: Mapping[Field, Array]) -> Track:
        """Estimate the noise again, now that a fitted path can be taken out of the data."""
        track = copy(self)
        track.variance = {name: variance.copy() for name, variance in self.variance.items()}
        edges = np.cumsum([0, *(len(run.times) for run in self._series)])
        for name, (first, last) in itertools.product(self.values, itertools.pairwise(edges)):
            power, known = path[Field(name)][first:last] ** 2, track.variance[name][first:last]
            residual = (self.values[name] - path[Field(name)])[first:last]
            present = np.isfinite(residual)
            if present.sum() < 12:
                continue
            beside = (power[present][1:] + power[present][:-1]) / 2
            base, gain = fit_variance(np.diff(residual[present]) ** 2 / 2, beside, 1)
            learnt = base + gain * power
            # A path that misses the data overstates the noise.
            if 0.05 < np.exp(np.log(learnt / known).mean()) < 2.5:
                known[:] = learnt
        return track


def _unseen_variance(values: Array, noise: Array) -> Array:
    """Where an input jumps, the samples do not say what it did between them."""
    bends = np.nan_to_num(np.pad(np.diff(values, 4), 2) ** 2 / 9)
    return ndimage.maximum_filter1d(np.where(bends > 150 * noise, bends, 0.0), 7)


class StateSample:
    """The ``Sample`` that terms read: states as given, inputs from the data."""

    def __init__(self, track: Track, states: Mapping[Field, Array], share: float | None) -> None:
        self._track, self._states, self._share = track, states, share

    def field(self, field: Field) -> Array:
        values = self._states.get(field)
        return self._track.smooth(field, self._share) if values is None else values

    def coordinate(self, name: str) -> Array:
        track = self._track
        return track.times if self._share is None else track.times[:-1] + self._share * track.steps
