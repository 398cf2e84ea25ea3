"""Fit a set of trees: coefficients by least squares, inner constants by variable projection."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from eqsmith.evaluation.sketch import Rows
from eqsmith.likelihood.optimiser import Linearisation, minimise, upper
from eqsmith.model import Array
from eqsmith.search.trees import genome
from eqsmith.search.trees.genome import EXPONENT, Node, Product
from eqsmith.search.trees.values import Undefined, Values

NATS = 6.0  # per unit of complexity
SMOOTH_ROWS = 30  # an error above the noise is smooth, and so tells as much as a few rows
ROUNDS = 9
FLAT = 1e-3
MOST_CANCELLATION = 3e4  # in power: huge terms that cancel only mimic a power series
LARGEST_ROUND, SURE = 6.0, 0.05  # a constant; and its standard error

Slot = tuple[Node, int, float]  # a fitted constant: its node, its place there, and its value


@dataclass(eq=False)
class Fit:
    terms: list[Product]
    coefficients: Array
    columns: Array  # the terms' columns, then those of the slopes by each fitted constant
    slots: list[Slot]
    left: Array
    rss: float
    complexity: float = 0.0
    misfit: float = 0.0  # in nats

    @property
    def loss(self) -> float:
        return self.misfit + NATS * self.complexity

    @cached_property
    def shape(self) -> tuple[str, ...]:
        return tuple(sorted(map(genome.shape, self.terms)))

    @cached_property
    def basis(self) -> Array:
        """Orthonormal rows that span what the equation can do by changing its numbers."""
        return orthonormal(self.columns)


def orthonormal(rows: Array) -> Array:
    if not len(rows):
        return rows
    packed, reflectors, *_ = lapack.dgeqrf(rows.T)
    return lapack.dorgqr(packed, reflectors)[0].T


class Fitter:
    """Fits and prunes. ``required`` terms are in every fit; ``allows`` may veto any other."""

    def __init__(
        self,
        values: Values,
        rows: Rows,
        required: Sequence[Product] = (),
        allows: Callable[[Product], bool] | None = None,
        familiar: frozenset[str] = frozenset(),
    ) -> None:
        self.values, self.rows, self.count = values, rows, len(rows.left)
        self.required, self._allows, self._familiar = required, allows, familiar
        self.longest = math.inf  # the complexity above which a fit is pruned at any price
        self.smooth_rows = SMOOTH_ROWS
        self.fitted = 0
        self._power = float(rows.left @ rows.left)
        self._columns: dict[Product, Array] = {}
        self._seen: dict[frozenset[str], Fit | None] = {}

    def misfit(self, rss: Any) -> Any:
        """In nats. Near the noise every row counts, and far above it only a few."""
        ratio = rss / self.count
        few = min(self.smooth_rows, self.count)
        if isinstance(ratio, float):
            if ratio < 1:
                return self.count * math.log((1 + ratio) / 2)
            return few / 2 * math.log(ratio) + (self.count - few) / 2 * (1 - 1 / ratio)
        above = np.maximum(ratio, 1)
        below = self.count * np.log((1 + np.clip(ratio, 0, 1)) / 2)
        return few / 2 * np.log(above) + (self.count - few) / 2 * (1 - 1 / above) + below

    def complexity(self, terms: Sequence[Product]) -> float:
        """A function that another equation of the system holds is half paid for."""
        total = genome.complexity(terms)
        for node in {n for term in terms for n in term if n.argument} if self._familiar else ():
            if genome.shape((node,), ".1e") in self._familiar:
                total -= genome.node_cost(node) / 2
        return round(total, 9)

    def columns(self, terms: Sequence[Product]) -> Array:
        known = self._columns
        if len(known) > 20_000:
            known.clear()
        if new := [term for term in terms if term not in known]:
            values = np.array([self.values.product(term) for term in new])
            known.update(zip(new, self.rows.project(values), strict=True))
        return np.array([known[term] for term in terms]).reshape(len(terms), self.count)

    def __call__(self, terms: Sequence[Product]) -> Fit | None:
        """The fit after pruning, or None if there is none."""
        terms = self._completed(terms)
        key = frozenset(genome.shape(term, ".0e") for term in terms)
        if key not in self._seen:
            self.fitted += 1
            fit = self._pruned(self._fit(terms, ROUNDS))
            if fit and any(map(self._is_flat, {node for node, *_ in fit.slots})):
                fit = None
            if fit and self._allows:
                fit = fit if all(t in self.required or self._allows(t) for t in fit.terms) else None
            self._seen[key] = fit
        return self._seen[key]

    def _is_flat(self, node: Node) -> bool:
        """A function that hardly varies is only a disguise for a coefficient."""
        value = self.values.node(node).value
        return bool(np.ptp(value) < FLAT * np.abs(value).max())

    def _completed(self, terms: Sequence[Product]) -> list[Product]:
        return list(dict.fromkeys([*self.required, *map(genome.tidied, terms)]))

    def _pruned(self, fit: Fit | None) -> Fit | None:
        while fit and (simpler := self._simpler(fit)) is not None:
            trial = self._fit(self._completed(simpler), ROUNDS // 2)
            if fit.complexity <= self.longest and not (trial and trial.loss < fit.loss):
                break
            if trial and trial.complexity >= fit.complexity:
                break
            fit = trial
        return fit

    def _fit(self, terms: list[Product], rounds: int) -> Fit | None:
        try:
            fit = self.linear(terms)
            if fit.slots:
                search = _Projected(self, fit)
                start = np.array([value for *_, value in fit.slots])
                minimise(search, start, rounds=rounds, tolerance=0.01, negligible=0.3)
                fit = search.best
                if (tidy := self._completed(fit.terms)) != fit.terms:
                    fit = self.linear(tidy)
        except ArithmeticError:
            return None
        fit.complexity, fit.misfit = self.complexity(fit.terms), self.misfit(fit.rss)
        return fit

    def linear(self, terms: list[Product], ceiling: float = math.inf) -> Fit:
        """With the constants as they are. A fit above the ceiling is refused."""
        columns, left, size = self.columns(terms), self.rows.left, len(terms)
        if not size:
            return Fit(terms, np.empty(0), columns, [], left, self._power)
        if size >= self.count:
            raise Undefined
        triangle = lapack.dgeqrf(np.vstack([columns, left]).T, overwrite_a=True)[0]
        rss, powers = float(triangle[size, size] ** 2), np.einsum("kr,kr->k", columns, columns)
        if not rss < ceiling or not (triangle.diagonal()[:size] ** 2 > 1e-15 * powers).all():
            raise Undefined
        coefficients = lapack.dtrtrs(triangle[:size, :size], triangle[:size, size])[0]
        if not coefficients**2 @ powers < MOST_CANCELLATION * self._power:
            raise Undefined
        slots, slopes = self._slopes(terms, coefficients)
        if slots:
            columns = np.vstack([columns, self.rows.project(np.array(slopes))])
            if len(columns) >= self.count or not math.isfinite(columns.sum()):
                raise Undefined
        return Fit(terms, coefficients, columns, slots, left, rss)

    def _slopes(self, terms: list[Product], coefficients: Array) -> tuple[list[Slot], list[Array]]:
        nodes = [node for node in genome.nodes_of(terms) if node.argument or node.exponent % 1]
        slots = [
            (node, place, value)
            for node in nodes
            for place, value in genome.constants_of(node)
            if not genome.is_round(value)
        ]
        if not slots:
            return [], []
        by_node = self.values.slopes(terms, coefficients.tolist(), set(nodes))
        slopes = []
        for node, place, _ in slots:
            by_argument, by_value = by_node[node]
            if place == EXPONENT:
                _, base, value = self.values.node(node)
                slopes.append(by_value * value * np.log(base))
            else:
                slopes.append(by_argument * self.values.product(node.argument[place][0]))
        return slots, slopes

    def _simpler(self, fit: Fit) -> list[Product] | None:
        """The deletion or rounding that a Wald test expects to help most, if any does."""
        best, least = None, fit.loss if fit.complexity <= self.longest else math.inf
        for rise, terms in self._simplifications(fit):
            loss = self.misfit(fit.rss + rise) + NATS * self.complexity(terms)
            if loss < least:
                best, least = terms, loss
        return best

    def _simplifications(self, fit: Fit) -> Iterator[tuple[float, list[Product]]]:
        """Each with the rise in the squared residual that it should bring."""
        size = len(fit.terms)
        if not size:
            return
        triangle = upper(lapack.dgeqrf(fit.columns.T)[0][: len(fit.columns)])
        variances = ((lapack.dtrtri(triangle)[0] ** 2).sum(axis=1) + 1e-300).tolist()
        bearable = 3 * fit.rss + self.count if fit.complexity <= self.longest else math.inf
        for place, coefficient in enumerate(fit.coefficients.tolist()):
            rise = coefficient * coefficient / variances[place]
            if rise < bearable and fit.terms[place] not in self.required:
                yield rise, fit.terms[:place] + fit.terms[place + 1 :]
        is_near_noise = fit.rss < 2 * self.count
        for (node, place, value), variance in zip(fit.slots, variances[size:], strict=True):
            for rounded in sorted({0.0, float(round(value)), round(2 * value) / 2}):
                # Far from the noise, a round value would only freeze a constant too early.
                is_apt = abs(rounded) <= LARGEST_ROUND and (
                    is_near_noise or abs(value - rounded) < 0.01
                )
                # A number other than 1 must be a feat: one that is known only roughly stays fitted.
                is_apt &= variance < SURE**2 or place == EXPONENT or abs(rounded) == 1
                rise = (value - rounded) * (value - rounded) / variance
                if (not rounded or is_apt) and rise < fit.rss + self.count:
                    terms = genome.retuned(fit.terms, {node: {place: rounded}})
                    yield rise, self._completed(terms)


class _Projected:
    """The likelihood of a fit's inner constants, with its coefficients solved for."""

    def __init__(self, fitter: Fitter, start: Fit) -> None:
        self._fitter, self._start, self.best = fitter, start, start
        self._has_begun = False

    def linearise(self, values: Array, latent: None) -> Linearisation | None:
        if self._has_begun:
            changes: dict[Node, dict[int, float]] = {}
            for (node, place, _), value in zip(self._start.slots, values.tolist(), strict=True):
                changes.setdefault(node, {})[place] = value
            try:
                trial = self._fitter.linear(
                    genome.retuned(self._start.terms, changes), self.best.rss
                )
            except ArithmeticError:
                return None
            if len(trial.slots) != len(values):
                return None
            self.best = trial
        self._has_begun, fit, size = True, self.best, len(self.best.terms)
        rows = np.vstack([fit.columns, fit.left])
        rest = upper(lapack.dgeqrf(rows.T, overwrite_a=True)[0][size : len(rows), size:])
        return Linearisation(rest[:, -1], -rest[:, :-1].T)
