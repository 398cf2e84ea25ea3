"""From the state of a search to its outcome."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqsmith.likelihood.fit import Fit
from eqsmith.likelihood.parameters import numbers_of, places_in_model
from eqsmith.model import Equation
from eqsmith.model.estimate import Estimate
from eqsmith.model.model import Model
from eqsmith.search.known import in_known_terms
from eqsmith.search.population import Population
from eqsmith.search.state import SearchState
from eqsmith.search.ties import plain_terms, verdict_with, with_ties
from eqsmith.selection.adequacy import is_explained
from eqsmith.selection.doubts import SURE, doubts_about, passed_over, with_rivals
from eqsmith.selection.outcome import Diagnostics, FrontEntry, Outcome
from eqsmith.selection.probability import Verdict
from eqsmith.selection.ranking import Ranked, Selection
from eqsmith.selection.relations import Disguise, singular_values

ALTERNATIVES = 4


@np.errstate(all="ignore")
def conclude(state: SearchState, is_hasty: bool = False) -> Outcome:
    """In haste, no other laws are sought that the data cannot tell from the answer."""
    selections = state.selections or [own.selection(is_hasty) for own in state.populations]
    tied = (
        (selection, []) if is_hasty else with_ties(state, own, selection)
        for own, selection in zip(state.populations, selections, strict=True)
    )
    selections, ties = map(list, zip(*tied, strict=True))
    fields = list(zip(state.populations, selections, strict=True))
    verdicts = [verdict_with(state, *field, own) for field, own in zip(fields, ties, strict=True)]
    chances = [verdict.probability for verdict in verdicts]
    doubtful = max(SURE, min(chances)) if math.prod(chances) < SURE else 0.0
    parts = [
        _field_outcome(state, *field, own, verdict, verdict.probability <= doubtful)
        for field, own, verdict in zip(fields, ties, verdicts, strict=True)
    ]
    noisy = state.columns.noisy
    statistics = {
        "terms evaluated": len(state.columns.terms),
        "individuals fitted": state.fitted,
        "epochs": state.epoch,
        "rows": len(state.rows.relevance),
        "width": state.library.width,
    }
    common = Outcome(
        (),
        (),
        noise=dict(noisy.noise) if noisy else {},
        statistics=statistics,
        notes=tuple(noisy.notes if noisy else ()),
    )
    fits = [selection.fit for selection in selections]
    # Each alternative has another equation for one field.
    rivals = [(p / chances[n], n, p, law) for n, v in enumerate(verdicts) for p, law in v.laws[1:]]
    alternatives = []
    for _, n, probability, law in sorted(rivals, key=lambda rival: -rival[0])[:ALTERNATIVES]:
        fit, part = _rival(state.populations[n], selections[n], parts[n], law, probability)
        swapped = [*parts[:n], part, *parts[n + 1 :]], [*fits[:n], fit, *fits[n + 1 :]]
        alternatives.append(in_known_terms(_joined(common, *swapped), state.known))
    outcome = in_known_terms(_joined(common, parts, fits), state.known)
    return replace(outcome, alternatives=tuple(alternatives))


def _field_outcome(
    state: SearchState,
    population: Population,
    selection: Selection,
    ties: Sequence[Disguise],
    verdict: Verdict,
    is_doubtful: bool,
) -> Outcome:
    """The outcome as far as one field goes."""
    fit, weights = selection.fit, population.best.state.weights
    equation = fit.with_uncertainty().ordered()
    library = plain_terms(state, population, equation.target)
    own = list(doubts_about(selection, state.domain))
    diagnostics = Diagnostics(
        fit.error,
        fit.misfit,
        _contributions(population, equation),
        singular_values(state.columns, weights, library),
        tuple(population.progress),
    )
    return Outcome(
        (equation,),
        _front(population, selection, equation),
        with_rivals(own, selection, ties, verdict if is_doubtful else None),
        tuple(tie.relation for tie in ties if tie.relation),
        {population.field: diagnostics},
        probability=verdict.probability,
        costs=selection.ranked[0].costs,
    )


def _rival(
    population: Population, chosen: Selection, part: Outcome, law: Ranked, probability: float
) -> tuple[Fit, Outcome]:
    """One field's outcome, had another equation been chosen."""
    fit, chance = law.fit, chosen.chance
    if len(fit.covariance) < len(fit.values):
        fit, chance = (
            population.rows.assessed(fit, population.knowledge.fixed, 0),
            population.rows.chance,
        )
    others = [entry for entry in chosen.ranked if entry is not law]
    selection = Selection([law._replace(fit=fit), *others], chance, is_explained(fit, chance))
    equation = fit.with_uncertainty().ordered()
    diagnostics = replace(
        part.diagnostics[population.field],
        error=fit.error,
        misfit=fit.misfit,
        contributions=_contributions(population, equation),
    )
    return fit, replace(
        part,
        equations=(equation,),
        front=_front(population, selection, equation),
        doubts=(passed_over(part.equations[0]), *doubts_about(selection, population.domain)),
        diagnostics={population.field: diagnostics},
        probability=probability,
        costs=law.costs,
    )


