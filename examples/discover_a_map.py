"""Find the rule behind yearly counts of a population that booms and crashes."""

import numpy as np

import eqsmith

counts = [3.0]
for _ in range(149):
    counts.append(counts[-1] * np.exp(2.8 * (1 - counts[-1] / 10)))
noise = 0.03 * np.random.default_rng(0).standard_normal(150)
data = {"n": counts + noise, "t": np.arange(150)}

result = eqsmith.discover(data)
print(result.equations[0])

fitted = eqsmith.fit("n(t + 1) = n*exp(r*(1 - n/K))", data)
print({name: round(own.value, 2) for name, own in fitted.parameters.items()})

forecast = fitted.predict({"n": data["n"][:3], "t": [0, 1, 2]}, range(12))
print((forecast.high - forecast.low)["n"].values.round(1))  # chaos widens the band
