import numpy as np
import pytest
import xarray as xr
from scipy.integrate import solve_ivp

X = np.arange(96) * 2 * np.pi / 96
T = np.linspace(0, 3, 61)


def noisy(run, level, seed=0):
    rng = np.random.default_rng(seed)
    return run.map(lambda v: v + level * float(v.std()) * rng.normal(size=v.shape))


def slope(u):
    return np.fft.irfft(1j * np.arange(len(u) // 2 + 1) * np.fft.rfft(u))


def two_bumps(x):
    return 0.05 + 0.07 * np.exp(-(((x - 2) / 0.6) ** 2)) + 0.04 * np.exp(-(((x - 4.4) / 0.6) ** 2))


def medium(seed):
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 5)
    start = sum(np.sin((k + 1) * X + phase) for k, phase in enumerate(phases))
    rate = lambda t, u: slope(two_bumps(X) * slope(u) - 0.5 * u)  # noqa: E731
    u = solve_ivp(rate, (0, T[-1]), start, t_eval=T, rtol=1e-7, atol=1e-9).y.T
    return xr.Dataset({"u": (("t", "x"), u)}, {"t": T, "x": X})


@pytest.fixture(scope="session")
def diffusivity():
    return two_bumps


@pytest.fixture(scope="session")
def media():
    """Two runs at 2% noise, and a clean one that no fit sees."""
    return [noisy(medium(seed), 0.02, seed) for seed in range(2)], medium(2)


@pytest.fixture(scope="session")
def series():
    def make(rate, starts, end, count=400, level=0.02):
        t = np.linspace(0, end, count)
        paths = (solve_ivp(rate, (0, end), s, t_eval=t, rtol=1e-8, atol=1e-10).y for s in starts)
        fields = ({n: ("t", v) for n, v in zip("xy", path, strict=False)} for path in paths)
        return [noisy(xr.Dataset(own, {"t": t}), level, seed) for seed, own in enumerate(fields)]

    return make
