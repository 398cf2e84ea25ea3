"""A stage for grids: try an operator in place of the terms that it would be written out as."""

from collections.abc import Iterator

from eqsmith.evaluation.survey import take_survey
from eqsmith.model import Equation, Term
from eqsmith.model.expression import Operation
from eqsmith.model.vectors import parts_of
from eqsmith.search.state import SearchState


def fold_into_operators(state: SearchState) -> Iterator[None]:
    """A law that fits as plain terms ends the search before any gene offers its shorter form."""
    long = [own for own in state.populations if _has_products_of_slopes(own.best.equation)]
    if long and not state.is_series and (widest := state.method.search.scope.widest):
        survey = take_survey(state.domain, state.columns.discretisation.samples, widest)
        offered = (factor for gene in state.genes for factor in gene.factors(survey))
        folds = [Term((f,)) for f in offered if isinstance(f.expression, Operation)]
        for population, fold in ((own, fold) for own in long for fold in folds):
            best, parts = population.best.equation, parts_of(fold.expression)
            if parts.keys() <= set(best.terms) and population.knowledge.allows(fold, best.target):
                kept = (t for t in best.terms if t not in parts or population.knowledge.requires(t))
                population.fit([Equation(best.target, (*kept, fold), ())])
    yield from ()


def _has_products_of_slopes(equation: Equation) -> bool:
    return sum(len(term.factors) > 1 and term.order > 1 for term in equation.terms) > 1
