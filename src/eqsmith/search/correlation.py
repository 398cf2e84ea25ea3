"""A last stage for noisy grids: choose among the finalists under their rows' full covariance."""

from collections.abc import Iterable, Iterator

from eqsmith.likelihood.correlated import CorrelatedLikelihood, is_pointwise
from eqsmith.likelihood.fit import Fit
from eqsmith.model import Equation
from eqsmith.search.population import Population
from eqsmith.search.state import SearchState
from eqsmith.selection.adequacy import OVERESTIMATE, is_explained
from eqsmith.selection.ranking import Ranking, Selection

LEAST_ERROR = 0.012  # on cleaner data the search's own ranking is sharp enough
WORST_MISFIT = 3.0  # correlated rows alone can make a true law look this bad
SCORE_MARGIN = 5.0  # and can cost it this much
MOST_FINALISTS = 10  # each costs about as much as an epoch
FIRM_SUPPORT = 15.0  # standard errors: no saving in complexity makes up for losing such a term
MOST_BLUR = 2.5  # times the best error: an equation blurred more would fit for that reason alone


def choose_under_full_covariance(state: SearchState) -> Iterator[None]:
    if patches := state.columns.noisy.correlated_rows() if state.columns.noisy else ():
        likelihood = CorrelatedLikelihood(patches)
        chosen = [_choose(state, own, likelihood) or own.selection() for own in state.populations]
        state.selections = chosen
    yield from ()


def _choose(
    state: SearchState, population: Population, likelihood: CorrelatedLikelihood
) -> Selection | None:
    """None if the noise is too low for this to matter, or does not explain the residual."""
    rough, knowledge = population.ranking, population.knowledge
    top, best, _ = rough.ranked[0]
    is_hopeless = (best.misfit or 0) > WORST_MISFIT or not is_pointwise(best.equation)
    if best.error < LEAST_ERROR or is_hopeless:
        return None
    ranking = Ranking(likelihood, knowledge, state.method.fitness)

    def refit(equations: Iterable[Equation]) -> None:
        known = (e for e in equations if is_pointwise(e) and rough.get(e))
        starts = filter(None, map(rough.get, ranking.untried(known)))
        stem = ranking.get(best.equation)
        fits = state.run.fits([likelihood.job(start, knowledge.fixed, stem) for start in starts])
        ranking.add(fit for fit in fits if fit and knowledge.has_signs(fit.equation))

    def fit_near(fewer: list[Equation], fit: Fit) -> None:
        equation = fit.with_uncertainty()
        pairs = zip(equation.terms, equation.uncertainties, strict=True)
        firm = {term for term, known in pairs if known.support > FIRM_SUPPORT}
        if not ranking.prior.is_suspect(fit):
            fewer = [other for other in fewer if firm <= set(other.terms)]
        refit([*fewer, *_extensions(rough, fit.equation)[:2]])

    close = [
        fit.equation
        for score, fit, _ in rough.ranked
        if score > top - SCORE_MARGIN and fit.error < MOST_BLUR * best.error
    ]
    refit([best.equation])
    refit(close[:MOST_FINALISTS])
    if not ranking:
        return None
    ranking.eliminate(fit_near)
    if not is_explained(ranking.best, ranking.chance) or (ranking.best.misfit or 0) < OVERESTIMATE:
        return None
    return Selection(ranking.ranked, ranking.chance, True)


def _extensions(ranking: Ranking, equation: Equation) -> list[Equation]:
    """The ranked equations with one more term."""
    own = set(equation.terms)
    same = (fit.equation for fit in ranking if fit.equation.target == equation.target)
    return [other for other in same if len(other.terms) == len(own) + 1 and own < set(other.terms)]
