"""Count how often the law of a series that noise drives is found, by the sensor's noise.

The peer is stochasticforceinference, which the first run installs into ``.peers/stochastic``.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import peers
import sympy as sp
import xarray as xr
from common import Law, found_law, print_table, start

import eqsmith

PYTHON = peers.ENVIRONMENT / "stochastic" / peers.PYTHON.relative_to(peers.ENVIRONMENT)
PACKAGES = "stochasticforceinference==2.0.*"
RUNS, SUBSTEPS = 4, 20
PRIMES = (2, 3, 5, 7, 11, 13)


@dataclass(frozen=True)
class Case:
    drifts: dict[str, str]  # by left side
    amplitudes: tuple[str, ...]
    start: tuple[float, ...]
    step: float

    @property
    def fields(self) -> list[str]:
        return [left.partition("_")[0] for left in self.drifts]

    @property
    def order(self) -> int:
        return len(next(iter(self.drifts)).partition("_")[2])

    @property
    def state(self) -> list[str]:
        return self.fields + [f"{name}_t" for name in self.fields if self.order > 1]

    @property
    def law(self) -> Law:
        return {
            (left, str(term)): float(coefficient)
            for left, right in self.drifts.items()
            for term, coefficient in sp.expand(right).as_coefficients_dict().items()
        }

    def paths(self, samples: int, seed: int) -> np.ndarray:
        """As (runs, samples, fields), by Euler and Maruyama's method."""
        count, rng, h = len(self.fields), np.random.default_rng(seed), self.step / SUBSTEPS
        rights = [*self.state[count:], *self.drifts.values()]
        sizes = ["0"] * (len(rights) - count) + list(self.amplitudes)
        both = sp.lambdify([sp.symbols(self.state)], sp.sympify([rights, sizes]))
        state, path = [np.full(RUNS, float(value)) for value in self.start], []
        for _ in range(samples // RUNS):
            path.append(state[:count])
            for kicks in h**0.5 * rng.standard_normal((SUBSTEPS, len(state), RUNS)):
                parts = zip(state, *both(state), kicks, strict=True)
                state = [x + h * drift + size * kick for x, drift, size, kick in parts]
        return np.moveaxis(path, 2, 0)


CASES = {
    "interest rate": Case({"r_t": "1.5 - 0.5*r"}, ("0.4*sqrt(Abs(r))",), (3,), 0.1),
    "tilted wells": Case({"x_t": "0.4 + 2*x - 1.5*x**3"}, ("1.1",), (1,), 0.04),
    "fat tails": Case({"x_t": "-2*x"}, ("sqrt(1 + 0.6*x**2)",), (0,), 0.03),
    "gyrator": Case({"x_t": "-x + 2*y", "y_t": "-1.5*x - 0.7*y"}, ("1", "0.4"), (0, 0), 0.05),
    "nerve": Case({"v_t": "3*v - v**3 - 3*w", "w_t": "0.5*v - 0.3*w"}, ("0.8", "0"), (1, 0), 0.05),
    "predators": Case(
        {"h_t": "2*h - 0.4*h**2 - h*p", "p_t": "0.6*h*p - p"}, ("0.2*h", "0.2*p"), (2, 1), 0.05
    ),
    "stiff spring": Case({"x_tt": "-x - 2*x**3 - 0.6*x_t"}, ("1.2",), (0, 0), 0.06),
    "van der Pol": Case({"x_tt": "-2*x + x_t - x**2*x_t"}, ("1",), (1, 0), 0.05),
}


def is_right(found: Law, true: Law) -> bool:
    found = {(left, str(sp.sympify(term))): value for (left, term), value in found.items()}
    return found.keys() == true.keys() and all(abs(found[k] / true[k] - 1) < 0.2 for k in true)


@np.errstate(invalid="ignore")
def has_amplitudes(result: eqsmith.Result, case: Case, clean: np.ndarray) -> bool:
    """Whether each is within 10% over the data."""
    symbols = sp.symbols(case.fields)
    plain = {sp.Function(s.name)(sp.Symbol("t")): s for s in symbols}
    for name, amplitude in zip(case.fields, case.amplitudes, strict=True):
        pair = [sp.sympify(result.diffusion.get(name, 0)).subs(plain), sp.sympify(amplitude)]
        if not pair[0].free_symbols <= set(symbols):
            return False
        found, true = np.abs(np.broadcast_arrays(*sp.lambdify(symbols, pair)(*clean.T)))
        if not np.linalg.norm(found - true) <= 0.1 * np.linalg.norm(true):
            return False
    return True


def run_peer(case: Case, runs: np.ndarray) -> Law:
    with tempfile.TemporaryDirectory() as folder:
        source, answer = Path(folder, "data.npz"), Path(folder, "answer.json")
        np.savez(source, runs=runs, step=case.step, order=case.order)
        worker = [PYTHON, peers.HERE / "stochastic_worker.py", source, answer]
        done = subprocess.run(worker, capture_output=True, text=True, cwd=folder)
        if done.returncode:
            raise SystemExit(f"The peer failed:\n{done.stderr}")
        terms = json.loads(answer.read_text())
    names, lefts = dict(zip(PRIMES, case.state, strict=False)), list(case.drifts)
    return {
        (lefts[field], "*".join(names[p] for p in sp.factorint(code, multiple=True)) or "1"): value
        for field, code, value in terms
    }


def counts(options: argparse.Namespace) -> Iterator[list[object]]:
    totals = np.zeros((len(options.levels), 3), int)

    def cells(table: np.ndarray) -> list[str]:
        return [" / ".join(map(str, row[: 3 - options.no_peer])) for row in table]

    for name in options.cases:
        case, right = CASES[name], np.zeros_like(totals)
        for seed in range(options.draws):
            clean = case.paths(options.samples, seed)
            errors = np.random.default_rng([seed, 1]).standard_normal(clean.shape)
            t = {"t": case.step * np.arange(clean.shape[1])}
            for row, level in zip(right, options.levels, strict=True):
                runs = clean + level * clean.std(axis=(0, 1)) * errors
                fields = (zip(case.fields, run.T, strict=True) for run in runs)
                result = eqsmith.discover(
                    [xr.Dataset({n: ("t", v) for n, v in run}, t) for run in fields]
                )
                has_drift = is_right(found_law(result), case.law)
                row[:2] += has_drift and has_amplitudes(result, case, clean), has_drift
                row[2] += not options.no_peer and is_right(run_peer(case, runs), case.law)
        totals += right
        yield [name, *cells(right)]
    yield ["all", *cells(totals)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--levels", nargs="+", type=float, default=[0, 0.05, 0.1, 0.2])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--samples", type=int, default=10_000, help=f"in all {RUNS} runs")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    if not options.no_peer:
        peers.install(PYTHON, PACKAGES)
    start()
    print(
        f"Right of {options.draws}: eqsmith's drift and amplitudes / its drift / the peer's drift."
    )
    print_table(["System", *(f"{level:.0%}" for level in options.levels)], counts(options))


if __name__ == "__main__":
    main()
