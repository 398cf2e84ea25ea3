import numpy as np
import pytest
import xarray as xr

import eqsmith
from eqsmith.datasets import add_noise


def law(result):
    (equation,) = result.equations
    return equation.as_dict()


@pytest.fixture(scope="module")
def heat():
    t, x = np.linspace(0, 1, 20), np.arange(24) * 2 * np.pi / 24
    u = sum(
        np.exp(-0.1 * (a * a + b * b) * t)[:, None, None] * np.sin(a * x[:, None] + b * x + a)
        for a, b in [(1, 0), (0, 2), (2, -1), (1, 1), (3, 1)]
    )
    return xr.Dataset({"u": (("t", "x", "y"), u)}, {"t": t, "x": x, "y": x})


@pytest.mark.parametrize("keyword", ["terms", "require"])
def test_a_law_is_not_its_own_rival(heat, keyword):
    result = eqsmith.discover(heat, **{keyword: ["laplacian(u)"]})
    assert law(result) == pytest.approx({"laplacian(u)": 0.1}, rel=0.01)
    assert not result.doubts
    assert not result.relations


def test_a_stated_operator_is_fitted_saved_and_simulated(heat, tmp_path):
    result = eqsmith.fit("u_t = D*laplacian(u)", heat)
    result.save(tmp_path / "heat.json")
    reopened = eqsmith.load(tmp_path / "heat.json")
    assert reopened.parameters["D"].value == pytest.approx(0.1, rel=0.01)
    assert r"\nabla^{2} u" in reopened.to_latex()
    assert reopened.validate(heat).relative_error["u"] < 0.01


def test_a_flux_form_is_found_unless_it_is_forbidden():
    x = np.arange(96) * 2 * np.pi / 96
    start = xr.Dataset({"u": ("x", 1 + 0.4 * np.sin(x) + 0.3 * np.cos(3 * x + 1))}, {"x": x})
    stated = eqsmith.Domain(("u",), "t", ("x",))
    terms = tuple(eqsmith.parse_term(text, stated) for text in ("u*u_xx", "u_x**2"))
    equation = eqsmith.Equation(eqsmith.parse_term("u_t", stated), terms, (0.1, 0.1))
    from eqsmith.simulation import simulate

    data = simulate([equation], stated, start, np.linspace(0, 2, 50))
    assert law(eqsmith.discover(data)) == pytest.approx({"div(u*grad(u))": 0.1}, rel=0.01)
    apart = eqsmith.discover(data, forbid=["div(u*grad(u))"])
    assert law(apart) == pytest.approx(equation.as_dict(), rel=0.01)


@pytest.mark.parametrize(("name", "value"), [("annulus", 0.07), ("disc", 0.07), ("globe", 0.02)])
def test_diffusion_on_curvilinear_axes(curved, name, value):
    result = eqsmith.discover(add_noise(curved[name], 0.01))
    assert law(result) == pytest.approx({"laplacian(u)": value}, rel=0.02)


def test_a_geometry_can_be_named(curved):
    data = curved["annulus"].rename(r="a", theta="b")
    result = eqsmith.fit("u_t = D*laplacian(u)", data, geometry="polar")
    assert result.parameters["D"].value == pytest.approx(0.07, rel=0.01)
    with pytest.raises(eqsmith.InputError, match="has 3 space axes"):
        eqsmith.discover(data, geometry="spherical")
