"""Fit whole populations from the Gram matrix of the cached columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from eqsmith.model import Array, Equation, Term
from eqsmith.plugin.contracts import (
    BatchRegressor,
    Candidate,
    FitnessFunction,
    Fits,
    Regression,
    Regressor,
    Scored,
)
from eqsmith.plugin.lazy import Lazy

JITTER = 1e-14  # keeps a Gram matrix of dependent columns positive definite
INDEPENDENT = 1e-12  # the least squared sine between a new column and those present
ADDITIONS = 4
SIMPLICITY_BIASES = (0.02, 1.0)  # moves are ranked both by fit and with an eye to complexity


@dataclass(frozen=True)
class Rules:
    """Which terms may, and must, stand beside a target. All are indices of terms."""

    target: int
    allowed: Sequence[int]
    required: Sequence[int] = ()
    signs: Mapping[int, int] = field(default_factory=dict)

    def renumbered(
        self, seeds: Sequence[Candidate] = ()
    ) -> tuple[list[int], Rules, list[Candidate]]:
        """The indices in use, which in a large system are few of all, and the rules and the seeds
        by their places among those."""
        seeded = (index for seed in seeds for index in (seed.target, *seed.terms))
        kept = sorted({self.target, *self.allowed, *self.required, *self.signs, *seeded})
        new = {index: place for place, index in enumerate(kept)}.__getitem__
        signs = {new(index): sign for index, sign in self.signs.items()}
        rules = Rules(
            new(self.target), [*map(new, self.allowed)], [*map(new, self.required)], signs
        )
        return kept, rules, [Candidate(new(t), tuple(map(new, terms))) for t, terms in seeds]


class GramArena:
    """An ``Arena`` under one weighting of the rows. Rows of the Gram matrix are filled on demand.

    ``rows`` is the effective number of rows. With a ``chance``, the weights are taken to be
    inverse variances that sum, with those variances, to ``rows``.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        weighted: Array,
        rules: Rules,
        regressor: Regressor,
        fitness: FitnessFunction,
        rows: float,
        chance: float | None = None,
    ) -> None:
        self.terms, self.target = terms, rules.target
        self.allowed, self.required = rules.allowed, rules.required
        self._regressor, self._fitness, self._rows, self._chance = regressor, fitness, rows, chance
        self._is_batched = isinstance(regressor, BatchRegressor)
        lengths = np.linalg.norm(weighted, axis=1)
        self._columns = weighted / np.where(lengths > 0, lengths, 1)[:, None]
        # One more index stands for "no term": it pads candidates to a common size.
        self._none = count = len(terms)
        self._power = lengths**2
        self._gram = np.zeros((count + 1, count + 1))
        self._known = np.arange(count + 1) == count
        self._complexity = np.array([*(term.complexity for term in terms), 0.0])
        self._allowed = np.array(rules.allowed, int)
        self._is_required = np.isin(np.arange(count + 1), rules.required)
        self._signs = np.zeros(count + 1)
        self._signs[list(rules.signs)] = list(rules.signs.values())

    def fit(self, candidates: Sequence[Candidate]) -> list[Scored]:
        if not candidates:
            return []
        if self.required:
            candidates = [Candidate(t, tuple({*s, *self.required} - {t})) for t, s in candidates]
        index = self._padded(candidates)
        triangles = self._triangles(index)
        self._drop(index, triangles, self._regress(index, triangles) == 0)
        while self._signs.any():
            if not self._drop(
                index, triangles, _solved(triangles) * self._signs[index[:, :-1]] < 0
            ):
                break
        return self._scored(index, triangles[:, -1, -1])

    def errors(self, candidates: Sequence[Candidate]) -> list[float]:
        """Of plain least squares, with no pruning."""
        return self._triangles(self._padded(candidates))[:, -1, -1].tolist() if candidates else []

    def best_moves(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        if not candidates or not len(self._allowed):
            return []
        index = self._padded(candidates, least=1)
        terms, targets = index[:, :-1], index[:, -1]
        inverse, solution, residual, lever, pull, room = self._outlook(index)
        pivot = np.einsum("bkk->bk", inverse)
        loss = solution**2 / pivot
        # Slot i holds the result of replacing term i; the last slot, of replacing none.
        pulls = np.concatenate(
            [pull[:, None] + (solution / pivot)[..., None] * lever, pull[:, None]], 1
        )
        rooms = np.concatenate([room[:, None] + lever**2 / pivot[..., None], room[:, None]], 1)
        before = residual[:, None] + np.pad(loss, ((0, 0), (0, 1)))
        after = np.maximum(before[..., None] - pulls**2 / np.maximum(rooms, INDEPENDENT), JITTER)
        present = (index[:, :, None] == self._allowed).any(axis=1)
        after[(rooms < INDEPENDENT) | present[:, None]] = np.inf
        fixed = (terms == self._none) | self._is_required[terms]
        after[:, :-1][fixed] = np.inf
        moves = []
        for bias in SIMPLICITY_BIASES:
            ranked = after * np.exp(bias * self._complexity[self._allowed])
            best = ranked.argmin(axis=2)
            row, slot = np.nonzero(np.isfinite(ranked.min(axis=2)))
            moved = np.column_stack([terms[row], np.full(len(row), self._none), targets[row]])
            moved[np.arange(len(row)), slot] = self._allowed[best[row, slot]]
            moves += self._candidates(moved)
        weakest = np.where(fixed, np.inf, loss).argmin(axis=1)
        index[np.arange(len(index)), weakest] = self._none
        return moves + self._candidates(index)

    def best_additions(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        index = self._padded(candidates, least=1)
        _, _, residual, _, pull, room = self._outlook(index)
        after = np.maximum(residual[:, None] - pull**2 / np.maximum(room, INDEPENDENT), JITTER)
        after = np.where(room < INDEPENDENT, np.inf, after) * np.exp(
            self._complexity[self._allowed]
        )
        after[(index[:, :, None] == self._allowed).any(axis=1)] = np.inf  # whatever rounding says
        kinds: dict[object, int] = {}  # only constants make terms alike, and shapes are dear
        alike = (self.terms[i].shape if self.terms[i].constants else i for i in self.allowed)
        shapes = np.array([kinds.setdefault(kind, len(kinds)) for kind in alike])
        grown = []
        for _ in range(ADDITIONS):
            best = after.argmin(axis=1)
            usable = np.isfinite(after.min(axis=1))
            grown += self._candidates(np.column_stack([self._allowed[best], index])[usable])
            after[shapes == shapes[best][:, None]] = np.inf
        return grown

    def stepwise(self, start: Candidate, size: int) -> list[Candidate]:
        target, path = start.target, []
        chosen: list[int] = []
        self._fill(np.array([target]))
        pull = self._gram[target, :-1].copy()
        room = np.zeros(self._none)
        room[[*self._allowed, *start.terms]] = 1
        room[target] = 0
        forced = list(dict.fromkeys([*self.required, *start.terms]))
        size = min(max(size, len(forced)), self._columns.shape[1] - 1)
        basis = np.zeros((size, self._none))
        preference = np.exp(-0.1 * self._complexity[:-1])
        while len(chosen) < size:
            gain = np.where(room > INDEPENDENT, preference * pull**2, 0) / np.maximum(
                room, INDEPENDENT
            )
            new = forced.pop(0) if forced else int(gain.argmax())
            if room[new] <= INDEPENDENT:
                if forced:
                    continue
                break
            self._fill(np.array([new]))
            direction = (self._gram[new, :-1] - basis[:, new] @ basis) / np.sqrt(room[new])
            pull -= direction * pull[new] / np.sqrt(room[new])
            room -= direction**2
            basis[len(chosen)], room[new] = direction, 0
            chosen.append(new)
            if not forced:
                path.append(Candidate(target, tuple(sorted(chosen))))
        while loose := [i for i, term in enumerate(chosen) if not self._is_required[term]]:
            gram = self._gram[np.ix_(chosen, chosen)] + JITTER * np.eye(len(chosen))
            inverse = np.linalg.inv(gram)
            loss = (inverse @ self._gram[target, chosen]) ** 2 / inverse.diagonal()
            loss = (loss + JITTER) * preference[chosen] ** 10
            del chosen[loose[int(loss[loose].argmin())]]
            path.append(Candidate(target, tuple(sorted(chosen))))
        return path

    def _outlook(self, index: Array) -> tuple[Array, Array, Array, Array, Array, Array]:
        """Each candidate's inverse Gram matrix, solution and squared residual, and for each
        allowed term: its regression on the candidate, its pull on the residual, and its squared
        distance from the candidate's span."""
        gram = self._submatrices(index)
        inverse = np.linalg.inv(gram[:, :-1, :-1])
        solution = (inverse @ gram[:, :-1, -1:])[:, :, 0]
        residual = 1 - (solution * gram[:, :-1, -1]).sum(axis=1)
        cross = self._gram[index[:, :-1, None], self._allowed]
        lever = inverse @ cross
        pull = self._gram[index[:, -1:], self._allowed] - (solution[:, None] @ cross)[:, 0]
        return inverse, solution, residual, lever, pull, 1 - (lever * cross).sum(axis=1)

    def _drop(self, index: Array, triangles: Array, unwanted: Array) -> bool:
        """Remove the unwanted terms that are not required, in place. True if there were any."""
        unwanted &= (index[:, :-1] != self._none) & ~self._is_required[index[:, :-1]]
        if not (changed := unwanted.any(axis=1)).any():
            return False
        index[:, :-1][unwanted] = self._none
        triangles[changed] = self._triangles(index[changed])
        return True

    def _padded(self, candidates: Sequence[Candidate], least: int = 0) -> Array:
        """One row per candidate: its terms, padding, then its target."""
        width = max(least, *(len(terms) for _, terms in candidates))
        padding = (self._none,) * width
        index = np.array([(*terms, *padding[len(terms) :], target) for target, terms in candidates])
        self._fill(index)
        return index

    def _candidates(self, index: Array) -> list[Candidate]:
        terms = np.sort(index[:, :-1], axis=1)
        sizes = (terms != self._none).sum(axis=1).tolist()
        rows = zip(index[:, -1].tolist(), terms.tolist(), sizes, strict=True)
        return [Candidate(target, tuple(row[:size])) for target, row, size in rows]

    def _fill(self, index: Array) -> None:
        if not self._known[index].all():
            new = np.unique(index[~self._known[index]])
            if self._none**2 * self._columns.shape[1] < 2e7:  # cheaper at once than piecemeal
                new = np.flatnonzero(~self._known)
            self._gram[new, :-1] = self._columns[new] @ self._columns.T
            self._known[new] = True

    def _submatrices(self, index: Array) -> Array:
        gram = self._gram[index[:, :, None], index[:, None, :]]
        np.einsum("bkk->bk", gram)[:] = 1 + JITTER * index.shape[1]
        return gram

    def _triangles(self, index: Array) -> Array:
        gram = self._submatrices(index)
        try:
            return np.linalg.cholesky(gram, upper=True)
        except np.linalg.LinAlgError:  # rounding outgrew the jitter on very many rows
            return np.linalg.cholesky(gram + 1e-11 * np.eye(gram.shape[1]), upper=True)

    def _regress(self, index: Array, triangles: Array) -> Array:
        unexplained = triangles[:, -1, -1] ** 2
        if self._is_batched and index.shape[1] > 1:
            return self._regressor.fit_many(  # type: ignore[attr-defined]
                triangles[:, :-1, :-1], triangles[:, :-1, -1], unexplained
            )
        coefficients = np.zeros(index[:, :-1].shape)
        for row, size in enumerate((index[:, :-1] != self._none).sum(axis=1)):
            if size:
                regression = Regression(
                    triangles[row, :size, :size].copy(),
                    triangles[row, :size, -1].copy(),
                    float(unexplained[row]),
                    self._columns.shape[1],
                    partial(self._full_rows, index[row, :size].copy(), index[row, -1]),
                )
                coefficients[row, :size] = self._regressor.fit(regression)
        return coefficients

    def _full_rows(self, terms: Array, target: int) -> tuple[Array, Array]:
        return self._columns[terms].T, self._columns[target].copy()

    def _solution(self, candidate: Candidate) -> tuple[Array, Array]:
        """The coefficients and the residual."""
        terms, target = list(candidate.terms), candidate.target
        scaled = _solved(self._triangles(self._padded([candidate])))[0]
        residual = self._columns[target] - scaled @ self._columns[terms]
        length = self._power[target] ** 0.5
        return scaled * length / (self._power[terms] ** 0.5 + 1e-300), residual * length

    def _equation(self, candidate: Candidate) -> Equation:
        terms = tuple(self.terms[index] for index in candidate.terms)
        coefficients = tuple(self._solution(candidate)[0].tolist())
        return Equation(self.terms[candidate.target], terms, coefficients)

    def _scored(self, index: Array, error: Array) -> list[Scored]:
        complexity = self._complexity[index].sum(axis=1) - 1
        misfit = None if self._chance is None else error**2 * self._power[index[:, -1]] / self._rows
        size = (index[:, :-1] != self._none).sum(axis=1)
        candidates = self._candidates(index)
        equations = Lazy(len(index), lambda row: self._equation(candidates[row]))
        residuals = Lazy(len(index), lambda row: self._solution(candidates[row])[1])
        chance = self._chance or 0.0
        fits = Fits(error, complexity, size, self._rows, chance, misfit, 0.0, equations, residuals)
        scores = np.nan_to_num(self._fitness.score(fits), nan=-1e300)
        columns = candidates, scores.tolist(), error.tolist(), complexity.tolist()
        return list(map(Scored, *columns, strict=True))


def _solved(triangles: Array) -> Array:
    return np.linalg.solve(triangles[:, :-1, :-1], triangles[:, :-1, -1:])[:, :, 0]
