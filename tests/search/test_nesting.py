"""Nested laws through the public search."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from scipy.integrate import solve_ivp

import eqsmith
from eqsmith.datasets import add_noise


def runs(rates, names, starts, end, noise=0.0):
    t = np.linspace(0, end, 300)
    paths = (solve_ivp(rates, (0, end), s, "DOP853", t, rtol=1e-11, atol=1e-12).y for s in starts)
    clean = [
        xr.Dataset({n: ("t", v) for n, v in zip(names, p, strict=False)}, {"t": t}) for p in paths
    ]
    return [add_noise(run, noise, n) for n, run in enumerate(clean)] if noise else clean


def shapes(result):
    return [{term.shape for term in equation.terms} for equation in result.equations]


def constants(result):
    return sorted({c.value for e in result.equations for t in e.terms for c in t.constants})


@pytest.fixture(scope="module")
def decay():
    return runs(lambda t, x: 2.4 * x * np.exp(-0.8 * x) - 0.3 * x, "x", [[0.05], [7]], 8, 0.002)


@pytest.fixture(scope="module")
def found(decay):
    search = eqsmith.Search(decay)
    return search, search.run()


def test_a_constant_inside_a_function_is_found(found):
    assert shapes(found[1]) == [{"x", "x*exp(1.0*x)"}]
    assert constants(found[1]) == pytest.approx([-0.8], rel=0.01)


def test_the_logbook_and_the_hall_of_fame_can_be_read(found):
    search, result = found
    errors = search.logbook.select("error")
    assert min(errors) < errors[0] / 3
    assert "x_t" in search.logbook.select("target")
    hall = list(search.hall_of_fame["x"])
    assert [one.error for one in hall] == sorted(one.error for one in hall)
    assert [one.complexity for one in hall] == sorted(
        (one.complexity for one in hall), reverse=True
    )
    assert shapes(result)[0] in [{term.shape for term in one.genome.terms} for one in hall]


def test_threads_and_a_checkpoint_change_nothing(decay, found, tmp_path):
    random.seed(5)
    before = random.getstate()
    with ThreadPoolExecutor(3) as pool:
        threaded = eqsmith.discover(decay, executor=pool, checkpoint=tmp_path / "search.json")
    replayed = eqsmith.discover(decay, checkpoint=tmp_path / "search.json")
    assert threaded.equations[0].text == replayed.equations[0].text == found[1].equations[0].text
    assert random.getstate() == before


def test_genes_restrict_what_is_nested(decay):
    result = eqsmith.discover(decay, genes=["fields", "rational"], target="x_t")
    assert "/" in result.equations[0].text
    assert not any(name in e.text for e in result.equations for name in ("exp", "sqrt", "tanh"))


def test_terms_share_a_denominator():
    def rates(t, state):
        x, v = state
        return v, -(1.8 * x + 0.7 * x * v**2) / (1 + 0.7 * x**2)

    result = eqsmith.discover(runs(rates, "x", [[2, 0], [0.7, 0]], 12), target="x_tt")
    first, second = result.equations[0].terms
    assert first.factors[-1] == second.factors[-1]
    (constant,) = constants(result)
    assert min(constant, 1 / constant) == pytest.approx(0.7, rel=1e-4)


def test_accelerations_may_be_coupled():
    def rates(t, state):
        a, b, v, w = state
        mass = [[3, np.cos(a - b)], [np.cos(a - b), 1]]
        forces = -(w**2) * np.sin(a - b) - 6 * np.sin(a), v**2 * np.sin(a - b) - 2 * np.sin(b)
        return v, w, *np.linalg.solve(mass, forces)

    result = eqsmith.discover(
        runs(rates, "ab", [[1.3, -0.4, 0, 0], [0.3, 2, 0, 0]], 8), target=["a_tt", "b_tt"]
    )
    first, second = (sorted(map(abs, e.coefficients)) for e in result.equations)
    assert first == pytest.approx([1 / 3, 1 / 3, 2], rel=1e-3)
    assert second == pytest.approx([1, 1, 2], rel=1e-3)


def test_an_exact_law_beats_a_short_one_that_is_close():
    def rates(t, state):
        z = complex(*state)
        change = (0.3 + 3j) * z - (1 + 0.4j) * abs(z) ** 2 * z
        return change.real, change.imag

    result = eqsmith.discover(runs(rates, "xy", [[0.08, 0]], 12))
    assert shapes(result) == [{"x", "y", "x**3", "x**2*y", "x*y**2", "y**3"}] * 2


def test_white_noise_gets_little_search():
    t = np.arange(400.0)
    search = eqsmith.Search(
        xr.Dataset({"x": ("t", np.random.default_rng(0).normal(size=400))}, {"t": t})
    )
    assert search.run().doubts
    assert len({entry["epoch"] for entry in search.logbook if "new" in entry}) <= 2


def test_a_broken_mutation_is_reported(decay):
    class Broken(eqsmith.Primitive):
        def mutations(self):
            return [lambda terms, rng: 1 / 0]

    with pytest.warns(RuntimeWarning, match="could not mutate"):
        result = eqsmith.discover(decay, plugins=[Broken("erf(z)")], target="x_t")
    assert shapes(result) == [{"x", "x*exp(1.0*x)"}]


def test_the_front_keeps_equations_simpler_than_the_answer():
    result = eqsmith.discover(add_noise(eqsmith.datasets.burgers(nt=64, nx=128), 0.2))
    assert min(len(entry.equation.terms) for entry in result.front) < 2
