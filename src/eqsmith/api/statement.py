"""The models that the user states, with their options, matched against the data."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from eqsmith.data import Observations, Run
from eqsmith.errors import InputError
from eqsmith.model import Domain, Expression, Field, FieldAt, Law, Model, Number, Parameter, Symbol
from eqsmith.model.calculus import substituted
from eqsmith.model.stating import read_model
from eqsmith.results import Result


def read_models(
    given: Sequence[Any], observations: Observations, start: Any, bounds: Any, per_run: Any
) -> list[Model]:
    domain = observations.domain
    models = [
        _of_result(one, domain) if isinstance(one, Result) else read_model(one, domain, True)
        for one in given
    ]
    models = [_with_constants(model, observations.constants) for model in models]
    names = list(dict.fromkeys(name for model in models for name in model.names))
    per_run = names if per_run is True else per_run
    per_run = dict.fromkeys([per_run] if isinstance(per_run, str) else per_run or ())
    options = {"start": start or {}, "bounds": bounds or {}, "per_run": per_run}
    for keyword, option in options.items():
        if not isinstance(option, Mapping):
            raise InputError(f"`{keyword}` must be a dict by parameter, not {option!r}.")
        if unknown := [name for name in option if name not in names]:
            raise InputError(
                f"`{keyword}` names {unknown[0]!r}, which is no parameter. "
                f"The parameters are {', '.join(names) or 'none'}."
            )
    if len(observations.runs) == 1:
        options["per_run"] = {}
        models = [
            replace(m, parameters=tuple(replace(p, by_run=None) for p in m.parameters))
            for m in models
        ]
    return [
        replace(model, parameters=tuple(_with(p, *options.values()) for p in model.parameters))
        for model in models
    ]


def _with_constants(model: Model, constants: Mapping[str, float]) -> Model:
    """A column with one value throughout is no field, but it is no parameter either."""
    known: dict[Expression, Expression] = {Symbol(n): Number(v) for n, v in constants.items()}
    laws = tuple(Law(law.target, substituted(law.right, known)) for law in model.laws)
    parameters = tuple(p for p in model.parameters if p.name not in constants)
    return replace(model, laws=laws, parameters=parameters)


def _of_result(result: Result, domain: Domain) -> Model:
    model = result.model
    read = {node.name for node in model.nodes if isinstance(node, Field | FieldAt)}
    needed = (read | {law.field for law in model.laws}) - {*model.hidden, *domain.pressures}
    if lacking := sorted(
        (needed - set(domain.fields)) | (set(result.domain.axes) ^ set(domain.axes))
    ):
        raise InputError(
            f"The result and the data differ in {', '.join(lacking)}. Give data with the fields "
            f"{', '.join(sorted(needed))} along {', '.join(result.domain.axes)}."
        )
    return replace(model, hidden=tuple(name for name in model.hidden if name not in domain.fields))


def _with(
    parameter: Parameter,
    start: Mapping[str, Any],
    bounds: Mapping[str, Any],
    per_run: Mapping[str, Any],
) -> Parameter:
    name, pair = parameter.name, bounds.get(parameter.name, (parameter.low, parameter.high))
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"The bounds of {name} must be a pair (low, high), not {pair!r}.")
    low = _number(-math.inf if pair[0] is None else pair[0], f"The low bound of {name}")
    high = _number(math.inf if pair[1] is None else pair[1], f"The high bound of {name}")
    if low > high:
        raise InputError(f"The bounds of {name} are {low:g} and {high:g}. Give the low one first.")
    value = _number(start[name], f"The start of {name}") if name in start else parameter.value
    if name in start and not (low <= value <= high and math.isfinite(value)):
        raise InputError(f"The start of {name}, {value:g}, must be finite and within its bounds.")
    varies = name in per_run or parameter.by_run is not None
    return replace(parameter, value=value, low=low, high=high, by_run=() if varies else None)


def _number(value: Any, what: str) -> float:
    if not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{what} must be a number, not {value!r}.")
    return float(value)


def narrowed(observations: Observations, models: Sequence[Model]) -> Observations:
    """With the fields that the models have equations for, and as inputs those that they read."""
    domain = observations.domain
    explained = [{law.field for law in model.laws} - set(model.hidden) for model in models]
    if not all(explained):
        hidden = next(m.hidden for m, own in zip(models, explained, strict=True) if not own)
        raise InputError(
            f"The model is for {', '.join(hidden)}, but the data hold {', '.join(domain.fields)}. "
            "Use the data's names in the model, or read the data with the option rename."
        )
    if any(own != explained[0] for own in explained):
        listed = " and for ".join(dict.fromkeys(", ".join(sorted(own)) for own in explained))
        raise InputError(
            f"Models must explain the same fields to be compared; these are for {listed}."
        )
    read = {node.name for m in models for node in m.nodes if isinstance(node, Field | FieldAt)}
    fields = tuple(name for name in domain.fields if name in explained[0] | read)
    inputs = tuple(name for name in fields if name not in explained[0])
    notes = list(observations.notes)
    if implied := [name for name in inputs if name not in domain.inputs]:
        notes.append(f"Taken as inputs, since they have no equation: {', '.join(implied)}.")
    if unused := [name for name in domain.fields if name not in fields]:
        notes.append(f"Left out, since the model does not mention them: {', '.join(unused)}.")
    runs = tuple(Run(run.axes, {n: run.fields[n] for n in fields}) for run in observations.runs)
    narrow = replace(domain, fields=fields, inputs=inputs)
    return replace(observations, domain=narrow, runs=runs, notes=tuple(notes))


def parameter_notes(model: Model, domain: Domain) -> list[str]:
    """A misspelt field would silently become a parameter, so each is listed."""
    notes = [f"Taken as parameters: {', '.join(model.names)}."] if model.names else []
    fields = {name.lower(): name for name in domain.fields}
    for name in model.names:
        if near := difflib.get_close_matches(name.lower(), fields, 1, 0.8):
            notes.append(f"{name} is a parameter, and not the data's field {fields[near[0]]}.")
    return notes
