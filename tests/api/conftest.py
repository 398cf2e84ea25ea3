import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import xarray as xr

import eqsmith
from eqsmith import datasets


@pytest.fixture(scope="session")
def waves():
    """Takes several epochs, since the first order in time explains nothing."""
    return datasets.add_noise(datasets.wave(nx=48, nt=48), 0.02)


@pytest.fixture(scope="session")
def answer(waves):
    result = eqsmith.discover(waves)
    assert list(result.equations[0].as_dict()) == ["u_xx"]
    assert result.statistics["epochs"] > 2
    return result


@pytest.fixture(scope="session")
def spring():
    return datasets.add_noise(datasets.oscillator(dt=0.05)[0], 0.01)


@pytest.fixture(scope="session")
def client():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health page's port
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def script(tmp_path, waves):
    """Runs code in a new process, in a folder that holds waves.nc."""
    waves.to_netcdf(tmp_path / "waves.nc")

    def run(code, *arguments, **environment):
        (tmp_path / "script.py").write_text(textwrap.dedent(code))
        command = [sys.executable, "script.py", *arguments]
        environment = {**os.environ, **environment}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


@pytest.fixture(scope="session")
def tanks():
    """Too short for derivatives, so the search is by simulation."""
    t, rng = np.array([0, 2, 5, 9.0]), np.random.default_rng(0)
    levels = [(h**0.5 - 0.15 * t) ** 2 + rng.normal(0, 0.004, 4) for h in (3, 4, 6, 9, 12)]
    return [xr.Dataset({"h": ("t", h)}, {"t": t}) for h in levels]
