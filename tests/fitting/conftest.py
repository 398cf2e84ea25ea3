import numpy as np
import pytest
import xarray as xr
from scipy.integrate import solve_ivp


def solution(rates, start, t, names, noise=0.0, seed=0):
    """The first fields of an ODE's solution, with noise as a share of their spread."""
    solved = solve_ivp(rates, (t[0], t[-1]), start, "LSODA", t, rtol=1e-10, atol=1e-12).y
    rng = np.random.default_rng(seed)
    noisy = solved + noise * solved.std(axis=1, keepdims=True) * rng.standard_normal(solved.shape)
    return xr.Dataset({n: ("t", y) for n, y in zip(names, noisy, strict=False)}, {"t": t})


@pytest.fixture(scope="session")
def solve():
    return solution


@pytest.fixture(scope="session")
def growth():
    def rates(t, y):
        return 0.8 * y * (1 - y / 500)

    t = np.linspace(0, 14, 40)
    return [solution(rates, [start], t, "N", 0.02, start) for start in (3, 40)]


@pytest.fixture(scope="session")
def infected():
    def rates(t, y):
        return [0.5 * y[1] * y[0] - 0.2 * y[0], -0.5 * y[1] * y[0]]

    t = np.linspace(0, 50, 101)
    return [solution(rates, [0.01, s], t, "I", 0.01, i) for i, s in enumerate((1, 1.3, 0.9))]
