import json

import numpy as np
import pytest
import xarray as xr
from eqsmith_nonlocal import Convolutions, Dispersion, Memories, eqsmith_operators
from scipy.integrate import solve_ivp

import eqsmith
from eqsmith import testing
from eqsmith.datasets import add_noise

X = np.arange(128) * 20 / 128
K = 2 * np.pi * np.fft.rfftfreq(128, X[1])
WAVES = sum(
    a * np.sin(n * np.pi * X / 10 + n * n) for n, a in [(1, 1), (2, 0.6), (3, 0.5), (5, 0.3)]
)


def filtered(u, symbol):
    return np.fft.irfft(np.fft.rfft(u) * symbol)


def solved(rate, start, end):
    t = np.linspace(0, end, 100)
    u = solve_ivp(lambda _, u: rate(u), (0, end), start, t_eval=t, rtol=1e-8, atol=1e-9).y
    return xr.Dataset({"u": (("t", "x"), u.T)}, {"t": t, "x": X})


def law(result):
    """Coefficients by term, with each fitted constant written as 1.0; and those constants."""
    (equation,) = result.equations
    shapes = [term.shape for term in equation.terms]
    constants = [constant.value for term in equation.terms for constant in term.constants]
    return dict(zip(shapes, equation.coefficients, strict=True)), constants


def reopened(result, tmp_path):
    result.save(tmp_path / "result.json")
    return eqsmith.load(tmp_path / "result.json")


@pytest.fixture(scope="module")
def benjamin_ono():
    return solved(lambda u: -u * filtered(u, 1j * K) - filtered(u, 1j * K * K), WAVES / 2, 5)


@pytest.fixture(scope="module")
def dispersive(benjamin_ono):
    return eqsmith.discover(add_noise(benjamin_ono, 0.01), plugins=[Dispersion()])


@pytest.fixture(scope="module")
def remembering():
    t = np.linspace(0, 60, 1500)

    def rate(t, y):
        return [np.sin(1.3 * t) + np.sin(0.5 * t) - 0.3 * y[0] - 2 * y[1], y[0] - y[1] / 1.5]

    x = solve_ivp(rate, (0, 60), [1, 0], t_eval=t, rtol=1e-9, atol=1e-10).y[0]
    return xr.Dataset({"x": ("t", x), "f": ("t", np.sin(1.3 * t) + np.sin(0.5 * t))}, {"t": t})


class TestOperators(testing.OperatorContract):
    parts = eqsmith_operators()

    def formulas(self, part):
        constant = "" if part.name == "hilbert" else ", 0.7"
        return [f"{part.name}(u{constant})", f"u*{part.name}(u**2{constant})"]


class TestGenes(testing.GeneTypeContract):
    parts = (Dispersion(), Convolutions(), Memories())


def test_benjamin_ono_is_found_reopened_and_simulated(dispersive, benjamin_ono, tmp_path):
    assert law(dispersive)[0] == pytest.approx({"u*u_x": -1, "hilbert(u_xx)": -1}, rel=0.01)
    result = reopened(dispersive, tmp_path)
    assert r"\mathcal{H} u_{xx}" in result.to_latex()
    assert result.validate(benjamin_ono).relative_error["u"] < 0.02


def test_a_result_names_the_package_that_it_lacks(dispersive, benjamin_ono, tmp_path):
    dispersive.save(path := tmp_path / "result.json")
    path.write_text(json.dumps(json.loads(path.read_text())).replace('"hilbert"', '"riesz"'))
    result = eqsmith.load(path)
    assert "riesz(u_xx)" in str(result)
    with pytest.raises(eqsmith.InputError, match="'eqsmith-nonlocal', which is not installed"):
        result.simulate(benjamin_ono.isel(t=0), [0, 1])


@pytest.mark.parametrize("flaw", ["hole", "gap", "repeated end"])
def test_values_are_right_on_flawed_grids(benjamin_ono, flaw):
    data = benjamin_ono
    if flaw == "repeated end":
        data = xr.concat([data, data.isel(x=[0]).assign_coords(x=[20.0])], "x")
    else:
        data = data.where((abs(data.t - 2.5) > 0.5) | (abs(data.x - 9) > 2) & (flaw == "hole"))
    wanted = pytest.approx({"u*u_x": -1, "hilbert(u_xx)": -1}, rel=2e-3)
    assert law(eqsmith.discover(data, require=["hilbert(u_xx)"]))[0] == wanted
    assert law(eqsmith.fit("u_t = a*u*u_x + b*hilbert(u_xx)", data))[0] == wanted


def test_a_missing_band_is_refused(benjamin_ono):
    with pytest.raises(eqsmith.InputError, match="needs the whole of x"):
        eqsmith.discover(benjamin_ono.where(abs(benjamin_ono.x - 9) > 2), terms=["hilbert(u)"])


def test_a_neural_field_is_found_reopened_and_simulated(tmp_path):
    kernel = np.exp(-((0.8 * K) ** 2) / 2)
    data = solved(lambda u: -u + 2 * filtered(1 / (1 + np.exp(4 * (0.6 - u))), kernel), WAVES, 4)
    result = eqsmith.discover(add_noise(data, 0.002), plugins=[Convolutions()])
    terms, constants = law(result)
    assert sorted(terms.values()) == pytest.approx([-1, 2], rel=0.02)
    assert constants == pytest.approx([4, 0.6, 0.8], rel=0.02)
    assert reopened(result, tmp_path).validate(data).relative_error["u"] < 0.01


def test_a_fractional_power_is_fitted():
    data = solved(lambda u: -0.3 * filtered(u, K**1.4), WAVES, 4)
    terms, constants = law(eqsmith.discover(data, genes=["default", "dispersion"]))
    assert terms == pytest.approx({"fractional_laplacian(u, 1.0)": -0.3}, rel=0.01)
    assert constants == pytest.approx([0.7], rel=0.01)


def test_a_memory_is_right_across_a_gap(remembering, tmp_path):
    data = remembering.where(abs(remembering.t - 22) > 2)
    result = eqsmith.discover(data, inputs="f", plugins=[Memories(longest=2)], target="x_t")
    terms, constants = law(result)
    assert terms == pytest.approx({"x": -0.3, "f": 1, "memory(x, 1.0)": -2}, rel=0.01)
    assert constants == pytest.approx([1.5], rel=0.01)
    result = reopened(result, tmp_path)
    assert result.validate(remembering).relative_error["x"] < 0.01
    mean = result.predict(remembering.isel(t=slice(100)), remembering.t, remembering[["f"]]).mean
    assert float(abs(mean.x - remembering.x).max()) < 0.02


def test_a_stated_memory_is_fitted(remembering):
    result = eqsmith.fit("x_t = f - a*x - b*memory(x, tau)", remembering)
    found = {name: own.value for name, own in result.parameters.items()}
    assert found == pytest.approx({"a": 0.3, "b": 2, "tau": 1.5}, rel=0.01)
