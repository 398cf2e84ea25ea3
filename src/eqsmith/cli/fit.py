"""``eqsmith fit``."""

from functools import partial
from pathlib import Path

from eqsmith.cli.files import reader
from eqsmith.cli.options import Fitting, Outputs, Reading, Working
from eqsmith.cli.stated import Statement


def fit(
    model: str,
    files: list[Path],
    /,
    *,
    time: str | None = None,
    inputs: tuple[str, ...] = (),
    output: Outputs = None,
    reading: Reading = None,
    fitting: Fitting = None,
    working: Working = None,
) -> None:
    """Fit a model that you state to data files.

    Args:
        model: Such as 'N_t = r*N*(1 - N/K)', with ; between equations, or a saved result.
            A name that the data lack is a parameter.
        files: Data files, as for discover. Each is a run.
        time: The time axis, if no name shows it.
        inputs: Fields that get no equation. A field that the model only reads is one anyway.
    """
    from eqsmith.api import fitting as library

    statement = Statement([model], files, output, fitting, working)
    result = statement.run(partial(library.fit, *statement.models), reader(time, inputs, reading))
    statement.delivery.give(result)
