import pickle

import pytest
import sympy

from eqsmith.errors import InputError
from eqsmith.model import Coordinate, Domain, Equation, Field, parse_term
from eqsmith.model.stating import read_model
from eqsmith.results.typesetting import latex

LONG = Domain(("conc",), "Time", ("theta",))
CONC = sympy.Function("conc")(*sympy.symbols("Time theta"))


@pytest.mark.parametrize("text", ["conc_tttheta", "conc_thetatt", CONC.diff("Time", 2, "theta")])
def test_time_is_written_t_whatever_it_is_called(text):
    term = parse_term(text, LONG)
    assert term.as_field == Field("conc", ("Time", "Time", "theta"))
    assert str(term) == str(pickle.loads(pickle.dumps(term))) == "conc_tttheta"
    assert latex([Equation(term, (), ())]) == r"\mathrm{conc}_{tt{\theta}} = 0"


def test_t_stands_for_the_time_itself():
    for name in ("t", "Time"):
        assert parse_term(name, LONG).expression == Coordinate("Time")


@pytest.mark.parametrize("time", ["Time", "Elapsed_Time"])
@pytest.mark.parametrize("suffix", ["{0}", "{0}{0}", "t{0}", "x{0}"])
def test_the_name_of_the_time_axis_is_refused_as_a_subscript(time, suffix):
    domain, name = Domain(("u",), time, ("x",)), f"u_{suffix.format(time)}"
    with pytest.raises(InputError, match="written as u_t"):
        parse_term(name, domain)
    for model in (f"{name} = -k*u", f"u_ttt = -k*u - {name}"):
        with pytest.raises(InputError, match=f"write {time} as t"):
            read_model(model, domain)


def test_a_sympy_model_differentiates_by_the_name_of_the_time_axis():
    model = read_model(sympy.Eq(CONC.diff("Time"), -sympy.Symbol("k") * CONC), LONG)
    assert str(model.laws[0]).startswith("conc_t = ")
    assert model.names == ("k",)


@pytest.mark.parametrize(
    "domain", [Domain(("u",), "age", ("t",)), Domain(("u", "u_t"), "age")], ids=["axis", "field"]
)
def test_the_long_name_stays_where_t_means_something_else(domain):
    assert str(parse_term("u_age", domain)) == "u_age"
    assert parse_term("u_t", domain) != parse_term("u_age", domain)


def test_a_former_time_axis_has_its_own_name_again():
    assert str(parse_term("conc_Time", Domain(LONG.fields, "theta", (LONG.time,)))) == "conc_Time"
