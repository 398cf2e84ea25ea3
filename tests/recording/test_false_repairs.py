"""Records without artefacts, which no repair may change, and similar records with artefacts."""

from collections.abc import Callable

import numpy as np
import pytest
from scipy import signal, special

import eqsmith
from eqsmith.model import Array
from eqsmith.recording import repair
from eqsmith.recording.finding import compute_rounding_step

T = np.linspace(0, 1, 200)
CURVES = {
    "logistic": special.expit(40 * T - 12),
    "gompertz": 1e-8 ** np.exp(-15 * T),
    "ignition": 1 / (1 + special.lambertw(99 * np.exp(99 - 200 * T)).real),
    "saturation": np.tanh(12 * T),
    "plateaus": np.tanh(6 * np.sin(20 * T)),
    "stiff transient": np.exp(-4 * T) - np.exp(-300 * T),
    "spikes": np.exp(7 * np.cos(25 * T) - 7),
    "growing oscillation": np.sin(70 * T) * special.expit(40 * T - 14),
}


def round_significant(values: Array, digit_count: int) -> Array:
    return np.array([float(f"{value:.{digit_count}g}") for value in values])


def add_noise(values: Array, deviation: float) -> Array:
    return values + np.random.default_rng(0).normal(0, deviation, len(values))


MEASUREMENTS: dict[str, Callable[[Array], Array]] = {
    "exact": lambda values: values,
    "3 decimals": lambda values: values.round(3),
    "5 decimals": lambda values: values.round(5),
    "3 digits": lambda values: round_significant(values, 3),
    "low noise": lambda values: add_noise(values, 0.003),
    "high noise": lambda values: add_noise(values, 0.03),
    "noise below rounding": lambda values: add_noise(values, 2e-4).round(3),
}


def get_repair_notes(fields: dict[str, Array]) -> str:
    """Return the notes of `repair` on `fields`, of which `f` is an input."""
    t = np.linspace(0, 1, len(fields["x"]))
    observations = eqsmith.read({"t": t, **fields}, inputs=[name for name in fields if name == "f"])
    return " ".join(repair(observations).notes[len(observations.notes) :])


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("measurement", MEASUREMENTS)
def test_true_dynamics_are_not_repaired(curve: str, measurement: str) -> None:
    assert not get_repair_notes({"x": MEASUREMENTS[measurement](CURVES[curve])})


@pytest.mark.parametrize("height", [8, 100, -250])
def test_input_pulses_are_kept(height: float) -> None:
    forcing = 1 + 0.5 * np.sin(30 * T)
    forcing[[40, 120]] = height
    response = signal.lfilter([0, 0.1], [1, -0.9], forcing)
    assert not get_repair_notes({"x": add_noise(response, 0.003), "f": forcing})


@pytest.mark.parametrize("code", [999, -999999, -32768, 9.9e37])
def test_a_conventional_code_in_an_input_is_removed(code: float) -> None:
    forcing = 1 + 0.5 * np.sin(30 * T)
    forcing[[40, 120]] = code
    assert "code" in get_repair_notes({"x": np.cos(30 * T), "f": forcing})


def test_rounding_steps_are_not_doses() -> None:
    notes = get_repair_notes({"x": special.expit(np.linspace(-12, 30, 1500)).round(1)})
    assert "cut" not in notes


def test_thinning_keeps_a_fast_transient() -> None:
    t = np.linspace(0, 1, 800)
    assert not get_repair_notes({"x": (np.exp(-t) - np.exp(-300 * t)).round(2)})


@pytest.mark.parametrize("measurement", ["exact", "3 decimals", "3 digits", "low noise"])
def test_artefacts_are_found_in_rounded_records(measurement: str) -> None:
    measure = MEASUREMENTS[measurement]
    assert "clipped" in get_repair_notes({"x": measure(np.sin(20 * T)).clip(max=0.7)})
    assert "waits" in get_repair_notes({"x": measure(np.cos(15 * (T - 0.3).clip(0)))})
    assert "repeats" in get_repair_notes({"x": measure(np.sin(20 * T))[np.arange(500) * 2 // 5]})


def test_a_stop_in_finite_time_is_found() -> None:
    assert "stops dead" in get_repair_notes({"x": (0.7 - T).clip(0) ** 2})


def test_rounding_step() -> None:
    values = 50 * np.exp(-8 * T)
    assert compute_rounding_step(values) < 1e-12
    assert compute_rounding_step(values.round(2)) == pytest.approx(0.01)
    assert compute_rounding_step(round_significant(values, 3)) == pytest.approx(0.1)
    assert compute_rounding_step(round_significant(values, 3), 0.5) == pytest.approx(0.001)
