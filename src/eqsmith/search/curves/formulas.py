"""Short formulas that follow a fitted curve, as ordinary equations for the search to judge."""

import itertools
import math
from collections.abc import Container, Iterator, Sequence

import numpy as np

from eqsmith.model import Array, Call, Constant, Equation, Expression, Factor, Term
from eqsmith.model.bases import MARGIN, Basis, Span, values_at
from eqsmith.model.calculus import plus, times
from eqsmith.model.expression import QUARTER_TURN
from eqsmith.plugin.primitive import EXP, SIN, Primitive
from eqsmith.search.curves.candidates import Candidate

CLOSE = 0.25  # of the curve's own variation: a formula that misses by more is not tried
POINTS = 120
FORMULA_COST, POWER_COST = 0.75, 0.5


def short_equations(candidate: Candidate, offered: Container[Primitive]) -> Iterator[Equation]:
    """With a formula in place of every function. Nothing if some function has none.
    ``offered`` holds the functions that the gene types allow."""
    proposal = candidate.proposal
    if any(part.is_flux for part in proposal.functions):
        return
    options = [
        [[part.term * own for own in shape] for shape in _closest(*curve, offered)]
        for part, curve in zip(proposal.functions, candidate.curves, strict=True)
    ]
    for choice in itertools.product(*options):
        terms = dict.fromkeys(itertools.chain(proposal.constants, *choice))
        yield Equation(proposal.target, tuple(terms), ())


def _closest(
    basis: Basis, weights: Array, offered: Container[Primitive]
) -> Iterator[Sequence[Term]]:
    """Of each family, the member that follows the curve best, if it is close."""
    span = basis.span
    points = span.low + (span.high - span.low) * np.linspace(MARGIN, 1 - MARGIN, POINTS)
    curve = weights @ [values_at(element, points) for element in basis.elements]

    def miss(terms: Sequence[Term]) -> float:
        design = np.array([values_at(term.expression, points) for term in terms]).T
        if not np.isfinite(design).all():
            return math.inf
        design = design / (np.abs(design).max(axis=0) + 1e-300)
        return float(np.std(curve - design @ np.linalg.lstsq(design, curve)[0]))

    for family in _families(span, points, curve, offered) if basis.kind != "step" else ():
        if miss(best := min(family, key=miss)) < CLOSE * curve.std():
            yield best


def _families(
    span: Span, points: Array, curve: Array, offered: Container[Primitive]
) -> Iterator[list[list[Term]]]:
    argument, width = span.argument, span.high - span.low
    power = Term.of(Factor(argument, POWER_COST if not Factor(argument).fields else 0.0))

    def level_and(name: str, *summands: Expression) -> list[Term]:
        return [Term(), Term.of(Factor(Call(name, (plus(*summands),)), FORMULA_COST))]

    def rate(turns: float) -> Expression:
        return times(Constant(turns / width, scale=1 / width), argument)

    yield [[Term(), power]]
    yield [[Term(), power, power * power]]
    if EXP in offered:
        yield [level_and("exp", rate(turns)) for turns in np.arange(-7.75, 8, 0.5)]
    turns = np.arange(math.pi, 26 * math.pi, 0.2)
    waves = np.exp(-1j * np.outer(turns / width, points)) @ (curve - curve.mean())
    best = np.abs(waves).argmax()
    angle = (float(np.angle(waves[best])) + 1.5 * QUARTER_TURN) % math.pi - QUARTER_TURN / 2
    if SIN in offered:
        yield [level_and("sin", rate(turns[best]), Constant(angle, unit=QUARTER_TURN))]
