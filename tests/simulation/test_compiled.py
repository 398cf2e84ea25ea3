import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numba
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.special import jv

from eqsmith.data import Run
from eqsmith.likelihood.simulated.likelihood import Simulated
from eqsmith.likelihood.simulated.record import Record
from eqsmith.model import Domain
from eqsmith.model.stating import read_model
from eqsmith.simulation import simulate
from eqsmith.simulation.compiled import interpreter
from eqsmith.simulation.compiled.interpreter import compiled

T = np.linspace(0, 3, 31)


@pytest.mark.parametrize("rate", [0.7, 5000.0])
def test_lanes_give_the_sensitivities_of_a_closed_form(rate):
    domain = Domain(("x",), "t")
    record = Record.of(domain, [Run({"t": T}, {"x": np.exp(-T)})])
    model = read_model("x_t = k*(a - x)", domain).with_values([rate, 2])
    likelihood = Simulated(record, model).but(tolerance=1e-8)
    (lanes,) = likelihood.lanes(model.values, np.array([[1.0]]))
    decay = np.exp(-rate * T)
    assert_allclose(lanes[:, 0, 0].T, [2 - decay, decay, T * decay, 1 - decay], atol=1e-5)


def test_steering_pulls_a_wrong_model_towards_the_data():
    domain = Domain(("x",), "t")
    record = Record.of(domain, [Run({"t": T}, {"x": T})])
    model = read_model("x_t = a", domain).with_values([0])
    (lanes,) = Simulated(record, model).but(memory=0.2).lanes(model.values, np.zeros((1, 1)))
    assert lanes[-1, 0, 0, 0] == pytest.approx(3 - 0.1 / -np.expm1(-0.5), rel=1e-5)


def test_a_stepped_input_holds_until_its_next_sample(law):
    steps = xr.Dataset({"f": ("t", 1.0 * (np.arange(31) >= 10))}, {"t": T})
    found = simulate(*law({"x_t": {"f": 1}}, inputs="f"), {"x": 0}, [0, 0.95, 1.5], inputs=steps)
    assert_allclose(found.x, [0, 0, 0.5], atol=1e-9)


def test_a_function_that_only_python_knows(law):
    found = simulate(*law({"x_t": {"besselj(1, t)": -1}}), {"x": 1}, T)
    assert_allclose(found.x, jv(0, T), atol=1e-8)


def test_such_a_function_travels_to_other_processes():
    domain = Domain(("x",), "t")
    record = Record.of(domain, [Run({"t": T}, {"x": jv(0, T)})])
    likelihood = Simulated(record, read_model("x_t = -a*besselj(1, t)", domain))
    here = likelihood.rows(np.ones(1), np.ones((1, 1)))
    there = cloudpickle.loads(cloudpickle.dumps(likelihood))
    del likelihood
    assert np.array_equal(there.rows(np.ones(1), np.ones((1, 1))), here)


@pytest.mark.parametrize("space", ["", "x"])
def test_a_failure_of_the_user_s_input_is_no_blow_up(law, space):
    def broken(t, *place):
        if np.max(t) > 2.9:
            raise RuntimeError("the pump is offline")
        return 1.0

    start = xr.DataArray(np.zeros(8), {"x": np.arange(8.0)}) if space else 0
    with pytest.raises(RuntimeError, match="pump"):
        simulate(*law({"u_t": {"f": 1}}, space, "f"), {"u": start}, T, "fixed", {"f": broken})


def test_threads_agree_and_leave_the_warnings_alone(law):
    model = law({"u_t": {"u_xx": 0.1}}, "x")
    start = xr.Dataset({"u": ("x", np.sin(np.arange(9.0)))}, {"x": np.arange(9.0)})
    jobs = [(*model, start, T, "fixed"), (*law({"x_tt": {"x": -1}}), {"x": 1, "x_t": 0}, T)] * 3
    simulate(*jobs[0]), simulate(*jobs[1])  # imports may add filters of their own
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda job: simulate(*job), jobs))
    assert all(one.equals(found[index % 2]) for index, one in enumerate(found))
    assert warnings.filters == filters


def test_code_is_compiled_where_no_cache_can_be_written(monkeypatch):
    def refuse(function):
        raise RuntimeError("cannot cache function: no locator available")

    monkeypatch.setattr(numba.core.dispatcher.Dispatcher, "enable_caching", refuse)
    assert compiled(lambda x: 2 * x)(1.5) == 3


def test_editing_the_interpreter_invalidates_the_cache_of_its_callers(tmp_path):
    callee = shutil.copyfile(interpreter.__file__, tmp_path / "interpreter.py")
    source = callee.read_text(encoding="utf-8")
    (tmp_path / "caller.py").write_text(
        "from interpreter import compiled, get_constant\n"
        "@compiled\n"
        "def call_interpreter(): return get_constant()\n"
        "print(call_interpreter(), call_interpreter.stats.cache_hits.total())\n"
    )
    command = [sys.executable, "-B", tmp_path / "caller.py"]
    for constant, cache_hits in [(1, 0), (1, 1), (2, 0)]:
        definition = f"@inner\ndef get_constant(): return {constant}\n"
        callee.write_text(source + definition, encoding="utf-8")
        assert subprocess.check_output(command, text=True).strip() == f"{constant} {cache_hits}"
