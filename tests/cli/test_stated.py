import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eqsmith
from eqsmith.api import search

ROOT = Path(__file__).parents[2]
LOGISTIC, YEAST = "'N_t = r*N*(1 - N/K)'", "examples/yeast.csv --runs flask --rename density=N"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(ROOT / "examples", folder / "examples")
    t = np.linspace(0, 12, 49)
    dose = pd.DataFrame({"t": t, "c": 5 / 0.8 * (np.exp(-0.2 * t) - np.exp(-t))})
    dose[:13].to_csv(folder / "a=b.csv", index=False)
    eqsmith.fit("c_t = g - k*c; g_t = -g", dose).save(folder / "dose.result")
    forced = pd.DataFrame({"t": t, "y": (np.sin(t) - np.cos(t)) / 2, "f": np.sin(t)})
    forced[["t", "f"]].to_csv(folder / "f.csv", index=False)
    forced[8:16].to_csv(folder / "y.csv", index=False)
    eqsmith.fit("y_t = a*f - y", forced).save(folder / "forced.json")
    return folder


def table(output):
    return pd.read_csv(io.StringIO(output.out))


def test_the_documented_commands_run_in_turn(run):
    text = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    fitted, compared, predicted = map(run, re.findall(r"^eqsmith (.*yeast.*)$", text, re.MULTILINE))
    assert fitted.out == f"{eqsmith.load('growth.json')}\n"
    assert re.search(r">99% +1\.\d% +2 +growth\.json\n +<1%", compared.out)
    last = table(predicted).iloc[-1]
    assert last.N_low < 1.8 < last.N_high < 1.85


def test_the_options_of_a_fit_arrive(run):
    output = run(f"fit {LOGISTIC} {YEAST} --json --start r=1 --bounds K=1.9: --per-run r")
    parameters = json.loads(output.out)["parameters"]
    assert parameters["K"]["value"] == pytest.approx(1.9)
    assert len(parameters["r"]["by_run"]) == 4


def test_a_comparison_as_json_latex_and_a_saved_result(run, tmp_path):
    line = f"compare 'N_t = a' {LOGISTIC} {YEAST}"
    ranking = json.loads(run(f"{line} --json --save {tmp_path}/r.json").out)["ranking"]
    assert [row["model"] for row in ranking] == [LOGISTIC[1:-1], "N_t = a"]
    (other,) = eqsmith.load(tmp_path / "r.json").alternatives
    assert other.probability == ranking[1]["probability"] < 0.01
    assert r"& $>99\%$ &" in run(f"{line} --latex").out


def test_a_saved_result_and_a_file_are_told_apart_whatever_their_names(run):
    output = run("compare dose.result 'c_t = a - k*c' a=b.csv --json")
    assert json.loads(output.out)["ranking"][0]["model"] == "dose.result"


def test_hidden_states_are_started_and_predicted(run):
    simulated = table(run("simulate dose.result c=0 g=5 --times 0:2:3"))
    np.testing.assert_allclose(simulated.g, 5 * np.exp(-simulated.t), rtol=1e-6)
    predicted = table(run("predict dose.result a=b.csv"))
    assert list(predicted) == ["t", "c", "c_low", "c_high", "g", "g_low", "g_high"]
    assert len(predicted) == 26
    np.testing.assert_allclose(predicted.g, 5 * np.exp(-predicted.t), rtol=1e-3)


def test_a_prediction_goes_as_far_as_its_inputs(run):
    predicted = table(run("predict forced.json y.csv --inputs f.csv"))
    assert list(predicted.t.iloc[[0, -1]]) == [2, 12]
    truth = (np.sin(predicted.t) - np.cos(predicted.t)) / 2
    np.testing.assert_allclose(predicted.y, truth, atol=1e-3)


def test_a_map_is_fitted_and_iterated(run):
    x = [0.2]
    for _ in range(40):
        x.append(3.8 * x[-1] * (1 - x[-1]))
    pd.DataFrame({"t": range(41), "x": x}).to_csv("map.csv", index=False)
    run("fit 'x(t + 1) = r*x*(1 - x)' map.csv --save map.json")
    np.testing.assert_allclose(table(run("simulate map.json x=0.2")).x[:10], x[:10], rtol=1e-4)


def test_the_kinds_of_model_arrive_at_the_search(run, monkeypatch):
    def refuse(data, **keywords):
        seen.update(keywords)
        raise eqsmith.InputError("Enough.")

    seen = {}
    monkeypatch.setattr(search, "Search", refuse)
    run(
        "discover y.csv --known 'y_t = a*f' --hidden 1 --delays --stochastic=false --vectors U=u,v",
        status=1,
    )
    assert seen["vectors"] == {"U": ("u", "v")}
    names = "known", "hidden", "delays", "stochastic", "discrete", "per_run", "functions"
    assert [seen[name] for name in names] == [("y_t = a*f",), 1, True, False, None, None, None]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"fit y.csv {LOGISTIC}", "'y.csv' is no model"),
        ("fit absent.json y.csv", "Cannot read absent.json"),
        ("fit forced.json y.csv --save forced.json", "overwrite an input"),
        ("fit 'y_t = a*y' y.csv --start b=1", "--start names 'b'"),
        ("fit 'y_t = a*y' y.csv --start a=one", "--start"),
        ("fit 'y_t = a*y' y.csv --bounds a=1", "K=100:900"),
        ("compare 'y_t = a*y' y.csv", "two or more models"),
        ("predict forced.json y.csv --times 0:1", "after the first time"),
        ("predict forced.json y.csv -o y.csv", "overwrite an input"),
        ("simulate dose.result c=0", "'g'"),
    ],
)
def test_bad_input_names_its_cause(run, line, message):
    output = run(line, status=1)
    assert message in output.err
    assert output.out == ""
