"""The search on rows, as a list of stages."""

from collections.abc import Callable, Iterator

from eqsmith.search.correlation import choose_under_full_covariance
from eqsmith.search.folding import fold_into_operators
from eqsmith.search.integration import choose_by_integration
from eqsmith.search.state import SearchState
from eqsmith.search.widening import widen

Stage = Callable[[SearchState], Iterator[None]]
"""Advances the state, and yields wherever the search may be looked at or stopped.

A stage that proposes equations hands them to ``Population.fit``. One that chooses by a sharper
likelihood sets ``state.selections``. Dear work goes through ``state.run``.
"""

STAGES: list[Stage] = [
    widen,
    fold_into_operators,
    choose_under_full_covariance,
    choose_by_integration,
]
