"""Rows for a field that noise drives: its equation, summed against functions of the past.

Neither the coming kicks nor the coming errors of the sensor depend on the past, so both average
out of each sum. The sums are combined so that their noise is independent, with a variance of one.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from eqsmith.likelihood.sequential.basis import inverse_root
from eqsmith.likelihood.sequential.increments import States
from eqsmith.likelihood.sequential.innovations import Innovations
from eqsmith.likelihood.sequential.known_noise import KnownNoise
from eqsmith.model import Array, Factor, Field, Term

LEFT_BY_REFINING = 0.3  # of the refinement of an integral: the error that may remain
QUIETEST = 0.2  # of the mean power: no row is taken to have less
FINEST = 0.02  # of a squared amplitude: finer detail is the sampling's doing


class Moments(KnownNoise):
    """A ``NoisyDiscretisation`` for one left side, whose value in each row is ``left``."""

    def __init__(
        self,
        states: States,
        target: Field,
        left: Array,
        sums: Array,
        effect: Callable[[Array], Array],
        error: Callable[[Array], Array] | None,
        noise: Mapping[str, float],
    ) -> None:
        super().__init__(np.eye(len(sums)), states.chain.samples(), noise)
        self._states, self._target, self._left = states, Term.of(target), left
        self._sums, self._effect, self._error = sums, effect, error

    @classmethod
    def of_drift(cls, innovations: Innovations, noise: Mapping[str, float]) -> Moments:
        """``noise`` is that of each field's sensor."""
        own = innovations.increments
        instruments = _standardised(own.states.instruments, innovations.white)
        sums = innovations.through(instruments)
        return cls(own.states, own.target, own.change, sums, own.integral, own.refinement, noise)

    @classmethod
    def of_diffusion(
        cls, innovations: Innovations, borrowed: Array, noise: Mapping[str, float]
    ) -> Moments:
        """The left side stands for the squared amplitude."""
        own, power = innovations.increments, innovations.local_power() - borrowed
        instruments = own.states.instruments
        scatter, level = power - instruments @ power @ instruments, innovations.white**2
        # Squares are so skewed that a few rows may look quiet by luck, so their level counts too.
        level = (instruments @ level @ instruments).clip(QUIETEST * level.mean())
        expected = level**2 * (scatter @ scatter) / (level @ level)
        sums = _standardised(instruments, np.sqrt(expected + scatter**2 / 2))
        sums /= max(FINEST * float(np.linalg.norm(sums @ power)), 1.0)
        return cls(own.states, own.target, power, sums, innovations.locally, None, noise)

    def column(self, term: Term) -> Array:
        if term == self._target:
            return self._sums @ self._left
        return self._sums @ self._effect(self._values(term))

    def responses(self, term: Term) -> Array:
        if term == self._target or not self._error:
            both = np.array([self.column(term), np.zeros(len(self._sums))])
        else:
            values = self._values(term)
            both = [self._effect(values), LEFT_BY_REFINING * self._error(values)] @ self._sums.T
        return np.vstack([both, self.redraws([term], 0)[0]])

    def redraws(self, terms: Sequence[Term], count: int) -> Array:
        """The noise is known exactly: each draw puts it all into one row."""
        draws = math.sqrt(len(self._sums)) * np.eye(len(self._sums))
        return np.array([draws * (term == self._target) for term in terms])

    def _values(self, term: Term) -> Array:
        is_known = term.fields == tuple(f for f in term.fields if f in self._states.variables)
        if not (is_known and all(factor.is_pointwise for factor in term.factors)):
            return np.full(len(self._left), np.nan)
        parts = (self._power(factor, power) for factor, power in Counter(term.factors).items())
        return math.prod(parts, start=np.ones(len(self._left)))

    def _power(self, factor: Factor, power: int) -> Array:
        """A sensor's noise raises a power on average, but not its Hermite polynomial."""
        values, variance = factor.values(self._states.points), 0.0
        if isinstance(field := factor.expression, Field):
            variance = self.noise.get(field.name, 0.0) ** 2
            variance /= (2 * self._states.chain.step**2) ** len(field.axes)
        lower, result = 1.0, values
        for degree in range(1, power):
            lower, result = result, values * result - degree * variance * lower
        return result


def _standardised(instruments: Array, noise: Array) -> Array:
    shaken = instruments * noise
    return inverse_root(shaken @ shaken.T) @ instruments
