import subprocess
import sys
from types import SimpleNamespace

import pint
import pytest
from eqsmith_units import Units
from eqsmith_units.dimensions import Dimension

import eqsmith
from eqsmith import Constant, Domain, Term, parse_expression, parse_term

FLOW = {"u": "m/s", "x": "m", "t": "s"}
DOMAIN = Domain(("u",), "t", ("x",))


class TestContract(eqsmith.testing.TermFilterContract):
    parts = (Units(), Units(FLOW | {"y": "m"}, ["m**2/s", "1/s"]))


def allows(units, text, target="u_t"):
    term = Term.of(parse_expression(text, DOMAIN, {"k": Constant(1.5)}))
    return units.allows(term, parse_term(target, DOMAIN), DOMAIN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u*u_x", True),
        ("u**2/x", True),
        ("u/t", True),
        ("u_xx", False),
        ("1", False),
        ("Abs(u)*u_x", True),
        ("sign(u)*u*u_x", True),
        ("sqrt(u**3*u_x**2/u)", True),
        ("(u**3)**(1/3)*u_x", True),
        ("u**k*sqrt(u)/x", True),
        ("sin(u)*u*u_x", False),
        ("log(u)*u*u_x", False),
        ("sin(u*t/x)*u*u_x", True),
        ("sin(k*u)*u*u_x", True),
        ("sin(k*t + k)", False),
        ("exp(k*(u + k))*u*u_x", True),
        ("exp(u + k)*u*u_x", False),
        ("u**2*u_x/(k + u)", True),
        ("u*u_x/(k + u)", False),
        ("u**2*u_x/(1 + u)", False),
        ("u*u_x/(1 + k*u)", True),
        ("Max(u - k, 0)*u_x", True),
        ("Max(u, x)*u_x", False),
        ("2**u*u*u_x", False),
        ("u(t - k, x)*u_x", True),
    ],
)
def test_without_constants_only_matching_terms_pass(text, expected):
    assert allows(Units(FLOW), text) is expected


def test_constants_make_up_the_coefficient():
    assert allows(Units(FLOW, {"viscosity": "cm**2/hour"}), "u_xx")
    assert not allows(Units(FLOW, "m**2/s"), "u_xxx")
    assert allows(Units(FLOW, [3 * pint.Unit("km/s")]), "u_xx", target="u_tt")
    assert not allows(Units(FLOW, ["m/s"], degree=1), "u_xx", target="u_tt")
    assert allows(Units({"u": "degree", "x": "m", "t": "s"}, ["m/s**2", "m"]), "sin(u)", "u_tt")


def test_vetoed_terms_are_never_evaluated():
    evaluated = set()

    def discretise(request):
        rows = eqsmith.builtin.FiniteDifference(accuracy=6).discretise(request)

        def column(term):
            evaluated.add(str(term))
            return rows.column(term)

        return SimpleNamespace(weights=rows.weights, samples=rows.samples, column=column)

    result = eqsmith.discover(
        eqsmith.datasets.burgers(nt=64),
        plugins=[Units(FLOW, {"viscosity": "m**2/s"}, degree=1)],
        differentiator=SimpleNamespace(name="spy", discretise=discretise),
    )
    assert result.equations[0].as_dict() == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.01)
    assert {"u_t", "u*u_x", "u_xx"} <= evaluated <= {"u_t", "u*u_x", "u_xx", "u**3"}


def test_units_settle_what_one_soliton_cannot():
    data = eqsmith.datasets.soliton()
    result = eqsmith.discover(data, plugins=[Units(FLOW, {"dispersion": "m**3/s"})])
    assert result.equations[0].as_dict() == pytest.approx({"u*u_x": -6, "u_xxx": -1}, rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"u": "m/s", "t": "s"},), "No unit was given for x"),
        ((None, ["m"]), "No unit was given for u, t, x"),
        ((FLOW | {"u": "furlongs per nonsense"},), "cannot read the unit"),
        ((FLOW, ["m**"]), "cannot read the unit"),
        ((["m", "s"],), "maps names to units"),
        ((FLOW, (), 0), "`degree`"),
    ],
)
def test_bad_units_are_refused(arguments, message):
    with pytest.raises(eqsmith.InputError, match=message):
        eqsmith.discover(eqsmith.datasets.heat(nx=48, nt=40), plugins=[Units(*arguments)])


def test_loading_the_plugin_does_not_import_pint():
    code = "import sys, eqsmith_units as p; p.eqsmith_term_filters(); print('pint' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("m s-1", "m/s"),
        ("kg m-2 s-1", "kg/m**2/s"),
        ("m2.s-2", "m**2/s**2"),
        ("W/m2", "W/m**2"),
        ("cmH2O", "Pa"),
        ("1", ""),
        ("degrees_north", ""),
        ("days since 2000-01-01", "s"),
    ],
)
def test_units_as_netcdf_writes_them(written, meant):
    assert Dimension.of(written) == Dimension.of(pint.Unit(meant))
