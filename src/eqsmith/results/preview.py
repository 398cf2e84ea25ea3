"""A bounded part of the runs, kept so that a saved result can still be plotted."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from eqsmith.data.observations import Observations, Run
from eqsmith.model import Array, Domain
from eqsmith.results.source import in_memory
from eqsmith.selection.outcome import Outcome

MOST_VALUES = 250_000
MOST_SERIES, MOST_GRIDS = 100, 4  # runs; each is simulated for a plot
MOST_FRAMES = 5_000
FEWEST_TIMES = 6
MOST_POINTS = (2048, 128, 32)  # along each axis, with one, two and three space axes
OPENING_TIMES = 12  # left unthinned when the simulation must take initial rates from them
SMOOTH = 1e-4  # squared second differences over the variance, at about 60 samples a period


class Preview:
    """Data in memory are copied at once. Lazy data are read only if the preview is used."""

    def __init__(self, runs: Sequence[Run] | Callable[[], Sequence[Run]]) -> None:
        self._runs = runs

    @classmethod
    def of(cls, observations: Observations, outcome: Outcome) -> Preview:
        domain = observations.domain
        runs = observations.runs[: MOST_GRIDS if domain.axes[1:] else MOST_SERIES]
        take = partial(_all_reduced, domain, runs, outcome)
        is_loaded = all(in_memory(values) for run in runs for values in run.fields.values())
        return cls(take() if is_loaded else take)

    @property
    def runs(self) -> Sequence[Run]:
        """The first ones of the data, in their order."""
        if callable(self._runs):
            self._runs = self._runs()
        return self._runs


def _all_reduced(domain: Domain, runs: Sequence[Run], outcome: Outcome) -> list[Run]:
    """Each run has room in proportion to its length."""
    total = sum(run.shape[0] for run in runs)
    return [_reduced(domain, run, outcome, MOST_VALUES * run.shape[0] // total) for run in runs]


def _reduced(domain: Domain, run: Run, outcome: Outcome, room: int) -> Run:
    most = MOST_POINTS[len(domain.space) - 1] if len(domain.space) <= len(MOST_POINTS) else 8
    space = {axis: slice(0, None, _stride(len(run.axes[axis]), most)) for axis in domain.space}
    axes = {axis: np.array(run.axes[axis][part]) for axis, part in space.items()}

    def take(name: str, *times: slice) -> Array:
        return np.array(run.fields[name][(*times, *space.values())], dtype=float)

    if domain.time is None:
        return Run(axes, {name: take(name) for name in domain.fields})

    frame = 1 + len(domain.fields) * math.prod(map(len, axes.values()))
    count = min(max(room // frame, FEWEST_TIMES), MOST_FRAMES if domain.space else MOST_VALUES)
    stride = math.ceil(len(run.axes[domain.time]) / count)
    # A thinned series or input must still be followed between its samples; if not, crop instead.
    for name in domain.inputs if domain.space else domain.fields:
        stride = _safe_stride(partial(take, name), count, stride, outcome.noise.get(name, 0.0))
    needs_rates = any(
        field.axes.count(domain.time) > 1 for e in outcome.equations for field in e.target.fields
    )
    opening = OPENING_TIMES if needs_rates and stride > 1 else 0
    parts = [slice(0, opening)] * bool(opening) + [slice(opening, count * stride, stride)]
    times = np.concatenate([run.axes[domain.time][part] for part in parts])
    fields = {name: np.concatenate([take(name, part) for part in parts]) for name in domain.fields}
    return Run({domain.time: times, **axes}, fields)


def _stride(size: int, most: int) -> int:
    """If it can, a stride that divides the axis, so that a periodic grid stays periodic."""
    least = max(math.ceil((size - 1) / most), 1)
    near = range(least, 2 * least + 1)
    return next((step for length in (size, size - 1) for step in near if length % step == 0), least)


def _safe_stride(take: Callable[[slice], Array], count: int, wanted: int, noise: float) -> int:
    """Approached from below, because too long a stride can alias a fast signal to a smooth one."""
    stride = 1
    while stride < wanted:
        longer = min(2 * stride, wanted)
        if not _resolved(take(slice(0, count * longer, longer)), noise):
            break
        stride = longer
    return stride


def _resolved(values: Array, noise: float) -> bool:
    bends = np.diff(values, 2, axis=0)
    bends = bends[np.isfinite(bends)]
    # White noise alone gives second differences six times its variance.
    return bool(bends.size and np.mean(bends**2) <= SMOOTH * np.nanvar(values) + 9 * noise**2)
