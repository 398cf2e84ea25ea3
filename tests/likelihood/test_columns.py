import pickle

import numpy as np

from eqsmith import Candidate, Field
from eqsmith.evaluation.arena import Rules
from eqsmith.evaluation.projection import central_differences
from eqsmith.evaluation.sample import GridSample


def test_an_island_numbers_only_the_columns_that_it_uses():
    kept, rules, seeds = Rules(7, [2, 9], [9], {2: -1}).renumbered([Candidate(7, (4, 9))])
    assert kept == [2, 4, 7, 9]
    assert rules == Rules(2, [0, 3], [3], {0: -1})
    assert seeds == [Candidate(2, (1, 3))]


def test_a_large_grid_keeps_few_derivatives_and_sends_none():
    axes = {"t": np.arange(1000.0), "x": np.linspace(0, 1, 1000)}
    values = np.outer(axes["t"], axes["x"] ** 2)
    sample = GridSample(axes, {"u": values}, central_differences)
    first = sample.field(Field("u", ("x",)))
    assert sample.field(Field("u", ("x",))) is first
    for order in range(1, 6):
        sample.field(Field("u", ("t",) * order))
    again = sample.field(Field("u", ("x",)))
    assert again is not first
    assert np.array_equal(again, first)
    assert len(pickle.dumps(sample)) < 1.1 * values.nbytes
