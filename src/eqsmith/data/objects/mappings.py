"""Arrays by name, perhaps nested in structs and groups."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from eqsmith.data.grids.arrays import from_arrays, is_numeric
from eqsmith.data.grids.grid import Grid
from eqsmith.data.names import is_run_name, name_and_unit, time_name
from eqsmith.data.request import Request, listed
from eqsmith.errors import InputError
from eqsmith.memory import require_memory

GROUPS = re.compile(r"^(?:[^ /\[(]+/)+(?=[^ /]+(?: \[.*\])?$)")  # "x / m" and "v(m/s)" have none
TIME_PATH = re.compile(r"(.*/|)(?:t|[Tt]ime|tout)(?: \[.*\])?")


def from_mapping(data: Mapping[Any, Any], request: Request) -> list[Grid]:
    arrays = dict(_leaves(data, ""))
    clocks = {path: found[1] for path in arrays if (found := TIME_PATH.fullmatch(path))}
    groups = tuple(dict.fromkeys(clocks.values()))
    if len(groups) > 1 and all(map(is_run_name, groups)):
        request.note(f"Took the groups {listed(groups)} as runs.")
        shared = {path: v for path, v in arrays.items() if not path.startswith(groups)}
        parts = ({p: v for p, v in arrays.items() if p.startswith(g)} | shared for g in groups)
        return [grid for part in parts for grid in _from_leaves(part, request)]
    if any(groups) and not request.options.fields:
        first, *others = sorted(clocks, key=lambda path: "tout" in path)
        if not all(np.array_equal(arrays.pop(path)[...], arrays[first][...]) for path in others):
            raise InputError(
                f"{listed(clocks)} hold different times. Choose one with the option time, and its "
                "arrays with the option fields."
            )
    return _from_leaves(arrays, request)


def _from_leaves(arrays: dict[str, Any], request: Request) -> list[Grid]:
    ends = [GROUPS.sub("", path) for path in arrays]
    if len({name_and_unit(end)[0] for end in ends}) == len(ends):
        arrays = dict(zip(ends, arrays.values(), strict=True))
    if not arrays:
        raise InputError("There are no arrays. Give the fields and their axes by name.")
    if all(len(values.shape) <= 1 for values in arrays.values()):
        return _from_columns(arrays, request)
    first, *others = [v for v in arrays.values() if is_numeric(v)] or [np.array(0)]
    if len(first.shape) == 2 and not others and len(request.options.axes) < 2:
        require_memory(32 * np.prod(first.shape, dtype=float), "Reading the table")
        return _from_table(np.asarray(first[...]), [""] * first.shape[1], request)
    return from_arrays(arrays, request)


def _leaves(data: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Every array by its path, without dimensions of one sample."""
    for key, value in data.items():
        if getattr(getattr(value, "dtype", None), "names", None):
            value = {name: value[...][name] for name in value.dtype.names}
        if str(key).startswith("__"):
            continue
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}/")
        else:
            is_lazy = hasattr(value, "chunks") and not hasattr(value, "dims")
            yield f"{prefix}{key}", value if is_lazy else _array(value)


def _array(value: Any) -> np.ndarray:
    try:
        masked = np.ma.asarray(value[...] if hasattr(value, "ncattrs") else value)
    except ValueError:  # a ragged list
        return np.array(None)
    array = np.asarray(masked, masked.dtype.newbyteorder("="))
    if array.dtype.kind in "Mm" and np.datetime_data(array.dtype)[0] in ("Y", "M"):
        array = array.astype(f"{array.dtype.kind}8[s]")  # months differ in length
    if np.ma.is_masked(masked):
        blank = np.array("NaT", array.dtype) if array.dtype.kind in "Mm" else np.nan
        array = np.where(masked.mask, "" if array.dtype.kind in "US" else blank, array)
    return array.squeeze()


def _from_columns(arrays: dict[str, Any], request: Request) -> list[Grid]:
    length = max(int(np.prod(values.shape)) for values in arrays.values())
    columns = {
        label: np.broadcast_to(values[...], length)
        for label, values in arrays.items()
        if values.shape == (length,) or (not values.shape and (request.state or length == 1))
    }
    if uneven := [label for label, v in arrays.items() if is_numeric(v) and label not in columns]:
        wanted = {*request.options.fields, request.time}
        if not request.options.fields or wanted & set(uneven) or time_name(uneven):
            lengths = listed(f"{label} has {v.shape[0]}" for label, v in arrays.items() if v.shape)
            raise InputError(
                f"The arrays differ in length: {lengths}. Give one value for each time, or choose "
                "some with the option fields."
            )
    if left_out := [label for label in arrays if label not in columns]:
        request.note(f"Left out {listed(left_out)}: not {length:,} values long.")
    return _from_table(dict(enumerate(columns.values())), list(columns), request)


def _from_table(cells: Any, labels: list[str], request: Request) -> list[Grid]:
    import pandas as pd

    from eqsmith.data.tables.table import Table
    from eqsmith.data.tables.tabular import from_table

    return from_table(Table(pd.DataFrame(cells), labels), request)
