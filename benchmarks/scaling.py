"""How the search scales: individuals a second, larger grids, their memory, and long series."""

import argparse
import multiprocessing
import random
import resource
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import xarray as xr
from common import Accuracy, print_table, start, timed, warm_up

import eqsmith
from eqsmith import datasets

Rows = Iterator[list[object]]
TIME_LIMIT = 60  # seconds, after which a search returns its best so far


@dataclass(frozen=True)
class TimedEvolution(eqsmith.Evolution):
    """The default search, which notes the seconds and the individuals of each exploration."""

    calls: list[tuple[float, int]] = field(default_factory=list)

    def explore(
        self, arena: eqsmith.Arena, seeds: Sequence[eqsmith.Candidate], rng: random.Random
    ) -> eqsmith.Exploration:
        seconds, found = timed(lambda: eqsmith.Evolution.explore(self, arena, seeds, rng))
        self.calls.append((seconds, found.fitted))
        return found


@dataclass(frozen=True)
class Bench:
    noise: float
    quick: bool

    def noisy(self, data: Any) -> Any:
        return datasets.add_noise(data, self.noise)

    def search(self, data: Any, repeats: int = 1) -> tuple[float, Accuracy]:
        search = partial(eqsmith.discover, self.noisy(data), time_limit=TIME_LIMIT)
        seconds, result = timed(search, 1 if self.quick else repeats)
        return seconds, Accuracy.of(result, data)


def individuals(bench: Bench) -> Rows:
    cases = {"Burgers": datasets.burgers(nt=101), "Lorenz": datasets.lorenz()}
    for name, clean in cases.items():
        data, search = bench.noisy(clean), TimedEvolution()
        eqsmith.discover(data, search=search)
        seconds, result = timed(partial(eqsmith.discover, data), 1 if bench.quick else 5)
        exploring, fitted = np.sum(search.calls, axis=0)
        rates = {
            "inside `Evolution.explore`": fitted / exploring,
            "over the whole search": result.statistics["individuals fitted"] / seconds,
        }
        for span, rate in rates.items():
            work = f"Distinct individuals a second {span}, {name}"
            yield [work, f"{rate:,.0f}", "20,000", Accuracy.of(result, data)]


def grid(bench: Bench) -> Rows:
    before = None
    for step in range(2 if bench.quick else 4):
        nt, nx = (round(size * 10 ** (step / 2)) for size in (101, 256))
        seconds, law = bench.search(datasets.burgers(nt=nt, nx=nx), repeats=3)
        growth = f", {seconds / before:.1f} times the last" if before else ""
        target = "10 times the last" if before else ""
        yield [f"Burgers, {nt} × {nx}", f"{seconds:.3f} s{growth}", target, law]
        before = seconds


def peak_memory() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # getrusage would count the parent's peak on Linux
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def search_file(path: Path) -> tuple[float, int, int, Accuracy]:
    """For a fresh process: seconds, memory before the data, peak memory, and accuracy."""
    eqsmith.discover(datasets.heat())
    idle = psutil.Process().memory_info().rss
    data = xr.load_dataset(path)
    seconds, result = timed(lambda: eqsmith.discover(data))
    return seconds, idle, peak_memory(), Accuracy.of(result, data)


def volume(bench: Bench) -> Rows:
    for nx, nt in [(32, 40)] if bench.quick else [(64, 48), (256, 200)]:
        yield from _volume(bench, nx, nt)


def _volume(bench: Bench, nx: int, nt: int) -> Rows:
    data = bench.noisy(datasets.reaction_diffusion(nx=nx, nt=nt))
    fresh = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, fresh) as process:
        data.to_netcdf(path := Path(folder, "volume.nc"))
        seconds, idle, peak, law = process.submit(search_file, path).result()
    size = data.nbytes
    yield [f"{nx} × {nx} × {nt}, two fields", f"{seconds:.2f} s", "30 s", law]
    memory = f"{peak / 1e6:.0f} MB, of which the libraries take {idle / 1e6:.0f}"
    yield [f"Its peak memory, for {size / 1e6:.0f} MB of data", memory, "", ""]


def series(bench: Bench) -> Rows:
    samples = 5000 if bench.quick else 1_000_000
    cases = {
        "Lorenz": datasets.lorenz(dt=1e-3, duration=1e-3 * (samples - 1)),
        "an oscillator": datasets.oscillator(starts=[(1, 0)], dt=10 / (samples - 1))[0],
    }
    for name, data in cases.items():
        seconds, law = bench.search(data)
        yield [f"{data.t.size:,} samples of {name}", f"{seconds:.2f} s", "10 s", law]


PARTS = {part.__name__: part for part in (individuals, grid, volume, series)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--noise", type=float, default=0.01)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it runs")
    options = parser.parse_args()
    start()
    print(f"Noise is {options.noise:.0%}. Searches are stopped after {TIME_LIMIT} s.")
    bench = Bench(options.noise, options.quick)
    warm_up(bench.search)
    rows = (row for part in options.parts for row in PARTS[part](bench))
    print_table(["Work", "Measured", "Target", "Law"], rows)


if __name__ == "__main__":
    main()
