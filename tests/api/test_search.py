import pickle
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import eqsmith
from eqsmith.evaluation.columns import Columns
from eqsmith.search.evolution.islands import Island
from eqsmith.search.population import Population


def is_unfinished(result):
    return any(doubt.kind == "unfinished" for doubt in result.doubts)


@pytest.mark.parametrize("name", ["waves", "spring"])
def test_looking_at_each_step_changes_nothing(name, request):
    data, seen = request.getfixturevalue(name), []
    search = eqsmith.Search(data, progress=seen.append)
    assert search.best == ()
    for number, state in enumerate(search, start=1):
        assert (state.step, state.equations) == (number, search.best)
        assert is_unfinished(search.result())
    assert search.done
    assert len(seen) == number
    assert search.step() is None
    assert search.result() == eqsmith.discover(data)


def test_a_stopped_search_says_so(waves):
    search = eqsmith.Search(waves)
    search.stop()
    assert search.step() is None
    assert is_unfinished(search.result())
    assert search.result().statistics["epochs"] == 1


def test_stopping_after_the_end_raises_no_doubt(waves, answer):
    search = eqsmith.Search(waves)
    list(search)
    search.stop()
    assert search.result() == answer


def test_a_time_limit_gives_the_best_so_far(waves):
    result = eqsmith.discover(waves, time_limit=1e-9)
    assert is_unfinished(result)
    assert result.statistics["epochs"] == 1


def interrupting(monkeypatch, owner, method, when, presses=1):
    original = getattr(owner, method)

    def wrapper(*arguments):
        if when():
            monkeypatch.setattr(owner, method, original)
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
        return original(*arguments)

    monkeypatch.setattr(owner, method, wrapper)


@pytest.mark.parametrize("presses", [1, 2])
@pytest.mark.parametrize("place", [(Island, "__call__"), (Population, "prune"), (Columns, "index")])
def test_ctrl_c_gives_the_best_so_far(waves, monkeypatch, place, presses):
    search = eqsmith.Search(waves)
    interrupting(monkeypatch, *place, lambda: search.best, presses)
    result = search.run()
    assert is_unfinished(result)
    assert result.equations[0].field == "u"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_during_the_conclusion_loses_nothing(waves, answer, monkeypatch, presses):
    search = eqsmith.Search(waves)
    interrupting(monkeypatch, Columns, "responses", lambda: search.done, presses)
    assert search.run() == answer


def test_ctrl_c_before_any_equation_is_raised(waves, monkeypatch):
    search = eqsmith.Search(waves)
    interrupting(monkeypatch, Island, "__call__", lambda: True)
    with pytest.raises(KeyboardInterrupt):
        search.run()
    with pytest.raises(eqsmith.EqsmithError, match="before it had an equation"):
        search.result()


def test_a_step_that_was_cut_short_is_not_taken_for_the_end(waves, monkeypatch):
    search = eqsmith.Search(waves)
    interrupting(monkeypatch, Island, "__call__", lambda: search.best)
    with pytest.raises(KeyboardInterrupt):
        list(search)
    assert is_unfinished(search.run())


def test_threads_repeat_the_answer_and_leave_the_random_state_alone(waves, answer):
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(eqsmith.discover, [waves] * 3)) == [answer] * 3
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before


@pytest.mark.parametrize(
    "option", [{"seed": -1}, {"time_limit": 0}, {"executor": 4}, {"checkpoint": True}]
)
def test_bad_options_are_named(waves, option):
    with pytest.raises(eqsmith.InputError, match=next(iter(option))):
        eqsmith.Search(waves, **option)
