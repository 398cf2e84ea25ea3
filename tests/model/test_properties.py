"""Text, sympy, JSON and numbers must all describe the same formula."""

import json
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from eqsmith.model import (
    Call,
    Constant,
    Coordinate,
    Domain,
    Equation,
    Expression,
    Factor,
    Field,
    Number,
    Term,
    Uncertainty,
    parse_expression,
    parse_term,
)
from eqsmith.model.encoding import decode, encode
from eqsmith.model.expression import call
from eqsmith.model.notation import text
from eqsmith.model.numeric import BINARY_FUNCTIONS, FUNCTIONS, evaluate
from eqsmith.model.symbolic import equation_to_sympy, to_sympy

DOMAIN = Domain(("u", "S", "I", "N", "E", "lambda", "gamma", "u_1", "θ"), "t", ("x", "depth"))
many = settings(max_examples=200)

fields = st.builds(
    lambda name, axes: DOMAIN.derivative(name, *axes),
    st.sampled_from(DOMAIN.fields),
    st.lists(st.sampled_from(DOMAIN.axes), max_size=3),
)
symbols = fields | st.sampled_from(DOMAIN.axes).map(Coordinate)
values = st.sampled_from([-2.0, -1.0, -0.5, 1.0, 2.0, 3.0, 1e-5]) | st.floats(0.1, 3)
numbers = values.map(Number) | values.map(Constant)
expressions = st.recursive(
    symbols | numbers,
    lambda inner: (
        st.builds(call, st.sampled_from(["+", "*", "/", "**"]), inner, inner)
        | st.builds(call, st.sampled_from(["sin", "exp", "tanh", "Abs", "sqrt"]), inner)
    ),
    max_leaves=5,
)
terms = st.lists(expressions | symbols, max_size=3).map(lambda parts: Term.of(*parts))
equations = st.builds(
    lambda target, pairs: Equation(
        Term.of(target), tuple(term for term, _ in pairs), tuple(c for _, c in pairs)
    ),
    fields,
    st.lists(st.tuples(terms, values), max_size=3),
)


class Point:
    """A sample with an arbitrary but fixed value for every name."""

    def __init__(self):
        self.seen = {}

    def field(self, field):
        return self.seen.setdefault(field, np.float64(0.3 + 0.11 * len(self.seen) % 0.63))

    def coordinate(self, name):
        return self.field(Coordinate(name))

    def value(self, function, *arguments):
        """A value that does not hinge on rounding or leave the real numbers."""
        try:
            with np.errstate(all="raise"):
                value = function(*arguments, self)
        except FloatingPointError:
            reject()
        if abs(value) > 1e6:
            reject()
        return pytest.approx(value, rel=1e-6, abs=1e-9)

    def substituted(self, formula):
        known = {to_sympy(leaf, DOMAIN): sp.Float(value) for leaf, value in self.seen.items()}
        return float(formula.xreplace(known))


@many
@given(expressions)
def test_an_expression_read_from_its_text_has_the_same_value(expression):
    point = Point()
    expected = point.value(evaluate, expression)
    assert evaluate(parse_expression(text(expression), DOMAIN), point) == expected


@many
@given(terms)
def test_a_term_keeps_its_value_as_one_expression(term):
    point = Point()
    expected = point.value(term.values)
    assert evaluate(term.expression, point) == expected


@many
@given(terms)
def test_a_parsed_term_survives_its_own_text(term):
    Point().value(term.values)
    parsed = parse_term(str(term), DOMAIN)
    assert parse_term(str(parsed), DOMAIN) == parsed


@given(st.lists(symbols, max_size=5), st.randoms(use_true_random=False))
def test_products_are_equal_in_any_order_and_through_text_and_sympy(parts, random):
    term = Term.of(*parts)
    shuffled = Term.of(*random.sample(parts, len(parts)))
    assert (shuffled, hash(shuffled)) == (term, hash(term))
    assert parse_term(str(term), DOMAIN) == term
    assert parse_term(to_sympy(term.expression, DOMAIN), DOMAIN) == term


@many
@given(equations)
def test_the_text_of_an_equation_has_the_value_of_its_right_side(equation):
    point = Point()
    expected = point.value(equation.right_side)
    left, right = equation.text.split(" = ")
    assert parse_term(left, DOMAIN) == equation.target
    assert evaluate(parse_expression(right, DOMAIN), point) == expected


@settings(max_examples=80)
@given(equations)
def test_sympy_agrees_with_the_numbers(equation):
    point = Point()
    expected = point.value(equation.right_side)
    assert point.substituted(equation_to_sympy(equation, DOMAIN).rhs) == expected


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_means_the_same_in_numpy_sympy_and_text(name):
    arguments = (Number(2.0), Field("u")) if name in BINARY_FUNCTIONS else (Field("u"),)
    expression, point = Call(name, arguments), Point()
    expected = point.value(evaluate, expression)
    assert point.substituted(to_sympy(expression, DOMAIN)) == expected
    assert parse_expression(text(expression), DOMAIN) == expression
    assert evaluate(parse_expression(to_sympy(expression, DOMAIN), DOMAIN), point) == expected


@given(expressions)
def test_an_expression_survives_json(expression):
    stored = json.dumps(encode(expression), allow_nan=False)
    assert decode(Expression, json.loads(stored), DOMAIN) == expression


@given(equations, st.floats(0))
def test_an_equation_survives_json(equation, support):
    Point().value(equation.right_side)
    uncertainties = (Uncertainty(0.1, (-np.inf, 2.0), support),) * len(equation.terms)
    equation = replace(equation, uncertainties=uncertainties)
    reopened = decode(Equation, json.loads(json.dumps(encode(equation), allow_nan=False)), DOMAIN)
    assert (reopened, reopened.text) == (equation, equation.text)


@given(expressions, st.floats(0.1, 3))
def test_new_constants_replace_the_old_in_order(expression, start):
    factor = Factor(expression)
    wanted = [start + index for index in range(len(factor.constants))]
    assert [constant.value for constant in factor.with_constants(wanted).constants] == wanted
