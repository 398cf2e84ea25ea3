"""A discovery, as a list of approaches. Each may leave the answer alone, or replace it."""

from collections.abc import Callable, Iterator

import numpy as np

from eqsmith.search.constants import share_constants
from eqsmith.search.curves.approach import search_functions
from eqsmith.search.loop import STAGES
from eqsmith.search.problem import Problem
from eqsmith.search.sequential.discrete import search_maps
from eqsmith.search.sequential.stochastic import dismiss_white_noise, search_driven
from eqsmith.search.simulated import choose_by_simulation
from eqsmith.search.vectors.approach import search_vectors

Approach = Callable[[Problem], Iterator[None]]
"""Sets ``problem.outcome`` if it has a better answer, and yields wherever the search may be looked
at or stopped. One that the data do not call for returns at once, without loading anything dear."""


def mend_recording(problem: Problem) -> Iterator[None]:
    """Not before the search for maps, whose every step would look like a jump."""
    if problem.outcome is None:
        problem.mend()
    yield from ()


def search_rows(problem: Problem) -> Iterator[None]:
    """Unless an earlier approach has found that the data are no smooth curves."""
    if problem.outcome is None and problem.rows:
        for stage in STAGES:
            yield from stage(problem.rows)
        problem.outcome = problem.on_rows = problem.answer()


APPROACHES: list[Approach] = [
    search_maps,
    dismiss_white_noise,
    mend_recording,
    search_driven,
    search_vectors,
    search_rows,
    search_functions,
    choose_by_simulation,
    share_constants,
]


def steps(problem: Problem) -> Iterator[None]:
    pending = (step for approach in APPROACHES for step in approach(problem))
    while True:
        with np.errstate(all="ignore"):  # candidates overflow all the time, and simply lose
            if next(pending, problem) is problem:
                return
        yield
