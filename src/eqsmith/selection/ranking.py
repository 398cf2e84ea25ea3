"""The one score, and the one elimination loop."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqsmith.likelihood.fit import Fit, Likelihood
from eqsmith.model import Equation
from eqsmith.plugin.contracts import FitnessFunction, Fits
from eqsmith.plugin.lazy import Lazy
from eqsmith.selection.adequacy import NOISE_DOUBT, OVERESTIMATE
from eqsmith.selection.knowledge import Knowledge
from eqsmith.selection.prior import Prior

ROWS_PER_PARAMETER = 4  # with fewer, a small misfit is no sign that the noise is small


class Ranked(NamedTuple):
    score: float  # as the fitness function gave it
    fit: Fit
    costs: dict[str, float]


@dataclass(frozen=True)
class Selection:
    """One field's answer. The first of ``ranked`` is chosen, and its fit has a covariance."""

    ranked: Sequence[Ranked]
    chance: float | None
    is_explained: bool

    @property
    def fit(self) -> Fit:
        return self.ranked[0].fit


def structure(equation: Equation) -> Hashable:
    return equation.target, frozenset(equation.terms)


def shape(equation: Equation) -> Hashable:
    """The same for equations that differ only in their fitted numbers."""
    return equation.target, tuple(sorted(term.shape for term in equation.terms))


class Ranking:
    """One field's fits under one likelihood, best first. Equations with one ``key`` are one."""

    def __init__(
        self,
        likelihood: Likelihood,
        knowledge: Knowledge,
        fitness: FitnessFunction,
        key: Callable[[Equation], Hashable] = structure,
    ) -> None:
        self.rows, self.chance = likelihood.rows, likelihood.chance
        self.knowledge, self.prior = knowledge, Prior(knowledge.domain, self.chance)
        self._fitness, self._key = fitness, key
        self._fits: dict[Hashable, Fit] = {}
        self._tried: set[Hashable] = set()
        self._ranked: list[Ranked] | None = []

    def untried(self, equations: Iterable[Equation]) -> list[Equation]:
        """Those that were not asked about before, each once."""
        fresh = []
        for equation in equations:
            if (key := self._key(equation)) not in self._tried:
                self._tried.add(key)
                fresh.append(equation)
        return fresh

    def add(self, fits: Iterable[Fit | None]) -> None:
        for fit in filter(None, fits):
            self._tried.add(key := self._key(fit.equation))
            self._fits[key], self._ranked = fit, None

    def get(self, equation: Equation) -> Fit | None:
        return self._fits.get(self._key(equation))

    @property
    def ranked(self) -> list[Ranked]:
        if self._ranked is None:
            fits = list(self._fits.values())
            self._ranked = self._score(
                [fit for fit in fits if self.knowledge.has_signs(fit.equation)] or fits
            )
        return self._ranked

    @property
    def best(self) -> Fit:
        return self.ranked[0].fit

    def __iter__(self) -> Iterator[Fit]:
        return (entry.fit for entry in self.ranked)

    def __len__(self) -> int:
        return len(self._fits)

    def eliminate(self, fit_near: Callable[[list[Equation], Fit], object]) -> None:
        """Drop each term of the best equation in turn, until the best stays the best.

        ``fit_near(equations, best)`` adds the fits of those equations, and of any others.
        """
        best = None
        while self.best is not best:
            best = self.best
            fit_near(self.knowledge.reductions(best.equation), best)

    def _score(self, fits: Sequence[Fit]) -> list[Ranked]:
        prior = self.prior
        rivals = prior.close_fits(fits), prior.exact_error(fits)
        costs = [prior.costs(fit, *rivals) for fit in fits]
        perfect = self._perfect_misfit(fits)
        offered = Fits(
            np.array([fit.error for fit in fits]),
            np.array([sum(own.values(), 0.0) for own in costs]),
            np.array([len(fit.equation.terms) for fit in fits]),
            self.rows,
            self.chance or 0.0,
            None if self.chance is None else np.array([f.misfit for f in fits], float) / perfect,
            np.array([fit.grid_error for fit in fits]) / perfect,
            [fit.equation for fit in fits],
            Lazy(len(fits), lambda index: fits[index].state.residual),
        )
        scores = np.nan_to_num(self._fitness.score(offered), nan=-1e300)
        order = np.lexsort((offered.complexity, -scores))
        return [Ranked(float(scores[i]), fits[i], costs[i]) for i in order]

    def _perfect_misfit(self, fits: Sequence[Fit]) -> float:
        """The best misfit counts as perfect, as far as the noise may have been misjudged."""
        if self.chance is None:
            return 1.0
        room = max(self.rows / ROWS_PER_PARAMETER, 2)
        closest = sorted(fits, key=lambda fit: fit.misfit or 0.0)
        trusted = (f for f in closest if f.size <= room and not self.prior.is_suspect(f))
        least = next((fit.misfit or 0.0 for fit in trusted), 1.0)
        if least < OVERESTIMATE / (1 + self.chance):  # the noise is unknown, so no fit is perfect
            return max(least, 3e-3) / 3
        most = NOISE_DOUBT + 2 * min(self.chance, 1) ** 2  # few samples fix the noise poorly
        return float(np.clip(least, 1 / (NOISE_DOUBT + self.chance), most))
