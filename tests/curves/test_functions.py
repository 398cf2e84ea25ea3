import json

import numpy as np
import pytest
import sympy as sp

import eqsmith
from eqsmith.model import Coordinate, Field, Term
from eqsmith.model.bases import Basis, Span
from eqsmith.plugin.primitive import SIN
from eqsmith.search import approaches
from eqsmith.search.curves.candidates import Candidate
from eqsmith.search.curves.formulas import short_equations
from eqsmith.search.curves.screening import Proposal, Varying


def miss(curve, truth):
    true = truth(curve[curve.dims[0]].values)
    return np.linalg.norm(curve.values - true) / np.linalg.norm(true)


def spring(stiffness):
    return lambda t, s: [s[1], -stiffness(t) * s[0] - 0.05 * s[1]]


@pytest.fixture
def on_rows(monkeypatch):
    """``discover`` without the search by simulation, which is slow where no law fits."""
    quick = approaches.APPROACHES[: approaches.APPROACHES.index(approaches.search_functions) + 1]
    monkeypatch.setattr(approaches, "APPROACHES", quick)
    return eqsmith.discover


@pytest.fixture(scope="module")
def found(media):
    return eqsmith.discover(media[0])


def test_a_diffusivity_with_two_bumps_is_found_as_a_flux(found, diffusivity):
    (equation,), curve = found.equations, found.functions["D"]
    assert set(equation.as_dict()) == {"u_x", "D(x)*u_xx", "diff(D(x), x)*u_x"}
    assert equation.as_dict()["u_x"] == pytest.approx(-0.5, rel=0.01)
    assert miss(curve, diffusivity) < 0.03
    true = diffusivity(curve.x.values)
    assert np.mean((curve.low <= true) & (true <= curve.high)) > 0.75
    assert not found.doubts
    assert not found.alternatives[0].functions


def test_a_function_keeps_its_name_in_every_export(found):
    x = sp.Symbol("x")
    right = found.to_sympy()[0].rhs
    assert right.has(sp.Function("D")(x).diff(x))
    assert len(right.atoms(sp.Float)) == 1
    assert "+ D(x)*u_xx" in str(found)
    assert r"+ \operatorname{D}\left(x\right)\,u_{xx}" in found.to_latex()
    assert json.loads(found.to_json())["functions"]["D"]["values"] == list(found.functions["D"])


def test_a_reopened_function_simulates_and_predicts_a_new_run(found, media, tmp_path):
    found.save(tmp_path / "result.json")
    again, unseen = eqsmith.load(tmp_path / "result.json"), media[1]
    assert again == found
    simulated = again.simulate(unseen.isel(t=0), unseen.t.values)
    forecast = again.predict(unseen.isel(t=slice(3)), unseen.t.values)
    for own in (simulated, forecast.mean):
        assert float((own.u - unseen.u).std() / unseen.u.std()) < 0.01


def test_the_plot_shows_the_curve(found):
    (axes,) = found.plot("functions").axes
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), found.functions["D"])


@pytest.mark.parametrize("form", ["text", "sympy", "result"])
def test_a_stated_function_is_fitted(form, found, media, diffusivity):
    given = {"text": "u_t = diff(D(x)*u_x, x) - c*u_x", "sympy": found.to_sympy(), "result": found}
    result = eqsmith.fit(given[form], media[0])
    assert miss(result.functions["D"], diffusivity) < 0.03
    assert not result.doubts


def test_a_function_of_a_field_is_fitted_to_series(series):
    data = series(lambda t, s: [s[1], -np.tanh(2 * s[0]) - 0.1 * s[1]], [[2, 0]], 30)
    result = eqsmith.fit("x_t = y; y_t = -force(x) - b*y", data)
    assert miss(result.functions["force"], lambda x: np.tanh(2 * x)) < 0.05
    assert result.parameters["b"].value == pytest.approx(0.1, rel=0.05)


def test_compare_charges_a_function_as_a_few_constants(media):
    models = ["u_t = D*u_xx - c*u_x", "u_t = diff(D(x)*u_x, x) - c*u_x"]
    assert eqsmith.compare(models, media[0]).model[0] == models[1]


def test_a_change_of_regime_is_a_step_unless_functions_are_ruled_out(series, on_rows):
    data = series(spring(lambda t: 1 if t < 17.3 else 2.2), [[1, 0]], 40)
    result = on_rows(data, genes=["fields"])
    assert set(result.equations[1].as_dict()) == {"y", "f(t)*x"}
    assert "the regime changes at t = 17." in str(result)
    assert not on_rows(data, genes=["fields"], functions=False).functions


def test_a_curve_that_is_a_line_comes_as_a_formula(series, on_rows):
    result = on_rows(series(spring(lambda t: 1 + t / 30), [[1, 0]], 40), genes=["fields"])
    law = {"x": -1, "t*x": -1 / 30, "y": -0.05}
    assert result.equations[1].as_dict() == pytest.approx(law, rel=0.1)
    assert not result.functions


@pytest.mark.parametrize(("offered", "count"), [([SIN], 1), ([], 0)])
def test_a_wave_suggests_a_sine_if_the_genes_offer_one(offered, count):
    span = Span(Coordinate("t"), 0.0, 2 * np.pi - 0.01, 0.01)
    wave = Basis(span, "periodic", 7), np.array([1, 0, 0, 0, 0, 0, 0.25])
    proposal = Proposal(Term.of(Field("x", ("t",))), frozenset([Varying(Term(), span)]))
    found = list(short_equations(Candidate(proposal, np.empty(0), [wave], None), offered))
    rates = [equation.terms[-1].constants[0].value for equation in found]
    assert rates == pytest.approx([3] * count, rel=0.05)


def test_a_needless_function_appears_only_on_demand(series, on_rows):
    steady = series(lambda t, s: -0.3 * s, [[1], [3]], 10, 100)
    assert not on_rows(steady).functions
    assert on_rows(steady, functions=True).functions


def test_one_smooth_record_is_not_traced(series, on_rows):
    data = series(lambda t, s: np.exp(-((t / 1.5 - 3) ** 2)) - 0.5 / (1 + (t - 8) ** 2), [[1]], 12)
    assert not on_rows(data, genes=["fields"]).functions


def test_a_large_offset_moves_the_argument_and_not_the_curve(series, on_rows):
    (data,) = series(lambda t, s: [s[1], -np.tanh(2 * s[0]) - 0.1 * s[1]], [[2, 0]], 30)
    result = on_rows(data.assign(x=data.x + 1e4), genes=["fields"], functions=True)
    (term,) = (term for term in result.equations[1].terms if str(term).endswith("(x)"))
    assert miss(result.functions[str(term)[0]], lambda x: -np.tanh(2 * (x - 1e4))) < 0.05


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ("x_t = k(t)*x + k", r"Write it as k\(t\) throughout"),
        ("x_t = k(t) + k(x)", r"Write it as k\(t\) throughout"),
        ("x_t = k(t)*x + k_1", "needs the name k_1"),
        ("x_t = k(1 - x)", r"For a product, write k\*"),
    ],
)
def test_a_misused_function_is_named(law, message, series):
    with pytest.raises(eqsmith.InputError, match=message):
        eqsmith.fit(law, series(lambda t, s: -s, [[1]], 3, 30))
