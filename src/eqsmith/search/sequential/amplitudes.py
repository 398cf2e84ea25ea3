"""The amplitude of the noise that drives each field, from what its drift leaves."""

import math
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np

from eqsmith.likelihood.sequential.innovations import Innovations, sensor_noise
from eqsmith.likelihood.sequential.moments import Moments
from eqsmith.model import Constant, Equation, Expression, Law, Term
from eqsmith.model.calculus import times
from eqsmith.model.expression import call
from eqsmith.search.sequential.searching import Searcher, with_diffusion
from eqsmith.search.sequential.signs import is_coloured
from eqsmith.selection.knowledge import Knowledge
from eqsmith.selection.outcome import Doubt, DoubtKind, Outcome

LEAST_SUPPORT = 3.0  # standard errors
FIRM_SUPPORT = 8.0  # of the power: the amplitude's interval is then about an eighth either way
DRAWS = 4
MORE_DATA = "A better sensor, a longer record or further runs would settle it."


def left_by(outcome: Outcome, kicks: Sequence[Innovations]) -> list[Innovations]:
    drifts = {equation.field: equation.right_side for equation in outcome.equations}
    return [Innovations.of(own.increments, drifts[own.increments.field]) for own in kicks]


def with_amplitudes(
    outcome: Outcome, left: Sequence[Innovations], searcher: Searcher
) -> Generator[None, None, Outcome]:
    diffusion, doubts, noise = {}, list[Doubt](), sensor_noise(left)
    for own in left:
        power, borrowed = own.powers[0], own.borrowed(left)
        if power - borrowed > max(LEAST_SUPPORT * own.errors[0], 2 * borrowed):
            square, probability = yield from _square(own, left, searcher)
            diffusion[own.increments.field] = _root(square)
            doubts += _doubts(own, probability < 0.5)
    doubts += [
        Doubt(
            DoubtKind.MARGINAL,
            e.field,
            f"No damping of {e.field} shows, but a weak one could hide in the driving noise.",
            MORE_DATA,
        )
        for e in outcome.equations
        if e.field in diffusion and e.target.order > 1 and not any(t.order for t in e.terms)
    ]
    chain = left[0].increments.states.chain
    notes = ["Each xi is white noise of unit strength, in Itô's sense."]
    if not diffusion:
        notes = ["No driving noise stands out from the sensor's."]
    if not chain.is_whole:
        notes.append(f"The fit used the first {len(chain):,} samples.")
    others = tuple(replace(other, noise=noise) for other in outcome.alternatives)
    outcome = replace(outcome, noise=noise, alternatives=others)
    return with_diffusion(outcome.qualified(doubts, [*notes, *chain.notes]), diffusion)


def _square(
    own: Innovations, everyone: Sequence[Innovations], searcher: Searcher
) -> Generator[None, None, tuple[Equation, float]]:
    """The squared amplitude as a right side, and the probability of its form."""
    states, target = own.increments.states, Term.of(own.increments.target)
    borrowed = np.mean([own.borrowing(everyone, seed) for seed in range(DRAWS)], axis=0)
    rows = Moments.of_diffusion(own, borrowed, sensor_noise(everyone))
    field, domain = own.increments.field, states.chain.domain
    knowledge = Knowledge(domain, field, target, (), (), frozenset(), {}, {}, ())
    found = yield from searcher.search_warily(rows, knowledge, 0)
    # Over a narrow range any one term is as good as a constant.
    rivals = [other for other in found.alternatives if other.equations[0].terms == (Term(),)]
    if rivals and (rivals[0].probability or 0) > (found.probability or 0) / 2:
        found = replace(rivals[0], probability=1.0)
    (square,) = found.equations
    if square.terms == (Term(),) or max(square.coefficients, default=0) <= 0:
        power = own.powers[0] - borrowed[states.is_row].mean()  # closer than the rows tell it
        square = Equation(target, (Term(),), (abs(float(power)),))
    return square, found.probability or 0.0


def _root(square: Equation) -> Expression:
    if len(square.terms) > 1:
        size = max(map(abs, square.coefficients))
        shape = replace(square, coefficients=tuple(c / size for c in square.coefficients))
        return times(Constant(math.sqrt(size)), call("sqrt", Law.of(shape).right))
    powers = Counter(square.terms[0].factors)
    whole = Term(tuple(f for f, power in powers.items() for _ in range(power // 2)))
    odd = Term(tuple(f for f, power in powers.items() if power % 2))
    root = [call("sqrt", odd.expression)] if odd.factors else []
    return times(Constant(math.sqrt(square.coefficients[0])), whole.expression, *root)


def _doubts(own: Innovations, is_unsure: bool) -> list[Doubt]:
    field, doubts = own.increments.field, []
    if is_coloured(own):
        message = f"The noise that drives {field} is not white: a term or a variable is missing."
        remedy = "Include further fields and inputs, or offer more terms with `terms`."
        doubts.append(Doubt(DoubtKind.UNEXPLAINED, field, message, remedy))
    if own.support[0] < FIRM_SUPPORT:
        share = 1 / own.support[0]
        message = f"The amplitude of the noise that drives {field} is known only to {share:.0%}."
        doubts.append(Doubt(DoubtKind.MARGINAL, field, message, MORE_DATA))
    elif is_unsure:
        message = f"How the noise that drives {field} depends on the state is uncertain."
        doubts.append(Doubt(DoubtKind.MARGINAL, field, message, MORE_DATA))
    return doubts
