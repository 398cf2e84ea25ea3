import pytest

from eqsmith.model import Call, Constant, Coordinate, Domain, Equation, Number, Term, parse_term
from eqsmith.model.expression import QUARTER_TURN

DOMAIN = Domain(("u",), "t", ("x",))


def equation(terms):
    parsed = tuple(parse_term(term, DOMAIN) for term in terms)
    return Equation(parse_term("u_t", DOMAIN), parsed, tuple(terms.values()))


@pytest.mark.parametrize(
    ("terms", "printed"),
    [
        ({"u*u_x": -1.0, "u_xx": 0.1}, "u_t = -1.000*u*u_x + 0.1000*u_xx"),
        ({}, "u_t = 0"),
        ({"1": 1234.0, "1/x": -2.0}, "u_t = 1234 - 2.000/x"),
        ({"u - 1": 1e-9}, "u_t = 1.000e-09*(u - 1)"),
    ],
)
def test_printing(terms, printed):
    assert str(equation(terms)) == printed


def test_text_has_full_precision_and_a_format_sets_the_digits():
    third = equation({"u": 1 / 3})
    assert third.text == "u_t = 0.3333333333333333*u"
    assert f"{third:.2f}" == "u_t = 0.33*u"


def test_complexity_charges_terms_further_factors_and_derivatives():
    assert equation({"u*u_x": 1.0, "u_xx": 1.0}).complexity == pytest.approx(0.1 + 1.35 + 1.2)


def test_fixing_constants_tidies_the_formula():
    angle = Call("+", (Call("*", (Constant(1.01), Coordinate("t"))), Constant(1.56)))
    term = Term.of(Call("sin", (angle,)))
    assert str(term.with_constants([Number(1.0), Number(QUARTER_TURN)])) == "cos(t)"
