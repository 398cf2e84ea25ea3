"""The benchmarks that need no peer run on tiny settings, and print a table."""

import importlib
import os
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from eqsmith import datasets


@pytest.fixture
def script(monkeypatch):
    """Import a script, and afterwards forget it."""
    folder = Path(__file__).parents[1] / "benchmarks"
    names = [path.stem for path in folder.glob("*.py")]
    for name in names:
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    with threadpool_limits(1):
        yield importlib.import_module
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("intervals --draws 1 --cases burgers", "| burgers | 1 of 1 | `u_xx` in `u_t` |"),
        ("intervals --draws 1 --cases logistic", "| logistic | the band of a new run |"),
        ("evolution --laws well --seeds 1 --seconds 0.5 --no-operon", "| well |"),
        ("features --sizes small --groups readers --command-line", "| read `long.csv` |"),
        ("noise --cases Burgers --levels 0.001 --draws 1 --picture noise.png", "(1/1) |"),
        ("targets --rows fit", "| 20 times | within 0."),
        ("growth --kinds fit_series", "| x_t = 1."),
        ("scaling --quick --parts grid", "times the last | right, within"),
    ],
)
def test_a_script_prints_its_table(line, expected, script, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", line.split())
    script(sys.argv[0]).main()
    printed = capsys.readouterr().out
    assert "|---|---|" in printed
    assert expected in printed


def test_a_law_is_right_only_with_exactly_its_terms(script):
    common = script("common")
    law = common.known_law(datasets.heat(diffusivity=1e-5))
    assert law == {("u_t", "u_xx"): 1e-5}
    assert common.known_law(datasets.oscillator()) == {("x_tt", "x"): -4, ("x_tt", "x_t"): -0.3}
    assert str(common.Accuracy({("u_t", "u_xx"): 1.02e-5}, law)) == "right, within 2%"
    padded = common.Accuracy({**law, ("u_t", "u"): 3, ("u_t", "1"): 4}, law)
    assert (str(padded), padded.distance) == ("wrong: 0 missing, 2 extra", 5)


def test_an_equation_of_epde_is_respelled(script):
    text = (
        "0.1 * d^2u/dx1^2{power: 1.0} + 0.0 * u{power: 1.0} + "
        "-1.0 * du/dx1{power: 1.0} * u{power: 1.0} + 1e-06 = du/dx0{power: 1.0}"
    )
    assert script("peer_worker").epde_equation(text) == {"u_xx": 0.1, "u*u_x": -1, "u_t": -1}
