"""Time every feature on small and large data, from Python and the command line, worst first.

The data are Burgers' equation and the Lorenz system. They are clean, so that every part can find
the law, and a time is that of a whole search with the one part replaced.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
import xarray as xr
from common import Accuracy, command, print_table, start, timed

import eqsmith
from eqsmith import builtin, datasets

SIZES = {"small": (101, 256, 1001), "large": (512, 1024, 100_001)}  # times, positions, samples
TIME_LIMIT = 3  # seconds, after which a search ends with its current step
SPREADSHEET_ROWS = 50_000  # writing more takes longer than the rest of the benchmark


@dataclass(frozen=True)
class Feature:
    name: str
    data: xr.Dataset
    work: Callable[[], Any]
    arguments: tuple[object, ...] = ()  # the same work on the command line


@dataclass(frozen=True)
class Setting:
    grid: xr.Dataset
    series: xr.Dataset
    folder: Path

    def saved(self, data: xr.Dataset) -> Path:
        path = self.folder / ("grid.nc" if data is self.grid else "series.nc")
        if not path.exists():
            data.to_netcdf(path)
        return path

    def search(self, name: str, data: xr.Dataset, **options: Any) -> Feature:
        flags = [
            f"--{key}={value}"
            for key, given in options.items()
            for value in (given if isinstance(given, list) else [given])
        ]
        work = partial(eqsmith.discover, data, time_limit=TIME_LIMIT, **options)
        return Feature(name, data, work, ("discover", self.saved(data), *flags))


def arrays(data: xr.Dataset) -> dict[str, np.ndarray]:
    return {str(name): values.values for name, values in data.variables.items()}


def write_hdf5(data: xr.Dataset, path: Path) -> None:
    with h5py.File(path, "w") as file:
        file.update(arrays(data))


def readers(setting: Setting) -> Iterator[Feature]:
    grid, series = setting.grid, setting.series
    sheet = series.isel(t=slice(SPREADSHEET_ROWS))
    writers: dict[str, tuple[xr.Dataset, Callable[[Path], object]]] = {
        "field.nc": (grid, grid.to_netcdf),
        "field.mat": (grid, lambda path: scipy.io.savemat(path, arrays(grid))),
        "field.h5": (grid, partial(write_hdf5, grid)),
        "field.npz": (grid, lambda path: np.savez(path, **arrays(grid))),
        "long.csv": (grid, grid.to_dataframe().to_csv),
        "matrix.csv": (grid, grid.u.to_pandas().to_csv),
        "series.csv": (series, series.to_dataframe().to_csv),
        "commas.csv": (series, partial(series.to_dataframe().to_csv, sep=";", decimal=",")),
    }
    if find_spec("openpyxl"):
        writers["series.xlsx"] = sheet, sheet.to_dataframe().to_excel
    if find_spec("zarr"):
        writers["field.zarr"] = grid, partial(grid.to_zarr, consolidated=False)
    for name, (data, write) in writers.items():
        write(path := setting.folder / name)
        yield Feature(f"read `{name}`", data, partial(eqsmith.read, path), ("discover", path))
    yield Feature("read a DataFrame", grid, partial(eqsmith.read, grid.to_dataframe()))


def parts(setting: Setting) -> Iterator[Feature]:
    kinds = {
        "differentiator": builtin.eqsmith_differentiators(),
        "regressor": builtin.eqsmith_regressors(),
        "fitness": builtin.eqsmith_fitness_functions(),
        "search": builtin.eqsmith_searches(),
        "preset": builtin.eqsmith_presets(),
    }
    for data in (setting.grid, setting.series):
        yield setting.search("default search", data)
        for kind, (_default, *others) in kinds.items():
            for part in others:
                yield setting.search(f"{kind} `{part.name}`", data, **{kind: part.name})


def genes(setting: Setting) -> Iterator[Feature]:
    """Most gene types are offered only while the law is not found, so these data hide a field."""
    hidden = datasets.add_noise(setting.series.drop_vars("z"), 0.01).drop_attrs()
    hidden.to_netcdf(path := setting.folder / "hidden.nc")
    for gene in builtin.eqsmith_gene_types():
        names = list(dict.fromkeys(["fields", gene.name]))
        work = partial(eqsmith.discover, hidden, genes=names, time_limit=TIME_LIMIT)
        flags = (f"--genes={name}" for name in names)
        yield Feature(f"gene type `{gene.name}`, no law", hidden, work, ("discover", path, *flags))


def _with_names(law: str) -> str:
    """Each coefficient becomes a parameter."""
    return re.sub(r"\d+\.\d+", lambda number: f"c{law[0]}{number.start()}", law)


def uses(setting: Setting) -> Iterator[Feature]:
    for data in (setting.grid, setting.series):
        result, file, folder = eqsmith.discover(data), setting.saved(data), setting.folder
        saved, page = folder / "result.json", folder / "report.html"
        result.save(saved)
        simulate = partial(result.simulate, data.isel(t=0, drop=True), data.t.values)
        output = f"--output={folder / 'simulated.nc'}", "--overwrite"
        yield Feature("simulate", data, simulate, ("simulate", saved, file, *output))
        laws = [_with_names(line) for line in data.attrs["law"].splitlines()]
        stated, opening = "; ".join(laws), data.isel(t=slice(10))
        opening.to_netcdf(history := folder / "history.nc")
        times = f"--times=0:{float(data.t[-1])}:{data.t.size}"
        yield Feature("fit", data, partial(eqsmith.fit, laws, data), ("fit", stated, file))
        compare = partial(eqsmith.compare, [laws, result], data)
        yield Feature("compare", data, compare, ("compare", stated, saved, file))
        predict = partial(result.predict, opening, data.t.values)
        yield Feature("predict", data, predict, ("predict", saved, history, times, *output))
        yield Feature("validate", data, partial(result.validate, data))
        report = partial(result.report, page)
        yield Feature("report", data, report, ("discover", file, f"--report={page}"))
        yield Feature("save", data, partial(result.save, saved))
        yield Feature("load", data, partial(eqsmith.load, saved))


GROUPS = {group.__name__: group for group in (readers, parts, genes, uses)}


def measure(feature: Feature, on_command_line: bool) -> tuple[float, list[object]]:
    seconds, value = timed(feature.work)
    if seconds < 0.5:  # a first call may pay for imports
        seconds, value = timed(feature.work)
    has_law = isinstance(value, eqsmith.Result) and "law" in feature.data.attrs
    shell = ""
    if on_command_line and feature.arguments:
        elapsed, done = timed(lambda: command(*feature.arguments))
        shell = f"exit status {done.returncode}" if done.returncode else f"{elapsed:.2f} s"
    shape = " × ".join(f"{size:,}" for size in feature.data.sizes.values())
    law = Accuracy.of(value, feature.data) if has_law else ""
    doubts = value.doubts if isinstance(value, eqsmith.Result) else ()
    stopped = any(doubt.kind == eqsmith.DoubtKind.UNFINISHED for doubt in doubts)
    python = f"{seconds:.3f} s{', stopped' if stopped else ''}"
    print(f"{feature.name}, {shape}: {python} {shell} {law}", file=sys.stderr)
    return seconds, [feature.name, shape, python, shell, law]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument(
        "--command-line",
        nargs="*",
        choices=GROUPS,
        default=["readers", "uses"],
        help="the groups to time there too; each call adds start-up, and `discover` a search",
    )
    options = parser.parse_args()
    start()
    rows = []
    for nt, nx, samples in (SIZES[size] for size in options.sizes):
        series = datasets.lorenz(dt=10 / (samples - 1))
        with tempfile.TemporaryDirectory() as folder:
            setting = Setting(datasets.burgers(nt=nt, nx=nx), series, Path(folder))
            for group in options.groups:
                shell = group in options.command_line
                rows += [measure(feature, shell) for feature in GROUPS[group](setting)]
    rows.sort(key=lambda row: -row[0])
    print_table(["Feature", "Samples", "Python", "Command line", "Law"], (row for _, row in rows))


if __name__ == "__main__":
    main()
