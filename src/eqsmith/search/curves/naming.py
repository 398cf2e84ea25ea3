"""From a fit of the elements to an answer that speaks of the functions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eqsmith.model import Model
from eqsmith.model.bases import named_equations, sampled
from eqsmith.model.estimate import Estimate
from eqsmith.selection.outcome import Doubt, DoubtKind, Outcome

VAGUE = 0.5  # of a function's size: a typical band this wide says little


def named(outcome: Outcome, model: Model) -> Outcome:
    """``outcome`` is that of the model written out."""
    if not (model.curves and outcome.estimate):
        return outcome
    estimate = replace(outcome.estimate, model=replace(outcome.estimate.model, laws=model.laws))
    weights = [name for curve in model.curves for name in curve.weights]
    doubts = [
        doubt
        for doubt in outcome.doubts
        if doubt.kind != DoubtKind.UNIDENTIFIED or not any(w in doubt.message for w in weights)
    ]
    return replace(
        outcome,
        equations=named_equations(estimate),
        estimate=estimate,
        doubts=(*doubts, *_vague(estimate)),
        diagnostics={n: replace(own, contributions=()) for n, own in outcome.diagnostics.items()},
        notes=(*_notes(estimate), *outcome.notes),
    )


def _notes(estimate: Estimate) -> Iterator[str]:
    for curve in estimate.model.curves:
        axis = curve.argument.name
        if not curve.weights:
            own = estimate.parameters()
            before, after, time = (own[f"{curve.name}_{n}"] for n in ("before", "after", "time"))
            yield (
                f"{curve} is a step from {before.value:.4g} to {after.value:.4g}: the regime "
                f"changes at {axis} = {time.value:.6g} (standard error {time.standard_error:.2g})."
            )
            continue
        _, values, reach = sampled(estimate, curve)
        yield (
            f"{curve} is a smooth function with values from {values.min():.3g} to "
            f"{values.max():.3g}, typically within {np.median(reach):.2g} (95%). It is known only "
            f"over the data's range of {axis}."
        )


def _vague(estimate: Estimate) -> Iterator[Doubt]:
    model = estimate.model
    for curve in model.curves:
        _, values, reach = sampled(estimate, curve)
        if np.median(reach) > VAGUE * np.abs(values).max():
            owner = next(law.field for law in model.laws if str(curve) in str(law))
            yield Doubt(
                DoubtKind.UNIDENTIFIED,
                owner,
                f"The data cannot fix {curve}: its band is about as wide as its values.",
                "Drop any parameter that the function can absorb, or add runs from other starts.",
            )
