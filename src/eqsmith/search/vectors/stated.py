"""Fit stated laws that hold an unmeasured pressure, by their curl."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eqsmith.evaluation.columns import Columns
from eqsmith.likelihood.parameters import numbers_of
from eqsmith.likelihood.stated_rows import RowEstimate, fit_to_rows
from eqsmith.model import Domain, Law, Model
from eqsmith.model.nonlocal_operators import Validity, nonlocal_parts, on_domain
from eqsmith.model.pressure import without_pressure
from eqsmith.model.space import Space, tidied
from eqsmith.model.vectors import holds_pressure
from eqsmith.plugin.contracts import Differentiator, Discretisation, Request
from eqsmith.search.vectors.rows import StackedRows, rows_for_curls


def fitted_to_rows(
    models: Sequence[Model], differentiator: Differentiator, request: Request
) -> tuple[Discretisation, list[RowEstimate]]:
    """The usual rows, and each model's fit: to those, or with a pressure to their curl."""
    domain = request.observations.domain
    models = [
        replace(model, laws=tuple(Law(w.target, on_domain(w.right, domain)) for w in model.laws))
        for model in models
    ]
    valid = Validity(nonlocal_parts(law.right for model in models for law in model.laws))
    rows = differentiator.discretise(replace(request, valid=valid))
    curls = None
    if any(holds_pressure(law.right, domain) for model in models for law in model.laws):
        clear = rows_for_curls(differentiator, request, Columns(rows))
        curls = StackedRows.of(clear, domain, is_curled=True)
    work = partial(_fit, rows=rows, curls=curls, seed=request.seed, domain=domain)
    return rows, list(request.mapper(work, models))


def _fit(
    model: Model, rows: Discretisation, curls: Discretisation | None, seed: int, domain: Domain
) -> RowEstimate:
    bare, pressed = without_pressure(model.laws, domain)
    if not (pressed and curls):
        return fit_to_rows(model, rows, seed)
    space = Space(domain)
    laws = {law.field: law for law in bare}
    owners = {name: name for name in laws}
    for vector in pressed:
        own = [laws.pop(name) for name in vector.components]
        target = space.field(vector.name, *getattr(own[0].target, "axes", ()))
        laws[vector.name] = Law(target, tidied(space.vector(law.right for law in own)))
        owners |= dict.fromkeys(vector.components, vector.name)
    found = fit_to_rows(replace(model, laws=tuple(laws.values())), curls, seed)
    estimate = replace(found.estimate, model=replace(found.estimate.model, laws=model.laws))
    by_owner = dict(zip(laws, found.fits, strict=True))
    fits = (
        replace(by_owner[owners[e.field]], start=(e,), values=numbers_of([e]), sizes=np.empty(0))
        for e in estimate.model.equations()
    )
    return replace(found, estimate=estimate, fits=tuple(fits))
