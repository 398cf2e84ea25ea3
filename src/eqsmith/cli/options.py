"""The groups of options that commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

from eqsmith.data.options import ReadOptions, entries, number
from eqsmith.errors import InputError


def _whole(_: object, tokens: Sequence[Token]) -> int:
    """Cyclopts would round 1.6."""
    try:
        return int(tokens[0].value)
    except ValueError:
        raise ValueError(f"{tokens[0].value!r} is not a whole number.") from None


WHOLE = Parameter(converter=_whole)


@dataclass(frozen=True, kw_only=True)
class SharedOptions:
    seed: Annotated[int, WHOLE] = 0
    """The same seed gives the same answer. By default 0."""
    vectors: tuple[str, ...] = ()
    """Fields that form a vector, as U=u,v. Repeat it for more."""
    geometry: str | None = None
    """The kind of the space axes, such as polar, if their names do not show it."""

    def _keywords(self) -> dict[str, Any]:
        named = (pair(entry, "--vectors", "U=u,v") for entry in self.vectors)
        return vars(self) | {"vectors": {name: entries(parts) for name, parts in named} or None}


@dataclass(frozen=True, kw_only=True)
class SearchOptions(SharedOptions):
    known: tuple[str, ...] = ()
    """An equation, or a part of one, that holds, such as 'u_t = D*u_xx'. Repeat it for more."""
    conserved: tuple[str, ...] = ()
    """A sum of fields that must stay constant, such as 'S + I + R'. Repeat it for more."""
    target: tuple[str, ...] = ()
    """The left side, such as u_tt. By default it is searched for."""
    terms: tuple[str, ...] = ()
    """An extra term. Repeat it for more; write FIELD:TERM for one equation alone."""
    require: tuple[str, ...] = ()
    """A term that must appear, written as for --terms."""
    forbid: tuple[str, ...] = ()
    """A term that must not appear, written as for --terms."""
    signs: tuple[str, ...] = ()
    """The sign of a coefficient, as TERM=+ or FIELD:TERM=-."""
    hidden: Annotated[int | None, WHOLE] = None
    """How many unmeasured states there are. By default the data decide, as for the next five,
    which the option demands and =false rules out."""
    delays: bool | None = None
    """Terms that read a field or an input at an earlier time."""
    discrete: bool | None = None
    """A map from earlier samples to the next, in place of a differential equation."""
    stochastic: bool | None = None
    """Noise that drives the fields."""
    per_run: bool | None = None
    """Coefficients that differ between the runs."""
    functions: bool | None = None
    """Coefficients that are unknown functions of time, place or a field."""
    preset: str = "auto"
    """A choice of the five parts below: auto (the default), epde or sindy."""
    genes: tuple[str, ...] = ()
    """Gene types, as listed by `eqsmith plugins`. The name default stands for the usual ones."""
    differentiator: str | None = None
    """How derivatives are taken."""
    regressor: str | None = None
    """How terms are chosen and fitted."""
    fitness: str | None = None
    """How equations are scored."""
    search: str | None = None
    """evolution, or library for one regression on every term."""

    def keywords(self, modelled: tuple[str, ...]) -> dict[str, Any]:
        """As ``discover`` takes them."""
        lists = {
            name: _by_field(getattr(self, name), modelled, name)
            for name in ("terms", "require", "forbid", "signs")
        }
        signs = {
            field: dict(pair(entry, "--signs", "u_xx=+") for entry in own)
            for field, own in lists["signs"].items()
        }
        return self._keywords() | lists | {"signs": signs, "genes": entries(self.genes) or None}


@dataclass(frozen=True, kw_only=True)
class FitOptions(SharedOptions):
    start: tuple[str, ...] = ()
    """A value to try first, as r=0.5. None is needed."""
    bounds: tuple[str, ...] = ()
    """The limits of a parameter, as K=100:900. K=0: leaves a side open."""
    per_run: tuple[str, ...] = ()
    """Parameters that take their own value in each run."""
    stochastic: bool | None = None
    """Fit noise that drives the fields too. By default, only for a saved result with it."""
    differentiator: str | None = None
    """Fit on this differentiator's rows, and not by simulation."""

    def keywords(self) -> dict[str, Any]:
        """As ``fit`` takes them."""
        start = dict(pair(entry, "--start", "r=0.5") for entry in entries(self.start))
        bounds = dict(pair(entry, "--bounds", "K=100:900") for entry in entries(self.bounds))
        return self._keywords() | {
            "start": {name: number(text, "--start") for name, text in start.items()},
            "bounds": {name: _limits(text) for name, text in bounds.items()},
            "per_run": entries(self.per_run),
        }


@dataclass(frozen=True, kw_only=True)
class WorkOptions:
    workers: Annotated[int | None, WHOLE] = None
    """Work in this many processes. By default, in this one alone."""
    scheduler: str | None = None
    """Work on the Dask cluster whose scheduler has this address."""
    time_limit: float | None = None
    """Seconds after which the best so far is given."""


@dataclass(frozen=True, kw_only=True)
class RunOptions(WorkOptions):
    checkpoint: Path | None = None
    """A file to save the search to as it goes, and to resume it from."""


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    json: bool = False
    """Print the result as JSON, and nothing else."""
    latex: bool = False
    """Print the equations as LaTeX. Doubts go to stderr."""
    save: Path | None = None
    """Write the result to a JSON file, for the other commands and eqsmith.load."""
    report: Path | None = None
    """Write a report as one HTML file."""
    plot: Path | None = None
    """Write the overview as an image, such as a .png, .svg or .pdf."""
    overwrite: bool = False
    """Let --plot, and demo's --write, replace any existing file except an input."""
    validate: Path | None = None
    """Predict a run that the search has not seen, and give the error."""


def _flat(title: str, place: int) -> Parameter:
    return Parameter(name="*", show_default=False, group=Group(title, sort_key=place))


Outputs = Annotated[OutputOptions | None, _flat("Output", 1)]
Reading = Annotated[ReadOptions | None, _flat("Reading", 2)]
Searching = Annotated[SearchOptions | None, _flat("Search", 3)]
Running = Annotated[RunOptions | None, _flat("Running", 4)]
Fitting = Annotated[FitOptions | None, _flat("Fit", 3)]
Working = Annotated[WorkOptions | None, _flat("Running", 4)]


def pair(entry: str, option: str, example: str) -> tuple[str, str]:
    name, sign, value = (part.strip() for part in entry.rpartition("="))
    if not (name and sign and value):
        raise InputError(f"Cannot read {entry!r} in {option}. Write it as in {example}.")
    return name, value


def _limits(text: str) -> list[float | None]:
    if text.count(":") != 1:
        raise InputError(f"Cannot read {text!r} in --bounds. Write it as in K=100:900, or K=0:.")
    return [number(end, "--bounds") if end.strip() else None for end in text.split(":")]


def _by_field(given: tuple[str, ...], modelled: tuple[str, ...], name: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {field: [] for field in modelled}
    for field, _, entry in (entry.rpartition(":") for entry in given):
        if field and field.strip() not in modelled:
            raise InputError(
                f"{field!r} in --{name} gets no equation. The fields that do are "
                f"{', '.join(modelled)}."
            )
        for owner in [field.strip()] if field else modelled:
            lists[owner].append(entry)
    return lists
