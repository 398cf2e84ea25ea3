"""The targets for speed, each with the accuracy that it was met with.

``peers.py --noise 0.1`` has the ratios against PySINDy.
"""

import argparse
import json
import math
import multiprocessing
import statistics
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import Accuracy, command, dask_client, print_table, start, timed, warm_up
from peers import CASES, OPTIONS
from scipy import integrate, optimize

import eqsmith
from eqsmith import datasets

Rows = Iterator[list[object]]
LIMIT = 3  # seconds


def grids(_: argparse.Namespace) -> Rows:
    for name, make in CASES.items():
        data = datasets.add_noise(make(), 0.1)
        for tool, settings in OPTIONS.items():
            seconds, result = timed(partial(eqsmith.discover, data, **settings), 3, warm=True)
            law = Accuracy.of(result, data)
            yield [f"{tool}: {name} at 10% noise", f"{seconds:.3f} s", "see peers.py", law]


def records(options: argparse.Namespace) -> Rows:
    times = []
    for path in options.records:
        about, table = json.loads(path.with_suffix(".json").read_text()), pd.read_csv(path)
        seen, unseen = (_runs(table[table.part == part]) for part in ("seen", "unseen"))
        seconds, result = timed(partial(eqsmith.discover, seen, inputs=about["inputs"]))
        times.append(seconds)
        verdict = _forecast(result, unseen[0], about["inputs"], about["history"])
        yield [path.stem, f"{seconds:.1f} s", "30 s", verdict]
    if times:
        yield [f"Median of {len(times)} records", f"{statistics.median(times):.1f} s", "5 s", ""]


def _runs(table: pd.DataFrame) -> list[xr.Dataset]:
    axes = ["t", "x"] if table.duplicated(["run", "t"]).any() else ["t"]
    runs = (rows.drop(columns=["part", "run"]) for _, rows in table.groupby("run"))
    return [rows.set_index(axes).to_xarray() for rows in runs]


def _forecast(result: eqsmith.Result, run: xr.Dataset, inputs: list[str], history: int) -> str:
    fields = run.drop_vars(inputs)
    given = {"inputs": run[inputs]} if inputs else {}
    if "x" in run.dims:
        given["boundary"] = fields.isel(x=[0, -1])
    try:
        mean = result.predict(run.isel(t=slice(history)), run.t.values, **given).mean
    except eqsmith.EqsmithError:
        return "no forecast"
    misses, spreads = ((mean - fields) ** 2).mean().to_dataarray(), fields.var().to_dataarray()
    shares = misses / spreads.where(spreads > 0)  # a run may lack a species
    return f"a new run is forecast within {math.sqrt(shares.mean()):.0%} of its spread"


def fit(_: argparse.Namespace) -> Rows:
    data = datasets.add_noise(datasets.lotka_volterra(dt=0.03, duration=29.97), 0.05)
    true, guess = np.array([1.1, 0.4, 0.1]), {"a": 1.0, "b": 0.45, "c": 0.11}
    model = ["x_t = a*x - b*x*y", "y_t = c*x*y - 0.4*y"]
    t, values = data.t.values, data.to_dataarray().values

    def misses(unknowns: np.ndarray) -> np.ndarray:
        a, b, c, *first = unknowns

        def rates(_: float, state: np.ndarray) -> list[float]:
            x, y = state
            return [a * x - b * x * y, c * x * y - 0.4 * y]

        course = integrate.solve_ivp(rates, t[[0, -1]], first, t_eval=t, rtol=1e-6, atol=1e-8).y
        return ((course - values) / values.std(axis=1, keepdims=True)).ravel()

    ours, result = timed(partial(eqsmith.fit, model, data, start=guess), 3, warm=True)
    theirs, peer = timed(partial(optimize.least_squares, misses, [*guess.values(), *values[:, 0]]))
    found = [result.parameters[name].value for name in guess], peer.x[:3]
    errors = [np.abs(own / true - 1).max() for own in found]
    yield [
        "`fit` of 3 parameters to 1,000 samples, against `least_squares` around `solve_ivp`",
        f"{theirs / ours:.1f} times: {ours:.3f} s and {theirs:.3f} s",
        "20 times",
        f"within {errors[0]:.2%} and {errors[1]:.2%}",
    ]


