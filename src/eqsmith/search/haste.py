"""An answer at once, when the time ran out in the middle of a step."""

import numpy as np

from eqsmith.evaluation.arena import GramArena, Rules
from eqsmith.model import Equation, Term
from eqsmith.plugin.contracts import Candidate
from eqsmith.search.conclusion import conclude
from eqsmith.search.population import Population
from eqsmith.search.problem import Problem
from eqsmith.search.state import SearchState
from eqsmith.selection.outcome import Outcome

SIMPLEST = 8  # terms that are evaluated on a grid even now
MOST_TRIED, LONGEST = 64, 8


@np.errstate(all="ignore")
def hasty_answer(problem: Problem) -> Outcome:
    if problem.outcome:
        return problem.outcome
    assert problem.rows
    for population in problem.rows.populations:
        if not population.ranking:
            if len(problem.domain.modelled) == 1:  # alone, a field often obeys a second-order law
                population.add_target(2)
            for target in population.targets:
                _fit_greedily(problem.rows, population, target)
    return conclude(problem.rows, is_hasty=True)


def _fit_greedily(state: SearchState, population: Population, target: Term) -> None:
    columns, method, knowledge = state.columns, state.method, population.knowledge
    listed = population.shortlist or state.library.listed(population.field, target)[:MOST_TRIED]
    ready = (
        listed if state.is_series else [*listed[:SIMPLEST], *filter(columns.__contains__, listed)]
    )
    offered = [*knowledge.extra, *ready]
    allowed = [t for t in offered if knowledge.allows(t, target) and columns.is_usable(t)]
    terms = list(dict.fromkeys([target, *knowledge.required, *allowed]))
    weights = state.rows.starting_weights(target)
    weighted = np.array([columns.column(term) for term in terms]) * np.sqrt(weights)
    signs = {i: knowledge.signs[term] for i, term in enumerate(terms) if term in knowledge.signs}
    rules = Rules(0, range(1, len(terms)), range(1, 1 + len(knowledge.required)), signs)
    arena = GramArena(terms, weighted, rules, method.regressor, method.fitness, state.rows.rows)
    start = Candidate(0, ())
    best = max(arena.fit([start, *arena.stepwise(start, LONGEST)]), key=lambda one: one.score)
    chosen = tuple(terms[index] for index in best.candidate.terms)
    population.ranking.add([state.rows.fit(Equation(target, chosen, ()), weights, knowledge.fixed)])
