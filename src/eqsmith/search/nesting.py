"""Evolve the terms themselves, as trees, where products of the offered factors fall short."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from eqsmith.evaluation.arena import Rules
from eqsmith.evaluation.sketch import Rows, Sketch
from eqsmith.likelihood.fit import NEEDLESS_GAIN
from eqsmith.model import Equation, Expression, Field, Term
from eqsmith.model.expression import map_leaves
from eqsmith.search.evolution.algorithm import Evolution
from eqsmith.search.evolution.islands import Island
from eqsmith.search.population import Population
from eqsmith.search.state import SearchState
from eqsmith.search.trees.habitat import habitat_of
from eqsmith.search.trees.lineage import Lineage
from eqsmith.selection.adequacy import POOR_ERROR, TOLERABLE_ERROR
from eqsmith.selection.knowledge import couples, is_coupled

MOST_EPOCHS = 12  # unless there is time to spare; patience ends it far sooner
CREDIBLE = 5.0, 7.0  # complexities, above which a plain law that fits is checked an epoch longer
SETTLERS = 3  # of the ranked equations
LEAST_DETERMINANT = 0.02  # below it, two coupled equations say the same thing

Task = tuple[Population, Term]  # with the left side to evolve


def nest(
    state: SearchState, populations: Sequence[Population], bystanders: Sequence[Population]
) -> Iterator[None]:
    """The ``bystanders`` join in once some equation holds a function of their field."""
    nesting = _Nesting(state)

    def due(is_spare: bool) -> list[Task]:
        read = {
            field.name
            for own in state.populations
            for term in own.best.equation.terms
            for field in (term.fields if not term.is_plain else ())
        }
        joining = (own for own in bystanders if own.field in read and not own.is_exact)
        everyone = dict.fromkeys([*populations, *joining])
        return [(own, target) for own in everyone for target in nesting.due(own, is_spare)]

    while (tasks := due(False)) or ((tasks := due(True)) and state.run.has_time_to_spare()):
        nesting.run_epoch(tasks)
        yield


class _Nesting:
    def __init__(self, state: SearchState) -> None:
        self._state, self._sketch = state, Sketch(state.columns.discretisation, state.domain)
        self._lineages: dict[Term, Lineage] = {}
        self._listed: dict[Term, list[Term]] = {}

    def due(self, population: Population, is_spare: bool) -> Iterator[Term]:
        """The left sides that are worth another epoch. A higher order waits for a close one."""
        errors = {fit.equation.target: fit.error for fit in population.leaders}
        best, most = population.best.equation.target, MOST_EPOCHS
        if population.is_settled and population.best.equation.is_plain:
            most = 1 + sum(population.best.equation.complexity > length for length in CREDIBLE)
        for target in population.targets:
            # A lower order may lack only a function, however poor it looks.
            is_open = target in population.open_targets and target.order <= 2
            if target not in errors or (target.order > best.order and not is_open):
                continue
            is_explained = population.is_explained and target == best
            if (lineage := self._lineages.get(target)) is None:
                is_due, is_close = True, errors[target] < POOR_ERROR
            else:
                is_explained |= lineage.is_explained
                is_due = lineage.epochs < most and lineage.wants_more(is_explained)
                is_due &= target == best or not population.is_explained or lineage.is_advancing
                is_due = (
                    not (is_explained or population.is_explained) and lineage.is_hopeful
                    if is_spare
                    else is_due
                )
                is_close = lineage.is_hopeful and lineage.best.error < TOLERABLE_ERROR
            if is_due:
                yield target
            if is_explained or (is_due and is_close):
                return

    def run_epoch(self, tasks: Sequence[Task]) -> None:
        state = self._state
        leaders = [self._leaders(*task) for task in tasks]
        for task, own in zip(tasks, leaders, strict=True):
            if task[1] not in self._lineages:
                self._begin(*task, own)
        lineages = [self._lineages[target] for _, target in tasks]
        # On a grid the rows favour their reference, so there it is chosen on all the samples.
        references = [
            lineage.equation(own[0]) if state.is_series else own[0]
            for lineage, own in zip(lineages, leaders, strict=True)
        ]
        rows = list(map(self._sketch.rows, references))
        sums = self._best_sums(tasks, rows)
        islands = []
        for place, (population, target) in enumerate(tasks):
            others = [other for t, other in self._lineages.items() if t not in population.targets]
            borrowed = [function for other in others for function in other.functions]
            settlers = [
                *leaders[place],
                *sums.get(target, ()),
                *self._analogues(population, target),
            ]
            islands.append(
                lineages[place].islands(rows[place], settlers, borrowed, str(state.seed))
            )
        broods = iter(state.run.broods([island for own in islands for island in own]))
        for (population, target), lineage, group in zip(tasks, lineages, islands, strict=True):
            found = [next(broods) for _ in group]
            lineage.absorb(found)
            for brood in found:
                state.record(population, target, brood.logbook, brood.fitted)
            population.bred[target] = list(
                filter(population.knowledge.admits, lineage.contenders())
            )
        for population, target in tasks:
            population.enter(filter(self._is_solvable, population.bred[target]))
            population.prune()
        state.epoch += 1

    def _leaders(self, population: Population, target: Term) -> list[Equation]:
        """The best ranked equations that trees can hold."""
        library, equations = self._state.library, (fit.equation for fit in population.ranking)
        is_grid = not self._state.is_series
        suitable = (
            equation
            for equation in equations
            if equation.target == target
            and not any(
                is_grid and t.as_field and not library.suits_trees(t, target)
                for t in equation.terms
            )
        )
        return list(itertools.islice(suitable, SETTLERS)) or [Equation(target, (), ())]

    def _analogues(self, population: Population, target: Term) -> Iterator[Equation]:
        """The other fields' best equations with the names turned, as symmetry would have it."""
        names = self._state.domain.modelled
        for other, lineage in self._lineages.items():
            if lineage.is_explained and other.as_field and other not in population.targets:
                equation = lineage.equation(Equation(other, (), ()))
                turn = names.index(population.field) - names.index(equation.field)
                renamed = {name: names[(n + turn) % len(names)] for n, name in enumerate(names)}
                yield Equation(target, tuple(_renamed(t, renamed) for t in equation.terms), ())

    def _begin(self, population: Population, target: Term, leaders: Sequence[Equation]) -> None:
        state, knowledge = self._state, population.knowledge
        library, field = state.library, population.field
        listed = [t for t in library.for_sketch(field, target) if knowledge.allows(t, target)]
        self._listed[target] = [*listed, *knowledge.extra]
        is_free = not (knowledge.filters or knowledge.forbidden or knowledge.switches)
        habitat = habitat_of(
            self._sketch,
            state.domain,
            target,
            [f for f in library.factors(field, target) if library.suits_trees(Term((f,)), target)],
            listed,
            library.primitives,
            library.mutations,
            knowledge.required_in(leaders[0]),
            None
            if is_free and not is_coupled(target, state.domain)
            else partial(knowledge.allows, target=target),
            [*knowledge.extra, *(term for equation in leaders for term in equation.terms)],
        )
        breeding = getattr(state.method.search, "breeding", Evolution().breeding)
        self._lineages[target] = Lineage(habitat, breeding)

    def _best_sums(self, tasks: Sequence[Task], rows: Sequence[Rows]) -> dict[Term, list[Equation]]:
        """The search method's pick of the listed terms, under the first two sets of rows."""
        state, islands = self._state, {}
        for (_, target), own in zip(tasks, rows, strict=True):
            lineage, terms = self._lineages[target], self._listed[target]
            if terms and lineage.epochs < 2 and not lineage.is_explained:
                columns = own.project(np.array([*map(self._sketch.values, terms)]))
                columns[~np.isfinite(np.square(columns).sum(axis=1))] = 0.0
                count, usable = len(own.left), np.flatnonzero(columns.any(axis=1)).tolist()
                islands[target] = Island(
                    state.method,
                    [*terms, target],
                    np.vstack([columns, own.left]),
                    np.ones(count),
                    Rules(len(terms), usable),
                    (),
                    f"{state.seed} {state.epoch} {target}",
                    count,
                    NEEDLESS_GAIN / count,
                )
        sums = {}
        for target, found in zip(islands, state.run.islands([*islands.values()]), strict=True):
            state.fitted += found.fitted
            terms, chosen = (
                self._listed[target],
                (scored.candidate.terms for scored in found.scored),
            )
            sums[target] = [Equation(target, tuple(terms[i] for i in own), ()) for own in chosen]
        return sums

    def _is_solvable(self, equation: Equation) -> bool:
        """Whether, beside the other fields' best, it fixes every acceleration everywhere."""
        domain = self._state.domain
        if not any(couples(term, equation.target, domain) for term in equation.terms):
            return True
        system = {}
        for own in self._state.populations:
            bred = (found[0] for t, found in own.bred.items() if found and is_coupled(t, domain))
            system[own.field] = next(bred, own.best.equation)
        system[equation.field] = equation
        places = {each.target: place for place, each in enumerate(system.values())}
        mass = np.multiply.outer(self._sketch.values(Term()), np.eye(len(system)))
        for row, each in enumerate(system.values()):
            for term, coefficient in zip(each.terms, each.coefficients, strict=True):
                if couples(term, each.target, domain):
                    moving = Term(tuple(f for f in term.factors if f.order))
                    rest = Term(tuple(f for f in term.factors if not f.order))
                    if moving not in places:
                        return False
                    mass[:, row, places[moving]] -= coefficient * self._sketch.values(rest)
        return bool(np.linalg.det(mass).min() > LEAST_DETERMINANT)


def _renamed(term: Term, names: Mapping[str, str]) -> Term:
    def change(leaf: Expression) -> Expression:
        return (
            Field(names.get(leaf.name, leaf.name), leaf.axes) if isinstance(leaf, Field) else leaf
        )

    return Term.of(*(map_leaves(factor.expression, change) for factor in term.factors))
