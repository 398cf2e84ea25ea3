"""``eqsmith simulate``."""

from pathlib import Path
from typing import Annotated

import numpy as np

from eqsmith.cli.continuation import Continuation, Output, Times, print_table, read_times
from eqsmith.cli.files import DATA_FORMATS, format_of
from eqsmith.cli.options import WHOLE, Reading
from eqsmith.storage import write_atomically


def simulate(
    result: Path,
    start: list[str],
    /,
    *,
    times: Times = None,
    boundary: str = "periodic",
    inputs: tuple[str, ...] = (),
    seed: Annotated[int | None, WHOLE] = None,
    output: Output = None,
    overwrite: bool = False,
    time: str | None = None,
    reading: Reading = None,
) -> None:
    """Integrate the equations of a saved result.

    Args:
        result: A file written by --save.
        start: A file with a state or a history, or values such as x=3 x_t=-2, or both.
            Hidden states need one too.
        times: As first:last or first:last:count. By default those of the history, or else of the
            data that were searched.
        boundary: periodic (the default), fixed, zero-flux, a number, or a file with edge values.
        inputs: A file with the inputs, or a constant as name=value. Repeat it for more.
        seed: Draw the model's driving noise too. The same seed gives the same path.
        output: A .csv or .nc file to write. By default, CSV goes to stdout.
        overwrite: Let --output replace an existing file, unless it is an input.
        time: The time axis of the files, if it is not called t or time.
    """
    given = Continuation(result, [*start, *inputs], boundary, output, overwrite, time, reading)
    at = read_times(times) if times else given.searched_times()
    needs_xarray = given.files or inputs or (output and format_of(output, DATA_FORMATS) != "csv")
    if not needs_xarray and (table := _small_table(given, start, at)):
        return write_atomically(output, table) if output else print_table(table)
    initial, axis = given.gathered(start, "the start"), given.result.domain.axes[0]
    if not times and initial.sizes.get(axis, 0) > 1:
        at = initial[axis].values
    forcing = given.gathered(inputs, "--inputs") if inputs else None
    given.write(given.result.simulate(initial, at, given.boundary(), forcing, seed))


def _small_table(given: Continuation, start: list[str], at: np.ndarray) -> str | None:
    """The CSV of an ODE that needs only these numbers: most of the time goes on loading xarray."""
    from eqsmith.model.maps import is_map
    from eqsmith.simulation.ordinary import from_numbers
    from eqsmith.simulation.system import System

    if is_map(given.result.model) or given.result.model.diffusion:
        return None
    system = System.of(given.result.equations, given.result.domain)
    values = given.values(start, "the start")
    if system.space or system.delays or system.inputs or set(values) != set(system.names):
        return None
    rows = np.column_stack([at, from_numbers(system, [values[n] for n in system.names], at)])
    lines = [(system.time, *system.fields), *rows.tolist()]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
