import numpy as np
import pytest
import sympy as sp

from eqsmith import InputError
from eqsmith.model import Domain, Field, Model, parse_expression
from eqsmith.model.calculus import derivative
from eqsmith.model.estimate import Estimate
from eqsmith.model.numeric import evaluate
from eqsmith.model.stating import read_model

SERIES, GRID = Domain(("x", "I", "f"), "t", inputs=("f",)), Domain(("u",), "t", ("x",))


def texts(given, domain, *values):
    return [format(e, "g") for e in read_model(given, domain).with_values(values).equations()]


def test_a_name_that_the_data_lack_is_one_parameter():
    model = read_model(["S_t = -b*S*I", "I_t = b*S*I - gamma*I + I_0"], SERIES)
    assert (model.names, model.hidden) == (("b", "gamma", "I_0"), ("S",))


def test_brackets_stay_unless_they_hold_derivatives():
    given = "u_t = D*(u_xx + u_x/x) + r*u*(1 - u/K)"
    assert texts(given, GRID, 0.5, 2, 8) == ["u_t = 0.5*u_xx + 0.5*u_x/x + 2*u*(1 - u/8)"]


def test_an_equation_is_solved_for_its_highest_derivative():
    model = read_model("m*x_tt + c*x_t + k*x = f(t - d)", SERIES)
    values = {"m": 2, "c": 1, "k": 8, "d": 3}
    (equation,) = model.with_values(values[name] for name in model.names).equations()
    assert str(equation.target) == "x_tt"
    assert equation.as_dict() == {"f(t - 3.0)": 0.5, "x_t": -0.5, "x": -4}


def test_sympy_reads_as_text_does():
    t, k = sp.symbols("t k")
    x = sp.Function("x")(t)
    assert texts(sp.Eq(x.diff(t, 2), -k * sp.sin(x)), SERIES, 4) == ["x_tt = -4*sin(x)"]


@pytest.mark.parametrize(
    ("given", "fault", "column"),
    [
        ("u_t = 2u", "operator is missing", 7),
        ("u_t = r*(1 - u", "never closed", 8),
        ("u_t = r(1 - u)", r"write r\*", 6),
        ("u_t = D*u_yy", "no derivative of u", 8),
        ("u_t = 0,5*u", "decimals with a point", 7),
        ("u' = u", "cannot hold", 1),
        ("u_t = u +", "ends too early", 9),
        ("u_t == u", "missing before '='", 5),
        ("u = k*u_x", "derivative such as u_t", 0),
        ("u_t = __import__('os')", "cannot hold", 17),
    ],
)
def test_a_slip_is_pointed_at(given, fault, column):
    with pytest.raises(InputError, match=fault) as caught:
        read_model(given, GRID)
    assert str(caught.value).splitlines()[-2:] == [f"  {given}", f"  {' ' * column}^"]


def test_equations_become_a_model_and_back():
    equations = read_model("x_t = a*x/(K + x) - b*I/(K + x)", SERIES).with_values([1, 2, 3])
    model = Model.of(equations.equations())
    assert model.names == ("c1", "c2", "k1")
    assert model.equations() == equations.equations()


def test_a_coefficient_inherits_the_covariance():
    model = read_model("x_t = a*b*x", SERIES).with_values([2, 3])
    (equation,) = Estimate(model, np.array([[1, -0.5], [-0.5, 4]])).equations()
    assert equation.uncertainties[0].standard_error == pytest.approx((9 + 16 - 6) ** 0.5)


@pytest.mark.parametrize(
    "formula", ["x**x", "Max(x, 1 - x)/(1 + x**2)", "erf(tanh(x))*cot(x)", "besselj(1, 2*x)"]
)
def test_derivatives_agree_with_differences(formula):
    class At:
        def __init__(self, value):
            self.field = lambda field: value

    expression = parse_expression(formula, SERIES)
    change = evaluate(expression, At(0.3 + 1e-6)) - evaluate(expression, At(0.3 - 1e-6))
    assert evaluate(derivative(expression, Field("x")), At(0.3)) == pytest.approx(change / 2e-6)
