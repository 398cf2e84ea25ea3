"""Every preference among equations, as a cost with a reason. One plain term costs 1."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from eqsmith.likelihood.fit import Fit
from eqsmith.likelihood.parameters import PHASE_FLOOR
from eqsmith.model import Call, Domain, Equation, Factor, Term
from eqsmith.model.expression import QUARTER_TURN
from eqsmith.model.term import REPEAT_COST
from eqsmith.selection.adequacy import is_explained
from eqsmith.selection.knowledge import lead_order

# A higher order has more free initial values. It can stand in for a function in a series, and
# for another field in a system.
ORDER_COST, SERIES_ORDER_COST, SYSTEM_ORDER_COST = 1.0, 2.5, 2.0
CLOCK_COST = 0.7  # as much as a common function
LAG_COST = 1.5
VETO = 10.0  # more than a fit gains by going from a solver's error down to the noise
RESTATEMENT_SAVING = 2.0  # the complexity that a higher order must save over a close lower one
FLAWS = 0.02  # of the left side: an error that a solver or an instrument may be to blame for
EXACT, FAR_OFF = 1e-5, 1000  # an error, of the left side; and a multiple of such an error
LONGEST_EXACT = 9.0  # complexity: a longer sum can trace any one smooth curve
TINY = FLAWS / 5  # a smaller term is likelier to be such a flaw than part of the law
HUGE = 20.0  # times the left side: larger terms mostly cancel
LEAST_SUPPORT = 3.0  # standard errors
ACCIDENTAL_ERROR = 0.1  # a rare term that leaves this much is one of many that would
ACCIDENT_COST = 4.0  # about what the luckiest of them gains


class Prior:
    """``chance`` is the likelihood's: the fall in misfit that a needless term may bring."""

    def __init__(self, domain: Domain, chance: float | None) -> None:
        self.domain, self.chance = domain, chance
        self._own: dict[Fit, dict[str, float]] = {}

    def costs(
        self,
        fit: Fit,
        lower: Mapping[int, float] | None = None,
        exact: float = math.inf,
    ) -> dict[str, float]:
        """The costs that are not zero, by reason. ``lower`` is ``close_fits`` of its rivals,
        and ``exact`` their ``exact_error``."""
        if fit not in self._own:
            costs = ((reason, float(rule(fit, self))) for reason, rule in RULES.items())
            self._own[fit] = {reason: cost for reason, cost in costs if cost}
        if lower and self._restates(fit.equation, lower):
            return {**self._own[fit], "restates a lower order": 2 * VETO}
        if fit.error > max(FAR_OFF * exact, 10 * EXACT) and not is_explained(fit, self.chance):
            return {**self._own[fit], "an exact law is known": VETO}
        return self._own[fit]

    def exact_error(self, fits: Sequence[Fit]) -> float:
        """The least error among equations that are too close and too short to be fitting flaws."""
        lowest = min((fit.equation.target.order for fit in fits), default=0)
        close = (f for f in fits if f.error < EXACT and f.equation.target.order == lowest)
        sound = (f for f in close if _terms(f, self) < LONGEST_EXACT and not self.is_suspect(f))
        return min((fit.error for fit in sound), default=math.inf)

    def close_fits(self, fits: Sequence[Fit]) -> dict[int, float]:
        """By order in time, the least complexity that fits about as well as data allow."""
        least: dict[int, float] = {}
        orders = {t: lead_order(t.fields, self.domain) for t in {f.equation.target for f in fits}}
        for fit in fits if len(orders) > 1 else ():
            is_close = fit.error < FLAWS or is_explained(fit, self.chance)
            if is_close and (self.domain.axes[1:] or not clocks(fit.equation, self.domain)):
                order = orders[fit.equation.target]
                least[order] = min(least.get(order, math.inf), fit.equation.complexity)
        return least

    def is_suspect(self, fit: Fit) -> bool:
        """Whether its misfit may be low for another reason than that it is the law."""
        return not SYMPTOMS.keys().isdisjoint(self.costs(fit))

    def _restates(self, equation: Equation, lower: Mapping[int, float]) -> bool:
        """Differentiating a law gives another that fits, and hides any constant flaw."""
        own = lead_order(equation.target.fields, self.domain)
        return any(
            complexity < equation.complexity + RESTATEMENT_SAVING
            or is_integrable(equation, self.domain)
            for order, complexity in lower.items()
            if order < own
        )


def clocks(equation: Equation, domain: Domain) -> int:
    """How many factors depend on time explicitly."""
    return sum(domain.axes[0] in f.coordinates for term in equation.terms for f in term.factors)


def _functions(equation: Equation) -> list[Factor]:
    """Those of each term in turn, so one that two terms hold comes twice."""
    return [f for t in equation.terms for f in {*t.factors} if isinstance(f.expression, Call)]


