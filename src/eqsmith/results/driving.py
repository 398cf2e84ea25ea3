"""Equations as they are shown: with their driving noise as a last term."""

from dataclasses import replace

from eqsmith.model import Coordinate, Equation, Term
from eqsmith.model.calculus import times
from eqsmith.model.model import fresh_names
from eqsmith.model.monomials import monomials, value_of
from eqsmith.selection.outcome import Outcome


def with_kicks(outcome: Outcome) -> tuple[Equation, ...]:
    """``xi`` stands for white noise of unit strength. Several fields each have their own."""
    diffusion = outcome.estimate.model.diffusion if outcome.estimate else {}
    terms = [term for e in outcome.equations for term in (e.target, *e.terms)]
    taken = {field.name for term in terms for field in term.fields}
    names = fresh_names("xi", taken) if len(diffusion) > 1 or "xi" in taken else iter(["xi"])

    def shown(equation: Equation) -> Equation:
        parts, noise = monomials(diffusion[equation.field]), Coordinate(next(names))
        return replace(
            equation,
            terms=(*equation.terms, *(Term.of(times(*part.factors, noise)) for part in parts)),
            coefficients=(*equation.coefficients, *(value_of(p.coefficient, {}) for p in parts)),
            uncertainties=(),
        )

    return tuple(shown(e) if e.field in diffusion else e for e in outcome.equations)
