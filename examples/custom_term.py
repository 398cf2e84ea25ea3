"""Register a term that no built-in gene type offers: friction that saturates with speed."""

import numpy as np
import pandas as pd
from scipy.integrate import odeint

import eqsmith

t = np.linspace(0, 12, 600)
x = odeint(lambda y, t: [y[1], -4 * y[0] - 0.8 * np.tanh(2.5 * y[1])], [2, 0], t)[:, 0]

friction = eqsmith.Formula("tanh(k*x_t)", {"k": (0.5, 20)})
result = eqsmith.discover(pd.DataFrame({"t": t, "x": x}), plugins=[friction])
print(result)  # x_tt = -4.000*x - 0.8000*tanh(2.500*x_t)
