import gzip
import pickle
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path
from unittest.mock import Mock

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from scipy.io import savemat

from eqsmith.data import limits, read, to_dataset
from eqsmith.errors import InputError
from eqsmith.model import Domain

T, X = np.linspace(0, 1, 12), np.linspace(-1, 2, 9)
U = np.sin(T[:, None] + 2 * X)
DATASET = xr.Dataset({"u": (("t", "x"), U)}, {"t": T, "x": X})
ARRAYS = {"t": T[:, None], "x": X[None], "u": U.T, "nu": 0.1}


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.update({f"group/{name}": values for name, values in ARRAYS.items()})


def write_matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in ARRAYS.items():
            file[name] = np.atleast_2d(values).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "new.nc": DATASET.to_netcdf,
    "classic.nc": lambda path: DATASET.to_netcdf(path, format="NETCDF3_CLASSIC"),
    "offset.nc": lambda path: DATASET.to_netcdf(path, format="NETCDF3_64BIT"),
    "cdf5.nc": lambda path: DATASET.to_netcdf(path, format="NETCDF3_64BIT_DATA", engine="netcdf4"),
    "labelled.h5": lambda path: DATASET.to_netcdf(path, engine="netcdf4"),
    "plain.h5": write_hdf5,
    "store.zarr": lambda path: DATASET.to_zarr(path, consolidated=False),
    "five.mat": lambda path: savemat(path, ARRAYS),
    "struct.MAT": lambda path: savemat(str(path), {"data": ARRAYS}, appendmat=False),
    "seven.mat": write_matlab_73,
    "arrays.npz": lambda path: np.savez(path, **ARRAYS),
    "long.parquet": lambda path: DATASET.to_dataframe().to_parquet(path),
    "long.xlsx": lambda path: DATASET.to_dataframe().reset_index().to_excel(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_grid(tmp_path, name):
    WRITERS[name](tmp_path / name)
    xr.testing.assert_allclose(to_dataset(read(tmp_path / name)), DATASET, rtol=1e-14)


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "store.zarr"])
@pytest.mark.parametrize("kept", [0.3, 0.97])
def test_truncated_files(tmp_path, name, kept):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}: .*truncated"):
        read(path)


@pytest.mark.parametrize("version", ["CLASSIC", "64BIT_OFFSET", "64BIT_DATA"])
@pytest.mark.parametrize("record_variables", ["", "u", "tu"])
@pytest.mark.parametrize("dtype", ["i2", "f8"])
def test_classic_netcdf_is_refused_at_every_truncation(tmp_path, version, record_variables, dtype):
    path, values = tmp_path / "run.nc", np.array([3, 5, 9, 17, 33])
    with netCDF4.Dataset(path, "w", format=f"NETCDF3_{version}") as file:
        file.title = "decay"
        file.createDimension("t", None if record_variables else len(values))
        if record_variables != "u":
            file.createVariable("t", "f8", ("t",))[:] = np.arange(len(values))
        variable = file.createVariable("u", dtype, ("t",))
        variable.valid_max = np.array(99, dtype)
        variable[:] = values
    np.testing.assert_array_equal(read(path, axes="t=0:4").runs[0].fields["u"], values)
    content = path.read_bytes()
    last_value = values[-1:].astype(f">{dtype}").tobytes()
    for size in range(content.rindex(last_value) + len(last_value) - 1, 0, -5):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match="truncated"):
            read(path, axes="t=0:4")


@pytest.mark.parametrize("name", ["new.nc", "classic.nc", "store.zarr", "plain.h5", "bare.npy"])
def test_large_files_stay_lazy(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "LAZY_BYTES", 500)
    WRITERS.get(name, lambda path: np.save(path, U))(tmp_path / name)
    options = {"axes": ["t=0:1", "x=-1:2"]} if name == "bare.npy" else {}
    field = read(tmp_path / name, **options).runs[0].fields["u"]
    assert not isinstance(field, np.ndarray)
    assert_array_equal(np.asarray(pickle.loads(pickle.dumps(field))[2:5, ::2]), U[2:5, ::2])


def test_a_square_matrix_needs_its_order():
    arrays = {"t": T[:9], "x": X, "u": U[:9].T}
    with pytest.raises(InputError, match=r"cannot be told apart.*option axes"):
        read(arrays)
    assert_array_equal(read(arrays, axes=["x", "t"]).runs[0].fields["u"], U[:9])
    mesh = dict(zip("TX", np.meshgrid(T[:9], X), strict=True))
    assert_array_equal(read({**mesh, "u": U[:9].T}).runs[0].fields["u"], U[:9])


def test_a_narrow_matrix_holds_states_and_a_wide_one_needs_positions():
    assert read({"t": T, "y": U[:, :3]}).domain == Domain(("y0", "y1", "y2"), "t")
    with pytest.raises(InputError, match="9 positions"):
        read({"t": T, "y": U})
    assert len(read({"t": T, "y": U}, axes=["t", "k"], runs="k").runs) == 9
    with pytest.raises(InputError, match="differ in length"):
        read({"t": T, "y": X})


