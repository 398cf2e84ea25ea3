"""Few samples, replicates and settings, as a stated model is fitted to them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from eqsmith.data import read
from eqsmith.model import Domain

TIMES = [np.array([0, 1, 4.0]), np.array([0.5, 2, 3, 8]), np.array([0, 6.0])]
RUNS = [pd.DataFrame({"t": t, "u": np.exp(-t) * (n + 1)}) for n, t in enumerate(TIMES)]


@pytest.mark.parametrize("count", [2, 3, 7])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_short_table(tmp_path, count, name):
    table = pd.DataFrame({"t": np.arange(count) ** 2, "u": 1 / np.arange(2, count + 2)})
    (table.to_csv if name == "a.csv" else table.to_excel)(tmp_path / name, index=False)
    run = read(tmp_path / name).runs[0]
    np.testing.assert_allclose([run.axes["t"], run.fields["u"]], table.T, rtol=1e-14)


@pytest.mark.parametrize(
    "data",
    [
        RUNS,
        pd.concat(RUNS, keys=[1, 2, 3], names=["replicate", None]).reset_index(0),
        pd.concat(RUNS[:2]),
    ],
    ids=["list", "labelled", "stacked"],
)
def test_replicates_with_their_own_times(data):
    runs = read(data).runs
    assert len(runs) > 1
    for run, wanted in zip(runs, TIMES, strict=False):
        assert_array_equal(run.axes["t"], wanted)


def test_five_frames_of_a_field_that_is_zero_in_one_run():
    u = xr.DataArray(np.sin(np.arange(40.0)).reshape(5, 8), {"t": range(5), "x": range(8)})
    tables = [xr.Dataset({"u": u, "v": scale * u}).to_dataframe() for scale in (0, 2)]
    found = read(tables)
    assert found.domain == Domain(("u", "v"), "t", ("x",))
    assert_array_equal([run.fields["v"] for run in found.runs], [0 * u, 2 * u])


def test_a_setting_is_kept_as_an_input():
    dosed = [run.assign(dose=dose) for dose, run in enumerate(RUNS)]
    cube = xr.DataArray(np.arange(6.0).reshape(3, 2), {"dose": [0, 1, 2], "t": [0, 1]})
    named = {"runs": "dose", "inputs": "dose"}
    for found in (read(dosed), read(pd.concat(dosed), **named), read(cube, **named)):
        assert found.domain == Domain(("u", "dose"), "t", (), ("dose",))
        assert [set(run.fields["dose"]) for run in found.runs] == [{0}, {1}, {2}]
    assert read(dosed[1]).constants == {"dose": 1}


def test_a_sparse_column_beside_a_series_is_kept_on_request():
    t = np.arange(50.0)
    table = {"t": t, "f": np.sin(t), "u": np.where(t % 12, np.nan, t)}
    assert read(table).domain.fields == ("f",)
    assert read(table, fields="u", inputs="f").domain.modelled == ("u",)
