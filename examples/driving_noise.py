"""Find what moves a population in a fickle environment, counted with errors."""

import numpy as np

import eqsmith

rng, step, n, path = np.random.default_rng(0), 0.005, 4.0, []
for kick in rng.standard_normal(100_000):
    n += (2 * n - 0.5 * n**2) * step + 0.5 * n * step**0.5 * kick
    path.append(n)
data = {"n": path[::10] + 0.1 * rng.standard_normal(10_000), "t": 0.05 * np.arange(10_000)}

result = eqsmith.discover(data)
print(result.equations[0], result.diffusion, result.noise, sep="\n")

t = np.linspace(0, 5, 101)
one_future = result.simulate({"n": 0.5}, t, seed=1)
forecast = result.predict({"n": 0.5}, t)
print(f"After 5: {forecast.low.n[-1]:.1f} to {forecast.high.n[-1]:.1f}")
