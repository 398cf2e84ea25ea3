"""The data, laid out for the compiled integrator."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.evaluation.noise import estimate_noise
from eqsmith.evaluation.steps import is_stepped
from eqsmith.model import Array, Domain
from eqsmith.simulation.compiled.curves import Curve, Curves, Reading
from eqsmith.simulation.compiled.mesh import Mesh
from eqsmith.simulation.seams import period_counts
from eqsmith.simulation.signals import DEGREE, filled

SAMPLES_PER_PACE = 6  # averaging more samples together than this leaves would blur the signal
NOISELESS = 1e-4  # of the spread
RAMP = 0.25  # of the time between samples, over which a delayed input makes each step
FEWEST_FOR_SPLINE = 12  # with fewer noisy samples, straight lines stray less


@dataclass(frozen=True, eq=False)
class Batch:
    """Runs on one mesh, end to end: all the runs of a series, or one of a field."""

    times: Sequence[Array]
    values: Array  # (samples, fields, grid points), NaN where missing
    mesh: Mesh
    curves: Curves  # from the runs as they were given, whatever was thinned or cut since

    @cached_property
    def ends(self) -> Array:
        return np.cumsum([0, *map(len, self.times)])

    def runs(self) -> list[tuple[Array, Array]]:
        return list(zip(self.times, np.split(self.values, self.ends[1:-1]), strict=True))

    def with_runs(self, runs: Sequence[tuple[Array, Array]]) -> Batch:
        times, values = zip(*runs, strict=True)
        return replace(self, times=times, values=np.concatenate(values))


@dataclass(frozen=True, eq=False)
class Record:
    domain: Domain
    batches: Sequence[Batch]
    given: Sequence[Run]  # by run, the one that it was taken from
    spreads: Array  # by modelled field, its standard deviation
    pace: float  # the time in which the fastest field moves by that much

    @classmethod
    def of(cls, domain: Domain, runs: Sequence[Run], periodic: bool | None = None) -> Record:
        """A field that joins up across its ends is periodic, unless ``periodic`` says."""
        given = [_whole(run, domain, periodic) for run in runs]
        groups = [[one] for one in given] if domain.axes[1:] else [given]
        batches = [_batch(domain, [run for run, _ in group], group[0][1]) for group in groups]
        values = by_field([batch.values for batch in batches])
        spreads = np.ma.masked_invalid(values).std(axis=1).filled(0)
        spreads = np.where(spreads > 0, spreads, np.nanmax(np.abs(values), axis=1, initial=0))
        spreads[spreads == 0] = 1.0
        pace = _pace([run for batch in batches for run in batch.runs()], spreads)
        return cls(domain, batches, [run for run, _ in given], spreads, pace)

    @cached_property
    def runs(self) -> list[tuple[Array, Array]]:
        return [run for batch in self.batches for run in batch.runs()]

    @cached_property
    def _distinct(self) -> list[Run]:
        return list({id(run): run for run in self.given}.values())

    @cached_property
    def span(self) -> float:
        """Of the longest run."""
        return max(float(times[-1] - times[0]) for times, _ in self.runs)

    @cached_property
    def paces(self) -> float:
        """How many the runs span together, for each field."""
        spans = sum(times[-1] - times[0] for times, _ in self.runs)
        return float(spans / self.pace * len(self.spreads) * self.batches[0].mesh.size ** 0.5)

    @cached_property
    def step(self) -> float:
        """The usual time between samples."""
        steps = np.concatenate([np.diff(times) for times, _ in self.runs])
        return float(np.median(steps)) if len(steps) else self.pace

    @cached_property
    def pooled(self) -> Mapping[str, Array]:
        """By name, all the values of each field and axis."""
        arrays = [{**run.axes, **run.fields} for run in self._distinct]
        joined = {name: np.concatenate([a[name].ravel() for a in arrays]) for name in arrays[0]}
        return {name: values[np.isfinite(values)] for name, values in joined.items()}

    @cached_property
    def noise(self) -> Array:
        """By modelled field, the standard deviation that differences between samples suggest."""
        runs = sorted(self._distinct, key=lambda run: -math.prod(run.shape))[:12]
        if not (runs := [run for run in runs if min(run.shape) > 3]):
            return self.spreads
        powers = [
            [estimate_noise(run.fields[name], list(run.axes.values())).level ** 2 for run in runs]
            for name in self.domain.modelled
        ]
        return np.sqrt(np.average(powers, 1, [math.prod(run.shape) for run in runs]))

    @property
    def is_noiseless(self) -> bool:
        """Then the data come from a solver."""
        return bool((self.noise < NOISELESS * self.spreads).all())

    @cached_property
    def switches(self) -> list[Array]:
        """By run, the times at which a stepped input changes."""
        found = {}
        for run in self._distinct:
            lines = [run.fields[name].reshape(run.shape[0], -1) for name in self.domain.inputs]
            stepped = np.hstack([np.zeros((run.shape[0], 1)), *filter(is_stepped, lines)])
            changes = (np.abs(np.diff(stepped, axis=0)) > 0).any(axis=1)
            found[id(run)] = run.axes[self.domain.axes[0]][1:][changes]
        return [found[id(run)] for run in self.given]

    @cached_property
    def driven(self) -> tuple[str, ...]:
        """The inputs that change within a run."""
        return tuple(
            name
            for name in self.domain.inputs
            if any((np.abs(np.diff(run.fields[name], axis=0)) > 0).any() for run in self._distinct)
        )

    def thinned(self, most: int) -> Record:
        """With at most about so many times: averaged while that loses nothing, then cut short."""
        count = sum(len(times) for times, _ in self.runs)
        if count <= most:
            return self
        stride = max(min(math.ceil(count / most), int(self.pace / self.step / SAMPLES_PER_PACE)), 1)
        share = min(most * stride / count, 1.0)
        return self._with_runs(partial(_averaged, stride=stride, share=share))

    def after(self, lead: float) -> Record:
        """Without each run's opening, which then serves as the past that a delay reads."""

        def later(times: Array, values: Array) -> tuple[Array, Array]:
            first = int(np.searchsorted(times, times[0] + lead * (1 - 1e-9)))
            return (times[first:], values[first:]) if first < len(times) - 1 else (times, values)

        return self._with_runs(later)

    def in_segments(self, length: float) -> Record:
        """A series cut into runs of about that duration, each of which gets its own start."""
        pieces: list[tuple[Array, Array]] = []
        (batch,), origins = self.batches, []
        for number, (times, values) in enumerate(self.runs):
            count = min(max(round((times[-1] - times[0]) / length), 1), len(times) // 4 or 1)
            pieces += zip(np.array_split(times, count), np.array_split(values, count), strict=True)
            origins += [number] * count
        cut = replace(batch.with_runs(pieces), curves=batch.curves.for_runs(origins))
        return replace(self, batches=[cut], given=[self.given[number] for number in origins])

    def until(self, end: float) -> Record:
        return self._with_runs(lambda times, values: (times[times <= end], values[times <= end]))

    def _with_runs(self, change: Callable[[Array, Array], tuple[Array, Array]]) -> Record:
        batches = [b.with_runs([change(*run) for run in b.runs()]) for b in self.batches]
        return replace(self, batches=batches)


def by_field(parts: Sequence[Array]) -> Array:
    """Arrays of (times, fields, points) as one row for each field."""
    return np.hstack([part.transpose(1, 0, 2).reshape(part.shape[1], -1) for part in parts])


def _whole(run: Run, domain: Domain, periodic: bool | None) -> tuple[Run, Mesh]:
    """In memory, without frames before the first measured one, or a point that only repeats."""
    fields = {name: np.asarray(run.fields[name], float) for name in domain.fields}
    nodes = list(run.axes.values())
    modelled = [fields[name] for name in domain.modelled]
    counts = []
    if nodes[1:] and periodic is not False:
        counts = period_counts(domain.axes, nodes, modelled, insist=bool(periodic))
    frames = np.reshape(modelled, (len(modelled), len(nodes[0]), -1))
    first = int(np.argmax(np.isfinite(frames).any(axis=(0, 2))))
    window = (slice(min(first, len(nodes[0]) - 2), None), *map(slice, counts))
    axes = dict(zip(run.axes, nodes, strict=True))
    axes |= {axis: axes[axis][part] for axis, part in zip(run.axes, window, strict=False)}
    mesh = Mesh({axis: axes[axis] for axis in domain.axes[1:]}, bool(counts))
    return Run(axes, {name: values[window] for name, values in fields.items()}), mesh


def _batch(domain: Domain, runs: Sequence[Run], mesh: Mesh) -> Batch:
    times = [run.axes[domain.axes[0]] for run in runs]
    values = [
        np.stack([run.fields[name].reshape(-1, mesh.size) for name in domain.modelled], axis=1)
        for run in runs
    ]
    curves = Curves(len(runs), lambda number, read: _curve(runs[number], mesh, read))
    return Batch(times, np.concatenate(values), mesh, curves)


def _curve(run: Run, mesh: Mesh, reading: Reading) -> Curve:
    role, name, axes = reading
    if role in ("coordinate", "inside"):
        return Curve.constant(mesh.coordinate(name) if name else 1.0 * mesh.inside)
    if name not in run.fields:  # the edges of a hidden field
        return Curve.constant(0.0)
    (time, times), *_ = run.axes.items()
    values = run.fields[name].reshape(len(times), -1)
    values = values[:, mesh.edges] if role == "edge" else values
    if (known := np.isfinite(values).any(axis=1)).any():
        times, values = times[known], values[known]
    holds = role in ("input", "delayed") and is_stepped(values)
    values = np.nan_to_num(filled(values, [times, np.arange(values.shape[1])], 1))
    if along := tuple(axis for axis in axes if axis != time):
        values = values @ mesh.matrix(along).T
    if holds and role == "delayed" and len(times) > 1:  # so that the delay has a derivative
        half = RAMP * np.diff(times).min() / 2
        ends = np.column_stack([times - half, times + half]).ravel()
        return Curve.through(ends[1:], np.repeat(values, 2, axis=0)[:-1], 1)
    degree = DEGREE if len(times) >= FEWEST_FOR_SPLINE and role != "past" else 1
    return Curve.through(times, values, 0 if holds else degree, axes.count(time))


def _pace(runs: Sequence[tuple[Array, Array]], spreads: Array) -> float:
    lag, floor, longest = 1, 0.0, max(len(times) for times, _ in runs)
    while True:
        long = [(times, values) for times, values in runs if len(times) > lag]
        total, count = np.zeros((2, len(spreads)))
        for _, values in long:
            stride = len(values) // 500 + 1
            moves = (values[lag::stride] - values[:-lag:stride]) ** 2
            total, count = total + np.nansum(moves, (0, 2)), count + np.isfinite(moves).sum((0, 2))
        moved = total / np.maximum(count, 1) / spreads**2
        floor = np.minimum(moved, 0.5) if lag == 1 else floor  # the noise moves at once
        if (moved > 1 + floor).any() or 2 * lag >= longest - 1:
            return float(np.median(np.concatenate([t[lag:] - t[:-lag] for t, _ in long])))
        lag += 1 + lag // 3


def _averaged(times: Array, values: Array, stride: int, share: float) -> tuple[Array, Array]:
    stride = max(min(stride, len(times) // 8), 1)
    count = min(max(int(share * len(times) / stride), 8), len(times) // stride)
    blocks = values[: count * stride].reshape(count, stride, *values.shape[1:])
    # A block with a hole is left out, since its mean would lean to one side.
    return times[: count * stride].reshape(count, -1).mean(axis=1), blocks.mean(axis=1)
