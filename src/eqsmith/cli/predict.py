"""``eqsmith predict``."""

from pathlib import Path

import numpy as np

from eqsmith.cli.continuation import Continuation, Output, Times, read_times
from eqsmith.cli.options import Reading
from eqsmith.errors import InputError


def predict(
    result: Path,
    history: list[str],
    /,
    *,
    times: Times = None,
    boundary: str = "periodic",
    inputs: tuple[str, ...] = (),
    output: Output = None,
    overwrite: bool = False,
    time: str | None = None,
    reading: Reading = None,
) -> None:
    """Continue a measured run. Each field u comes with u_low and u_high, its 95% band.

    Args:
        result: A file written by --save.
        history: A file with the first samples of the run, or one measurement such as x=3.
        times: As first:last or first:last:count. By default the history's times, then as many
            again, or as far as the inputs go.
        boundary: periodic (the default), fixed, zero-flux, a number, or a file with edge values.
        inputs: A file with the inputs, or a constant as name=value. Repeat it for more.
        output: A .csv or .nc file to write. By default, CSV goes to stdout.
        overwrite: Let --output replace an existing file, unless it is an input.
        time: The time axis of the files, if it is not called t or time.
    """
    given = Continuation(result, [*history, *inputs], boundary, output, overwrite, time, reading)
    measured, axis = given.gathered(history, "the history"), given.result.domain.axes[0]
    forcing = given.gathered(inputs, "--inputs") if inputs else None
    seen = np.atleast_1d(measured.coords.get(axis, []))
    if times:
        at = read_times(times)
    elif forcing is not None and axis in forcing.dims:
        at = forcing[axis].values
        at = at[at >= seen[0]] if len(seen) else at
    else:
        at = _continued(seen, given.searched_times())
    forecast = given.result.predict(measured, at, forcing, given.boundary())
    parts = {"": forecast.mean, "_low": forecast.low, "_high": forecast.high}
    columns = {f"{name}{end}": part[name] for name in forecast.mean for end, part in parts.items()}
    if len(columns) < len(parts) * len(forecast.mean):
        raise InputError("A field has the name of another's band. Rename it, and fit again.")
    given.write(forecast.mean[[]].assign(columns))


def _continued(seen: np.ndarray, searched: np.ndarray) -> np.ndarray:
    """After a lone sample come as many times as the first run had."""
    if len(seen) < 2:
        return searched + (seen[0] - searched[0] if len(seen) else 0)
    return np.append(seen, seen[-1] + np.median(np.diff(seen)) * np.arange(1, len(seen) + 1))
