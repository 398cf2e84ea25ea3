"""Every example runs and is right, and the pages that show one show it as it is."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import eqsmith
from eqsmith import testing

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
KINDS = sorted(path.stem for path in (EXAMPLES / "plugins").glob("*.py"))


def run(name, as_script=True):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__" if as_script else None)


def code_in(page):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def law(result):
    """Coefficients by term, with each fitted constant written as 1.0; and those constants."""
    (equation,) = result.equations
    shapes = [term.shape for term in equation.terms]
    constants = [constant.value for term in equation.terms for constant in term.constants]
    return dict(zip(shapes, equation.coefficients, strict=True)), constants


def test_every_example_has_a_test():
    assert {f"test_{path.stem}" for path in EXAMPLES.rglob("*.py")} <= set(globals())


def test_script_a_search(capsys):
    result = run("script_a_search")["result"]
    assert law(result)[0] == approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.02)
    assert "step 1:" in capsys.readouterr().out


def test_varying_coefficient():
    parameters = run("varying_coefficient")["result"].parameters
    values = [parameters[f"f_{name}"].value for name in ("before", "after", "time")]
    assert values == approx([-1, -1.8, 23], rel=0.01)


def test_custom_term():
    assert len((EXAMPLES / "custom_term.py").read_text().splitlines()) <= 15
    terms, constants = law(run("custom_term")["result"])
    assert terms == approx({"x": -4, "tanh(1.0*x_t)": -0.8}, rel=1e-3)
    assert constants == approx([2.5], rel=1e-3)


def test_primitive():
    terms, constants = law(run("primitive")["result"])
    assert terms == approx({"x": -1, "x_t*besselj(0, 1.0*x)": -0.6}, rel=1e-3)
    assert np.abs(constants) == approx([1.7], rel=1e-3)


def test_mutation():
    terms, constants = law(run("mutation")["result"])
    assert terms == approx({"x*exp(1.0*x)": 2, "x**2*exp(1.0*x)": -1}, rel=1e-3)
    assert constants == approx([-0.7, -0.7], rel=1e-3)


def test_custom_operator():
    assert len((EXAMPLES / "custom_operator.py").read_text().splitlines()) <= 20
    example = run("custom_operator")
    assert law(example["result"])[0] == approx({"curvature(u)": 0.1}, rel=0.01)
    assert testing.OperatorContract().failures(example["Curvature"]()) == {}


def test_export_to_sympy():
    example = run("export_to_sympy")
    released = eqsmith.datasets.oscillator(starts=[(1.0, 0.0)])[0]
    assert np.allclose(example["position"](released["t"].values), released["x"], atol=1e-4)


def test_gene_type():
    terms, constants = law(run("plugins/gene_type")["result"])
    assert terms == approx({"x": -1, "x_t": -0.1, "Max(x - 1.0, 0)": -5}, rel=0.03)
    assert constants == approx([0.4], rel=0.03)


def test_differentiator():
    assert law(run("plugins/differentiator")["result"])[0] == approx({"u_xx": 0.1}, rel=1e-4)


def test_regressor():
    assert [e.as_dict() for e in run("plugins/regressor")["result"].equations] == [
        approx({"x": -10, "y": 10}, rel=0.03),
        approx({"x": 28, "y": -1, "x*z": -1}, rel=0.03),
        approx({"z": -8 / 3, "x*y": 1}, rel=0.03),
    ]


def test_fitness_function():
    example = run("plugins/fitness_function")
    assert law(example["rough"])[0] == approx({"x": -4}, rel=0.02)
    assert law(example["fine"])[0] == approx({"x": -4, "x_t": -0.04}, rel=1e-3)


def test_term_filter():
    example = run("plugins/term_filter")
    assert law(example["result"])[0] == approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.02)
    counts = [example[name].statistics["terms evaluated"] for name in ("result", "free")]
    assert counts[0] < counts[1]


@pytest.mark.parametrize(
    ("kind", "name", "options", "contract"),
    [
        ("gene_type", "Contact", {}, testing.GeneTypeContract),
        ("differentiator", "Interpolation", {}, testing.DifferentiatorContract),
        ("differentiator", "Interpolation", {"weak": True}, testing.DifferentiatorContract),
        ("regressor", "Backward", {}, testing.RegressorContract),
        ("fitness_function", "GoodEnough", {}, testing.FitnessFunctionContract),
        ("term_filter", "Mirror", {}, testing.TermFilterContract),
    ],
)
def test_example_plugins_keep_their_contracts(kind, name, options, contract):
    part = run(f"plugins/{kind}", as_script=False)[name](**options)
    assert contract().failures(part) == {}


@pytest.mark.parametrize(
    ("page", "example"),
    [
        ("plugins", "custom_term"),
        ("plugins/operator", "custom_operator"),
        ("plugins/gene-type", "primitive"),
        *((f"plugins/{k.replace('_', '-')}", f"plugins/{k}") for k in KINDS),
    ],
)
def test_pages_show_their_examples(page, example):
    assert (EXAMPLES / f"{example}.py").read_text(encoding="utf-8") in code_in(page)


def test_the_search_in_the_overview_works(tmp_path):
    script = tmp_path / "search.py"
    script.write_text(code_in("plugins")[-1], encoding="utf-8")
    result = runpy.run_path(str(script), {"eqsmith": eqsmith})["result"]
    assert law(result)[0] == approx({"u*u_x": -1, "u_xx": 0.1}, rel=1e-3)


def test_examples_and_plugin_packages_use_only_public_names():
    for path in (*EXAMPLES.rglob("*.py"), *ROOT.glob("plugins/*/src/**/*.py")):
        source = path.read_text(encoding="utf-8")
        assert not re.search(r"^\s*(from|import) eqsmith\.", source, re.MULTILINE), path
        assert set(re.findall(r"\beqsmith\.(\w+)", source)) <= set(eqsmith.__all__), path


def test_discover_a_map():
    example = run("discover_a_map")
    terms, constants = law(example["result"])
    assert (terms, constants) == (approx({"n*exp(1.0*n)": 16.44}, 0.03), approx([-0.28], 0.02))
    assert example["fitted"].parameters["K"].value == approx(10, rel=0.01)


def test_driving_noise():
    result = run("driving_noise")["result"]
    assert law(result)[0] == approx({"n": 2, "n**2": -0.5}, rel=0.1)
    assert float(result.diffusion["n"].args[0]) == approx(0.5, rel=0.05)
    assert result.noise["n"] == approx(0.1, rel=0.2)


def test_unmeasured(capsys):
    by_run = run("unmeasured")["growth"].parameters["c1"].by_run
    assert by_run == approx([0.5, 0.9, 1.2], rel=0.01)
    printed = capsys.readouterr().out
    assert re.search(r"h_t = -0\.(49|50)\d*\*I\*h", printed)
    assert re.search(r"f\(t - (2\.9|3\.0)\d*\)", printed)
