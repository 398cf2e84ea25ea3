"""White noise, and data with too few samples to test an equation."""

import numpy as np
import pytest
import xarray as xr

import eqsmith
from eqsmith import DoubtKind, InputError
from eqsmith.evaluation.whiteness import is_white_noise


def make_noise(sizes: dict[str, int], seed: int, fields: str = "u") -> xr.Dataset:
    rng = np.random.default_rng(seed)
    return xr.Dataset(
        {name: (tuple(sizes), rng.standard_normal(tuple(sizes.values()))) for name in fields},
        {axis: np.linspace(0, 4 if axis == "t" else 20, size) for axis, size in sizes.items()},
    )


def make_decays(time_count: int, run_count: int) -> list[dict[str, np.ndarray]]:
    t = 0.5 * np.arange(time_count)
    return [{"t": t, "x": (index + 1) * np.exp(-0.7 * t)} for index in range(run_count)]


def get_no_law_fields(result: eqsmith.Result) -> set[str]:
    return {doubt.field for doubt in result.doubts if doubt.kind == DoubtKind.NO_LAW}


@pytest.mark.parametrize(
    ("sizes", "seed", "fields"),
    [
        ({"t": 80, "x": 128}, 0, "u"),
        ({"t": 80, "x": 128}, 1, "u"),
        ({"t": 101, "x": 256}, 10, "u"),
        ({"t": 30, "x": 24, "y": 24}, 13, "u"),
        ({"x": 48, "y": 48}, 12, "uv"),
        ({"t": 30}, 0, "u"),
        ({"t": 20}, 0, "uv"),
    ],
)
def test_white_noise_has_no_law(sizes: dict[str, int], seed: int, fields: str) -> None:
    result = eqsmith.discover(make_noise(sizes, seed, fields))
    assert get_no_law_fields(result) == set(fields)
    assert all(model.probability < 0.01 for model in (result, *result.alternatives))


def test_whiteness_ignores_a_constant_pattern_and_detects_a_weak_wave() -> None:
    data = make_noise({"t": 60, "x": 80}, 0, "uv")
    data["u"] += 5 * np.sin(data.x)
    data["v"] += 0.3 * np.sin(data.x - 3 * data.t)
    observations = eqsmith.read(data.where(np.random.default_rng(1).random((60, 80)) > 0.1))
    assert is_white_noise(observations, "u")
    assert not is_white_noise(observations, "v")


@pytest.mark.parametrize(("time_count", "run_count"), [(2, 1), (3, 1), (2, 2)])
def test_too_few_samples_are_refused(time_count: int, run_count: int) -> None:
    with pytest.raises(InputError, match=f"x has {time_count * run_count} in {run_count} run"):
        eqsmith.discover(make_decays(time_count, run_count))


@pytest.mark.parametrize(("time_count", "run_count"), [(4, 1), (3, 2)])
def test_short_runs_are_searched(time_count: int, run_count: int) -> None:
    (equation,) = eqsmith.discover(make_decays(time_count, run_count)).equations
    assert equation.as_dict() == pytest.approx({"x": -0.7}, rel=0.01)