def test_a_lone_matrix_with_a_time_column(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([T, U[:, :2]]))
    assert read(tmp_path / "a.npy").domain == Domain(("c1", "c2"), "t")


def test_netcdf_dates(tmp_path):
    DATASET.assign_coords(t=pd.date_range("2020-05-01", periods=12)).to_netcdf(tmp_path / "a.nc")
    found = read(tmp_path / "a.nc")
    assert (found.units, found.time_origin) == ({"t": "d"}, "2020-05-01")
    assert_array_equal(found.runs[0].axes["t"], np.arange(12))


def test_sheets(tmp_path):
    table = pd.DataFrame({"day": pd.date_range("2020-05-01", periods=12), "N (1/l)": U[:, 0]})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["counts"]}).to_excel(book, sheet_name="notes")
        table.to_excel(book, sheet_name="all", startrow=3, startcol=2, index=False)
        table[:9].to_excel(book, sheet_name="early")
    assert read(tmp_path / "a.xlsx").units == {"day": "d", "N": "1/l"}
    assert read(tmp_path / "a.xlsx", sheet="early").runs[0].shape == (9,)
    with pytest.raises(InputError, match="notes, all, early"):
        read(tmp_path / "a.xlsx", sheet="late")


def test_numbers_stored_as_text_in_a_sheet(tmp_path):
    counts = ["987", "1.015", 1.234, *["2.000"] * 9]
    times = [str(t / 2).replace(".", ",") for t in range(12)]
    pd.DataFrame({"t": times, "n": counts}).to_excel(tmp_path / "a.xlsx", index=False)
    assert read(tmp_path / "a.xlsx").runs[0].fields["n"][:3].tolist() == [987, 1015, 1.234]


def test_objects_are_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    np.savez(tmp_path / "a.npz", u=np.array([{}]))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(U))
    (tmp_path / "a.zarr/u").mkdir(parents=True)
    (tmp_path / "a.zarr/u/.zarray").write_text('{"filters": [{"id": "pickle"}]}')
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="can run code"):
            read(path)


def test_paths_that_hold_no_data(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read(tmp_path)


def test_matlab_files_need_neither_pandas_nor_xarray(tmp_path):
    savemat(tmp_path / "a.mat", ARRAYS)
    script = "import sys, eqsmith.data; eqsmith.data.read(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.mat"], text=True)
    assert not {"pandas", "xarray", "h5py"} & set(modules.split())


def test_other_binary_formats_are_named_as_unknown(tmp_path):
    DATASET.to_dataframe().to_feather(tmp_path / "a.feather")
    (tmp_path / "a.gz").write_bytes(gzip.compress(DATASET.to_dataframe().to_csv().encode()))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"format is not known\. Save as CSV") as refusal:
            read(path)
        assert "option encoding" not in str(refusal.value)


def test_merged_cells_hold_for_all_their_rows(tmp_path):
    runs = {"None": DATASET, "B": 2 * DATASET}
    table = pd.concat({name: run.to_dataframe() for name, run in runs.items()}, names=["site"])
    table.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    for name, run in runs.items():
        xr.testing.assert_allclose(to_dataset(read(tmp_path / "a.xlsx", where={"site": name})), run)


def test_a_hidden_sheet_is_read_only_on_request(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, rows in (("old", 12), ("new", 5)):
            pd.DataFrame({"t": T, name: U[:, 0]})[:rows].to_excel(book, sheet_name=name)
        book.sheets["old"].sheet_state = "hidden"
    assert read(tmp_path / "a.xlsx").domain.fields == ("new",)
    assert read(tmp_path / "a.xlsx", sheet="old").domain.fields == ("old",)


@pytest.mark.parametrize("form", ["[h]:mm:ss", "h:mm"])
@pytest.mark.parametrize("step", [5, 150])
def test_durations_past_a_day_in_a_sheet(tmp_path, form, step):
    hours = step * np.arange(12)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"t": hours / 24, "u": U[:, 0]}).to_excel(book, index=False)
        for cell in book.sheets["Sheet1"]["A"]:
            cell.number_format = form
    found = read(tmp_path / "a.xlsx", time_unit="h")
    np.testing.assert_allclose(found.runs[0].axes["t"], hours)


def test_memory_that_runs_out_while_reading_is_explained(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", U)
    monkeypatch.setattr(np, "load", Mock(side_effect=MemoryError))
    with pytest.raises(InputError, match=r"a\.npy: Memory ran out"):
        read(tmp_path / "a.npy")


def test_the_readers_import_one_another_in_no_circle():
    root = Path(limits.__file__).parent
    graph = defaultdict(set)
    for path in root.rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        for other in re.findall(r"from eqsmith\.data\.([\w.]+) import", path.read_text()):
            graph[".".join(parts)].add(other)
            graph[parts[0]] |= {other.split(".")[0]} - {parts[0]}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("grids") < order.index("tables") < order.index("files")