def is_integrable(equation: Equation, domain: Domain) -> bool:
    """Whether every term is a rate, so that integrating once lowers the order."""
    return all(term.as_field and lead_order(term.fields, domain) for term in equation.terms)


def _terms(fit: Fit, prior: Prior) -> float:
    """A function that several terms hold is paid for once."""
    held = Counter(_functions(fit.equation))
    prices = (
        (Term((factor,)).complexity - 1, count) for factor, count in held.items() if count > 1
    )
    return fit.equation.complexity - sum(max(p - REPEAT_COST, 0) * (n - 1) for p, n in prices)


def _order(fit: Fit, prior: Prior) -> float:
    domain = prior.domain
    each = ORDER_COST if domain.axes[1:] else SERIES_ORDER_COST
    each += SYSTEM_ORDER_COST * (len(domain.modelled) > 1)
    return each * max(lead_order(fit.equation.target.fields, domain) - 1, 0)


def _clock(fit: Fit, prior: Prior) -> float:
    """Functions of time can trace any one curve, above all with no field beside them."""
    count = clocks(fit.equation, prior.domain)
    is_bare = count and not any(term.fields for term in fit.equation.terms)
    return CLOCK_COST * (count + 2 * is_bare)


def _lag(fit: Fit, prior: Prior) -> float:
    """A solver that holds its clock through each step gives a wave in time a small phase."""
    factors = {factor for term in fit.equation.terms for factor in term.factors}
    waves = (f for f in factors if prior.domain.time in f.coordinates)
    phases = (c.value for f in waves for c in f.constants if c.unit == QUARTER_TURN)
    is_visible = fit.grid_error > 1
    return LAG_COST * sum(
        is_visible and abs(math.remainder(p, QUARTER_TURN)) < PHASE_FLOOR for p in phases
    )


def _accident(fit: Fit, prior: Prior) -> float:
    is_rare = not fit.equation.is_plain or fit.equation.target.order > 2
    is_poor = fit.error > ACCIDENTAL_ERROR and not is_explained(fit, 0.0)
    return ACCIDENT_COST * (is_rare and is_poor)


def _unsupported(fit: Fit, prior: Prior) -> float:
    """A term that is mostly noise lowers the misfit only by blurring the prediction."""
    return sum(max(LEAST_SUPPORT - support, 0) for support in fit.support.tolist())


def _tiny(fit: Fit, prior: Prior) -> float:
    return 1.5 * sum(math.log(TINY / max(s, TINY / 30)) for s in fit.sizes.tolist() if s < TINY)


def _cancelling(fit: Fit, prior: Prior) -> float:
    """Among few samples, large terms of opposite sign can follow the noise. Vast ones are an
    identity in the data, whose noise hides any residual."""
    largest = max(fit.sizes.tolist(), default=0)
    return 0.3 * math.log(max(largest / HUGE, 1)) + VETO * (largest > 1000 * HUGE)


def _truncation(fit: Fit, prior: Prior) -> float:
    """A term may be the truncation error of the solver that made the data.

    Such a term is another with two more derivatives, and is no larger than the error of a
    scheme of second order in space and first order in time.
    """
    terms, errors = fit.equation.terms, fit.grid_sizes
    if not len(errors) or max((term.order for term in terms), default=0) < 3:
        return 0.0
    kinds = [sorted(f.name for factor in term.factors for f in factor.fields) for term in terms]
    pairs = [(kind, term.order) for kind, term in zip(kinds, terms, strict=True)]
    suspects = [any(k == kind and 0 < o <= order - 2 for k, o in pairs) for kind, order in pairs]
    bound = min(math.sqrt(1.5 * errors[-1]) + 2 * errors.sum(), 2 * FLAWS * max(*fit.sizes, 1))
    return VETO * (fit.sizes[suspects] < bound).sum()


def _echo(fit: Fit, prior: Prior) -> float:
    """A term may only repeat another's grid error, as a constant does a lagging clock's."""
    return VETO * sum(echo < 0.1 for echo in fit.echoes.tolist())


Rule = Callable[[Fit, Prior], float]
# Signs that a fit is not what it seems.
SYMPTOMS: dict[str, Rule] = {
    "terms within the noise": _unsupported,
    "tiny terms": _tiny,
    "terms that cancel": _cancelling,
    "a solver's truncation error": _truncation,
    "repeats a grid error": _echo,
}
RULES: dict[str, Rule] = {
    "terms": _terms,
    "order in time": _order,
    "explicit time": _clock,
    "a solver's lagging clock": _lag,
    "rare terms in a poor fit": _accident,
    **SYMPTOMS,
}
