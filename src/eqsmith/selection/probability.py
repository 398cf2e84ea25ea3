"""Probabilities from the scores, with a share left for a law that was never tried."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from eqsmith.likelihood.shooting import MultipleShot
from eqsmith.model import Domain, Equation
from eqsmith.selection.adequacy import USELESS_ERROR
from eqsmith.selection.ranking import Ranked, Selection
from eqsmith.selection.spelling import is_same_law

LOG_ODDS_PER_SCORE = 2.0  # a needless term costs about 1, and then has odds of one to seven
SEARCHED_LOG_ODDS = 7.0  # steeper: a search's runner-up is the luckiest of thousands
MOST_LAWS = 6  # the rest share next to nothing
# The chance that the law is among the fitted equations, if noise explains the residual and if not.
LISTED = {True: 0.95, False: 0.2}

# The odds of an untried law against the answer, fitted to laws drawn at random: their value for a
# usual answer, and their logarithm's rise with its complexity and with what longer equations gain.
UNTRIED_ODDS, USUAL_COMPLEXITY, USUAL_SUPPORT = 0.018, 4.0, 100.0
PER_COMPLEXITY, PER_GAIN, MOST_GAIN = 0.6, 1.7, 3.0
NOISE_PRECISION = 0.02  # of a variance that was measured about an integrated path
NARROW = 5.0  # times those odds, for a cubic term where no function was tried in its place
NO_LAW_ODDS = 1e3  # against an answer that has a `no_law` doubt
FUTILE_MARGIN = 3.0  # in score, over the equation with no terms
FIRM_SUPPORT = 4.0  # standard errors


@dataclass(frozen=True)
class Verdict:
    """One field's leading equations with their probabilities, the answer first."""

    laws: Sequence[tuple[float, Ranked]]

    @property
    def probability(self) -> float:
        return self.laws[0][0]


def verdict_on(
    selection: Selection, ties: Sequence[Ranked], domain: Domain, is_narrow: bool
) -> Verdict:
    """Spellings of one law count as its best. ``ties`` are other laws that these data cannot tell
    from the answer, and ``is_narrow`` says that only products were searched."""
    laws = [selection.ranked[0], *ties]
    for entry in selection.ranked[1:]:
        if len(laws) >= MOST_LAWS + len(ties):
            break
        if not any(is_same_law(law.fit.equation, entry.fit.equation) for law in laws):
            laws.append(entry)
    laws[1:] = sorted(laws[1:], key=lambda law: -law.score)
    odds = [math.exp(SEARCHED_LOG_ODDS * min(law.score - laws[0].score, 0)) for law in laws]
    total = sum(odds) + untried_odds(selection, domain, is_narrow)
    return Verdict([(own / total, law) for own, law in zip(odds, laws, strict=True)])


def untried_odds(selection: Selection, domain: Domain, is_narrow: bool) -> float:
    """A stand-in for the law tends to be long, to have a faint term, and to gain from more."""
    equation = selection.fit.with_uncertainty()
    if is_lawless(selection):
        return NO_LAW_ODDS
    support = max(min(known.support for known in equation.uncertainties), 1.0)
    rise = PER_COMPLEXITY * (equation.complexity - USUAL_COMPLEXITY)
    rise += PER_GAIN * min(max(closest(selection)[0], _excess(selection)), MOST_GAIN)
    odds = UNTRIED_ODDS * math.exp(min(rise, 30)) * USUAL_SUPPORT / support
    if is_narrow and any(len(term.factors) > 2 for term in equation.terms):
        odds *= NARROW
    if not selection.is_explained or traces_curve(equation, domain):
        odds = max(odds, 1 / LISTED[False] - 1)
    return max(odds, 1e-3)


def closest(selection: Selection) -> tuple[float, Equation]:
    """The equation that fits best whatever its length, and what it gains on the answer, as a
    multiple of what chance and the grid's error would give it."""
    best = selection.fit
    if best.misfit is None or not selection.chance:
        return 0.0, best.equation
    fits = (fit for _, fit, _ in selection.ranked if fit.equation.target == best.equation.target)
    other = min(fits, key=lambda fit: fit.misfit or 0.0)
    gain = best.misfit - (other.misfit or 0.0)
    return gain / (selection.chance + best.grid_error), other.equation


def _excess(selection: Selection) -> float:
    """What a perfect equation would gain. Only an integrated series shows its noise so exactly."""
    best = selection.fit
    if not isinstance(best.kept, MultipleShot):
        return 0.0
    return ((best.misfit or 0.0) - 1) / ((selection.chance or 0.0) + NOISE_PRECISION)


def is_lawless(selection: Selection) -> bool:
    """Whether the answer does hardly better than no terms at all."""
    (top, best, _), is_explained = selection.ranked[0], selection.is_explained
    supports = (known.support for known in best.with_uncertainty().uncertainties)
    if not best.equation.terms:
        return True
    if is_explained:
        return best.error > USELESS_ERROR and min(supports) <= FIRM_SUPPORT
    empty = (score for score, fit, _ in selection.ranked if not fit.equation.terms)
    return best.error > USELESS_ERROR**2 or top < max(empty, default=-math.inf) + FUTILE_MARGIN


def traces_curve(equation: Equation, domain: Domain) -> bool:
    """Whether a series' equation has several fitted functions of its axis."""
    waves = [t for t in equation.terms if t.constants and any(f.coordinates for f in t.factors)]
    return len(domain.axes) == 1 and len(waves) > 1


def shares(scores: Iterable[float]) -> list[float]:
    """The probabilities of models, given that one of them is the law."""
    scores = list(scores)
    odds = [math.exp(LOG_ODDS_PER_SCORE * (score - max(scores))) for score in scores]
    return [own / sum(odds) for own in odds]
