"""Open a file by its kind. Nothing is unpickled."""

import importlib
import importlib.util
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eqsmith.data import limits
from eqsmith.data.request import Request
from eqsmith.data.view import Deferred
from eqsmith.errors import InputError
from eqsmith.memory import require_memory

READERS = {  # by module and function, which are imported on use
    **dict.fromkeys((".nc", ".nc3", ".nc4", ".cdf", ".netcdf"), "hierarchical.read_netcdf"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), "hierarchical.read_hdf5"),
    **dict.fromkeys((".npy", ".npz"), "opening.read_numpy"),
    **dict.fromkeys((".parquet", ".pq"), "opening.read_parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook.read_workbook"),
    ".mat": "matlab.read_matlab",
}


def load(path: Path, request: Request) -> list[Any]:
    """Datasets, tables or mappings of arrays: several if the file keeps its runs apart."""
    try:
        if not path.exists():
            raise InputError("There is no such file. Check the path.")
        if not path.is_dir() and not (path.is_file() and path.stat().st_size):
            raise InputError("The file is empty. Export the data again.")
        if path.suffix.lower() in (".pkl", ".pickle"):
            raise InputError(f"Pickles can run code, so they are not read. {limits.FORMATS}")
        known = READERS.get(path.suffix.lower(), "delimited.read_delimited")
        is_store = path.is_dir() and "parquet" not in known
        module, reader = ("hierarchical.read_zarr" if is_store else known).split(".")
        found = getattr(importlib.import_module(f"{__package__}.{module}"), reader)(path, request)
        return found if isinstance(found, list) else [found]
    except InputError, MemoryError:
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"The file cannot be read ({cause}). If it is truncated or damaged, copy or export it "
            "again; also check that its extension matches its format."
        ) from error


def read_numpy(path: Path, request: Request) -> dict[str, Any]:
    try:
        if zipfile.is_zipfile(path):
            require_memory(limits.unpacked_size(path), "Reading the file")
            with np.load(path, allow_pickle=False) as archive:
                return dict(archive)
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise InputError(
                "The file holds Python objects, which are not read since they can run code. "
                "Save arrays of numbers, as with numpy.savez(file, t=t, x=x, u=u)."
            ) from None
        raise
    return {"u": Deferred(partial(_mapped, path.resolve()), array.shape, array.dtype).if_large()}


def _mapped(path: Path, index: Any) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r", allow_pickle=False)[index])


def read_parquet(path: Path, request: Request) -> Any:
    if not importlib.util.find_spec("pyarrow"):
        raise InputError(
            'Reading Parquet needs an extra. In the eqsmith clone: pip install ".[parquet]"'
        )
    from pyarrow import parquet

    stored = parquet.ParquetDataset(path)
    rows = sum(part.count_rows() for part in stored.fragments)
    require_memory(32 * rows * len(stored.schema), "Reading the table")
    return stored.read_pandas().to_pandas(date_as_object=False)
