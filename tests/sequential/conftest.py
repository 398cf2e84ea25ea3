import numpy as np
import pytest
import xarray as xr


def measured(values, names, step, sensor, rng):
    values = values + sensor * values.std(axis=0) * rng.standard_normal(values.shape)
    fields = {name: ("t", values[:, place]) for place, name in enumerate(names)}
    return xr.Dataset(fields, {"t": step * np.arange(len(values))})


@pytest.fixture(scope="session")
def iterated():
    def make(rule, count=300, sensor=0.005, kick=0.0, step=1.0, has_input=False):
        """``rule`` takes the present value, the one before, and the input."""
        rng = np.random.default_rng(0)
        u, x = rng.standard_normal(count), [0.3, 0.3]
        for k in range(count - 1):
            x.append(rule(x[-1], x[-2], u[k]) + kick * rng.standard_normal())
        data = measured(np.array(x[1:])[:, None], "x", step, sensor, rng)
        return data.assign(u=("t", u)) if has_input else data

    return make


@pytest.fixture(scope="session")
def kicked():
    def make(drift, size, start, names="x", sensor=0.05, step=0.05, runs=8, count=1000):
        """By Euler's method in tenths of a step. The first states, by ``names``, are measured."""
        rng, h = np.random.default_rng(1), step / 10
        state, path = np.outer(start, np.ones(runs)), []
        for _ in range(count):
            path.append(state)
            for noise in rng.standard_normal((10, *state.shape)):
                sizes = np.array(np.broadcast_arrays(state[0], *size(*state))[1:])
                state = state + h * np.array(drift(*state)) + h**0.5 * sizes * noise
        return [measured(run, names, step, sensor, rng) for run in np.moveaxis(path, 2, 0)]

    return make
