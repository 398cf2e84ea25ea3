import itertools
import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from eqsmith.data import read
from eqsmith.errors import InputError
from eqsmith.model import Domain

T = np.arange(12.0)
U = np.exp(-T / 4)


def save_5(path, variables):
    """A list stands for a cell array, and a tuple of dicts for a struct array."""

    def stored(value):
        if isinstance(value, tuple):
            rows = [tuple(map(stored, item.values())) for item in value]
            return np.array(rows, [(name, "O") for name in value[0]])
        if isinstance(value, list):
            return np.fromiter(value, object)
        return {k: stored(v) for k, v in value.items()} if isinstance(value, dict) else value

    savemat(path, stored(variables))


def save_7_3(path, variables):
    numbers = itertools.count()

    def references(group, name, items):
        stored = [put(group.file.require_group("#refs#"), str(next(numbers)), i) for i in items]
        return group.create_dataset(name, data=[[s.ref] for s in stored], dtype=h5py.ref_dtype)

    def put(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for key in value:
                put(item, key, value[key])
        elif isinstance(value, tuple):
            item, kind = group.create_group(name), "struct"
            for key in value[0]:
                references(item, key, [each[key] for each in value])
        elif isinstance(value, list):
            item, kind = references(group, name, value), "cell"
        else:
            kind = "char" if isinstance(value, str) else "double"
            data = np.uint16(list(map(ord, value))) if kind == "char" else np.float64(value)
            item = group.create_dataset(name, data=np.atleast_2d(data).T)
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.fixture(params=[save_5, save_7_3])
def read_saved(request, tmp_path):
    def call(**variables):
        request.param(tmp_path / "a.mat", variables)
        return read(tmp_path / "a.mat")

    return call


@pytest.mark.parametrize(
    "variables",
    [
        {"trial": ({"t": T, "u": U, "name": "first"}, {"t": T, "u": U / 2, "name": "second"})},
        {"trials": [{"t": T, "u": U}, {"t": T, "u": U / 2}]},
        {"t": [T, T], "u": [U, U / 2], "names": ["first", "second"]},
        {"t": T, "u": [U, U / 2]},
        {"run1": {"t": T, "u": U}, "run2": {"t": T, "u": U / 2}},
    ],
    ids=["struct array", "cell of structs", "cells", "shared time", "structs"],
)
def test_runs(read_saved, variables):
    found = read_saved(**variables)
    assert found.domain == Domain(("u",), "t")
    assert_array_equal([run.fields["u"] for run in found.runs], [U, U / 2])


def test_runs_have_their_own_lengths_and_settings(read_saved):
    found = read_saved(run=tuple({"dose": n, "id": n, "t": T[:n], "u": U[:n]} for n in (12, 9)))
    assert found.domain == Domain(("dose", "u"), "t", (), ("dose",))
    assert_array_equal(found.runs[1].fields["dose"], [9] * 9)


def test_a_struct_for_each_sample_or_frame(read_saved):
    found = read_saved(log=tuple({"t": t, "u": u} for t, u in zip(T, U, strict=True)))
    assert_array_equal(found.runs[0].fields["u"], U)
    found = read_saved(t=T, x=T[:6], u=list(np.outer(U, T[:6])))
    assert_array_equal(found.runs[0].fields["u"], np.outer(U, T[:6]))


def test_simulink_structures_with_time(read_saved):
    def logged(signals):
        return {"time": T[:, None], "signals": signals, "blockName": "rig/out"}

    scope = ({"values": U**2, "label": "speed"}, {"values": U**3, "label": "torque"})
    found = read_saved(scope=logged(scope), tout=T, u=logged({"values": U, "dimensions": 1}))
    assert found.domain == Domain(("speed", "torque", "u"), "time")
    assert_array_equal(list(found.runs[0].fields.values()), [U**2, U**3, U])


def test_structures_with_different_times_are_a_question(read_saved):
    with pytest.raises(InputError, match="u/time, v/time hold different times"):
        read_saved(**{n: {"time": T + ord(n), "signals": {"values": U}} for n in "uv"})


def test_a_cell_of_something_else_makes_no_runs(read_saved):
    assert len(read_saved(t=T, u=U, options=[T[:3], [T[:2], T[:4]]]).runs) == 1


def append_object(path, name, kind):
    """As MATLAB stores a string or a table: a few numbers that point into a private store."""
    pointer = np.uint32([0xDD000000, 2, 1, 1, 1, 1])
    if h5py.is_hdf5(path):
        with h5py.File(path, "a") as file:
            file[name], file[f"#subsystem#/{name}"] = pointer[None], np.arange(7)
            file[name].attrs.update(MATLAB_class=np.bytes_(kind), MATLAB_object_decode=3)
        return

    def element(code, data):
        return struct.pack("<II", code, len(data)) + data + bytes(-len(data) % 8)

    def matrix(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    shape = element(5, struct.pack("<ii", 6, 1))
    numbers = matrix(13, shape, element(1, b""), element(6, pointer.tobytes()))
    words = (element(1, word.encode()) for word in (name, "MCOS", kind))
    path.write_bytes(path.read_bytes() + matrix(17, *words, numbers))


@pytest.mark.parametrize("save", [save_5, save_7_3])
def test_objects_are_left_out_or_named_as_the_cause(tmp_path, save):
    save(path := tmp_path / "a.mat", {"t": T, "u": U})
    append_object(path, "title", "string")
    append_object(path, "summary", "table")
    assert read(path).domain == Domain(("u",), "t")
    assert any("objects are not read" in note for note in read(path).notes)
    save(path, {"gain": 2.0})
    append_object(path, "data", "table")
    with pytest.raises(InputError, match="table2struct"):
        read(path)


def test_version_7_3_gives_its_fields_in_one_order(tmp_path):
    save_7_3(tmp_path / "a.mat", {"data": {"t": T} | dict.fromkeys("gfedcba", U)})
    assert read(tmp_path / "a.mat").domain.fields == tuple("abcdefg")
