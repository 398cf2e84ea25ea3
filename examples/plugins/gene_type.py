"""A gene type for contact: a force that sets in once a field passes an unknown level."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy.integrate import odeint

import eqsmith
from eqsmith import Constant, Factor, Field


class Contact:
    name = "contact"

    def factors(self, survey: eqsmith.Survey) -> Iterator[Factor]:
        if survey.width < 1:  # wait until polynomials have failed
            return
        for name in survey.domain.fields:
            low, high = survey.ranges[Field(name)]
            gap = (high - low) / 10
            for start in np.linspace(low + gap, high - gap, 9):
                level = Constant(float(start), low, high, scale=gap, unit=0)
                names: dict[str, eqsmith.Expression] = {"u": Field(name), "level": level}
                yield Factor(eqsmith.parse_expression("Max(u - level, 0)", survey.domain, names))


if __name__ == "__main__":
    t = np.linspace(0, 20, 1000)
    x = odeint(lambda y, t: [y[1], -y[0] - 0.1 * y[1] - 5 * max(y[0] - 0.4, 0)], [-2, 0], t)[:, 0]
    data = eqsmith.datasets.add_noise(xr.Dataset({"x": ("t", x)}, {"t": t}), 0.01)
    result = eqsmith.discover(data, plugins=[Contact()])
    print(result)
