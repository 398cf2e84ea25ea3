import pandas as pd
import pytest

from eqsmith.data import read
from eqsmith.data.units import are_equal_units


@pytest.mark.parametrize(
    "spellings",
    [
        ("g/L", "g/l", "g / L", "g L-1", "g·L⁻¹", "g.l^-1", "g*L**-1", "grams per litre"),
        ("µmol/mL", "μmol/ml", "umol/mL", "micromoles/milliliter"),
        ("m/s^2", "m/s²", "m s-2", "m/s/s", "meters/sec2"),
        ("W/(m K)", "W/m/K", "W K-1 m-1"),
        ("1/h", "h-1", "/hr", "1 / Hours"),
        ("°C", "℃", "degC", "deg C", "Celsius", "degrees_Celsius"),
        ("1", "-"),
        ("10^6 cells/mL", "10^6 cells / mL"),
    ],
)
def test_spellings_of_one_unit_are_equal(spellings):
    assert all(are_equal_units(spellings[0], spelling) for spelling in spellings)


@pytest.mark.parametrize(
    "pair",
    [
        ("g/L", "mg/L"),
        ("mM", "mm"),
        ("mS", "ms"),
        ("ms-1", "m s-1"),
        ("m/s", "m s"),
        ("m/s", "m/s2"),
        ("g/g", "mol/mol"),
        ("°C", "K"),
        ("%", "1"),
        ("mg/100mL", "mg/mL"),
        ("10^3 cells", "10^6 cells"),
        ("m^0.5", "m^0.25"),
    ],
)
def test_different_units_are_not_equal(pair):
    assert not are_equal_units(*pair)


def test_runs_may_spell_a_unit_differently():
    runs = [pd.DataFrame({"t": range(9), f"N ({unit})": range(2, 11)}) for unit in ("g/L", "g/l")]
    assert read(runs, time="t").units == {"N": "g/L"}
