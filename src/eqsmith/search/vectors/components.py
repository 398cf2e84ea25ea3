"""From equations in vector notation to one for each component, with their parameters shared."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from scipy.linalg import block_diag

from eqsmith.model import Domain, Equation, Expression, Law, Model, Parameter, Symbol, Term
from eqsmith.model.calculus import minus, substituted
from eqsmith.model.domain import Vector
from eqsmith.model.estimate import Estimate
from eqsmith.model.model import fresh_names
from eqsmith.model.space import Space, tidied
from eqsmith.model.vectors import component, parts_of
from eqsmith.selection.outcome import Diagnostics, Outcome

ALTERNATIVES = 4


def by_components(outcome: Outcome, vector: Vector, domain: Domain, has_pressure: bool) -> Outcome:
    """``outcome`` has one equation, for ``vector``."""
    assert outcome.estimate
    space, model = Space(domain), outcome.estimate.model
    (law,), (whole,) = model.laws, outcome.equations
    right = law.right
    if has_pressure:
        right = minus(right, space.apply("grad", space.field(vector.pressure)))
    laws = tuple(Law(component(law.target, a), tidied(component(right, a))) for a in domain.frame)
    estimate = replace(outcome.estimate, model=replace(model, laws=laws))
    equations = tuple(equation.ordered() for equation in estimate.equations())
    (figures,) = outcome.diagnostics.values()
    return replace(
        outcome,
        equations=equations,
        estimate=estimate,
        diagnostics={
            own.field: _shared_out(figures, whole, own, axis)
            for own, axis in zip(equations, domain.frame, strict=True)
        },
        alternatives=tuple(
            by_components(other, vector, domain, has_pressure) for other in outcome.alternatives
        ),
    )


def _shared_out(figures: Diagnostics, whole: Equation, own: Equation, axis: str) -> Diagnostics:
    """Each part of a vector term is given the whole term's contribution."""
    sizes: dict[Term, float] = {}
    for term, size in zip(whole.terms, figures.contributions, strict=True):
        sizes |= dict.fromkeys(parts_of(component(term.expression, axis)), size)
    return replace(figures, contributions=tuple(sizes.get(term, 0.0) for term in own.terms))


def joined(parts: Sequence[Outcome], domain: Domain) -> Outcome:
    """One outcome from those of vectors and scalars that were searched apart."""
    swaps = [
        _joined([*parts[:place], other, *parts[place + 1 :]], domain)
        for place, part in enumerate(parts)
        for other in part.alternatives
    ]
    swaps.sort(key=lambda swap: -(swap.probability or 0))
    return replace(_joined(parts, domain), alternatives=tuple(swaps[:ALTERNATIVES]))


def _joined(parts: Sequence[Outcome], domain: Domain) -> Outcome:
    estimates = [part.estimate for part in parts if part.estimate]
    names = {stem: fresh_names(stem, {*domain.names, *domain.axes}) for stem in "ck"}
    laws: dict[str, Law] = {}
    parameters: list[Parameter] = []
    for model in (estimate.model for estimate in estimates):
        renamed = [replace(p, name=next(names[p.name[0]])) for p in model.parameters]
        leaves: dict[Expression, Expression] = {
            Symbol(old): Symbol(new.name) for old, new in zip(model.names, renamed, strict=True)
        }
        laws |= {law.field: Law(law.target, substituted(law.right, leaves)) for law in model.laws}
        parameters += renamed
    equations = {equation.field: equation for part in parts for equation in part.equations}
    costs: Counter[str] = Counter()
    statistics: Counter[str] = Counter()
    for part in parts:
        costs.update(part.costs)
        statistics.update(part.statistics)
    return replace(
        parts[0],
        equations=tuple(equations[name] for name in domain.modelled),
        front=tuple(entry for part in parts for entry in part.front),
        doubts=tuple(doubt for part in parts for doubt in part.doubts),
        relations=tuple(dict.fromkeys(r for part in parts for r in part.relations)),
        diagnostics={name: own for part in parts for name, own in part.diagnostics.items()},
        statistics={**statistics, "width": max(part.statistics["width"] for part in parts)},
        estimate=Estimate(
            Model(tuple(laws[name] for name in domain.modelled), tuple(parameters)),
            block_diag(*(estimate.covariance for estimate in estimates)),
            min(estimate.freedom for estimate in estimates),
        ),
        probability=math.prod(part.probability or 0.0 for part in parts),
        costs=dict(costs),
        alternatives=(),
    )
