"""The file format of a saved result."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.errors import InputError
from eqsmith.model import Domain, Symbol
from eqsmith.model.encoding import decode, encode
from eqsmith.results.source import Source
from eqsmith.selection.outcome import Outcome
from eqsmith.storage import FilePath, write_atomically

FORMAT = "eqsmith-result"
VERSION = 2  # version 1 lacks some members, which then take their defaults
LARGEST_FILE = 256_000_000  # bytes


@dataclass(frozen=True)
class Saved:
    """All that a file holds, after its format and version."""

    settings: Mapping[str, str | int]
    source: Source
    outcome: Outcome
    preview: Run
    further_previews: tuple[Run, ...] = ()  # of the runs after the first


def write(path: FilePath, saved: Saved) -> None:
    document = {"format": FORMAT, "version": VERSION, **encode(saved)}
    write_atomically(path, json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n")


def read(path: FilePath) -> Saved:
    from eqsmith.builtin.installed import installed_registry  # slow to load

    document = _document(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(
            f"{path} is not a saved eqsmith result. Give a file written by Result.save; "
            "the output of to_json or --json cannot be reopened."
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this eqsmith reads up to version "
            f"{VERSION}. Upgrade eqsmith to open it."
        )
    try:
        if type(version) is not int or version < 1:
            raise InputError("It states no known format version.")
        source = decode(Source, document.get("source"))
        domain = replace(source.domain, operators=installed_registry().operators)
        saved: Saved = decode(Saved, document, _with_hidden(domain, document.get("outcome")))
        saved = replace(saved, source=replace(source, domain=domain))
        _check_agreement(saved)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error} Save the result again.") from None
    return saved


def _with_hidden(domain: Domain, outcome: Any) -> Domain:
    """Formulas may also name the hidden fields of the answer and of its alternatives."""
    try:
        outcomes = [outcome, *outcome.get("alternatives", ())]
        models = [one["estimate"]["model"] for one in outcomes if one.get("estimate")]
        hidden = [name for model in models for name in decode(tuple[str, ...], model["hidden"])]
    except AttributeError, KeyError, TypeError:
        return domain  # decoding will say what is wrong
    return replace(domain, fields=domain.fields + tuple(hidden))


def _document(path: FilePath) -> Any:
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it is larger than {LARGEST_FILE // 10**6} MB")
        return json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or is not a saved eqsmith result ({error}). "
            "Give a whole file written by Result.save."
        ) from None


def _check_agreement(saved: Saved) -> None:
    """Each part is valid alone; the parts must also describe the same problem."""
    domain, runs = saved.source.domain, saved.source.runs
    if not runs or any(set(run) != set(domain.axes) for run in runs):
        raise InputError("The runs do not have the axes of the equations.")
    previews = saved.preview, *saved.further_previews
    if len(previews) > len(runs) or not all(_is_run_of(run, domain) for run in previews):
        raise InputError("The preview of the data does not match its fields and axes.")
    for outcome in (saved.outcome, *saved.outcome.alternatives):
        _check_outcome(outcome)


def _check_outcome(outcome: Outcome) -> None:
    if estimate := outcome.estimate:
        model, count = estimate.model, len(estimate.model.parameters)
        named = {node.name for node in model.nodes if isinstance(node, Symbol)}
        if estimate.covariance.shape != (count, count) or not named <= set(model.names):
            raise InputError("The parameters do not match the model or their covariance.")
    laws = (*outcome.equations, *(entry.equation for entry in outcome.front))
    if not all(law.target.fields for law in laws):  # only a relation may have 1 on its left
        raise InputError("An equation has no field on its left side.")
    for equation in outcome.equations:
        figures = outcome.diagnostics.get(equation.field)
        if figures and len(figures.contributions) not in (0, len(equation.terms)):
            raise InputError(f"The diagnostics of {equation.field} do not match its terms.")


def _is_run_of(run: Run, domain: Domain) -> bool:
    return (
        tuple(run.axes) == domain.axes
        and set(run.fields) == set(domain.fields)
        and all(at.ndim == 1 and at.size and np.isfinite(at).all() for at in run.axes.values())
        and all((np.diff(at) > 0).all() for at in run.axes.values())
        and all(values.shape == run.shape for values in run.fields.values())
    )
