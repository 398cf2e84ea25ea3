"""Measure a field with a large offset from a zero among its own values, for the search alone."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from eqsmith.data.observations import Observations, Run
from eqsmith.evaluation.blocks import Shifted, cropped, loaded
from eqsmith.model import Array, Domain, Equation
from eqsmith.recording.digits import Points, with_enough_digits
from eqsmith.recording.expansion import in_given_fields, roundest
from eqsmith.recording.finding import FEWEST_SAMPLES, filled, in_memory, times_of, varies
from eqsmith.recording.rough_law import RoughLaw

LARGE = 4.0  # the gap between zero and the nearest value, as a multiple of the range
MOST_RUNS = 64
MOST_VALUES = 100_000  # per field, that are read to place its zero
MOST_POINTS = 300
REACH = 24  # samples
NEAR = 1.0  # standard deviations of a field
SWINGS = 4  # crossings of its mean, from which a series counts as an oscillation


@dataclass(frozen=True)
class Origin:
    """The zero from which each offset field is measured. The terms found do not depend on it."""

    offsets: Mapping[str, float]
    points: Points  # some of the data as given, on which printed equations must still hold

    @classmethod
    def of(cls, observations: Observations, keep: Collection[str] = ()) -> Origin:
        """``keep`` names fields whose zero matters, because the user's own terms mention them."""
        runs = observations.runs[:: len(observations.runs) // MOST_RUNS + 1]
        parts = [part for run in runs for part in _parts(run, MOST_VALUES // len(runs))]
        offsets = {
            name: _zero([part.fields[name] for part in parts])
            for name in observations.domain.fields
            if name not in keep and _is_offset([part.fields[name] for part in parts])
        }
        if offsets and len(observations.domain.axes) == 1:
            longest = max(parts, key=lambda part: part.shape)
            offsets |= _equilibrium(longest, observations.domain, offsets)
        return cls(offsets, Points.of(parts, MOST_POINTS))

    def centred(self, observations: Observations) -> Observations:
        """The data less the offsets, with a note on each. Lazy fields stay lazy."""
        if not self.offsets:
            return observations
        runs = tuple(
            Run(
                run.axes,
                {**run.fields, **{n: _less(run.fields[n], c) for n, c in self.offsets.items()}},
            )
            for run in observations.runs
        )
        notes = (
            f"{name} varies little about {offset:.6g}, so its terms were chosen about that level."
            for name, offset in self.offsets.items()
        )
        return replace(observations, runs=runs, notes=(*observations.notes, *notes))

    def restored(self, equation: Equation) -> Equation:
        """An equation for the centred data, in the given fields and with the digits it needs."""
        spreads = {name: float(np.nanstd(self.points.values[name])) for name in self.offsets}
        return with_enough_digits(in_given_fields(equation, self.offsets, spreads), self.points)


def _parts(run: Run, most: int) -> Iterable[Run]:
    """A run in memory, thinned. Of a large lazy run, a corner each of its start, middle and end."""
    side = max(int(most ** (1 / len(run.shape))), 2)
    if whole := in_memory(run):
        return [
            loaded(cropped(whole, tuple(slice(None, None, size // side + 1) for size in run.shape)))
        ]
    starts = ([int(share * max(size - side, 0)) for size in run.shape] for share in (0, 0.5, 1))
    return [loaded(cropped(run, tuple(slice(i, i + side) for i in start))) for start in starts]


def _is_offset(parts: list[Array]) -> bool:
    values = np.concatenate([part[np.isfinite(part)] for part in parts])
    return bool(len(values) and np.abs(values).min() > LARGE * np.ptp(values) > 0)


def _zero(parts: list[Array]) -> float:
    """Where the field would rest, as far as the data show: most laws are simplest about there."""
    values = max((part[np.isfinite(part)] for part in parts), key=np.size)
    if parts[0].ndim > 1:
        return float(values.mean())
    away = values - values.mean()
    sides = np.sign(away[np.abs(away) > 0.3 * away.std()])
    if np.count_nonzero(np.diff(sides)) >= SWINGS:
        return float(np.average(values, weights=np.hanning(len(values) + 2)[1:-1] ** 2))
    return float(values[-(len(values) // 20 + 1) :].mean())


def _equilibrium(run: Run, domain: Domain, guesses: Mapping[str, float]) -> dict[str, float]:
    """Where a rough law rests, if near the guesses. About a level beside it, tiny terms appear."""
    times = times_of(run)
    if len(times) < FEWEST_SAMPLES or not all(map(varies, run.fields.values())):
        return {}
    even = np.linspace(times[0], times[-1], len(times))
    lines = np.array([filled(times, run.fields[name], even) for name in domain.fields])
    start = np.array([guesses.get(name, _zero([run.fields[name]])) for name in domain.fields])
    free = [domain.fields.index(name) for name in domain.modelled]
    laws = []
    for index in free:
        options = [RoughLaw(np.roll(lines, -index, 0), (), REACH, degree) for degree in (1, 2, 3)]
        least = min(law.error for law in options)
        laws.append(next(law for law in options if law.error <= 1.3 * least))

    def state(moves: Array) -> Array:
        moved = start.copy()
        moved[free] += moves * lines[free].std(axis=1)
        return moved

    def imbalances(moves: Array) -> list[float]:
        return [law.imbalance(np.roll(state(moves), -i)) for i, law in zip(free, laws, strict=True)]

    if not all(law.is_known for law in laws):
        return {}
    found = optimize.root(imbalances, np.zeros(len(free)), options={"eps": 1e-8})
    if np.abs(found.fun).max() > 1e-6 or np.abs(found.x).max() > NEAR:
        return {}
    errors = max(law.error for law in laws) * lines.std(axis=1) / 10
    return {
        n: roundest(v, e)
        for n, v, e in zip(domain.fields, state(found.x), errors, strict=True)
        if n in guesses
    }


def _less(values: Array, offset: float) -> Array:
    if isinstance(values, np.ndarray):
        return np.subtract(values, offset, dtype=float)
    return Shifted(values, offset)
