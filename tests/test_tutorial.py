"""The tutorial runs as it is written, and says what happens."""

import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent


def test_the_tutorial(tmp_path, monkeypatch):
    text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("steps.py").write_text("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)))
    pyplot.switch_backend("agg")
    names = runpy.run_path("steps.py")
    pyplot.close("all")

    found = names["found"].equations[0].as_dict()
    assert found == pytest.approx({"N": 0.45, "N**2": -0.25}, rel=0.01)
    assert list(names["ranking"].model) == [names[n] for n in ("logistic", "richards", "gompertz")]
    assert names["inside"].mean() > 0.85
    table = pd.read_csv("parameters.csv", index_col=0)
    for name, truth in {"r": 0.45, "K": 1.8}.items():
        shown = re.search(rf"^\| {name} \|(.*)\|$", text, re.MULTILINE)[1].split("|")
        assert list(table.loc[name]) == pytest.approx(list(map(float, shown)), abs=3e-4)
        assert table.loc[name, "95% from"] < truth < table.loc[name, "95% to"]
