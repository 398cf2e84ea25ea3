"""``eqsmith discover``."""

from pathlib import Path

from eqsmith.cli.files import reader
from eqsmith.cli.job import Job
from eqsmith.cli.options import Outputs, Reading, Running, Searching


def discover(
    files: list[Path],
    /,
    *,
    time: str | None = None,
    inputs: tuple[str, ...] = (),
    output: Outputs = None,
    reading: Reading = None,
    searching: Searching = None,
    running: Running = None,
) -> int:
    """Find the differential equation behind data files.

    Args:
        files: NetCDF, Zarr, HDF5, MATLAB, NumPy, CSV, Excel or Parquet files. Each is a run.
        time: The time axis, if no name shows it.
        inputs: Fields that may appear in terms but get no equation.
    """
    job = Job(output, searching, running, reads=files)
    read = reader(time, inputs, reading)
    return job.run(read(files), read)
