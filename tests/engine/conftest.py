import numpy as np
import pytest
import xarray as xr

from eqsmith import Domain, Equation, parse_term
from eqsmith.simulation import simulate


def solve(law, start, t, **axes):
    """Data from ``{"x_tt": {"x": -4}}``. ``start`` holds each state's value."""
    domain = Domain(tuple(target.split("_")[0] for target in law), "t", tuple(axes))
    equations = [
        Equation(
            parse_term(target, domain),
            tuple(parse_term(term, domain) for term in side),
            tuple(side.values()),
        )
        for target, side in law.items()
    ]
    if axes:
        start = xr.Dataset({name: (tuple(axes), values) for name, values in start.items()}, axes)
    return simulate(equations, domain, start, t)


def holds(result, law, tolerance=0.02):
    """Assert exactly the law's terms, with coefficients within the tolerance."""
    found = {str(equation.target): equation.as_dict() for equation in result.equations}
    assert found.keys() == law.keys()
    for target, side in law.items():
        wanted = {str(parse_term(term, result.domain)): value for term, value in side.items()}
        assert found[target] == pytest.approx(wanted, rel=tolerance)


def series(values, step=0.1):
    return xr.Dataset({"x": ("t", values)}, {"t": step * np.arange(len(values))})


@pytest.fixture(scope="session", name="solve")
def solve_fixture():
    return solve


@pytest.fixture(scope="session", name="holds")
def holds_fixture():
    return holds


@pytest.fixture(scope="session", name="series")
def series_fixture():
    return series