def _joined(common: Outcome, parts: Sequence[Outcome], fits: Sequence[Fit]) -> Outcome:
    equations = tuple(equation for part in parts for equation in part.equations)
    relations = {frozenset((r.target, *r.terms)): r for part in parts for r in part.relations}
    costs: Counter[str] = Counter()
    for part in parts:
        costs.update(part.costs)
    return replace(
        common,
        equations=equations,
        front=tuple(entry for part in parts for entry in part.front),
        doubts=(*common.doubts, *(doubt for part in parts for doubt in part.doubts)),
        relations=tuple(relations.values()),
        diagnostics={name: own for part in parts for name, own in part.diagnostics.items()},
        estimate=_estimate(equations, fits),
        probability=math.prod(part.probability or 0.0 for part in parts),
        costs=dict(costs),
    )


def _estimate(equations: Sequence[Equation], fits: Sequence[Fit]) -> Estimate:
    """Parameters are correlated only where they were fitted together."""
    model = Model.of(equations)
    covariance, remaining = np.zeros((len(model.parameters),) * 2), iter(places_in_model(equations))
    together: dict[int, tuple[Fit, dict[int, int]]] = {}
    for equation, fit in zip(equations, fits, strict=True):
        _, found = together.setdefault(id(fit.covariance), (fit, {}))
        found |= {next(remaining): index for index in fit.indices(numbers_of([equation]).tolist())}
    for fit, found in together.values():
        here, there = list(found), list(found.values())
        if found:
            covariance[np.ix_(here, here)] = fit.covariance[np.ix_(there, there)]
    return Estimate(model, covariance, float(min(fit.freedom for fit in fits)))


def _front(
    population: Population, selection: Selection, chosen: Equation
) -> tuple[FrontEntry, ...]:
    """The equations that no simpler one beats, and the chosen one."""
    entries: list[FrontEntry] = []
    fits = [fit for _, fit, _ in selection.ranked if fit.equation.target == chosen.target]
    # A sharper likelihood has seen only the finalists. The rows supply the simpler end.
    first = min(fits, key=lambda fit: (fit.equation.complexity, fit.error))
    fits += [
        fit
        for fit in population.ranking
        if fit.equation.target == chosen.target
        and fit.equation.complexity < first.equation.complexity - 1e-6
        and fit.error > first.error
        and (fit.misfit or 0) >= (first.misfit or 0)
    ]
    for fit in sorted(fits, key=lambda fit: (round(fit.equation.complexity, 6), fit.error)):
        is_better = not entries or (
            fit.error < entries[-1].error and (fit.misfit or 0) <= (entries[-1].misfit or 0)
        )
        if fit is selection.fit or is_better:
            equation = chosen if fit is selection.fit else fit.equation.ordered()
            entries.append(FrontEntry(equation, fit.error, fit.misfit))
    return tuple(entries)


def _contributions(population: Population, equation: Equation) -> tuple[float, ...]:
    rows = np.array(population.columns.responses([*equation.terms, equation.target]))[:, 0]
    *lengths, left = np.sqrt(rows**2 @ population.best.state.weights)
    return tuple((np.abs(equation.coefficients) * lengths / left).tolist())
