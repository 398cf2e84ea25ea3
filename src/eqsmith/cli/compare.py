"""``eqsmith compare``."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from eqsmith.cli.files import reader
from eqsmith.cli.options import Fitting, Outputs, Reading, Working
from eqsmith.cli.ranking import Ranking
from eqsmith.cli.stated import Statement, is_model
from eqsmith.errors import InputError


def compare(
    models_and_files: list[str],
    /,
    *,
    time: str | None = None,
    inputs: tuple[str, ...] = (),
    fitness: str | None = None,
    output: Outputs = None,
    reading: Reading = None,
    fitting: Fitting = None,
    working: Working = None,
) -> None:
    """Rank several models by how probable the data make them. Files are written for the best.

    Args:
        models_and_files: Two or more models, each written as for fit, and the data files.
        time: The time axis, if no name shows it.
        inputs: Fields that get no equation. A field that a model only reads is one anyway.
        fitness: How the models are scored.
    """
    from eqsmith.api import fitting as library

    models = list(filter(is_model, models_and_files))
    files = [Path(entry) for entry in models_and_files if entry not in models]
    if len(models) < 2 or not files:
        raise InputError(
            f"Give two or more models and a data file; these are {len(models)} and {len(files)}. "
            "For example: eqsmith compare 'u_t = -a*u' 'u_t = -b*u**2' data.csv"
        )
    statement = Statement(models, files, output, fitting, working)
    work = partial(library.compare, statement.models, fitness=fitness)
    table = statement.run(work, reader(time, inputs, reading))
    typed = dict(zip(map(id, statement.models), models, strict=True))
    best, *others = table["result"]
    outcome = replace(best.outcome, alternatives=tuple(other.outcome for other in others))
    ranking = Ranking(table, [typed[id(model)] for model in table["model"]])
    statement.delivery.give(replace(best, outcome=outcome), ranking)
