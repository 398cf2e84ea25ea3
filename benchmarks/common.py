"""What the benchmarks share: one thread, timing, comparison with a known law, and tables."""

import ast
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import eqsmith

Law = Mapping[tuple[str, str], float]  # coefficients by left side and term


def use_one_thread() -> None:
    """For the libraries already loaded, those loaded later, and child processes."""
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    threadpool_limits(1)


def timed[T](work: Callable[[], T], repeats: int = 1, warm: bool = False) -> tuple[float, T]:
    """The median seconds and the last value. ``warm`` first makes a call that pays for imports."""
    if warm:
        work()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), value


def warm_up(search: Callable[[Any], object] = eqsmith.discover) -> None:
    """Pay for the imports that a grid and a series need."""
    for data in (eqsmith.datasets.heat(), eqsmith.datasets.oscillator(dt=0.1)):
        search(data)


def command(*arguments: object) -> subprocess.CompletedProcess[str]:
    """Run the ``eqsmith`` program of this environment."""
    program = Path(sys.executable).with_name("eqsmith")
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)


def dask_client(workers: int) -> Any:
    """A cluster on this machine alone, with the settings that docs/scale.md advises."""
    import dask
    from distributed import Client

    dask.config.set(
        {
            "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
            "distributed.worker.profile.enabled": False,
        }
    )
    return Client(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def known_law(data: Any) -> Law:
    """The law that a data set, or the first of several runs, keeps in ``attrs["law"]``."""
    law = {}
    for line in (data[0] if isinstance(data, list) else data).attrs["law"].splitlines():
        left, right = line.split(" = ")
        for part in _summands(right):
            number, _, term = part.partition("*")
            law[left, term or "1"] = float(number)
    return law


def _summands(text: str) -> list[str]:
    node, parts = ast.parse(text, mode="eval").body, []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        sign = "-" if isinstance(node.op, ast.Sub) else ""
        parts.append(f"{sign}{ast.get_source_segment(text, node.right)}")
        node = node.left
    return [*parts, str(ast.get_source_segment(text, node))]


def found_law(result: eqsmith.Result) -> Law:
    return {(str(e.target), t): c for e in result.equations for t, c in e.as_dict().items()}


@dataclass(frozen=True)
class Accuracy:
    found: Law
    true: Law

    @classmethod
    def of(cls, result: eqsmith.Result, data: Any) -> Accuracy:
        return cls(found_law(result), known_law(data))

    @property
    def is_right(self) -> bool:
        """Whether the left sides and terms are exactly the true ones."""
        return self.found.keys() == self.true.keys()

    @property
    def distance(self) -> float:
        """The Euclidean distance between the coefficients, where an absent term has zero."""
        terms = {*self.found, *self.true}
        return sum((self.found.get(t, 0) - self.true.get(t, 0)) ** 2 for t in terms) ** 0.5

    def __str__(self) -> str:
        if not self.is_right:
            missing, extra = self.true.keys() - self.found, self.found.keys() - self.true
            return f"wrong: {len(missing)} missing, {len(extra)} extra"
        error = max(abs(self.found[term] / value - 1) for term, value in self.true.items())
        return f"right, within {100 * error:.2g}%"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def start() -> None:
    """Keep to one thread, and say what the figures are measured on."""
    use_one_thread()
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    print(f"One thread of {processor}, Python {platform.python_version()}.")
