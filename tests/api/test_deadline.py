"""A step that outlasts the time limit is dropped. The clock is one that each look moves on."""

import itertools
from types import SimpleNamespace

import pytest

import eqsmith
from eqsmith import datasets
from eqsmith.api import search
from eqsmith.search import shortlists


def run_out(monkeypatch, looks):
    ticks = itertools.count()
    clock = SimpleNamespace(monotonic=lambda: 100.0 * (next(ticks) >= looks))
    monkeypatch.setattr(search, "clock", clock)


@pytest.mark.parametrize("looks", [1, 14, 30, 60])
@pytest.mark.parametrize("make", [datasets.heat, datasets.lotka_volterra])
def test_wherever_the_time_runs_out_there_is_an_answer(make, looks, monkeypatch):
    data = make()
    whole = eqsmith.discover(data)
    run_out(monkeypatch, looks)
    result = eqsmith.discover(data, time_limit=3)
    assert [e.field for e in result.equations] == [e.field for e in whole.equations]
    assert "unfinished" in [doubt.kind for doubt in result.doubts] or result == whole
    assert all(equation.terms for equation in result.equations)


def test_a_hasty_answer_may_have_the_second_order(monkeypatch):
    run_out(monkeypatch, 1)
    result = eqsmith.discover(datasets.oscillator(), time_limit=3)
    assert result.statistics["epochs"] == 0
    assert result.equations[0].as_dict() == pytest.approx({"x": -4, "x_t": -0.3}, rel=1e-3)


def test_a_hasty_answer_keeps_to_what_the_user_knows(monkeypatch):
    run_out(monkeypatch, 1)
    result = eqsmith.discover(datasets.heat(), time_limit=3, require="u**3", forbid="u_xx")
    assert result.statistics["epochs"] == 0
    assert {"u**3", "u_xx"} & set(result.equations[0].as_dict()) == {"u**3"}


def test_each_of_many_fields_finds_its_law_on_a_shortlist(monkeypatch):
    monkeypatch.setattr(shortlists, "CROWD", 50)
    result = eqsmith.discover(datasets.lorenz96(n=16))
    assert set(result.equations[2].as_dict()) == {"1", "x3", "x2*x4", "x1*x2"}
    assert result.statistics["terms evaluated"] < 16 * 17 / 2
