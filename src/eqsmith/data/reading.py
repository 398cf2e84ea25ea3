"""The entry points for data."""

# Keeps inspect.signature from evaluating the names that only TYPE_CHECKING imports.
from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from eqsmith.data.assembly.joining import assemble, with_roles
from eqsmith.data.files.opening import load
from eqsmith.data.grids.grid import Grid
from eqsmith.data.objects.mappings import from_mapping
from eqsmith.data.observations import Observations
from eqsmith.data.options import ReadOptions, entries
from eqsmith.data.request import Request
from eqsmith.errors import InputError
from eqsmith.memory import CHUNKED_FORMAT, require_memory
from eqsmith.model import Domain

if TYPE_CHECKING:
    import xarray as xr


def read(
    data: Any, *, time: str | int | None = None, inputs: Iterable[str] = (), **options: Any
) -> Observations:
    """Bring data to one validated form.

    ``data`` is a path, an xarray or pandas object, an array, a mapping of names to arrays, or
    observations; or a list of them, one for each run. ``time`` names the time axis, and ``inputs``
    the fields that get no equation. ``options`` are the fields of :class:`ReadOptions`.
    """
    request = _request(time, inputs, options)
    if isinstance(data, Observations) and request.options == ReadOptions():
        return with_roles(data, request.time, request.inputs)
    return _observations(data, request)


def read_state(
    data: Any, *, time: str | int | None = None, like: Domain | None = None, **options: Any
) -> xr.Dataset:
    """Read a start for simulation: one state or a history, with or without a time axis.

    Constant fields stay, and so do names of time derivatives, such as ``x_t``. ``like`` is a
    result's domain: columns that are named as its axes and fields are read as such.
    """
    request = _request(time, (), options)
    request.state, request.like = True, like
    observations = _observations(data, request)
    if len(observations.runs) > 1:
        raise InputError(
            f"One run is needed, but the data hold {len(observations.runs)}. "
            "Choose one with the option where."
        )
    state = to_dataset(observations)
    own = observations.domain.time
    if like and like.time and own and own not in like.axes and like.time not in state.variables:
        return state.rename({own: like.time})
    return state


def to_dataset(observations: Observations, run: int = 0) -> xr.Dataset:
    """One run, loaded into memory, with its units as attributes."""
    import xarray as xr

    if not -len(observations.runs) <= run < len(observations.runs):
        raise InputError(f"There is no run {run}. Choose from 0 to {len(observations.runs) - 1}.")
    chosen = observations.runs[run]
    lazy = [values for values in chosen.fields.values() if not isinstance(values, np.ndarray)]
    size = sum(np.prod(values.shape, dtype=float) * values.dtype.itemsize for values in lazy)
    require_memory(size, "Loading the run", "Read a part of it with the option ranges.")
    dataset = xr.Dataset(
        {name: (tuple(chosen.axes), np.asarray(values)) for name, values in chosen.fields.items()},
        dict(chosen.axes),
        {"time_origin": observations.time_origin} if observations.time_origin else {},
    )
    if observations.calendar.name != "standard":
        dataset.attrs["calendar"] = observations.calendar.name
    for name, unit in observations.units.items():
        dataset[name].attrs["units"] = unit
    return dataset


def _request(time: str | int | None, inputs: Iterable[str], options: dict[str, Any]) -> Request:
    return Request(ReadOptions.of(options), None if time is None else str(time), entries(inputs))


def _observations(data: Any, request: Request) -> Observations:
    sources = list(data) if isinstance(data, list | tuple) else [data]
    if not sources:
        raise InputError("The list of runs is empty. Give at least one.")
    grids = []
    for source in sources:
        with _naming([source]):
            is_path = isinstance(source, str | os.PathLike)
            for part in load(Path(source).expanduser(), request) if is_path else [source]:
                grids += _grids(part, request)
    with _naming(sources):
        return assemble(grids, request)


@contextmanager
def _naming(sources: list[Any]) -> Iterator[None]:
    """Put the names of the files before any complaint."""
    try:
        yield
    except (InputError, MemoryError) as error:
        paths = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
        cause = str(error) if isinstance(error, InputError) else f"Memory ran out. {CHUNKED_FORMAT}"
        raise InputError(f"{', '.join(paths)}: {cause}" if paths else cause) from error.__cause__


def _is(source: Any, library: str, *classes: str) -> bool:
    """``isinstance``, without importing a library that the caller does not use."""
    module = sys.modules.get(library)
    return bool(module) and isinstance(source, tuple(getattr(module, name) for name in classes))


def _joined(source: Any, request: Request) -> Any:
    """A mapping of labelled arrays as the one object that keeps their labels."""
    if request.state and _is(source, "pandas", "Series") and source.index.dtype.kind == "O":
        return dict(source)  # a row of a table
    if isinstance(source, Mapping) and source and not _is(source, "xarray", "Dataset"):
        for library, part, whole in (
            ("xarray", "DataArray", "Dataset"),
            ("pandas", "Series", "DataFrame"),
        ):
            if all(_is(value, library, part) for value in source.values()):
                return getattr(sys.modules[library], whole)(source)
    return source


def _grids(source: Any, request: Request) -> list[Grid]:
    source = _joined(source, request)
    if isinstance(source, Observations):
        from eqsmith.data.objects.labelled import from_observations

        return from_observations(source, request)
    if _is(source, "xarray", "Dataset", "DataArray"):
        from eqsmith.data.objects.labelled import from_xarray

        return from_xarray(source, request)
    if _is(source, "pandas", "DataFrame", "Series") or _is(
        source, f"{__package__}.tables.table", "Table"
    ):
        from eqsmith.data.tables.table import Table
        from eqsmith.data.tables.tabular import from_table

        return from_table(source if isinstance(source, Table) else Table.of(source), request)
    if isinstance(source, Mapping):
        return from_mapping(source, request)
    if hasattr(source, "shape") and hasattr(source, "dtype"):
        return from_mapping({"u": source}, request)
    raise InputError(
        f"Cannot read data of type {type(source).__name__}. Give a path, an xarray or pandas "
        "object or a mapping of names to arrays; or a list of them, one for each run."
    )
