from dataclasses import dataclass

import pytest

from eqsmith.errors import InputError
from eqsmith.model import Call, Constant, Domain, Equation, Expression, Factor, Field, Term
from eqsmith.model.encoding import decode, encode

DOMAIN = Domain(("u",), "t")
U = {"kind": "Field", "name": "u", "axes": []}


@dataclass(frozen=True, eq=False)
class Custom(Factor):
    helper: object = print


def test_a_subclass_reopens_as_a_plain_factor_with_its_cost_and_bounds():
    custom = Custom(Call("memory", (Field("u"), Constant(2.0, low=0.5, scale=0.1))), cost=0.7)
    (factor,) = decode(Term, encode(Term.of(custom)), DOMAIN).factors
    assert (type(factor), factor, factor.cost) == (Factor, custom, 0.7)
    assert repr(factor.constants) == repr(custom.constants)


@pytest.mark.parametrize(
    "data",
    [
        None,
        "u",
        {"kind": "Popen", "name": "u"},
        {"kind": ["Field"], "name": "u"},
        {"kind": "Field"},
        {**U, "name": "w"},
        {**U, "axes": ["x"]},
        {**U, "axes": "t"},
        {"kind": "Coordinate", "name": "x"},
        {"kind": "Number", "value": "1 + 1"},
        {"kind": "Number", "value": True},
        {"kind": "Number", "value": "inf"},
        {"kind": "Number", "value": 10**400},
        {"kind": "FieldAt", "name": "u", "arguments": []},
        {"kind": "Call", "name": "+", "arguments": [U]},
        {"kind": "Call", "name": "sin", "arguments": [U, U]},
        {"kind": "Call", "name": "print('x')", "arguments": [U]},
    ],
)
def test_malformed_expressions_are_refused(data):
    with pytest.raises(InputError):
        decode(Expression, data, DOMAIN)


def test_the_error_says_where_the_fault_is():
    data = encode(Equation(Term.of(Field("u", ("t",))), (Term(),), (1.0,)))
    with pytest.raises(InputError, match=r"equation\.coefficients\[0\] cannot be 'one'"):
        decode(Equation, {**data, "coefficients": ["one"]})
    with pytest.raises(InputError, match="not a valid Equation"):
        decode(Equation, {**data, "coefficients": []})


def test_endless_nesting_is_refused():
    data = U
    for _ in range(5000):
        data = {"kind": "Call", "name": "sin", "arguments": [data]}
    with pytest.raises(InputError, match="nested"):
        decode(Expression, data)
