"""Find what was not measured: a hidden state, a dead time, and a rate that differs by subject."""

from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr
from scipy.integrate import odeint

import eqsmith


def measured(
    name: str, rates: Callable[..., object], start: Sequence[float], t: np.ndarray, *args: float
) -> xr.Dataset:
    """Only the first state, with a little noise."""
    values = odeint(rates, start, t, args, hmax=t[1])[:, 0]
    return eqsmith.datasets.add_noise(xr.Dataset({name: ("t", values)}, {"t": t}), 0.003)


def epidemic(y: np.ndarray, t: float) -> list[float]:
    infected, susceptible = y
    return [0.5 * susceptible * infected - 0.2 * infected, -0.5 * susceptible * infected]


days = np.linspace(0, 50, 41)
outbreaks = [measured("I", epidemic, [0.01, share], days) for share in (1, 1.3, 0.9)]
print(*eqsmith.discover(outbreaks).equations, sep="\n")  # h is the susceptible, up to a scale

seconds, power = np.arange(48.0), np.repeat([0, 1, 0.3, 0.8], 12)
heater = measured("T", lambda y, t: 2 * power[int(np.clip(t - 3, 0, 47))] - 0.4 * y, [0], seconds)
print(*eqsmith.discover(heater.assign(f=("t", power)), inputs="f").equations)  # f(t - 3)

weeks = np.linspace(0, 10, 7)
plots = [measured("n", lambda y, t, r: r * y - 0.1 * y**2, [r], weeks, r) for r in (0.5, 0.9, 1.2)]
growth = eqsmith.discover(plots, per_run=True)
print(growth.model, growth.parameters["c1"].by_run)
