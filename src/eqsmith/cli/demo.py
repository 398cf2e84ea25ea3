"""``eqsmith demo``."""

import sys
from pathlib import Path

from eqsmith.cli.files import DATA_FORMATS, format_of, write_data
from eqsmith.cli.job import Job
from eqsmith.cli.options import Outputs, Running, Searching
from eqsmith.data import read
from eqsmith.errors import InputError
from eqsmith.outputs import check_replaceable


def demo(
    name: str = "burgers",
    /,
    *,
    noise: float = 0.0,
    write: Path | None = None,
    list: bool = False,
    output: Outputs = None,
    searching: Searching = None,
    running: Running = None,
) -> int:
    """Find the law of a built-in data set.

    Args:
        name: The data set. By default burgers.
        noise: Noise to add, as a share of each field's standard deviation: 0.1 is 10%.
        write: Write the data to a .csv or .nc file, to try `eqsmith discover` on.
        list: Name the data sets, and do nothing else.
    """
    import xarray as xr

    from eqsmith.datasets import DATASETS, add_noise

    if list:
        for key, make in DATASETS.items():
            print(f"{key:22}{(make.__doc__ or '').splitlines()[0]}".replace("``", ""))
        return 0
    if name not in DATASETS:
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(DATASETS)}.")
    job = Job(output, searching, running, writes=[write])
    if write:
        format_of(write, DATA_FORMATS)
        check_replaceable(write, "data file", bool(output and output.overwrite))
    made = DATASETS[name]()
    runs = add_noise([made] if isinstance(made, xr.Dataset) else made, noise)
    if write and len(runs) > 1:
        write_data(xr.concat(runs, "run").assign_coords(run=range(len(runs))), write)
    elif write:
        write_data(runs[0], write)
    law = runs[0].attrs["law"].replace("\n", "\n  ")
    print(f"The {name} data, with {100 * noise:g}% noise, obey\n  {law}\n", file=sys.stderr)
    return job.run(read(runs), read)
