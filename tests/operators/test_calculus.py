"""The built-in operators against sympy's calculus, and against what any geometry must satisfy."""

import pytest
import sympy as sp

from eqsmith import Domain, InputError, Term, parse_expression, parse_term
from eqsmith.builtin.installed import installed_registry
from eqsmith.builtin.operators import OPERATORS
from eqsmith.model.domain import Vector
from eqsmith.model.encoding import decode, encode
from eqsmith.model.geometry import SCALES, Geometry
from eqsmith.model.space import Space
from eqsmith.model.symbolic import to_sympy
from eqsmith.model.vectors import is_vector, parts_of
from eqsmith.results.typesetting import LATEX
from eqsmith.testing import OperatorContract


def domain(axes="xy", kind=None, degrees=()):
    parts = tuple("uvw"[: len(axes)])
    shape = kind and Geometry(kind, tuple(axes), degrees)
    vectors, operators = (Vector("U", parts, "p"),), installed_registry().operators
    return Domain((*parts, "h"), "t", tuple(axes), (), vectors, shape, operators)


def values(text, where):
    """At one point, with a made-up function for each field."""
    formula, axes = parse_expression(text, where), sp.symbols(where.axes)
    parts = Space(where).components(formula) if is_vector(formula) else [formula]
    fields = {
        sp.Function(name)(*axes): sp.sin(sum((n + i) * a for i, a in enumerate(axes)) / 3)
        for n, name in enumerate(where.fields, start=1)
    }
    point = dict(zip(axes, (0.3, 0.7, 1.1, 0.4), strict=False))
    return [float(to_sympy(part, where).subs(fields).doit().subs(point)) for part in parts]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("laplacian(h)", {"h_xx": 1, "h_yy": 1}),
        ("div(h*grad(h))", {"h*h_xx": 1, "h*h_yy": 1, "h_x**2": 1, "h_y**2": 1}),
        ("diff(h**3/3, x)", {"h**2*h_x": 1}),
        ("diff(x*sin(h), x)", {"sin(h)": 1, "x*h_x*cos(h)": 1}),
        ("curl(U)", {"v_x": 1, "u_y": -1}),
        ("advect(U, h)", {"u*h_x": 1, "v*h_y": 1}),
        ("dot(cross(h, U), unit(x))", {"h*v": -1}),
        ("laplacian(laplacian(h))", {"h_xxxx": 1, "h_xxyy": 2, "h_yyyy": 1}),
    ],
)
def test_an_operator_is_a_sum_of_plain_terms_that_keeps_its_name(text, parts):
    term = parse_term(text, domain())
    assert {str(t): c for t, c in parts_of(term.expression).items()} == pytest.approx(parts)
    assert text.startswith("dot") or str(term) == text
    assert decode(Term, encode(term), domain()) == term


@pytest.mark.parametrize("kind", [kind for kind in SCALES if len(SCALES[kind]) > 2])
def test_identities_hold_in_every_geometry(kind):
    where = domain("abc"[: len(SCALES[kind]) - 1], kind)
    zeros = ["curl(grad(h))", "advect(U, U) - grad(dot(U, U))/2 + cross(U, curl(U))"]
    zeros.append("div(curl(U))" if len(where.space) == 3 else "div(curl(h))")
    for text in zeros:
        assert max(map(abs, values(text, where))) < 1e-12


@pytest.mark.parametrize(
    ("axes", "kind", "degrees", "formula", "wanted"),
    [
        ("ra", "polar", (), "r**3*cos(a)", "8*r*cos(a)"),
        ("ra", "polar", ("a",), "r**2*cos(pi*a/180)", "3*cos(pi*a/180)"),
        ("raz", "cylindrical", (), "r**2*z**2*sin(2*a)", "2*r**2*sin(2*a)"),
        ("rz", "axisymmetric", (), "r**2*z", "4*z"),
        ("rab", "spherical", (), "r**2*sin(a)*cos(b)", "4*sin(a)*cos(b)"),
        ("ab", "sphere", (), "sin(a)*cos(b)", "-2*sin(a)*cos(b)"),
        ("ab", "geographic", (), "cos(b)*sin(a)", "-2*cos(b)*sin(a)"),
        ("r", "disc", (), "r**3", "9*r"),
        ("r", "ball", (), "r**3", "12*r"),
    ],
)
def test_curvilinear_laplacians(axes, kind, degrees, formula, wanted):
    where = domain(axes, kind, degrees)
    assert values(f"laplacian({formula})", where) == pytest.approx(values(wanted, where))


def test_latex_and_sympy_input():
    where, (t, x, y) = domain(), sp.symbols("t x y")
    written = LATEX.formula(parse_expression("div(h*U) - laplacian(h)", where))
    assert written == r"\nabla \cdot \left(h\,U\right) - \nabla^{2} h"
    flux = sp.Derivative(sp.Function("h")(t, x, y) ** 2, x)
    assert str(parse_term(flux, where)) == "diff(h**2, x)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("div(h)", "h is a scalar"),
        ("grad(U)", "U is a vector"),
        ("U + h", "uses a vector as a scalar"),
        ("sin(U)", "uses a vector as a scalar"),
        ("dot(U)", "cannot take 1"),
        ("diff(h, u)", "not one of the axes"),
        ("laplacian(" * 7 + "h*u*v" + ")" * 7, "too many derivatives"),
    ],
)
def test_misuse_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_expression(text, domain())


class TestBuiltInOperators(OperatorContract):
    parts = tuple(part for part in OPERATORS if part.name in ("diff", "div", "laplacian", "advect"))

    def formulas(self, part):
        arguments = {"diff": "u**2, x", "div": "u*grad(u)", "advect": "grad(u), u"}
        return [f"{part.name}({arguments.get(part.name, 'u**3')})"]


def test_an_operator_that_fails_is_named():
    class Broken:
        name = "broken"

        def apply(self, space, formula):
            return 1 / 0

    assert "operator 'broken' failed" in str(OperatorContract().failures(Broken()))
