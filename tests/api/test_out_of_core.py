import tracemalloc

import dask
import numpy as np
import pytest
import xarray as xr

import eqsmith
from eqsmith import datasets
from eqsmith.evaluation import patches


@pytest.fixture
def _small_blocks(monkeypatch):
    """Scales the limits down, so that small data take the way of large ones."""
    monkeypatch.setattr(patches, "LARGEST_BLOCK", 10_000)
    monkeypatch.setattr(patches, "MOST_POINTS", (20_000,) * 4)


@pytest.mark.usefixtures("_small_blocks")
def test_chunked_files_give_exactly_the_answer_in_memory(tmp_path, client):
    data = datasets.add_noise(datasets.burgers(), 0.01).transpose("x", "t").astype("float32")
    data.u[40, 50:53] = np.nan
    data.to_netcdf(tmp_path / "u.nc")
    data.chunk(t=50, x=90).to_zarr(tmp_path / "u.zarr", consolidated=False)
    expected = eqsmith.discover(data)
    assert expected.equations[0].as_dict() == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.03)
    with xr.open_dataset(tmp_path / "u.nc", chunks={"t": 37}) as netcdf:
        for lazy in (netcdf, xr.open_zarr(tmp_path / "u.zarr", consolidated=False)):
            assert eqsmith.discover(lazy, executor=client).outcome == expected.outcome
        assert eqsmith.discover(netcdf).outcome == expected.outcome


def test_a_stored_array_s_chunks_are_not_handed_to_dask_s_scheduler(tmp_path):
    def refuse(*_, **__):
        raise AssertionError("a worker would send its chunks back to the cluster")

    datasets.heat().to_netcdf(tmp_path / "u.nc")
    with xr.open_dataset(tmp_path / "u.nc", chunks=50) as lazy, dask.config.set(scheduler=refuse):
        assert list(eqsmith.discover(lazy).equations[0].as_dict()) == ["u_xx"]


def test_data_of_four_times_a_memory_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(patches, "LARGEST_BLOCK", 100_000)
    monkeypatch.setattr(patches, "MOST_POINTS", (20_000,) * 4)
    data = datasets.heat(nx=4096, nt=4096, duration=20)
    cap = data.u.nbytes / 4
    data.to_netcdf(tmp_path / "u.nc")
    with xr.open_dataset(tmp_path / "u.nc", chunks=512) as lazy:
        eqsmith.discover(lazy.isel(t=slice(40), x=slice(40)), time_limit=1e-9)  # for the imports
        tracemalloc.start()
        try:
            result = eqsmith.discover(lazy)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert result.equations[0].as_dict() == pytest.approx({"u_xx": 0.1}, rel=0.01)
    assert peak < cap
