import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from eqsmith.errors import InputError
from eqsmith.model import Domain, Equation, Field, Term, parse_term
from eqsmith.model.symbolic import equation_to_sympy, to_sympy

DOMAIN = Domain(("u", "v"), "t", ("x", "y"))


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("u_x*u", "u*u_x"),
        ("-3*u*u*u_xt", "u**2*u_tx"),
        ("u^2", "u**2"),
        ("+u", "u"),
        ("u_x/x", "u_x/x"),
        ("x**-2*u", "u/x**2"),
        ("1", "1"),
        ("u(t, x, y)", "u"),
        ("u(t - 2, x, y)", "u(t - 2, x, y)"),
        ("abs(u_t)*u_t", "u_t*Abs(u_t)"),
        ("sin(u - v)", "sin(u - v)"),
        ("u/(1 + u)", "u/(1 + u)"),
        ("exp(-1e-3*t)", "exp(-0.001*t)"),
        ("u**0.5", "u**0.5"),
    ],
)
def test_terms_have_one_canonical_text(written, canonical):
    assert str(parse_term(written, DOMAIN)) == canonical


@pytest.mark.parametrize("name", ["S", "I", "N", "E", "lambda", "gamma", "pi", "sin", "None", "µ"])
def test_names_that_python_or_sympy_reserve_are_ordinary_fields(name):
    domain = Domain((name,), "t")
    equation = Equation(parse_term(f"{name}_t", domain), (parse_term(f"{name}**2", domain),), (2,))
    assert equation.terms[0] == Term.of(Field(name), Field(name))
    t = sp.Symbol("t")
    field = sp.Function(name)(t)
    assert equation_to_sympy(equation, domain) == sp.Eq(field.diff(t), 2.0 * field**2)


def test_sympy_constants_are_not_mistaken_for_fields():
    domain = Domain(("E", "I", "pi"), "t")
    t = sp.Symbol("t")
    assert str(parse_term(sp.sin(sp.pi * t), domain)) == "sin(3.141592653589793*t)"
    assert str(parse_term(sp.log(t + sp.E), domain)) == "log(t + 2.718281828459045)"
    with pytest.raises(InputError, match="real"):
        parse_term(sp.I * t, domain)


def test_a_derivative_splits_into_axes_whose_names_overlap():
    domain = Domain(("u",), "t", ("a", "ab", "bc"))
    assert parse_term("u_abc", domain).as_field == Field("u", ("a", "bc"))


@pytest.mark.parametrize(
    "hostile",
    [
        "open({path!r}, 'w')",
        "__import__('pathlib').Path({path!r}).touch()",
        "sin(open({path!r}, 'w'))",
        "(lambda: open({path!r}, 'w'))()",
        "[open({path!r}, 'w') for u in (1,)]",
        "u; open({path!r}, 'w')",
        "f'{{open({path!r}, \"w\")}}'",
        "u.__class__",
    ],
)
def test_text_is_never_run(hostile, tmp_path):
    with pytest.raises(InputError):
        parse_term(hostile.format(path=str(tmp_path / "made")), DOMAIN)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("w*u", "Unknown name 'w'"),
        ("u_z", "Unknown name 'u_z'"),
        ("gamma(u)", "Unknown function"),
        ("sin(u, v)", "takes 1"),
        ("u +", "Cannot read"),
        ("", "Cannot read"),
        ("2j*u", "Cannot read"),
        ("u # *v", "Cannot read"),
        ("sin(1e200*1e200*u)", "finite"),
        ("sin(u + 999**999**999)", "finite"),
        ("u/0", "finite"),
        ("u*" * 300 + "u", "500 characters"),
        ("(" * 20 + "u" + "**12)" * 20, "power"),
        ("sin(" + "(" * 9 + "2*u" + "**999)" * 9 + ")", "power"),
        ("sin(" + "-" * 400 + "u)", "nested"),
        (3.5, "text or a sympy expression"),
    ],
)
def test_bad_terms_are_refused_with_the_cause(written, cause):
    with pytest.raises(InputError, match=cause):
        parse_term(written, DOMAIN)


PIECES = [*"uvx_t+-*/^(),. 019e'\\\n\0é²", "**", "sin(", "u_x", "_0", "1e308"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_text_gives_a_usable_term_or_an_input_error(written):
    try:
        term = parse_term(written, DOMAIN)
    except InputError:
        return
    assert parse_term(str(term), DOMAIN) == term
    assert isinstance(to_sympy(term.expression, DOMAIN), sp.Expr)


@pytest.mark.parametrize(
    ("given", "left"), [("u*u_x/u", "u_x"), ("u**3/u**2", "u"), ("u/u**3", "1/u**2"), ("x/x", "1")]
)
def test_factors_cancel(given, left):
    assert str(parse_term(given, Domain(("u",), "t", ("x",)))) == left
