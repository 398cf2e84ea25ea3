"""Fit stated models that hold unknown functions, such as ``u_t = D(x)*u_xx``."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from eqsmith.errors import InputError
from eqsmith.evaluation.columns import Columns
from eqsmith.likelihood.stated_rows import RowEstimate, fit_to_rows
from eqsmith.model import Array, Coordinate, Expression, Field, FieldAt, Model, Symbol, Term
from eqsmith.model.bases import (
    Basis,
    Span,
    filled,
    replaced,
    sampled,
    shown,
    stand_ins,
    values_at,
    written_out,
)
from eqsmith.model.calculus import derivative
from eqsmith.model.estimate import Estimate
from eqsmith.model.expression import opened, walk
from eqsmith.model.monomials import bound, monomials, value_of
from eqsmith.plugin.contracts import Differentiator, Discretisation, Request
from eqsmith.search.curves.naming import named
from eqsmith.search.curves.sizing import Products, Slot, chosen_bases, smooth_basis, span_of
from eqsmith.search.stated import FEWEST_FRAMES
from eqsmith.selection.outcome import Outcome

SIZES = 3, 7, 12  # tried in full, where there are no rows to tell the size
PILOT_BASIS = 6
Fitter = Callable[[Sequence[Model]], Sequence[Outcome]]


def fit_with_functions(
    models: Sequence[Model], fitter: Fitter, request: Request, differentiator: Differentiator
) -> list[Outcome]:
    """``fitter`` fits ordinary models, and weighs them against each other."""
    rows = cache(partial(differentiator.discretise, request))
    sized = [_sized(m, fitter, request, rows) if any(stand_ins(m)) else m for m in models]
    return list(map(named, fitter(list(map(written_out, sized))), sized, strict=True))


def _sized(
    model: Model, fitter: Fitter, request: Request, rows: Callable[[], Discretisation]
) -> Model:
    observations = request.observations
    is_indirect = model.hidden or any(p.by_run is not None for p in model.parameters)
    nodes = (node for law in model.laws for side in (law.target, law.right) for node in walk(side))
    is_short = max(run.shape[0] for run in observations.runs) < FEWEST_FRAMES
    has_rows = not (is_indirect or is_short or any(isinstance(node, FieldAt) for node in nodes))
    spans = {}
    for node, name, _ in stand_ins(model):
        (argument,) = node.arguments
        assert isinstance(argument, Coordinate | Field)
        if not (span := span_of(argument, observations, rows().samples if has_rows else ())):
            raise InputError(
                f"{argument.name} never varies in the data, so they say nothing of the function "
                f"{name}({argument.name}). Write the parameter {name} in its place."
            )
        spans[name] = span
    if not has_rows:
        rivals = [_unfitted(model, spans, size) for size in SIZES]
        outcomes = fitter(list(map(written_out, rivals)))
        return rivals[int(np.argmax([outcome.probability or 0.0 for outcome in outcomes]))]
    pilot = fit_to_rows(written_out(_unfitted(model, spans, PILOT_BASIS)), rows(), request.seed)
    bases = _bases(model, spans, pilot, Columns(rows()), observations.domain.time)
    return _resumed(model, bases, pilot.estimate)


def _unfitted(model: Model, spans: Mapping[str, Span], size: int) -> Model:
    """Each function starts as a constant of unknown size."""
    bases = {name: smooth_basis(span, size) for name, span in spans.items()}
    return filled(model, {n: (b, [math.nan] + [0.0] * (b.size - 1)) for n, b in bases.items()})


def _resumed(model: Model, bases: Mapping[str, Basis], pilot: Estimate) -> Model:
    """With the pilot's values, and weights that follow the pilot's curves."""
    chosen = {}
    for curve in pilot.model.curves:
        (points, values, _), basis = sampled(pilot, curve), bases[curve.name]
        design = np.array([values_at(element, points) for element in basis.elements]).T
        weights = np.linalg.lstsq(design, values)[0]
        # The optimiser's trial steps are relative, and would vanish for a weight of next to zero.
        weights[np.abs(weights) < 1e-3 * np.abs(weights).max()] = 0.0
        chosen[curve.name] = basis, weights.tolist()
    return filled(model.with_values(pilot.model.values[: len(model.parameters)]), chosen)


def _bases(
    model: Model, spans: Mapping[str, Span], pilot: RowEstimate, columns: Columns, time: str | None
) -> dict[str, Basis]:
    """Chosen on the laws as they are linearised about the pilot fit."""
    fitted, products = pilot.estimate.model, Products(columns)
    values = dict(zip(fitted.names, fitted.values, strict=True))
    curves = {curve.name: curve for curve in fitted.curves}
    sizes = [np.sqrt(np.mean(fit.state.residual**2)) + 1e-150 for fit in pilot.fits]
    roots = [np.sqrt(f.state.weights) / size for f, size in zip(pilot.fits, sizes, strict=True)]

    def in_numbers(formula: Expression) -> list[tuple[float, Term]]:
        parts = monomials(replaced(formula, lambda node: shown(node, curves)))
        return [
            (value_of(c, values), Term.of(*(opened(bound(f, values)) for f in factors)))
            for c, factors in parts
        ]

    def stacked(formulas: Sequence[Expression], read: Callable[[Term], Array]) -> Array:
        pairs = zip(map(in_numbers, formulas), roots, strict=True)
        return np.hstack([root * sum(c * read(t) for c, t in own) for own, root in pairs])

    def slopes(leaf: Expression) -> list[Expression]:
        return [derivative(law.right, leaf) for law in model.laws]

    def column(name: str, element: Expression) -> Array:
        def read(order: int, term: Term) -> Array:
            return products.of(element, spans[name], [(order, term)])

        places = ((node, order) for node, own, order in stand_ins(model) if own == name)
        return np.sum([stacked(slopes(node), partial(read, n)) for node, n in places], axis=0)

    residual = np.hstack([f.state.residual / s for f, s in zip(pilot.fits, sizes, strict=True)])
    left = residual + sum(column(name, bound(c.formula, values)) for name, c in curves.items())
    others = [stacked(slopes(Symbol(name)), products.column) for name in model.names]
    slots = [
        Slot(span, cache(partial(column, name)), span.argument == Coordinate(time or ""))
        for name, span in spans.items()
    ]
    found = chosen_bases(slots, others, left, pilot.rows * len(model.laws))
    return dict(zip(spans, found, strict=True))
