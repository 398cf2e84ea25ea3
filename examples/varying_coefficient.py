"""A spring stiffens during the record. The search reports the step, and its time."""

import numpy as np
from scipy.integrate import solve_ivp

import eqsmith


def spring(t: float, state: np.ndarray) -> tuple[float, float]:
    x, v = state
    return v, -(1.0 if t < 23 else 1.8) * x - 0.04 * v


t = np.linspace(0, 50, 500)
path = solve_ivp(spring, (0, 50), [1, 0], t_eval=t, rtol=1e-8).y
x, v = path + 0.01 * np.random.default_rng(0).normal(size=path.shape)

result = eqsmith.discover({"t": t, "x": x, "v": v})
print(result)
print(result.functions["f"].sel(t=[10, 40], method="nearest"))
