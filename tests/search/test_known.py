import numpy as np
import pytest
import xarray as xr
from scipy.integrate import solve_ivp

import eqsmith
from eqsmith import datasets


def solved(rates, starts, names, end=8.0):
    t = np.linspace(0, end, 200)
    paths = [solve_ivp(lambda _, y: rates(*y), (0, end), s, t_eval=t, rtol=1e-9).y for s in starts]
    runs = [
        xr.Dataset({n: ("t", y) for n, y in zip(names, p, strict=True)}, {"t": t}) for p in paths
    ]
    return datasets.add_noise(runs, 0.005)


def values(result):
    return {name: own.value for name, own in result.outcome.estimate.parameters().items()}


def test_a_known_number_stays_and_the_missing_term_is_added():
    runs = datasets.add_noise(datasets.oscillator(damping=0.3, dt=0.05), 0.02)
    result = eqsmith.discover(runs, known="x_tt = -4*x")
    assert result.equations[0].as_dict() == {"x": -4, "x_t": pytest.approx(-0.3, rel=0.02)}
    assert list(values(result).values()) == [result.equations[0].as_dict()["x_t"]]
    assert not result.doubts


def test_a_wrong_known_number_is_kept_and_doubted():
    runs = datasets.add_noise(datasets.oscillator(dt=0.05), 0.01)
    result = eqsmith.discover(runs, known="x_tt = -3*x", search="library")
    assert result.equations[0].as_dict()["x"] == -3
    assert result.doubts


@pytest.mark.parametrize("law", ["u_t = D*u_xx", "u_t = D*u_xx - u*u_x", "u_t - D*u_xx = 0"])
def test_a_parameter_keeps_its_name(law):
    result = eqsmith.discover(datasets.add_noise(datasets.burgers(), 0.1), known=law)
    assert result.equations[0].as_dict() == pytest.approx({"u_xx": 0.1, "u*u_x": -1}, rel=0.05)
    found = result.outcome.estimate.parameters()["D"]
    assert 0 < abs(found.value - 0.1) < 4 * found.standard_error < 0.01


def test_a_parameter_inside_a_term_is_fitted():
    runs = solved(lambda n: [1.5 * n * (1 - n / 500) - 40], [[60], [200], [900]], "N")
    result = eqsmith.discover(runs, known="N_t = r*N*(1 - N/K)")
    assert sorted(values(result).values()) == pytest.approx([-40, 1.5, 500], rel=0.03)
    assert values(result)["K"] == pytest.approx(500, rel=0.03)


@pytest.mark.parametrize("gain", [1.0, 1.3])
def test_one_name_in_two_equations_is_one_value(gain):
    starts = [[0.9, 0.05], [0.6, 0.2]]
    runs = solved(lambda s, i: [-2 * s * i, 2 * gain * s * i - 0.5 * i], starts, "SI")
    result = eqsmith.discover(runs, known=["S_t = -b*S*I", "I_t = b*S*I"])
    lost, gained = (equation.as_dict()["I*S"] for equation in result.equations)
    assert gained == -lost == values(result)["b"]
    assert any("one parameter" in doubt.message for doubt in result.doubts) == (gain != 1)


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"known": "y_t = -y"}, "which the data lack"),
        ({"known": "x_tt = -4*x", "forbid": "x"}, "contradicts `forbid`"),
        ({"known": "x_tt = -4*x", "target": "x_t"}, "contradicts `target`"),
    ],
)
def test_what_cannot_hold_is_refused(options, match):
    with pytest.raises(eqsmith.InputError, match=match):
        eqsmith.discover(datasets.oscillator(), **options)
