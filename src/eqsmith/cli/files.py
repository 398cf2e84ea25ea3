"""Read data files, check the paths that a command will write, and write data sets."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from eqsmith.api.paths import check_writable
from eqsmith.data import Observations, ReadOptions, read
from eqsmith.errors import InputError
from eqsmith.storage import write_atomically

if TYPE_CHECKING:
    import xarray as xr

DATA_FORMATS = ("csv", "nc")


def reader(
    time: str | None, inputs: Iterable[str], reading: ReadOptions | None
) -> Callable[[Path | list[Path]], Observations]:
    return partial(read, time=time, inputs=inputs, **vars(reading or ReadOptions()))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    sources, taken = [_real(path) for path in inputs if path], set()
    for path in filter(None, outputs):
        check_writable(path)
        target = _real(path)
        for source in sources:
            is_same = target.exists() and source.exists() and target.samefile(source)
            if is_same or target.is_relative_to(source):  # a Zarr store is a folder
                raise InputError(f"Writing {path} would overwrite an input. Choose another name.")
        if target in taken:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        taken.add(target)


def format_of(path: Path, formats: Iterable[str]) -> str:
    if (ending := path.suffix[1:].lower()) not in formats:
        endings = ", ".join(f".{name}" for name in formats)
        raise InputError(
            f"Cannot tell what to write to {path}. End its name with one of {endings}."
        )
    return ending


def as_csv(data: xr.Dataset) -> str:
    """One row for each point of the grid."""
    axes = next(iter(data.values())).dims
    return data.reset_coords(drop=True).to_dataframe(axes).to_csv(lineterminator="\n")


def write_data(data: xr.Dataset, path: Path) -> None:
    if format_of(path, DATA_FORMATS) == "csv":
        return write_atomically(path, as_csv(data))
    with tempfile.TemporaryDirectory() as folder:
        data.to_netcdf(draft := Path(folder) / "data.nc")
        write_atomically(path, draft.read_bytes())


def _real(path: Path) -> Path:
    return path.expanduser().resolve()