def lawless(_: argparse.Namespace) -> Rows:
    draws = np.random.default_rng(0).standard_normal(20_000)
    for name, values in {"White noise": draws, "A random walk": draws.cumsum()}.items():
        data = xr.Dataset({"x": ("t", values)}, {"t": 0.01 * np.arange(len(values))})
        seconds, result = timed(partial(eqsmith.discover, data))
        verdict = "; ".join([*map(str, result.equations), *(d.kind for d in result.doubts)])
        yield [f"{name}, 20,000 samples", f"{seconds:.2f} s", "3 s", verdict]


def _ring(fields: int) -> xr.Dataset:
    return datasets.add_noise(datasets.lorenz96(n=fields), 0.01)


def systems(_: argparse.Namespace) -> Rows:
    before: tuple[int, float] | None = None
    for fields in (20, 50, 100):
        data = _ring(fields)
        seconds, result = timed(partial(eqsmith.discover, data))
        measured, target = f"{seconds:.1f} s", ""
        if before:
            growth = (seconds / before[1]) ** (1 / math.log2(fields / before[0]))
            measured += f", {growth:.1f} times for twice the fields"
            target = "3 times" + ", and 30 s" * (fields == 100)
        before = fields, seconds
        yield [f"Lorenz-96, {fields} fields, 1% noise", measured, target, Accuracy.of(result, data)]


def limit(_: argparse.Namespace) -> Rows:
    cases = {
        "Lorenz-96, 100 fields": _ring(100),
        "128 × 128 × 100": datasets.add_noise(datasets.reaction_diffusion(nx=128), 0.1),
        "a delayed law": datasets.add_noise(datasets.delayed_logistic(), 0.05),
    }
    for name, data in cases.items():
        seconds, result = timed(partial(eqsmith.discover, data, time_limit=LIMIT))
        law = Accuracy.of(result, data) if len(result.equations) > 1 else result.equations[0]
        yield [f"`time_limit={LIMIT}`, {name}", f"{seconds:.1f} s", "5 s", law]


def _gene_ring(fields: int) -> list[xr.Dataset]:
    """Each field is repressed by the one before, and pulled by the next but one."""
    rng, t = np.random.default_rng(0), np.linspace(0, 10, 300)
    gain, threshold, decay = rng.uniform(0.6, 2, (3, fields))

    def rates(x: np.ndarray, _: float) -> np.ndarray:
        return 3 * gain / (threshold + np.roll(x, 1) ** 2) - decay * x + np.sin(np.roll(x, -2) - x)

    courses = (integrate.odeint(rates, rng.uniform(0, 4, fields), t).T for _ in range(6))
    runs = [xr.Dataset({f"x{i}": ("t", x) for i, x in enumerate(c)}, {"t": t}) for c in courses]
    return datasets.add_noise(runs, 0.005)


def workers(_: argparse.Namespace) -> Rows:
    data = _gene_ring(14)
    alone, answer = timed(partial(eqsmith.discover, data))
    right = sum(len(equation.terms) == 3 for equation in answer.equations)
    yield ["14 nested equations, one process", f"{alone:.0f} s", "", f"{right} have three terms"]
    pools = {
        "processes": partial(ProcessPoolExecutor, 2, multiprocessing.get_context("spawn")),
        "Dask workers": partial(dask_client, 2),
    }
    for name, make in pools.items():
        with make() as pool:
            eqsmith.discover(datasets.pendulum(), executor=pool)  # pays for the workers' imports
            seconds, result = timed(partial(eqsmith.discover, data, executor=pool))
        measured = f"{seconds:.0f} s, {alone / seconds:.2f} times as fast"
        same = "the same answer" if result == answer else "another answer"
        yield [f"The same on two {name}", measured, "1.7 times", same]


def commands(_: argparse.Namespace) -> Rows:
    for argument, target in (("demo", "2 s"), ("--help", "0.3 s")):
        seconds, done = timed(partial(command, argument), 3, warm=True)
        law = next((line.strip() for line in done.stdout.splitlines() if "u_t =" in line), "")
        measured = "failed" if done.returncode else f"{seconds:.2f} s"
        yield [f"`eqsmith {argument}`", measured, target, law * (argument == "demo")]


WORK = grids, records, fit, lawless, systems, limit, workers, commands
ROWS = {row.__name__: row for row in WORK}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument(
        "--records",
        nargs="+",
        type=Path,
        default=[],
        metavar="CSV",
        help="measured tables with the columns part (seen or unseen), run and t. A JSON file "
        "beside each has its `inputs`, and as `history` the samples that a forecast starts from",
    )
    options = parser.parse_args()
    start()
    warm_up()
    rows = (line for row in options.rows for line in ROWS[row](options))
    print_table(["Work", "Measured", "Target", "Accuracy"], rows)


if __name__ == "__main__":
    main()
