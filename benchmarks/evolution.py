"""Nested laws at equal CPU time: the full search, parts of it, and Operon.

The first run installs Operon with pip into ``.peers/operon``. It gets smoothed states and their
rates, so it is told the order in time, and it chooses its answer from its front by BIC.
"""

import argparse
import json
import subprocess
import tempfile
import time
import venv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import sympy as sp
import xarray as xr
from common import print_table, start
from peers import ENVIRONMENT, HERE, PYTHON
from scipy.integrate import solve_ivp
from scipy.interpolate import make_smoothing_spline
from sympy.core.function import AppliedUndef

import eqsmith
from eqsmith.datasets import add_noise

# The rates of x and y, and how long a run lasts.
LAWS = {
    "interference": ("x - 0.3*x**2 - 1.4*x*y/(1 + 0.6*x + 0.8*y)", "0.4*x - 0.7*y", 8),
    "inhibition": ("0.9 - 0.3*x - 2*x*y/(0.6 + x + 0.7*x**2)", "0.3*x - 0.5*y", 8),
    "switch": ("3/(1 + 0.8*y**2.7) - x", "2.5/(1 + 1.3*x**2) - 0.8*y", 5),
    "drag": ("y - 0.4*x*sqrt(x**2 + y**2)", "-1.5*x - 0.4*y*sqrt(x**2 + y**2)", 6),
    "rate neuron": ("-x + 2.2*tanh(1.3*x - 1.8*y)", "0.6*x - 0.4*y", 12),
    "production": ("0.7*x**0.3*y**0.55 - 0.6*x", "0.8 - 0.4*y", 8),
    "well": ("y", "-2.4*x*exp(-0.35*x**2) - 0.2*x - 0.3*y", 12),
    "stop": ("y", "-x - 0.2*y - 3*Max(x - 0.7, 0)", 12),
}
STARTS = [(0.2, 2.6), (2.8, 0.3), (0.4, 0.2), (2.5, 2.2)]
SEARCHES = {
    "Full search": eqsmith.Evolution(),
    "No variation": eqsmith.Evolution(crossover_rate=0, mutation_rate=0, guided=False),
    "Hill climbing": eqsmith.Evolution(
        population=1, generations=800, patience=40, crossover_rate=0, mutation_rate=1
    ),
}
OPERON, PACKAGES = "Operon", ("pyoperon==0.6.*", "scikit-learn")
SYMBOLS = sp.symbols("x y")


def install() -> Path:
    """Operon's Python. pip returns at once if all is in place."""
    python = ENVIRONMENT / "operon" / PYTHON.relative_to(ENVIRONMENT)
    if not python.exists():
        venv.create(ENVIRONMENT / "operon", with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
    return python


def runs_of(law: Sequence[sp.Expr], duration: float) -> list[xr.Dataset]:
    rates, t = sp.lambdify([sp.Symbol("t"), SYMBOLS], law), np.linspace(0, duration, 300)
    paths = (solve_ivp(rates, t[[0, -1]], s, "DOP853", t, rtol=1e-11, atol=1e-12).y for s in STARTS)
    return [xr.Dataset({"x": ("t", x), "y": ("t", y)}, {"t": t}) for x, y in paths]


def by_eqsmith(runs: list[xr.Dataset], name: str, seconds: float, seed: int) -> list[sp.Expr]:
    """The time limit only lets it search deeper. It is stopped by its CPU time."""
    started = time.process_time()
    search = eqsmith.Search(runs, search=SEARCHES[name], seed=seed, time_limit=1e6)
    while search.step() and time.process_time() - started < seconds:
        pass
    plain = {sp.Function(s.name)(sp.Symbol("t")): s for s in SYMBOLS}
    equations = search.result().to_sympy()
    return [e.rhs.xreplace(plain) if e.lhs.derivative_count == 1 else sp.nan for e in equations]


def by_operon(runs: list[xr.Dataset], python: Path, seconds: float, seed: int) -> list[sp.Expr]:
    splines = [[make_smoothing_spline(run.t, run[s.name]) for s in SYMBOLS] for run in runs]
    times = runs[0].t.values[4:-4:3]
    states, rates = (np.hstack([[s(times, n) for s in own] for own in splines]) for n in (0, 1))
    with tempfile.TemporaryDirectory() as folder:
        source, answer = Path(folder, "data.npz"), Path(folder, "answer.json")
        np.savez(source, states=states, rates=rates, seconds=seconds, seed=seed)
        subprocess.run([python, HERE / "operon_worker.py", source, answer], check=True)
        texts = json.loads(answer.read_text())
    return [sp.sympify(text, {"X1": SYMBOLS[0], "X2": SYMBOLS[1], "abs": sp.Abs}) for text in texts]


def _widened(values: np.ndarray) -> tuple[float, float]:
    """A field that stays positive is kept so."""
    low, high, margin = values.min(), values.max(), np.ptp(values) / 4
    return low / 2 if low > 0 else low - margin, high + margin


def is_right(found: sp.Expr, law: sp.Expr, runs: list[xr.Dataset]) -> bool:
    """Within 3% on nine tenths of a box half as large again as the data's, and not far longer."""
    if found is sp.nan or not found.free_symbols <= {*SYMBOLS} or found.atoms(AppliedUndef):
        return False
    rng, whole = np.random.default_rng(0), xr.concat(runs, "t")
    points = [rng.uniform(*_widened(whole[s.name].values), 2000) for s in SYMBOLS]
    with np.errstate(all="ignore"):
        got, want = (sp.lambdify(SYMBOLS, formula)(*points) for formula in (found, law))
    is_close = np.abs(got - want) <= 0.03 * (np.abs(want) + np.median(np.abs(want)))
    found_size, size = (sum(n.is_Atom for n in sp.preorder_traversal(f)) for f in (found, law))
    return bool(is_close.mean() >= 0.9) and found_size <= 1.5 * size + 2


def row(name: str, tools: Sequence[str], python: Path, options: argparse.Namespace) -> list[int]:
    *texts, duration = LAWS[name]
    law = list(map(sp.sympify, texts))
    clean, counts = runs_of(law, duration), [0] * len(tools)
    for seed in range(options.seeds):
        runs = [add_noise(run, options.noise, 10 * seed + n) for n, run in enumerate(clean)]
        for place, tool in enumerate(tools):
            found = (
                by_operon(runs, python, options.seconds, seed)
                if tool == OPERON
                else by_eqsmith(runs, tool, options.seconds, seed)
            )
            counts[place] += all(is_right(*pair, clean) for pair in zip(found, law, strict=True))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laws", nargs="+", choices=LAWS, default=list(LAWS))
    parser.add_argument("--seconds", type=float, default=4.0, help="of CPU time, for each search")
    parser.add_argument("--noise", type=float, default=0.005)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--no-operon", action="store_true")
    options = parser.parse_args()
    python = Path() if options.no_operon else install()
    tools = [*SEARCHES, *[OPERON] * (not options.no_operon)]
    start()
    print(f"Systems found, of {options.seeds} each, at {options.noise:.1%} noise.")
    counts = {name: row(name, tools, python, options) for name in options.laws}
    counts["All"] = np.sum([*counts.values()], axis=0).tolist()
    print_table(["Law", *tools], ([name, *own] for name, own in counts.items()))


if __name__ == "__main__":
    main()
