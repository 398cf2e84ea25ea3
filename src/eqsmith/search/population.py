"""One field's candidate equations, fitted to the rows and ranked."""

from collections.abc import Callable, Iterable, Sequence

from deap import tools

from eqsmith.deadline import heed_deadline
from eqsmith.errors import InputError
from eqsmith.evaluation.arena import Rules
from eqsmith.likelihood.fit import Fit, fit_and_round
from eqsmith.likelihood.parameters import constants_of
from eqsmith.likelihood.rows import REDRAWS, RowLikelihood
from eqsmith.model import Array, Domain, Equation, Term
from eqsmith.plugin.contracts import Method
from eqsmith.search.evolution.loop import Individual, hall_of_fame
from eqsmith.search.work import Work
from eqsmith.selection.adequacy import POOR_ERROR, USELESS_ERROR, is_explained
from eqsmith.selection.knowledge import Knowledge, lead_order
from eqsmith.selection.prior import ACCIDENTAL_ERROR, FLAWS, clocks, is_integrable
from eqsmith.selection.ranking import Ranking, Selection, structure

EXACT = 1e-3  # of the left side: a larger error may hide a function


class Population:
    def __init__(
        self, knowledge: Knowledge, rows: RowLikelihood, method: Method, run: Work
    ) -> None:
        self.knowledge, self.field, self.domain = knowledge, knowledge.field, knowledge.domain
        self.rows, self.columns, self.method, self._run = rows, rows.columns, method, run
        self.ranking = Ranking(rows, knowledge, method.fitness)
        self.targets: list[Term] = []
        self.progress: list[float] = []  # the least error after each generation
        self.confirmed: Fit | None = None  # fits by a sharper likelihood than the rows'
        self.screened: dict[Term, object] = {}  # by target, what its last islands started from
        self.bred: dict[Term, list[Equation]] = {}  # by target, the best that trees have found
        self.shortlist: list[Term] = []  # if there is one, only these listed terms are searched
        self.foreign: set[int] = set()  # columns that are left to the fields that bred them
        self._allowed: dict[Term, tuple[int, list[int]]] = {}
        self._polished: set[object] = set()
        for term in (*knowledge.required, *knowledge.extra):
            if not self.columns.is_usable(term):
                raise InputError(
                    f"The term {term} is zero everywhere, or not finite somewhere, on these data. "
                    "Remove it, or keep to a range where it is defined."
                )
        if not (self.add_target(1) or self.add_target(2)):
            raise InputError(
                f"The left side for {self.field} is zero or cannot be computed on these data. "
                "Name the field in `inputs`, choose another target, or supply more samples."
            )

    def fit(self, equations: Iterable[Equation], weights: Array | None = None) -> None:
        """Fit the coefficients of new equations, and rank them. They need no starting values.

        The rows' first ``weights`` are by default those of the best equation.
        """
        self._fit(equations, lambda _: self.best.state.weights if weights is None else weights)

    def enter(self, equations: Iterable[Equation]) -> None:
        """As ``fit``, starting from the noise that each equation's own coefficients predict."""
        self._fit(equations, self.rows.weights_under)

    def _fit(self, equations: Iterable[Equation], weights: Callable[[Equation], Array]) -> None:
        fresh = [
            e for e in self.ranking.untried(equations) if all(map(self.columns.is_usable, e.terms))
        ]
        jobs = [self.rows.job(e, weights(e), self.knowledge.fixed) for e in fresh]
        self.ranking.add(self._run.fits(jobs))

    def polish(self, equations: Iterable[Equation], weights: Array) -> None:
        """Fit the constants inside terms, round them while the data allow, and rank each result."""

        def polished(starts: Sequence[tuple[Equation, Fit | None]]) -> Sequence[Fit | None]:
            fixed = self.knowledge.fixed
            return self._run.fits([self.rows.polishing(e, weights, fixed) for e, _ in starts])

        rough = [equation for equation in equations if self.is_rough(equation)]
        self._polished.update(map(structure, rough))
        fits = fit_and_round(rough, polished, self.knowledge.admits)
        self.fit(
            [Equation(f.equation.target, _unique(f.equation.terms), ()) for f in fits], weights
        )

    def is_rough(self, equation: Equation) -> bool:
        """Whether it has constants that were not yet fitted."""
        return bool(constants_of(equation.terms)) and structure(equation) not in self._polished

    def prune(self) -> None:
        """Where noise is unknown, the regressor's pruning is left to stand."""

        def fit_near(fewer: list[Equation], best: Fit) -> None:
            self.polish([best.equation], best.state.weights)
            self.fit(fewer, best.state.weights)

        if self.columns.noisy:
            self.ranking.eliminate(fit_near)

    def selection(self, is_hasty: bool = False) -> Selection:
        heed_deadline()
        first, *others = self.ranking.ranked
        redraws = 0 if is_hasty else REDRAWS
        first = first._replace(fit=self.rows.assessed(first.fit, self.knowledge.fixed, redraws))
        return Selection([first, *others], self.rows.chance, self.is_explained)

    def add_target(self, order: int) -> bool:
        """Also try the derivative of this order as the left side. False if that adds nothing."""
        derivative = self.domain.derivative(self.field, *self.domain.axes[:1] * order)
        target = self.knowledge.target or Term.of(derivative)
        is_new = target not in self.targets and target not in self.knowledge.required
        if is_new := is_new and self.columns.is_usable(target):
            self.targets.append(target)
        return is_new

    def drop_shortlist(self) -> None:
        if self.shortlist:
            self.shortlist, self._allowed = [], {}

    def rules(self, target: Term) -> Rules:
        columns, knowledge = self.columns, self.knowledge
        required = columns.add(knowledge.required_in(self.best.equation if self.ranking else None))
        signs = dict(zip(columns.add(knowledge.signs), knowledge.signs.values(), strict=True))
        seen, allowed = self._allowed.get(target, (0, []))
        fresh: Iterable[int] = range(seen, len(columns.terms))
        if self.shortlist:
            own = columns.add([*self.shortlist, *knowledge.extra, *knowledge.required])
            allowed, fresh = [], sorted(set(own))
        allowed = allowed + [
            index
            for index in fresh
            if columns.usable[index] and knowledge.allows(columns.terms[index], target)
        ]
        self._allowed[target] = len(columns.terms), allowed
        allowed = [index for index in allowed if index not in self.foreign]
        return Rules(columns.index(target), allowed, required, signs)

    @property
    def best(self) -> Fit:
        return self.ranking.best

    @property
    def leaders(self) -> list[Fit]:
        """The best equation for each left side, the best of all first."""
        best: dict[Term, Fit] = {}
        for fit in self.ranking:
            best.setdefault(fit.equation.target, fit)
            if len(best) == len(self.targets):
                break
        return list(best.values())

    @property
    def hall_of_fame(self) -> tools.ParetoFront:
        """Of the equations with the best one's left side."""
        return hall_of_fame(
            Individual(fit.equation, fit, 0, score, fit.error, fit.equation.complexity)
            for score, fit, _ in self.ranking.ranked
            if fit.equation.target == self.best.equation.target
        )

    @property
    def open_targets(self) -> list[Term]:
        """The left sides that may still win."""
        is_sound = self.is_explained and not clocks(self.best.equation, self.domain)
        is_close = bool(self.ranking) and self.best.error < ACCIDENTAL_ERROR
        beaten = {
            fit.equation.target
            for fit in self.leaders[1:]
            if (fit.error > USELESS_ERROR and is_close and not self._may_underlie(fit))
            or (is_sound and _is_above(fit, self.best))
        }
        return [target for target in self.targets if target not in beaten]

    @property
    def is_explained(self) -> bool:
        if not self.ranking:
            return False
        return self.best is self.confirmed or is_explained(self.best, self.rows.chance)

    @property
    def is_settled(self) -> bool:
        """Whether the best equation fits, and no lower order is still in the running."""
        return self.is_explained and not any(map(self._may_underlie, self.leaders))

    @property
    def is_exact(self) -> bool:
        """Whether the best equation fits too well to be a truncated power series of another.

        Such a series errs by about the square of what its last term explains.
        """
        best = self.best
        fewer = map(self.ranking.get, self.knowledge.reductions(best.equation))
        least = min((fit.error if fit else 0.0 for fit in fewer), default=1.0)
        is_close = best.error < min(FLAWS * least**2, EXACT)
        return is_close and best.equation.is_plain and self.is_settled

    def _may_underlie(self, lower: Fit) -> bool:
        """Whether an equation of lower order than the best may only lack a term."""
        if not _is_above(self.best, lower):
            return False
        if self.best.equation.target.order > 2 >= lower.equation.target.order and not self.bred:
            # So high an order may stand in for a forcing that trees will find.
            return self.domain.time is not None
        is_close = lower.error < USELESS_ERROR and self.rows.unweighted_error(lower.equation) < 0.8
        return is_close or _looks_differentiated(self.best, self.domain)


def _unique(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(terms))


def _is_above(one: Fit, other: Fit) -> bool:
    return one.equation.target.complexity > other.equation.target.complexity


def _looks_differentiated(fit: Fit, domain: Domain) -> bool:
    """Whether a law may be one of lower order, differentiated to be rid of a rare term.

    That leaves rates among the terms: bare ones for a source on a grid, and products for a
    function in a system of ODEs.
    """
    terms = fit.equation.terms
    rates = [term for term in terms if lead_order(term.fields, domain)]
    if len(domain.axes) == 1:
        return len(domain.modelled) > 1 and not all(term.as_field for term in rates)
    is_suspect = len(terms) > 2 or fit.error > POOR_ERROR
    return (is_suspect or is_integrable(fit.equation, domain)) and any(t.as_field for t in rates)
