"""NetCDF, HDF5 and Zarr give the values that their own libraries give."""

import json

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from eqsmith.data import limits, read
from eqsmith.errors import InputError

T = np.arange(20.0)
U = 8 * np.exp(-T / 4)
SERIES = xr.Dataset({"u": ("t", U)}, {"t": T})
CODINGS = {
    "unwritten": ("f8", {}),
    "unwritten single": ("f4", {}),
    "unwritten whole": ("i4", {}),
    "range": ("f4", {"valid_range": np.float32([0.5, U[1]])}),
    "least": ("f8", {"valid_min": 0.5}),
    "packed": ("i2", {"scale_factor": 2e-4, "add_offset": 4.0, "valid_max": np.int16(9000)}),
    "missing": ("i2", {"missing_value": np.int16(8)}),
}


def values(data):
    return np.asarray(data.runs[0].fields["u"])


@pytest.fixture(params=[False, True], ids=["loaded", "lazy"])
def _either_way(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(limits, "LAZY_BYTES", 30)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("name", ["root.nc", "group.nc", "group.h5"])
def test_values_are_those_of_the_netcdf_library(tmp_path, name, coding):
    with netCDF4.Dataset(tmp_path / name, "w") as file:
        file.createDimension("t", None)
        file.createVariable("t", "f8", ("t",))[:] = T
        group = file.createGroup("a/b") if "group" in name else file
        u = group.createVariable("u", CODINGS[coding][0], ("t",))
        u.setncatts({"units": "m s-1", **CODINGS[coding][1]})
        u[:17] = U[:17]
        wanted = u[:].astype(float).filled(np.nan)
        assert np.isnan(wanted).sum() >= 3
        assert_array_equal(values(read({"t": file["t"], "u": u})), wanted)
    found = read(tmp_path / name)
    assert_allclose(values(found), wanted)
    assert found.units == {"u": "m s-1"}


@pytest.mark.usefixtures("_either_way")
def test_plain_hdf5_with_packing_units_and_links(tmp_path):
    packed = np.r_[-1, 999, 2:20].astype("i2")
    with h5py.File(tmp_path / "values.h5", "w") as file:
        file["deep/raw"] = packed
        coding = {"scale_factor": 0.5, "add_offset": 1.0, "_FillValue": -1, "valid_max": 99}
        file["deep/raw"].attrs.update(coding, units=np.bytes_("m/s"))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["run/t"], file["run/u"] = T, h5py.ExternalLink("values.h5", "/deep/raw")
        file["run/top"], file["same"] = h5py.SoftLink("/"), h5py.SoftLink("/run/t")
    found = read(tmp_path / "a.h5")
    assert (found.domain.fields, found.units) == (("u",), {"u": "m/s"})
    assert_array_equal(values(found), np.r_[np.nan, np.nan, T[2:] / 2 + 1])
    (tmp_path / "values.h5").unlink()
    with pytest.raises(InputError, match=r"run/u links to values\.h5"):
        read(tmp_path / "a.h5")


def test_groups_are_runs_or_a_choice(tmp_path):
    for file, names in (("runs.nc", ["run_1", "run_2"]), ("kinds.nc", ["raw", "model"])):
        SERIES.to_netcdf(tmp_path / file, group=names[0])
        (2 * SERIES).to_netcdf(tmp_path / file, "a", group=names[1])
    assert_array_equal([run.fields["u"] for run in read(tmp_path / "runs.nc").runs], [U, 2 * U])
    with pytest.raises(InputError, match="/raw, /model with the option group"):
        read(tmp_path / "kinds.nc")
    assert_array_equal(values(read(tmp_path / "kinds.nc", group="model")), 2 * U)


def test_complex_values_in_a_group(tmp_path):
    (SERIES * (1 + 2j)).to_netcdf(tmp_path / "a.nc", group="wave", auto_complex=True)
    assert_array_equal(read(tmp_path / "a.nc").runs[0].fields["uIm"], 2 * U)


def test_plain_groups_that_are_runs(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for number in (1, 2):
            file[f"trial{number}/t"], file[f"trial{number}/u"] = T, (number * U).astype(">f8")
            file[f"trial{number}/u"].attrs["units"] = "m/s"
    found = read(tmp_path / "a.h5")
    assert found.units == {"u": "m/s"}
    assert_array_equal([run.fields["u"] for run in found.runs], [U, 2 * U])


def test_a_range_is_not_applied_to_values_computed_since(tmp_path):
    SERIES["u"].assign_attrs(valid_min=1.0).to_netcdf(tmp_path / "a.nc")
    opened = xr.load_dataset(tmp_path / "a.nc")
    assert_array_equal(values(read(opened)), np.where(U < 1, np.nan, U))
    assert_array_equal(values(read(opened - 9)), U - 9)


def test_masks_in_a_list_are_kept():
    rows = [np.ma.masked_greater(scale * U, 7) for scale in range(1, 6)]
    found = read({"t": T, "x": T[:5], "u": rows})
    assert_array_equal(values(found).T, [row.filled(np.nan) for row in rows])


@pytest.mark.parametrize(
    ("calendar", "origin", "first"), [("360_day", "2000-02-20", 11), ("noleap", "1998-01-31", None)]
)
def test_model_calendars(tmp_path, calendar, origin, first):
    days = 150 * 360 + 49 if first else 148 * 365 + 30
    attrs = {"units": "days since 1850-01-01", "calendar": calendar}
    SERIES.assign_coords(t=("t", days + T, attrs)).to_netcdf(path := tmp_path / "a.nc")
    for data in (path, xr.load_dataset(path), read(path)):
        found = read(data, ranges="t=2000-03-01.." if first else "t=1998-02-03..")
        assert (found.time_origin, found.calendar.name) == (origin, calendar)
        assert_array_equal(found.runs[0].axes["t"], T[first or 3 :])


def test_zeros_in_zarr_2_are_values(tmp_path):
    store = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=2)
    for name, stored in {"t": T, "u": T % 3}.items():
        array = store.create_array(name, shape=(20,), dtype="f8", fill_value=0)
        array[:], array.attrs["_ARRAY_DIMENSIONS"] = stored, ["t"]
    run = read(tmp_path / "a.zarr").runs[0]
    assert_array_equal([run.axes["t"], run.fields["u"]], [T, T % 3])


def test_an_escaped_pickle_codec_deep_in_a_store_is_refused(tmp_path):
    SERIES.to_zarr(tmp_path / "a.zarr", group="a/b", zarr_format=2, consolidated=False)
    metadata = tmp_path / "a.zarr/a/b/u/.zarray"
    assert_array_equal(values(read(tmp_path / "a.zarr")), U)
    text = json.dumps(json.loads(metadata.read_text()) | {"filters": [{"id": "pickle"}]})
    metadata.write_text(text.replace("pickle", r"\u0070ickle"))
    with pytest.raises(InputError, match="can run code"):
        read(tmp_path / "a.zarr")
