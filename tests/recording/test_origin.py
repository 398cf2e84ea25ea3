import dask.array
import numpy as np
import pytest
import xarray as xr

import eqsmith
from eqsmith import Domain, Equation, parse_term
from eqsmith.model import Uncertainty
from eqsmith.recording import Origin

T = np.linspace(0, 15, 400)


@pytest.mark.parametrize("offset", [300, -5000, 101325])
def test_an_offset_changes_no_term(solve, discovered, offset):
    data = solve(lambda x, v: (v, -2 * x - 0.2 * v - 1.5 * x**3), [1.5, 0], T)
    (equation,) = discovered(data + offset)
    away = f"x {'-' if offset > 0 else '+'} {abs(offset)}"
    assert equation.as_dict() == pytest.approx(
        {"x_t": -0.2, away: -2, f"({away})**3": -1.5}, rel=1e-3
    )


def test_a_law_about_zero_gains_no_constant(solve, discovered):
    (equation,) = discovered(solve(lambda x: [-0.01 * x], [100], T, noise=0.03))
    assert equation.as_dict() == pytest.approx({"x": -0.01}, rel=0.01)


def test_a_kept_field_is_not_centred():
    data = eqsmith.read({"t": T, "x": 300 + np.sin(T), "y": 500 + np.cos(T)})
    assert Origin.of(data, keep=["x"]).offsets == pytest.approx({"y": 500})


def test_errors_follow_the_coefficients():
    data = eqsmith.read({"t": T, "x": 300 + np.sin(T)})
    target, *terms = (parse_term(text, data.domain) for text in ("x_t", "1", "x"))
    errors = tuple(Uncertainty(0.01, (c - 0.02, c + 0.02), abs(c) / 0.01) for c in (1, -2))
    restored = Origin.of(data).restored(Equation(target, tuple(terms), (1, -2), errors))
    assert str(restored) == "x_t = -2.000*(x - 300.5)"
    assert restored.uncertainties[0].interval == pytest.approx((-2.02, -1.98), abs=0.003)


@pytest.mark.parametrize(("offset", "digits"), [(0, range(4, 5)), (273.15, range(7, 11))])
def test_printed_digits_keep_the_sum_of_terms_that_cancel(offset, digits):
    x, domain = offset + 2 + np.sin(T), Domain(("x",), "t")
    target, *terms = (parse_term(text, domain) for text in ("x_t", "1", "x", "x**2"))
    law = np.polynomial.Polynomial.fromroots([offset + 0.1, offset + 2]) / 3
    origin = Origin.of(eqsmith.read({"t": T, "x": x}), keep=["x"])
    equation = origin.restored(Equation(target, tuple(terms), tuple(law.coef)))
    retyped = np.polynomial.Polynomial([float(format(c, equation.number_format)) for c in law.coef])
    assert equation.digits in digits
    assert format(law.coef[0], equation.number_format) in str(equation)
    assert retyped(x) == pytest.approx(law(x), abs=0.005)


def test_a_lazy_field_stays_lazy(discovered):
    t, x = np.linspace(0, 2, 60), np.linspace(0, 6, 64)
    u = 1000 + sum(np.exp(-0.1 * k**2 * t[:, None]) * np.sin(k * x + k) for k in (1, 2, 3))
    lazy = xr.Dataset({"u": (("t", "x"), dask.array.from_array(u, 30))}, {"t": t, "x": x})
    data = eqsmith.read(lazy)
    field = Origin.of(data).centred(data).runs[0].fields["u"]
    assert not isinstance(field, np.ndarray)
    assert np.abs(np.asarray(field[:5])).max() < 4
    assert discovered(lazy)[0].as_dict() == pytest.approx({"u_xx": 0.1}, rel=1e-3)
