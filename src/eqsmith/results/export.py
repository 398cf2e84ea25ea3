"""A result as plain data, for other programs to read."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from eqsmith.model import Equation
from eqsmith.model.bases import sampled
from eqsmith.model.estimate import Estimate
from eqsmith.model.notation import text
from eqsmith.results.source import Source
from eqsmith.results.typesetting import LATEX
from eqsmith.selection.outcome import Doubt, FrontEntry, Outcome


def as_data(outcome: Outcome, source: Source, settings: Mapping[str, str | int]) -> dict[str, Any]:
    domain = source.domain
    data = {
        "fields": domain.fields,
        "inputs": domain.inputs,
        "time": domain.time,
        "space": domain.space,
        "runs": [{axis: asdict(extent) for axis, extent in run.items()} for run in source.runs],
        "samples": source.samples,
        "missing": source.missing,
        "units": source.units,
        "time_origin": source.time_origin,
    }
    return _strict(
        {
            "equations": [_equation(equation) for equation in outcome.equations],
            **_estimate(outcome),
            "probability": outcome.probability,
            "alternatives": [
                {"equations": [e.text for e in other.equations], "probability": other.probability}
                for other in outcome.alternatives
            ],
            "costs": outcome.costs,
            "doubts": [_doubt(doubt) for doubt in outcome.doubts],
            "relations": [_equation(relation) for relation in outcome.relations],
            "front": [_entry(entry) for entry in outcome.front],
            "diagnostics": {name: asdict(d) for name, d in outcome.diagnostics.items()},
            "noise": outcome.noise,
            "data": data,
            "notes": (*source.notes, *outcome.notes),
            "settings": settings,
            "statistics": outcome.statistics,
        }
    )


def _estimate(outcome: Outcome) -> dict[str, Any]:
    estimate = outcome.estimate or Estimate.of(outcome.equations)
    return {
        "model": list(map(str, estimate.model.laws)),
        "hidden": estimate.model.hidden,
        "diffusion": {name: text(size) for name, size in estimate.model.diffusion.items()},
        "functions": {
            curve.name: {"argument": curve.argument.name}
            | dict(zip(("at", "values", "half_width"), sampled(estimate, curve), strict=True))
            for curve in estimate.model.curves
        },
        "parameters": {name: asdict(own) for name, own in estimate.parameters().items()},
        "covariance": estimate.covariance,
    }


def _equation(equation: Equation) -> dict[str, Any]:
    unknown = dict.fromkeys(("standard_error", "interval", "support"))
    figures = [asdict(u) for u in equation.uncertainties] or [unknown] * len(equation.terms)
    rows = zip(equation.terms, equation.coefficients, figures, strict=True)
    return {
        "text": equation.text,
        "latex": LATEX.equation(equation),
        "field": equation.field,
        "target": str(equation.target),
        "terms": [{"term": str(term), "coefficient": c, **known} for term, c, known in rows],
    }


def _doubt(doubt: Doubt) -> dict[str, Any]:
    return {
        "kind": doubt.kind.value,
        "field": doubt.field,
        "message": doubt.message,
        "remedy": doubt.remedy,
        "rival": doubt.rival and doubt.rival.text,
        "relation": doubt.relation and doubt.relation.text,
    }


def _entry(entry: FrontEntry) -> dict[str, Any]:
    return {
        "text": entry.equation.text,
        "field": entry.equation.field,
        "complexity": entry.complexity,
        "error": entry.error,
        "misfit": entry.misfit,
    }


def _strict(value: Any) -> Any:
    """Built-in types only, with None for the numbers that JSON lacks."""
    match value:
        case Mapping():
            return {key: _strict(item) for key, item in value.items()}
        case tuple() | list() | np.ndarray():
            return [_strict(item) for item in value]
        case np.generic():
            return _strict(value.item())
        case float() if not math.isfinite(value):
            return None
    return value
