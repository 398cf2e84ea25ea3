"""The cache that holds each term's column, computed once."""

from collections.abc import Iterable, Sequence

import numpy as np

from eqsmith.model import Array, Equation, Term
from eqsmith.plugin.contracts import Candidate, Discretisation, NoisyDiscretisation


def equation_of(candidate: Candidate, terms: Sequence[Term]) -> Equation:
    """Without coefficients. The candidate's indices are places in ``terms``."""
    return Equation(terms[candidate.target], tuple(terms[index] for index in candidate.terms), ())


class Columns:
    """Terms are numbered in the order in which they are first asked for."""

    def __init__(self, discretisation: Discretisation) -> None:
        self.discretisation = discretisation
        self.noisy = discretisation if isinstance(discretisation, NoisyDiscretisation) else None
        self.terms: list[Term] = []
        self.usable: list[bool] = []
        self._index: dict[Term, int] = {}
        self._responses: list[Array] = []
        self._matrix = np.empty((0, len(discretisation.weights)))

    def __contains__(self, term: Term) -> bool:
        return term in self._index

    def index(self, term: Term) -> int:
        if term not in self._index:
            responses = self.noisy.responses(term) if self.noisy else self.column(term)[None]
            usable = bool(np.isfinite(responses).all() and 0 < np.abs(responses[0]).max() < 1e150)
            self._index[term] = len(self.terms)
            self.terms.append(term)
            self.usable.append(usable)
            self._responses.append(responses if usable else np.zeros_like(responses))
        return self._index[term]

    def add(self, terms: Iterable[Term]) -> list[int]:
        return [self.index(term) for term in terms]

    def is_usable(self, term: Term) -> bool:
        return self.usable[self.index(term)]

    def equation(self, candidate: Candidate) -> Equation:
        return equation_of(candidate, self.terms)

    def candidate(self, equation: Equation) -> Candidate:
        return Candidate(self.index(equation.target), tuple(sorted(self.add(equation.terms))))

    def column(self, term: Term) -> Array:
        """A term's column, which is not kept if it is new."""
        if term in self._index and self.usable[self._index[term]]:
            return self._responses[self._index[term]][0]
        return np.asarray(self.discretisation.column(term), float)

    def responses(self, terms: Sequence[Term]) -> list[Array]:
        return [self._responses[index] for index in self.add(terms)]

    @property
    def matrix(self) -> Array:
        """All columns, one per row of the array."""
        if new := self._responses[len(self._matrix) :]:
            self._matrix = np.concatenate([self._matrix, [responses[0] for responses in new]])
        return self._matrix
