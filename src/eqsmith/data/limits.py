"""Bounds on the size of data, and their formats."""

import zipfile
from pathlib import Path

FEWEST_TIMES = 2
SERIES = 8  # so many samples show by themselves that they are a series
FEWEST_POSITIONS = 5
MOST_FIELDS = 100
MOST_AXES = 4
MOST_RUNS = 10_000
MOST_SCATTERED_SENSORS = 50_000
LAZY_BYTES = 256 * 2**20  # larger stored arrays are read block by block
FORMATS = "Save as CSV, Excel, Parquet, NetCDF, HDF5, Zarr, MATLAB or NumPy, with the usual ending."


def unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
