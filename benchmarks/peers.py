"""Time eqsmith beside PySINDy and EPDE, which the first run installs with pip into ``.peers``.

Every tool gets the same arrays and one thread. Imports and reading are outside the timed part.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from common import Accuracy, known_law, print_table, start, timed

import eqsmith
from eqsmith import datasets

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE.parent / ".peers"
PYTHON = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin") / "python"
# EPDE declares no dependencies, so they are listed for it.
PACKAGES = "pysindy==2.1.* epde==1.2.17 torch==2.13.0 scikit-learn matplotlib pandas psutil seaborn"
CASES = {
    "burgers": partial(datasets.burgers, nt=101, nx=256),
    "kdv": partial(datasets.kdv, nt=201, nx=512),
    "ks": partial(datasets.kuramoto_sivashinsky, nt=251, nx=1024, duration=100, length=32 * np.pi),
}
DEFAULT, LIBRARY, PYSINDY, EPDE = "eqsmith", "eqsmith, library", "PySINDy, weak", "EPDE"
OPTIONS = {DEFAULT: {}, LIBRARY: {"search": "library", "target": "u_t"}}
TARGETS = [(DEFAULT, EPDE, 100), (DEFAULT, PYSINDY, 35), (LIBRARY, PYSINDY, 80)]
Times = dict[str, dict[str, float]]  # by tool, then by case


def install(python: Path = PYTHON, packages: str = PACKAGES) -> None:
    receipt = python.parents[1] / "installed.txt"
    if receipt.exists() and receipt.read_text() == packages:
        return
    print(f"Installing the peers into {receipt.parent}.", file=sys.stderr)
    venv.create(receipt.parent, with_pip=True, symlinks=sys.platform != "win32")
    pip = [python, "-m", "pip", "install", "--quiet", *packages.split()]
    subprocess.run(pip, check=True, stdout=sys.stderr)
    receipt.write_text(packages)


def load(name: str, folder: Path | None) -> xr.Dataset:
    data = CASES[name]()
    if folder is None:
        return data
    return xr.load_dataset(folder / f"{name}.nc").transpose("t", "x").assign_attrs(data.attrs)


def run_peer(peer: str, data: xr.Dataset) -> tuple[float, Accuracy]:
    """A peer that returns several equations is credited with the one nearest the truth."""
    with tempfile.TemporaryDirectory() as folder:
        source, answer = Path(folder, "data.npz"), Path(folder, "answer.json")
        np.savez(source, t=data.t, x=data.x, u=data.u)
        worker = [PYTHON, HERE / "peer_worker.py", peer, source, answer]
        done = subprocess.run(worker, capture_output=True, text=True, cwd=folder)
        if done.returncode:
            raise SystemExit(f"{peer} failed:\n{done.stderr}")
        found = json.loads(answer.read_text())
    laws = [
        {("u_t", term): -value / zero["u_t"] for term, value in zero.items() if term != "u_t"}
        for zero in found["equations"]
        if "u_t" in zero
    ]
    accuracies = [Accuracy(law, known_law(data)) for law in laws or [{}]]
    return found["seconds"], min(accuracies, key=lambda a: (not a.is_right, a.distance))


def race(options: argparse.Namespace, times: Times) -> Iterator[list[object]]:
    for name in options.cases:
        data, runs = datasets.add_noise(load(name, options.data), options.noise), {}
        for tool, settings in OPTIONS.items():
            search = partial(eqsmith.discover, data, **settings)
            seconds, result = timed(search, options.repeats, warm=True)
            runs[tool] = seconds, Accuracy.of(result, data)
        fits = sorted((run_peer("pysindy", data) for _ in range(3)), key=lambda fit: fit[0])
        runs[PYSINDY] = fits[1]
        if name == "burgers" and not options.no_epde:
            runs[EPDE] = run_peer("epde", data)
        for tool, (seconds, accuracy) in runs.items():
            times.setdefault(tool, {})[name] = seconds
            grid = f"{data.t.size} × {data.x.size}"
            yield [name, grid, tool, f"{seconds:.3f} s", accuracy]


def ratios(times: Times) -> Iterator[list[object]]:
    for tool, peer, target in TARGETS:
        if cases := times.get(peer):
            ratio = statistics.geometric_mean(cases[name] / times[tool][name] for name in cases)
            yield [tool, peer, ", ".join(cases), f"{ratio:.1f}", target]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="use its burgers.nc, kdv.nc and ks.nc, which obey the laws of eqsmith.datasets",
    )
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--noise", type=float, default=0.0, help="to add: 0.1 is 10%%")
    parser.add_argument("--repeats", type=int, default=7, help="runs of eqsmith for each median")
    parser.add_argument("--no-epde", action="store_true", help="leave out the slowest peer")
    options = parser.parse_args()
    install()
    start()
    print(f"Medians of {options.repeats} runs of eqsmith and 3 of PySINDy; one run of EPDE.")
    print(f"Noise is {options.noise:.0%}.")
    times: Times = {}
    print_table(["Data", "Grid (t × x)", "Tool", "Time", "Law"], race(options, times))
    print_table(["Tool", "Against", "Geometric mean over", "Times faster", "Target"], ratios(times))


if __name__ == "__main__":
    main()
