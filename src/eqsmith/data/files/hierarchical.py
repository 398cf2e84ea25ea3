"""NetCDF, Zarr and HDF5: arrays with attributes, in groups."""

import importlib.util
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import xarray as xr

from eqsmith.data import limits
from eqsmith.data.files import cdf5
from eqsmith.data.names import is_run_name, name_and_unit
from eqsmith.data.objects.conventions import valid_values
from eqsmith.data.request import Request, listed
from eqsmith.data.view import Deferred
from eqsmith.errors import InputError
from eqsmith.memory import require_memory

CLASSIC_NETCDF = (b"CDF\x01", b"CDF\x02")
ZARR_METADATA = (".zarray", ".zgroup", ".zmetadata", "zarr.json")
CODING = {"scale_factor", "add_offset", "_FillValue", "missing_value", "valid_range"}
CODING |= {"valid_min", "valid_max"}
UNDATED: dict[str, Any] = {"decode_times": False, "decode_timedelta": False}


def read_netcdf(path: Path, request: Request) -> list[xr.Dataset]:
    with path.open("rb") as file:
        magic = file.read(4)
    options: dict[str, Any] = {"cache": False, **UNDATED}
    if magic == cdf5.MAGIC:
        cdf5.check_file_size(path)
    elif magic in CLASSIC_NETCDF:  # the netCDF library would pad a truncated file with zeros
        return _chosen({"/": xr.open_dataset(path.resolve(), engine="scipy", **options)}, request)
    import netCDF4

    with netCDF4.Dataset(path) as root:  # xarray's open_groups would ignore auto_complex
        for group in (groups := [root]):
            groups += group.groups.values()
        names = [group.path for group in groups]
    options |= {"engine": "netcdf4", "auto_complex": True}
    return _chosen({n: xr.open_dataset(path.resolve(), group=n, **options) for n in names}, request)


def read_zarr(path: Path, request: Request) -> list[xr.Dataset]:
    if not (metadata := list(_zarr_metadata(path))):
        raise InputError("This is a folder, but not a Zarr store. Name the files in it.")
    if re.search(r'"(numcodecs\.)?pickle"', json.dumps(metadata)):
        raise InputError("The store holds pickled objects, which can run code. Save only numbers.")
    if not importlib.util.find_spec("zarr"):
        raise InputError('Reading Zarr needs an extra. In the eqsmith clone: pip install ".[zarr]"')
    raw: dict[str, Any] = {"consolidated": False, "mask_and_scale": False, "cache": False}
    groups = xr.open_groups(path.resolve(), engine="zarr", **raw, **UNDATED)
    for name, group in groups.items():
        for attrs in (variable.attrs for variable in group.variables.values()):
            # In format 2 the filling of unwritten chunks, 0 by default, arrives as _FillValue.
            if attrs.get("_FillValue") == 0 and "scale_factor" not in attrs:
                del attrs["_FillValue"]
        in_order = group.drop_vars(group.data_vars).assign(
            {n: group[n] for n in sorted(group, key=str)}
        )
        groups[name] = xr.decode_cf(in_order, **UNDATED)
    return _chosen(dict(sorted(groups.items())), request)


def _zarr_metadata(folder: Path) -> Iterator[Any]:
    own = [json.loads(f.read_bytes()) for n in ZARR_METADATA if (f := folder / n).is_file()]
    yield from own
    if not any("shape" in document for document in own):  # below an array lie only its chunks
        for child in folder.iterdir():
            if any((child / name).is_file() for name in ZARR_METADATA):
                yield from _zarr_metadata(child)


def _chosen(groups: dict[str, xr.Dataset], request: Request) -> list[xr.Dataset]:
    """The group with the data, or those that are runs; each with its parents' coordinates."""
    opened = list(groups.values())
    if len(groups) > 1:  # a parent may keep the time as a plain variable
        groups = {n: g.set_coords([v for v in g if v in ("t", "time")]) for n, g in groups.items()}
    filled = [name for name, group in groups.items() if any(v.ndim for v in group.values())]
    if request.options.group is not None:
        chosen = ["/" + request.options.group.strip("/")]
    else:
        chosen = ["/"] if "/" in filled or not filled else filled
    if chosen[0] not in groups or (len(chosen) > 1 and not all(map(is_run_name, chosen))):
        raise InputError(f"Choose one of the groups {listed(filled)} with the option group.")
    if len(filled) > 1:
        request.note(f"Read {listed(chosen)} of the groups {listed(filled)}.")
    found = []
    for name in chosen:
        data = groups[name]
        for parent in (groups[str(above)] for above in PurePosixPath(name).parents):
            shared = [n for n, v in parent.coords.items() if {*v.dims} <= {*data.dims}]
            data = data.assign_coords({n: parent.variables[n] for n in shared if n not in data})
        found.append(data if data.nbytes * len(chosen) > limits.LAZY_BYTES else data.load())
    for group in opened:
        group.close()  # a lazy array opens its file again
    return found


def read_hdf5(path: Path, request: Request) -> Any:
    import h5py

    with h5py.File(path, "r") as file:
        if (group := request.options.group or "/") not in file:
            raise InputError(f"Unknown group {group!r}. The file holds {listed(file)}.")
        stored = dict(_datasets(file[group], "", set(), ()))
        if not any("DIMENSION_LIST" in item.attrs for item in stored.values()):
            sizes = (item.nbytes for item in stored.values())
            require_memory(sum(s for s in sizes if s <= limits.LAZY_BYTES), "Reading the file")
            return dict(_labelled(*each) for each in stored.items())
    return read_netcdf(path, request)


def _datasets(
    group: Any, prefix: str, seen: set[Any], above: tuple[Any, ...]
) -> Iterator[tuple[str, Any]]:
    """Through every link, and each array once."""
    for key, item in group.items():
        if item is None:
            target = getattr(link := group.get(key, getlink=True), "filename", link.path)
            raise InputError(f"{prefix}{key} links to {target}, which is missing. Put it back.")
        if hasattr(item, "keys") and item not in (*above, group):
            yield from _datasets(item, f"{prefix}{key}/", seen, (*above, group))
        elif hasattr(item, "shape") and item.shape is not None and item not in seen:
            seen.add(item)
            yield prefix + key, item


def _labelled(name: str, item: Any) -> tuple[str, Any]:
    unit = np.ravel(item.attrs.get("units", item.attrs.get("unit", "")))[0]
    unit = (unit.decode() if isinstance(unit, bytes) else str(unit)).partition(" since ")[0]
    dtype = np.dtype(float) if set(item.attrs) & CODING else item.dtype
    read = partial(_block, Path(item.file.filename).resolve(), item.name)
    label = f"{name} [{unit}]" if unit and not name_and_unit(name)[1] else name
    return label, Deferred(read, item.shape, dtype).if_large()


def _block(path: Path, key: str, index: Any) -> np.ndarray:
    import h5py

    with h5py.File(path, "r") as file:
        values, attrs = np.asarray(file[key][index]), file[key].attrs
        coding = {name: np.squeeze(attrs[name])[()] for name in CODING if name in attrs}
    if not coding:
        return values
    coded = xr.Dataset({"v": ([f"d{n}" for n in range(values.ndim)], values, coding)})
    return valid_values(xr.decode_cf(coded, **UNDATED).variables["v"], ...)
