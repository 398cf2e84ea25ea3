"""Relations among the terms themselves, which let other equations fit as well."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eqsmith.evaluation.arena import GramArena, Rules
from eqsmith.evaluation.columns import Columns
from eqsmith.likelihood.fit import Fit
from eqsmith.likelihood.rows import RowLikelihood
from eqsmith.model import Array, Equation, Term
from eqsmith.model.term import without_common_factors
from eqsmith.model.vectors import parts_of
from eqsmith.plugin.contracts import Candidate, Method
from eqsmith.selection.adequacy import fits_as_well, is_explained
from eqsmith.selection.knowledge import Knowledge

MOST_TERMS = 3
LOOSEST = 0.03  # unless noise is to blame, a relation that holds less exactly is an accident
BLURRED = 0.3  # the most that noise in a higher derivative may add
EXACT = 1e-3  # one that errs more than this, and more than noise explains, does not hold
MOST_SINGULAR_VALUES = 60


@dataclass(frozen=True)
class Disguise:
    relation: Equation | None  # None where the rival differs only in its inner constants
    rival: Equation


def disguises(
    rows: RowLikelihood,
    method: Method,
    knowledge: Knowledge,
    best: Fit,
    is_sound: bool,
    library: list[Term],
) -> Iterator[Disguise]:
    """For each term that a few others can stand in for, the equation with those in its place."""
    columns, equation, weights = rows.columns, best.equation, best.state.weights
    target, own = columns.index(equation.target), columns.add(equation.terms)
    known = [
        index for index in dict.fromkeys([*own, *columns.add(library)]) if columns.usable[index]
    ]
    terms = [columns.terms[index] for index in known]
    weighted = columns.matrix[known] * np.sqrt(weights)
    loosest = min(max(LOOSEST, 6 * best.error * is_sound), 5 * LOOSEST)
    for position, index in enumerate(own):
        if knowledge.requires(columns.terms[index]) or not columns.usable[index]:
            continue
        rules = Rules(position, [other for other in range(len(known)) if other != position])
        arena = GramArena(terms, weighted, rules, method.regressor, method.fitness, 1)
        path = arena.stepwise(Candidate(position, ()), 2 * MOST_TERMS + 2)
        short = [candidate for candidate in path if 0 < len(candidate.terms) <= MOST_TERMS]
        for _ in range(2):
            moved = list(dict.fromkeys(short + arena.best_moves(short)))
            ranked = sorted(zip(arena.errors(moved), moved, strict=True))
            by_size = [[r for r in ranked if len(r[1].terms) == n + 1] for n in range(MOST_TERMS)]
            short = [candidate for same in by_size for _, candidate in same[:3]]
        # On a grid, several derivatives may each be a multiple of the term, as on one mode.
        alone = BLURRED if is_sound and knowledge.domain.space else loosest
        singles = [candidate for error, candidate in by_size[0][:3] if error < alone]
        longer = [c for same in by_size[1:] for error, c in same[:2] if error < loosest]
        is_found = False
        for candidate in singles + longer:
            if is_found and candidate in longer:
                break
            others = tuple(known[i] for i in candidate.terms)
            if _is_identity(columns.terms[index], [columns.terms[i] for i in others]):
                continue
            swapped = tuple(sorted({*own, *others} - {index}))
            variables = {field for i in (index, *others) for field in columns.terms[i].fields}
            if len(variables) == 1 and len(swapped) > len(own):
                continue  # enough powers of a variable mimic any function of it
            rival = rows.fit(columns.equation(Candidate(target, swapped)), weights, knowledge.fixed)
            relation = rows.fit(columns.equation(Candidate(index, others)), weights, {})
            limit = loosest if len(others) < MOST_TERMS and len(variables) > 1 else LOOSEST
            limit = alone if len(others) == 1 and len(variables) > 1 else limit
            holds = relation.error < limit and fits_as_well(relation, best, rows.chance)
            if (
                holds
                and (relation.error < EXACT or is_explained(relation, rows.chance))
                and fits_as_well(rival, best, rows.chance)
                and knowledge.has_signs(rival.equation)
            ):
                yield Disguise(_reduced(relation.equation).ordered(), rival.equation.ordered())
                is_found = True


def _is_identity(term: Term, others: list[Term]) -> bool:
    """Whether the others make up the term on any data, as u_xx and u_yy do laplacian(u)."""
    own, *rest = (parts_of(each.expression) for each in (term, *others))
    keys = list({key: None for parts in (own, *rest) for key in parts})
    *design, wanted = ([parts.get(key, 0.0) for key in keys] for parts in (*rest, own))
    return bool(np.linalg.matrix_rank([*design, wanted]) == np.linalg.matrix_rank(design))


def singular_values(columns: Columns, weights: Array, library: list[Term]) -> tuple[float, ...]:
    """Of the library's columns, each scaled to length one, relative to the largest."""
    known = [index for index in columns.add(library) if columns.usable[index]]
    if not known:
        return ()
    rows: Array = columns.matrix[known[:MOST_SINGULAR_VALUES]] * np.sqrt(weights)
    values = np.linalg.svd((rows / np.linalg.norm(rows, axis=1)[:, None]).T, compute_uv=False)
    return tuple((values / values[0]).tolist())


def _reduced(relation: Equation) -> Equation:
    target, *terms = without_common_factors([relation.target, *relation.terms])
    return Equation(target, tuple(terms), relation.coefficients)
