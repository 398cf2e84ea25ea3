import numpy as np
import pytest
import xarray as xr
from scipy.integrate import solve_ivp

import eqsmith
from eqsmith.recording import repair


def solve(rates, start, t, names="x", noise=0.0, **solver):
    solver = {"method": "DOP853", "rtol": 1e-10, "atol": 1e-12} | solver
    states = solve_ivp(lambda _, y: rates(*y), (t[0], t[-1]), start, t_eval=t, **solver).y
    rng = np.random.default_rng(len(t))
    fields = {
        name: ("t", y + noise * rng.standard_normal(len(t)))
        for name, y in zip(names, states, strict=False)
    }
    return xr.Dataset(fields, {"t": t})


def repaired(data, **options):
    """The runs that remain, and the new notes as one text."""
    given = eqsmith.read(data, **options)
    observations = repair(given)
    return observations.runs, " ".join(observations.notes[len(given.notes) :])


def discovered(data, **options):
    return eqsmith.discover(data, **options).equations


@pytest.fixture(scope="session", name="solve")
def solve_fixture():
    return solve


@pytest.fixture(scope="session", name="repaired")
def repaired_fixture():
    return repaired


@pytest.fixture(scope="session", name="discovered")
def discovered_fixture():
    return discovered
