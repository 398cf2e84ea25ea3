"""The figures of the EPDE paper, on the project's own data."""

from functools import cache

import numpy as np
import pytest

import eqsmith
from eqsmith import datasets
from eqsmith.builtin import FiniteDifference

LAWS = {
    "wave": ("u_tt", {"u_xx": 0.25}),
    "burgers": ("u_t", {"u*u_x": -1, "u_xx": 0.1}),
    "kdv": ("u_t", {"u*u_x": -6, "u_xxx": -1}),
}


@cache
def data(name):
    return datasets.DATASETS[name]()


def coefficient_error(result, name):
    """The largest relative one, or infinity if the terms are wrong."""
    (equation,), (target, law) = result.equations, LAWS[name]
    found = equation.as_dict()
    if str(equation.target) != target or found.keys() != law.keys():
        return np.inf
    return max(abs(found[term] / value - 1) for term, value in law.items())


@pytest.mark.parametrize("name", LAWS)
def test_the_preset_finds_the_law_for_nine_seeds_of_ten(name):
    results = [eqsmith.discover(data(name), preset="epde", seed=seed) for seed in range(10)]
    assert sum(coefficient_error(result, name) < 0.002 for result in results) >= 9


@pytest.mark.parametrize("share", [1.0, 0.5, 0.3, 0.2, 0.1])
@pytest.mark.parametrize("name", ["burgers", "kdv"])
def test_default_settings_keep_the_law_on_part_of_the_time_range(name, share):
    part = data(name).isel(t=slice(round(share * data(name).sizes["t"])))
    result = eqsmith.discover(part)
    assert coefficient_error(result, name) < 0.01, str(result)


@pytest.mark.parametrize("accuracy", [2, 4])
@pytest.mark.parametrize(("name", "size"), [("wave", 80), ("burgers", 192), ("kdv", 256)])
def test_the_error_falls_at_the_order_of_the_differences(name, size, accuracy):
    differences = FiniteDifference(accuracy=accuracy, form="frames")
    grids = [datasets.DATASETS[name](nx=n, nt=n) for n in (size, 2 * size)]
    results = [eqsmith.discover(grid, preset="epde", differentiator=differences) for grid in grids]
    coarse, fine = (coefficient_error(result, name) for result in results)
    assert np.log2(coarse / fine) == pytest.approx(accuracy, abs=0.3)


def test_a_free_target_gives_each_field_of_a_system_its_own_law():
    x, y = eqsmith.discover(datasets.lotka_volterra(), preset="epde").equations
    assert x.as_dict() == pytest.approx({"x": 1.1, "x*y": -0.4}, rel=0.002)
    assert y.as_dict() == pytest.approx({"y": -0.4, "x*y": 0.1}, rel=0.002)


def test_a_given_target_stays_the_left_side():
    result = eqsmith.discover(data("burgers"), preset="epde", target="u_xx", terms=["u_t"])
    assert str(result.equations[0].target) == "u_xx"
    assert result.equations[0].as_dict() == pytest.approx({"u_t": 10, "u*u_x": 10}, rel=0.002)
