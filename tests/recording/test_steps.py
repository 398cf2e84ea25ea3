import numpy as np
import pytest
import xarray as xr
from scipy import signal

import eqsmith
from eqsmith.evaluation.patches import make_patches
from eqsmith.evaluation.steps import is_stepped

T = np.linspace(0, 20, 400)
RNG = np.random.default_rng(0)
STAIRS = np.repeat(RNG.uniform(-1, 1, 10), 40)

STEPPED = {
    "constant": np.full(400, 0.3),
    "one step": 1.0 * (T > 7),
    "stairs": STAIRS,
    "noisy stairs": STAIRS + 0.005 * RNG.standard_normal(400),
    "with holes": np.where(RNG.random(400) < 0.1, np.nan, STAIRS),
    "binary at every sample": RNG.choice([-1.0, 1.0], 400),
    "held for two samples": np.repeat(RNG.standard_normal(200), 2),
    "pulses on a sine": np.where(np.arange(400) % 150 == 40, 20, np.sin(T)),
    "one heater on a rod": np.outer(STAIRS, [0, 0, 1, 0]),
}
SMOOTH = {
    "sine": np.sin(T),
    "ramp": T,
    "noise": RNG.standard_normal(400),
    "rectified": np.sin(T).clip(0),
    "coarsely read": np.sin(T / 8).round(2),
    "sawtooth": T % 5,
    "pulse": np.exp(-((T - 5) ** 2)),
    "missing": np.full(400, np.nan),
}


@pytest.mark.parametrize("name", [*STEPPED, *SMOOTH])
def test_steps_are_told_from_smooth_inputs(name):
    assert is_stepped((STEPPED | SMOOTH)[name]) == (name in STEPPED)


def test_steps_are_exact_and_hold_from_their_sample():
    x, kept = [0.0], np.exp(-0.8 * T[1])
    for level in STAIRS[:-1]:
        x.append(kept * x[-1] + (1 - kept) * 1.5 / 0.8 * level)
    noisy = x + np.random.default_rng(1).normal(0, 0.002, 400)
    result = eqsmith.discover({"t": T, "x": noisy, "f": STAIRS}, inputs="f")
    assert result.equations[0].as_dict() == pytest.approx({"x": -0.8, "f": 1.5}, rel=0.003)
    assert result.noise["f"] < 1e-6


def test_pulses_on_a_varying_input_drive_the_field() -> None:
    forcing = STEPPED["pulses on a sine"]
    decay = np.exp(-0.8 * T[1])
    x = signal.lfilter([0, (1 - decay) * 1.5 / 0.8], [1, -decay], forcing)
    data = {"t": T, "x": x + np.random.default_rng(1).normal(0, 0.002, 400), "f": forcing}
    for result in (eqsmith.discover(data, inputs="f"), eqsmith.fit("x_t = b*f - k*x", data)):
        assert result.equations[0].as_dict() == pytest.approx({"x": -0.8, "f": 1.5}, rel=0.01)
        assert "left out" not in " ".join(result.notes)


def test_a_spike_in_an_input_without_a_response_is_an_outlier() -> None:
    x = 2 * np.exp(-T) + (np.sin(T) - np.cos(T)) / 2
    observations = eqsmith.read({"t": T, "x": x, "f": STEPPED["pulses on a sine"]}, inputs="f")
    (patch,) = make_patches(observations)
    assert patch.outliers == 3
    assert patch.fields["f"] == pytest.approx(np.sin(T), abs=1e-3)


def test_an_input_may_be_constant_within_each_run():
    runs = [
        {"t": T, "c": (1 + 9 * k) * np.exp(-k * T), "k": np.full(400, k)} for k in (0.1, 0.2, 0.35)
    ]
    assert eqsmith.discover(runs, inputs="k").equations[0].as_dict() == pytest.approx({"c*k": -1})


def test_a_constant_input_on_a_grid_has_no_derivative():
    t, x = np.linspace(0, 2, 40), np.linspace(0, 6, 64)
    runs = []
    for k in (0.1, 0.2, 0.35):
        u = sum(np.exp(-k * n**2 * t[:, None]) * np.sin(n * x + n) for n in (1, 2, 3))
        runs.append(
            xr.Dataset({"u": (("t", "x"), u), "k": (("t", "x"), 0 * u + k)}, {"t": t, "x": x})
        )
    result = eqsmith.discover(runs, inputs="k", require="k*u_xx")
    assert result.equations[0].as_dict() == pytest.approx({"k*u_xx": 1}, rel=1e-3)
    assert result.diagnostics["u"].misfit < 10
