import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from eqsmith.model import Domain, Field, Uncertainty, parse_expression
from eqsmith.results.typesetting import LATEX


def words(result):
    return [line.split() for line in str(result).splitlines()]


def test_the_equations_come_first_each_on_its_own_line(any_result):
    printed = [str(equation) for equation in any_result.equations]
    assert str(any_result).splitlines()[: len(printed)] == printed


def test_printing_gives_uncertainties_and_what_was_read(make):
    lines = words(make.burgers())
    assert " ".join(lines[0]) == "u_t = -1.000*u*u_x + 0.1000*u_xx"
    assert ["u_xx", "0.1000", "0.0002", "[0.099608,", "0.10039]", "500"] in lines
    assert ["time", "t", "from", "0", "to", "4,", "41", "points"] in lines
    assert ["samples", "2,624", "in", "1", "run,", "none", "missing"] in lines


def test_printing_gives_doubts_remedies_relations_and_notes(make):
    printed = str(make.oscillator())
    for part in (
        "Another equation fits equally well.",
        "Rival: x_tt = -4.000*x**3 - 1.000*x*x_t**2",
        "Remedy: Add a run with a different amplitude.",
        "hold in the data:\n  x_t**2 = 4.000 - 4.000*x**2",
        "Read 2 columns.",
        "The search converged.",
    ):
        assert part in printed


def test_special_cases_are_said(make):
    assert "static problem" in str(make.static())
    assert str(make.no_terms()).startswith("y_t = 0\n")
    assert "t [days since 2020-03-01T00:00:00]" in str(make.decay_by_date())


def test_missing_values_are_counted_and_a_distant_range_keeps_its_width(make):
    t = 1.7e9 + np.arange(5.0)
    y = np.array([1, np.nan, 1, np.nan, 1])
    printed = str(make.build(Domain(("y",), "t"), {"t": t}, {"y": y}, {"y_t": {}}))
    assert "2 values missing" in printed
    assert "from 1700000000 to 1700000004" in printed


def test_sympy_can_solve_the_export(make):
    (law,) = make.oscillator().to_sympy(rational=True)
    t = sp.Symbol("t")
    x = sp.Function("x")
    solution = sp.dsolve(law, ics={x(0): 1, x(t).diff(t).subs(t, 0): 0})
    assert float(solution.rhs.subs(t, 0.4)) == pytest.approx(np.cos(0.8))


def test_latex_of_one_equation_and_of_a_system(make):
    assert make.burgers().to_latex() == r"u_{t} = -1.000\,u\,u_{x} + 0.1000\,u_{xx}"
    assert make.no_terms().to_latex() == "y_{t} = 0"
    lines = make.plane().to_latex().splitlines()
    assert (lines[0], lines[-1]) == (r"\begin{aligned}", r"\end{aligned}")
    assert lines[2] == r"v_{t} &= 1.000\,u + 0.1000\,v_{xx} + 0.1000\,v_{yy}"


@pytest.mark.parametrize(
    ("written", "typeset"),
    [
        ("lambda_t*θ_xx", r"{\lambda}_{t}\,{\theta}_{xx}"),
        ("u_1_x", r"\mathrm{u\_1}_{x}"),
        ("u_x**2/(1 + u)", r"\frac{u_{x}^{2}}{1 + u}"),
        ("u - (x - 2*u)", r"u - \left(x - 2\,u\right)"),
        ("-(x + u)*u", r"-\left(x + u\right)\,u"),
        ("(-2)**u*3", r"\left(-2\right)^{u} \cdot 3"),
        ("(u**2)**x", r"\left(u^{2}\right)^{x}"),
        ("exp(-1e-7*t)", r"\operatorname{exp}\left(-1 \times 10^{-7}\,t\right)"),
        ("abs(u)*sqrt(x)", r"\left|u\right|\,\sqrt{x}"),
        ("u(t - 2, x)", r"u\left(t - 2, x\right)"),
    ],
)
def test_latex_of_formulas(written, typeset):
    domain = Domain(("u", "u_1", "lambda", "θ"), "t", ("x",))
    assert LATEX.formula(parse_expression(written, domain)) == typeset


def test_latex_escapes_names():
    assert LATEX.formula(Field(r"\input{a}$%")) == r"\mathrm{\backslash{}input\{a\}\$\%}"


def test_the_latex_for_notebooks_carries_the_doubts(make):
    shown = make.oscillator()._repr_latex_()
    assert shown.startswith(r"$$x_{tt} = -4.000\,x$$")
    assert "Another equation fits equally well." in shown


def test_json_has_the_documented_shape(make):
    data = json.loads(make.oscillator().to_json())
    assert data["equations"][0]["text"] == "x_tt = -4.0*x"
    assert data["equations"][0]["terms"][0]["interval"] == pytest.approx([-4.01568, -3.98432])
    assert data["doubts"][0]["kind"] == "rival"
    assert data["doubts"][0]["rival"] == "x_tt = -4.0*x**3 - 1.0*x*x_t**2"
    assert data["data"]["runs"] == [{"t": {"first": 0, "last": 10, "size": 400}}]


def test_json_is_the_dictionary(any_result):
    assert json.loads(any_result.to_json()) == any_result.to_dict()


def test_figures_that_are_not_finite_print_and_are_null_in_json(make):
    result = make.oscillator()
    unknown = Uncertainty(np.float32("nan"), (-np.inf, np.inf), np.inf)
    equations = (replace(result.equations[0], uncertainties=(unknown,)),)
    outcome = replace(result.outcome, equations=equations, statistics={"fits": np.int64(3)})
    result = replace(result, outcome=outcome)
    (term,) = json.loads(result.to_json())["equations"][0]["terms"]
    assert (term["standard_error"], term["interval"], term["support"]) == (None, [None, None], None)
    assert "[-inf, inf]" in str(result)


def test_building_and_printing_import_nothing_heavy():
    script = (
        "import sys, conftest; result = conftest.burgers(); str(result); result.to_json();"
        "print(*{'sympy', 'matplotlib', 'scipy', 'xarray', 'pandas'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True)
    assert done.stdout.strip() == b""


def test_notes_are_those_that_are_printed(make):
    result = make.oscillator()
    assert result.notes == ("Read 2 columns.", "The search converged.")
    assert str(result).endswith("Notes:" + "".join(f"\n  - {note}" for note in result.notes))
    assert result.to_dict()["notes"] == list(result.notes)
