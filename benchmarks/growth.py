"""Time and memory of each kind of model, at a usual size and at ten times that."""

import argparse
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from common import print_table, start, timed
from scipy import integrate, signal

import eqsmith
from eqsmith import datasets

Work = Callable[[], Any]
PREDATION = ["x_t = a*x - b*x*y", "y_t = c*x*y - d*y"]


def _series(name: str, values: np.ndarray, step: float, noise: float = 0.01) -> xr.Dataset:
    data = xr.Dataset({name: ("t", values)}, {"t": step * np.arange(len(values))})
    return datasets.add_noise(data, noise, len(values) + int(1e3 * abs(values[0])))


def _predation(size: int) -> xr.Dataset:
    return datasets.add_noise(datasets.lotka_volterra(dt=0.03, duration=30 * size), 0.05)


def fit_series(size: int) -> Work:
    return partial(eqsmith.fit, PREDATION, _predation(size))


def fit_field(size: int) -> Work:
    data = datasets.add_noise(datasets.burgers(nt=101 * size), 0.05)
    return partial(eqsmith.fit, "u_t = D*u_xx - c*u*u_x", data)


def predict(size: int) -> Work:
    data, result = _predation(size), eqsmith.fit(PREDATION, _predation(1))
    return partial(result.predict, data.isel(t=slice(100 * size)), data.t.values)


def hidden_state(size: int) -> Work:
    def epidemic(state: np.ndarray, _: float) -> list[float]:
        return [(0.5 * state[1] - 0.2) * state[0], -0.5 * state[1] * state[0]]

    t = np.linspace(0, 50, 100 * size)
    courses = (integrate.odeint(epidemic, [0.01, s], t)[:, 0] for s in (1, 1.3, 0.9))
    return partial(eqsmith.discover, [_series("I", own, t[1]) for own in courses], hidden=1)


def dead_time(size: int) -> Work:
    power = np.repeat(np.random.default_rng(0).uniform(size=8 * size), 40)
    heat = signal.lfilter([0] * 7 + [0.2], [1, -0.9], power)
    return partial(eqsmith.discover, _series("T", heat, 1).assign(f=("t", power)), inputs="f")


def by_run(size: int) -> Work:
    t, rates = np.linspace(0, 10, 7), np.linspace(0.5, 1.2, 5 * size)
    runs = [_series("n", 10 * r / (1 + 9 * np.exp(-r * t)), t[1]) for r in rates]
    return partial(eqsmith.discover, runs, per_run=True)


def a_map(size: int) -> Work:
    values = [0.3]
    for _ in range(500 * size):
        values.append(3.8 * values[-1] * (1 - values[-1]))
    return partial(eqsmith.discover, _series("x", np.array(values), 1))


def driving_noise(size: int) -> Work:
    kicks = 0.1 * np.random.default_rng(0).standard_normal(10_000 * size)
    return partial(eqsmith.discover, _series("x", signal.lfilter([1], [1, -0.98], kicks), 0.02))


def unknown_function(size: int) -> Work:
    t = np.linspace(0, 20, 300 * size)
    rate = 0.1 + 0.3 * np.exp(-((t - 6) ** 2) / 4) + 0.2 / (1 + np.exp(14 - t))
    decay = np.exp(-integrate.cumulative_trapezoid(rate, t, initial=0))
    runs = [_series("x", first * decay, t[1], 0.002) for first in (1, 3, -2)]
    return partial(eqsmith.discover, runs, functions=True)


def vector_law(size: int) -> Work:
    t, x, y = np.ix_(np.linspace(0, 2, 20 * size), *[np.arange(32) * np.pi / 16] * 2)
    fields, rng = np.zeros((2, len(t), 32, 32)), np.random.default_rng(0)
    for field in fields:
        for k, m in rng.integers(-3, 4, (8, 2)):
            field += np.exp(-0.1 * (k * k + m * m) * t) * np.sin(k * x + m * y + rng.uniform(0, 6))
    axes = {"t": t.ravel(), "x": x.ravel(), "y": y.ravel()}
    data = xr.Dataset({name: (tuple(axes), f) for name, f in zip("uv", fields, strict=True)}, axes)
    return partial(eqsmith.discover, datasets.add_noise(data, 0.01), vectors={"U": ["u", "v"]})


FITS = fit_series, fit_field, predict
SEARCHES = hidden_state, dead_time, by_run, a_map, driving_noise, unknown_function, vector_law
KINDS = {kind.__name__: kind for kind in (*FITS, *SEARCHES)}


def _peak(work: Work) -> float:
    """In MB, of what the work itself allocates."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def measure(names: list[str]) -> Iterator[list[object]]:
    for name in names:
        small, large = KINDS[name](1), KINDS[name](10)
        (first, _), (second, answer) = timed(small, warm=True), timed(large)
        shown = "; ".join(map(str, answer.equations)) if isinstance(answer, eqsmith.Result) else ""
        memory = f"{_peak(small):.1f} and {_peak(large):.1f} MB"
        yield [name, f"{first:.2f} and {second:.2f} s", memory, shown]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    options = parser.parse_args()
    start()
    print_table(["Work", "Time", "Peak memory", "The larger one's answer"], measure(options.kinds))


if __name__ == "__main__":
    main()
