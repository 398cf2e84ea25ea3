"""Give evolution a function of your own, which it then nests like its own."""

import numpy as np
import pandas as pd
from scipy.integrate import odeint
from scipy.special import j0

import eqsmith

t = np.linspace(0, 30, 900)
x = odeint(lambda y, t: [y[1], -y[0] - 0.6 * y[1] * j0(1.7 * y[0])], [4, 0], t, rtol=1e-11)[:, 0]

bessel = eqsmith.Primitive("besselj(0, z)")
result = eqsmith.discover(pd.DataFrame({"t": t, "x": x}), plugins=[bessel])
print(result)  # x_tt = -1.000*x - 0.6000*x_t*besselj(0, 1.700*x)
