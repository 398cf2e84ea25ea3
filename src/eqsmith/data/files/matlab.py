"""MATLAB files. Struct arrays and cell arrays hold runs, or the samples of one run."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from eqsmith.data.names import COUNTER_NAME, RUN_NAME
from eqsmith.data.objects.mappings import TIME_PATH
from eqsmith.data.request import Request, counted
from eqsmith.errors import InputError
from eqsmith.memory import require_memory

OBJECTS = (matlab.MatlabOpaque, matlab.MatlabObject, matlab.MatlabFunction)
NO_OBJECTS = "tables, strings and other objects are not read"


def read_matlab(path: Path, request: Request) -> list[dict[str, Any]]:
    with warnings.catch_warnings(action="ignore"):  # about objects
        is_old = matlab.matfile_version(str(path))[0] < 2
        content = _version_5(path) if is_old else _version_7_3(path)
    leaves = dict(_leaves(content, "", is_old))
    arrays = {name: value for name, value in leaves.items() if value is not None}
    if not any(np.size(v) > 1 if not isinstance(v, list) else v for v in arrays.values()):
        if len(arrays) < len(leaves):
            raise InputError(f"MATLAB's {NO_OBJECTS}. Save arrays, as from table2struct.")
    elif len(arrays) < len(leaves):
        request.note(f"Left out {counted(len(leaves) - len(arrays), 'variable')}: {NO_OBJECTS}.")
    return _runs(arrays, request)


def _version_5(path: Path) -> dict[str, Any]:
    size = path.stat().st_size
    with suppress(TypeError):  # an object has no shape
        size = sum(8 * math.prod(shape) for _, shape, _ in matlab.whosmat(str(path)))
    require_memory(2 * size, "Reading the file")
    return matlab.loadmat(str(path), squeeze_me=True)


def _version_7_3(path: Path) -> dict[str, Any]:
    import h5py
    from pymatreader import read_mat

    items: dict[str, Any] = {}
    with h5py.File(path, "r") as file:
        file.visititems(items.__setitem__)
        size = sum(getattr(item, "nbytes", 0) for item in items.values())
        objects = [k.split("/")[-1] for k, v in items.items() if "MATLAB_object_decode" in v.attrs]
    require_memory(2 * size, "Reading the file")
    return dict.fromkeys(objects) | read_mat(path, ignore_fields=["#subsystem#", *objects])


def _plain(value: Any) -> Any:
    """Structs as dicts, cells as lists, and a struct array as a dict of lists."""
    if isinstance(value, OBJECTS):
        return None
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {name: _plain(value[name]) for name in value.dtype.names}
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    if not isinstance(value, list):
        return value
    items = list(map(_plain, value))
    if len(items) > 1 and all(isinstance(item, dict) for item in items):
        return {key: [item.get(key) for item in items] for key in items[0]}
    return items[0] if len(items) == 1 else items


def _leaves(struct: dict[str, Any], prefix: str, in_order: bool) -> Iterator[tuple[str, Any]]:
    """Arrays and lists of them, by path. Version 7.3 keeps no order."""
    for key in struct if in_order else sorted(struct):
        value = _plain(struct[key])
        if isinstance(value, dict) and {"time", "signals"} <= set(value):
            value = _signals(key, value["time"], _plain(value["signals"]))
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}/", in_order)
        elif not key.startswith("__") and not (isinstance(value, np.ndarray) and not value.size):
            yield prefix + key, value


def _signals(name: str, time: Any, signals: Any) -> dict[str, Any]:
    """Simulink's structure with time. A signal goes by its label, or by the structure's name."""
    if not isinstance(signals, dict):
        return {"time": time, "signals": signals}
    values, labels = signals.get("values"), signals.get("label")
    if not isinstance(values, list) or isinstance(time, list):  # one signal, in one or more runs
        return {"time": time, labels if isinstance(labels, str) and labels else name: values}
    labels = [label if isinstance(label, str) else "" for label in labels or [""] * len(values)]
    return {"time": time} | {
        label if label and labels.count(label) == 1 else f"{label or name}{place}": signal
        for place, (label, signal) in enumerate(zip(labels, values, strict=True), 1)
    }


def _runs(arrays: dict[str, Any], request: Request) -> list[dict[str, Any]]:
    times = [path for path in arrays if TIME_PATH.fullmatch(path)]
    shapes = {
        path: [getattr(item, "shape", ()) for item in items]
        for path, items in arrays.items()
        if isinstance(items, list)
    }
    counts = {len(each) for each in shapes.values() if any(each)}
    if times and not any(shapes.get(times[0], ())):
        # With one time for all, a cell that is not as long as that is a sample, or something else.
        length = np.size(arrays[times[0]])
        counts = {len(each) for each in shapes.values() if each and length in each[0]} - {length}
    if not counts:
        return [arrays]
    count, *others = counts
    if others:
        raise InputError("The cell arrays differ in length. Give each one cell for each run.")
    request.note(f"Split into {counted(count, 'run')}, one for each cell or struct.")
    return [_run(arrays, index, count, times) for index in range(count)]


def _run(arrays: dict[str, Any], index: int, count: int, times: list[str]) -> dict[str, Any]:
    """A number that each run has for itself is a setting, and holds throughout the run."""
    own = {
        path: value[index]
        for path, value in arrays.items()
        if (len(value) == count if isinstance(value, list) else np.shape(value) == (count,))
        and (isinstance(value, list) or path not in times)
    }
    for path, value in own.items():
        name = path.rpartition("/")[2]
        is_label = RUN_NAME.fullmatch(name) or COUNTER_NAME.fullmatch(name)
        if times and isinstance(value, int | float | np.number) and not is_label:
            own[path] = np.broadcast_to(value, np.shape((arrays | own)[times[0]]))
    return arrays | own
