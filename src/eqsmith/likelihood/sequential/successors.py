"""The rows of a map: each sample against those before it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eqsmith.errors import InputError
from eqsmith.likelihood.sequential.chain import Chain
from eqsmith.likelihood.sequential.known_noise import KnownNoise
from eqsmith.model import Array, Equation, Expression, Field, Law, Term
from eqsmith.model.calculus import minus
from eqsmith.model.maps import earlier, pointwise
from eqsmith.model.numeric import evaluate
from eqsmith.model.points import Points

MOST_ROWS = 2000
FEWEST_ROWS = 4
DRAWS = 8
POOL = 12  # neighbouring rows, whose variances are averaged
EXACTNESS = 1e-8  # of a field's spread: no map is taken to be more exact
SIGNIFICANT = 3.0  # standard errors


@dataclass(frozen=True)
class MapNoise:
    """Standard deviations, by field."""

    sensor: Mapping[str, float]
    driving: Mapping[str, float]  # added at each step

    def is_near(self, other: MapNoise) -> bool:
        pairs = (self.sensor, other.sensor), (self.driving, other.driving)
        return all(
            abs(one[name] - two[name]) <= 0.1 * math.hypot(self.sensor[name], self.driving[name])
            for one, two in pairs
            for name in one
        )


class Windows:
    """Each unbroken ``depth`` samples, with the one that follows. Its lag is -1."""

    def __init__(self, chain: Chain, depth: int, thinned_to: int | None = None) -> None:
        self.chain, self.depth = chain, depth
        places = np.arange(len(chain))
        is_whole = np.isfinite([chain.steps_on(places, -lag) for lag in range(-1, depth)])
        self.rows = np.flatnonzero(is_whole.all(axis=0))
        self.rows = self.rows[:: 1 + len(self.rows) // (thinned_to or len(chain) + 1)][:MOST_ROWS]
        self.points = self.read(chain.values)

    def read(self, values: Mapping[str, Array]) -> Points:
        lagged = {
            earlier(name, lag): own[..., self.rows - lag]
            for name, own in values.items()
            for lag in range(-1, self.depth)
        }
        return Points(self.chain.times[self.rows], lagged)

    def past(self, depth: int) -> list[Array]:
        fields = self.chain.domain.fields
        return [self.points.field(earlier(name, lag)) for lag in range(depth) for name in fields]

    def values(self, formula: Expression, points: Points | None = None) -> Array:
        found = evaluate(pointwise(formula, self.chain.step), points or self.points)
        return found + np.zeros(len(self.rows))


class Successors(KnownNoise):
    """A ``NoisyDiscretisation``. The rows are sorted, so that neighbours have like variances."""

    def __init__(self, windows: Windows, noise: MapNoise, seed: int) -> None:
        count = len(windows.rows)
        if count < FEWEST_ROWS:
            raise InputError(
                f"A map needs at least {FEWEST_ROWS + windows.depth} even samples in a row."
            )
        pools = np.array_split(np.arange(count), max(count // POOL, 1))
        blocks = [sparse.coo_array(np.full((len(p),) * 2, 1 / len(p))) for p in pools]
        pooling = sparse.block_diag(blocks, "csr")
        super().__init__(pooling, windows.chain.samples(), noise.sensor)
        self._windows, self._noise, self._seed = windows, noise, seed
        self._order = np.argsort(windows.points.field(Field(windows.chain.domain.modelled[0])))
        self._shaken = self._shake(DRAWS)

    def column(self, term: Term) -> Array:
        return self._windows.values(term.expression)[self._order]

    def responses(self, term: Term) -> Array:
        column = self.column(term)
        return np.vstack([column, np.zeros_like(column), self._changes(term, self._shaken)])

    def redraws(self, terms: Sequence[Term], count: int) -> Array:
        shaken = self._shake(count)
        return np.array([self._changes(term, shaken) for term in terms])

    def _changes(self, term: Term, shaken: tuple[Points, int]) -> Array:
        change = self._windows.values(term.expression, shaken[0])[..., self._order]
        change = np.nan_to_num(change - self.column(term))  # a draw may leave the term's range
        return np.broadcast_to(change, (shaken[1], len(self._order)))

    def _shake(self, count: int) -> tuple[Points, int]:
        chain, rng = self._windows.chain, np.random.default_rng([self._seed, count])
        values = dict(chain.values)
        for name, level in self._noise.sensor.items():
            level = max(level, EXACTNESS * values[name].std())
            values[name] = values[name] + level * rng.choice([-1, 1], (count, len(chain)))
        read = dict(self._windows.read(values).values)
        for name, level in self._noise.driving.items():
            read[earlier(name, -1)] += level * rng.choice([-1, 1], (count, len(self._order)))
        return Points(self._windows.points.times, read), count


def noise_left_by(
    equations: Sequence[Equation],
    windows: Windows,
    ceilings: Mapping[str, float],
    may_be_driven: bool,
) -> MapNoise:
    """A sensor's error enters several residuals in turn, each time as the map's slope says; a
    kick enters one. So the residuals' products tell the two apart. No level exceeds its ceiling."""
    from scipy.optimize import nnls

    fields, rows = windows.chain.domain.modelled, windows.rows
    designs, products, shares = [], [], {}
    for equation in equations:
        law = Law.of(equation)
        formula = minus(law.target, law.right)
        residual = windows.values(formula)
        slopes = np.array([_slopes(formula, windows, name, residual) for name in fields])
        size = residual.std() or 1.0
        is_own = np.array(fields) == equation.field
        for gap in range(min(windows.depth + 1, len(rows) - 1)):
            first, second = slice(len(rows) - gap), slice(gap, None)
            shared = slopes[:, : slopes.shape[1] - gap, first] * slopes[:, gap:, second]
            design = np.vstack([shared.sum(axis=1), np.outer(is_own * (not gap), rows[first] >= 0)])
            weight = (rows[second] - rows[first] == gap) / size**2 / math.sqrt(1 + (not gap))
            designs.append((design * weight).T)
            products.append(residual[first] * residual[second] * weight)
        shares[equation.field] = _unpatterned(residual, windows)
    design, product = np.nan_to_num(np.vstack(designs)), np.nan_to_num(np.concatenate(products))
    lengths = np.linalg.norm(design, axis=0) + 1e-300
    design = design / lengths
    kept = np.repeat([True, may_be_driven], len(fields))
    while True:  # of a field's two kinds of noise, one that the data do not show is left out
        found = np.zeros(len(kept))
        found[kept] = nnls(design[:, kept], product)[0]
        influence = np.linalg.pinv(design * kept) * (product - design @ found)
        support = found / (np.linalg.norm(influence, axis=1) + 1e-300)
        support[~(kept & np.roll(kept, len(fields)))] = np.inf
        if support.min() > SIGNIFICANT:
            break
        kept[support.argmin()] = False
    sensor, driving = (
        {n: min(math.sqrt(v * shares[n]), ceilings[n]) for n, v in zip(fields, own, strict=True)}
        for own in (found / lengths).reshape(2, -1)
    )
    return MapNoise(sensor, driving)


def _slopes(formula: Expression, windows: Windows, name: str, here: Array) -> Array:
    """By each of a field's samples in the window, the latest first."""
    points, nudge = windows.points, 1e-6 * (windows.chain.values[name].std() or 1.0)
    reads = (earlier(name, lag) for lag in range(-1, windows.depth))
    moved = (Points(points.times, {**points.values, r: points.field(r) + nudge}) for r in reads)
    return np.array([(windows.values(formula, own) - here) / nudge for own in moved])


def _unpatterned(residual: Array, windows: Windows) -> float:
    """The share of the residual's power that it does not have in common with like states."""
    from scipy.spatial import KDTree

    states = np.transpose([own / (own.std() or 1.0) for own in windows.past(windows.depth)])
    if not (residual.any() and np.isfinite(residual).all()):
        return 1.0
    nearest = KDTree(states).query(states, 2)[1][:, 1]
    share = np.mean((residual - residual[nearest]) ** 2) / (2 * np.mean(residual**2))
    return float(share) if share < 1 - 2 * SIGNIFICANT / math.sqrt(len(residual)) else 1.0
