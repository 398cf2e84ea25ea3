"""Search for one law for each vector and scalar, among terms that favour no direction first."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from eqsmith.evaluation.columns import Columns
from eqsmith.likelihood.rows import RowLikelihood
from eqsmith.model import Domain, Equation, Model, Term
from eqsmith.model.domain import Vector
from eqsmith.model.expression import Direction
from eqsmith.model.isotropy import directed_terms, isotropic_terms, stretched_terms
from eqsmith.model.space import Space
from eqsmith.model.vectors import is_vector, parts_of, places
from eqsmith.search.conclusion import conclude
from eqsmith.search.epoch import run_epoch
from eqsmith.search.loop import STAGES
from eqsmith.search.problem import Problem
from eqsmith.search.state import SearchState
from eqsmith.search.vectors.components import by_components, joined
from eqsmith.search.vectors.knowledge import for_component, for_vector
from eqsmith.search.vectors.rows import Given, StackedRows, rows_for_curls
from eqsmith.selection.adequacy import TOLERABLE_ERROR, is_explained
from eqsmith.selection.knowledge import Knowledge
from eqsmith.selection.outcome import DoubtKind, Outcome

MOST_EPOCHS = 4  # on the same terms
BLURRED = 0.7  # a divergence with this much noise beside its parts shows nothing


def search_vectors(problem: Problem) -> Iterator[None]:
    domain = problem.domain
    if not (domain.vectors and domain.time and problem.rows) or problem.outcome:
        return
    if problem.known.laws or any(k.target and not k.target.as_field for k in problem.knowledge):
        return
    usual, components = problem.rows.columns, dict(places(domain))
    solenoidal = [v.name for v in domain.vectors if _is_solenoidal(v, problem.rows.rows, domain)]
    parts, notes = [], []
    for vector in (v for v in domain.vectors if v.components[0] in domain.modelled):
        state, has_pressure = yield from _vector_search(problem, vector, usual, solenoidal)
        parts.append(by_components(conclude(state), vector, domain, has_pressure))
        notes += [
            f"{vector.pressure} is the unmeasured pressure that keeps div({vector.name}) = 0. The "
            "law was fitted by its curl, so terms that are gradients count as pressure."
        ] * has_pressure
    for knowledge in (own for own in problem.knowledge if own.field not in components):
        state = yield from _search(problem, for_component(knowledge), usual, None, solenoidal)
        parts.append(conclude(state))
    outcome = joined(parts, domain).qualified(notes=notes)
    problem.outcome = outcome = _with_divergences(outcome, domain, solenoidal)
    if _unexplained(outcome) and not notes:  # the components' own search reaches further
        for stage in STAGES:
            yield from stage(problem.rows)
        if _unexplained(apart := conclude(problem.rows)) < _unexplained(outcome):
            problem.outcome = _with_divergences(apart, domain, solenoidal)


def _vector_search(
    problem: Problem, vector: Vector, usual: Columns, solenoidal: Sequence[str]
) -> Generator[None, None, tuple[SearchState, bool]]:
    """With whether the law needs a pressure."""
    domain, knowledge = problem.domain, for_vector(vector, problem.knowledge)
    plain = StackedRows.of(usual, domain, is_curled=False)
    if vector.name not in solenoidal:
        return (yield from _search(problem, knowledge, usual, plain, solenoidal)), False
    clear = rows_for_curls(problem.differentiator, problem.request, usual)
    curls = StackedRows.of(clear, domain, is_curled=True)
    curled = yield from _search(problem, knowledge, clear, curls, solenoidal)
    if len(domain.fields) > len(vector.components):  # the pressure may be among the others
        whole = yield from _search(problem, knowledge, usual, plain, solenoidal, tiers=1)
        (own,), (other,) = whole.populations, curled.populations
        if own.is_explained and set(own.best.equation.terms) >= set(other.best.equation.terms):
            return whole, False
    return curled, True


def _search(
    problem: Problem,
    knowledge: Knowledge,
    base: Columns,
    stacked: StackedRows | None,
    solenoidal: Sequence[str],
    tiers: int = 3,
) -> Generator[None, None, SearchState]:
    """For a vector on ``stacked`` rows, or else for a scalar."""
    rows = Given(stacked or base.discretisation)
    state = SearchState(
        problem.request, rows, problem.genes, problem.method, [knowledge], Model(()), problem.run
    )
    (population,) = state.populations
    (target,) = population.targets
    for tier in range(tiers):
        offered = _terms(state, tier, solenoidal, bool(stacked))
        terms = [term for term in offered if knowledge.allows(term, target)]
        terms = [term for term in terms if not (stacked and stacked.vanishes(term))]
        if stacked and stacked.is_curled and len(state.domain.frame) == 2:
            terms = [term for term in terms if term != _shear(state.domain, knowledge.field)]
        state.columns.add(terms)
        state.library.first.setdefault(target, terms)
        yield from _converge(state)
        if not (tier or population.is_explained or any(own.target for own in problem.knowledge)):
            population.targets.append(_second_rate(state))
            yield from _converge(state)
        if population.is_explained and (tier or not _may_mimic(population.best.equation)):
            break
    return state


def _shear(domain: Domain, first: str) -> Term:
    """u*unit(y), which differs from v*unit(x) by a gradient where the divergence is zero."""
    return Term.of(domain.derivative(first), Direction(domain.frame[1]))


def _converge(state: SearchState) -> Iterator[None]:
    for _ in range(MOST_EPOCHS):
        if not run_epoch(state, state.populations):
            return
        yield


def _may_mimic(equation: Equation) -> bool:
    """A product may stand in for a rarer term, as U*dot(U, U) does for a quadratic drag."""
    return any(len(term.factors) > 1 for term in equation.terms)


def _second_rate(state: SearchState) -> Term:
    domain, field = state.domain, state.populations[0].field
    name = next((v.name for v in domain.vectors if field in v.components), field)
    return Term.of(Space(domain).field(name, *domain.axes[:1] * 2))


def _terms(state: SearchState, tier: int, solenoidal: Sequence[str], of_vector: bool) -> list[Term]:
    """Common terms; then rarer ones and products along an axis; then functions along an axis."""
    domain, library = state.domain, state.library
    if tier == 2:
        library.widen(state.columns.discretisation.samples, ())
    field = state.populations[0].field
    listed = library.listed(field, Term.of(domain.derivative(field, domain.axes[0])))
    listed = [term for term in listed if all(factor.is_pointwise for factor in term.factors)]
    if tier == 0:
        single = [term for term in listed if len(term.factors) < 2 and not term.order]
        terms = [*stretched_terms(domain), *directed_terms(domain, single)]
        if not of_vector:
            terms += directed_terms(domain, [t for t in listed if t.as_field and t.order < 3])
    elif tier == 1:
        terms = directed_terms(domain, [term for term in listed if term.order < 3])
    else:
        rare = [term for term in listed if len(term.factors) == 1 and not term.is_plain]
        wholes = [Term.of(Space(domain).field(vector.name)) for vector in domain.vectors]
        if len(domain.frame) == 2:
            wholes += [Term.of(Space(domain).apply("perp", whole.expression)) for whole in wholes]
        terms = directed_terms(domain, rare) + [a * b for a in rare if not a.fields for b in wholes]
    isotropic = isotropic_terms(domain, tier, solenoidal) if tier < 2 else []
    return [t for t in dict.fromkeys(isotropic + terms) if is_vector(t.expression) == of_vector]


def _is_solenoidal(vector: Vector, rows: RowLikelihood, domain: Domain) -> bool:
    if len(vector.components) < 2:
        return False
    (first, lead), *others = parts_of(_divergence(vector.name, domain).expression).items()
    if not all(rows.columns.is_usable(term) for term, _ in [(first, lead), *others]):
        return False
    equation = Equation(first, tuple(term for term, _ in others), ())
    fixed = {term.shape: -number / lead for term, number in others}
    fit = rows.fit(equation, rows.starting_weights(first), fixed)
    return fit.error < TOLERABLE_ERROR or (fit.error < BLURRED and is_explained(fit, rows.chance))


def _divergence(name: str, domain: Domain) -> Term:
    space = Space(domain)
    return Term.of(space.apply("div", space.field(name)))


def _with_divergences(outcome: Outcome, domain: Domain, solenoidal: Sequence[str]) -> Outcome:
    zeros = (Equation(_divergence(name, domain), (), ()) for name in solenoidal)
    return replace(outcome, relations=(*zeros, *outcome.relations))


def _unexplained(outcome: Outcome) -> bool:
    return any(d.kind in (DoubtKind.UNEXPLAINED, DoubtKind.NO_LAW) for d in outcome.doubts)
