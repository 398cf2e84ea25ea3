"""Give evolution a mutation of your own: all terms gain a factor, as a mobility would give."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.integrate import odeint

import eqsmith
from eqsmith import Term


class Mobility:
    name = "mobility"

    def factors(self, survey: eqsmith.Survey) -> list[eqsmith.Factor]:
        return []

    def mutations(self) -> list[Callable[[Sequence[Term], random.Random], list[Term]]]:
        return [self.spread]

    def spread(self, terms: Sequence[Term], rng: random.Random) -> list[Term]:
        held = [Term.of(factor) for term in terms for factor in term.factors]
        common = rng.choice([Term(), *held])
        return [term * common for term in terms]


t = np.linspace(0, 12, 400)
runs = [odeint(lambda x, t: (2 - x) * x * np.exp(-0.7 * x), [x], t, rtol=1e-11) for x in (0.1, 4)]
data = [pd.DataFrame({"t": t, "x": run[:, 0]}) for run in runs]
result = eqsmith.discover(data, plugins=[Mobility()])
print(result)  # x_t = 2.000*x*exp(-0.7000*x) - 1.000*x**2*exp(-0.7000*x)
