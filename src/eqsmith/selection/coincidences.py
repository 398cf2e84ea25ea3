"""Parameters that are equal, or whole, too exactly for chance.

The data must allow the coincidence, and every value that they allow must lie close to it. So a
loose value stays as it is, wherever it falls.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from eqsmith.model import Array, Model, Symbol
from eqsmith.model.expression import map_leaves, walk
from eqsmith.selection.constraints import Constraints

ALLOWED, REACH = 3.0, 2.0  # standard errors: to the coincidence, and to the end of the interval
WHOLE = 0.01  # from a whole number: one value in fifty is this close by chance
ALIKE = 0.03  # of their size, between values that have the same role in two places
UNRELATED, ACCIDENTS = 0.01, 0.1  # the same between any two, and summed over all such pairs


def tie_alike(constraints: Constraints) -> None:
    """The coefficients of one term in several equations, and the constants of one function."""
    groups = _roles(constraints.estimate.model).values()
    _tie(constraints, [pair for own in groups for pair in itertools.combinations(own, 2)], ALIKE)


def tie_any(constraints: Constraints) -> None:
    settled = constraints.solved()
    places = [i for i in _coefficients(constraints) if i not in settled]
    if pairs := list(itertools.combinations(places, 2)):
        _tie(constraints, pairs, min(UNRELATED, ACCIDENTS / len(pairs)))


def round_whole(constraints: Constraints) -> None:
    unit = np.eye(len(constraints.values))
    for place in _coefficients(constraints):
        whole = float(np.rint(constraints.values[place]))
        if whole and _is_feat(constraints, unit[place], whole, WHOLE):
            constraints.impose(unit[place], whole)


def _tie(constraints: Constraints, pairs: list[tuple[int, int]], window: float) -> None:
    sizes, unit = np.abs(constraints.values), np.diag(np.sign(constraints.values))
    gaps = [(abs(sizes[i] - sizes[j]) / (sizes[i] or 1), i, j) for i, j in pairs]
    for _, one, other in sorted(gap for gap in gaps if gap[0] < window):
        row = unit[one] - unit[other]
        is_free = constraints.is_free[one] and constraints.is_free[other]
        if is_free and _is_feat(constraints, row, 0, window * sizes[one]):
            constraints.impose(row, 0)


def _is_feat(constraints: Constraints, row: Array, total: float, window: float) -> bool:
    distance, error = abs(row @ constraints.values - total), constraints.error(row)
    return bool(distance < ALLOWED * error and distance + REACH * error < window)


def _coefficients(constraints: Constraints) -> list[int]:
    model = constraints.estimate.model
    outer = {node for law in model.laws for m in law.monomials for node in walk(m.coefficient)}
    return [place for place, name in enumerate(model.names) if Symbol(name) in outer]


def _roles(model: Model) -> dict[Hashable, list[int]]:
    """The places of the parameters, by the part that they play in a term."""
    roles: dict[Hashable, dict[int, None]] = defaultdict(dict)
    for coefficient, factors in (monomial for law in model.laws for monomial in law.monomials):
        shapes = tuple(
            map_leaves(factor, lambda leaf: Symbol("") if isinstance(leaf, Symbol) else leaf)
            for factor in factors
        )
        for shape, part in [(shapes, coefficient), *zip(shapes, factors, strict=True)]:
            symbols = (node for node in walk(part) if isinstance(node, Symbol))
            for position, symbol in enumerate(symbols):
                roles[shape, position][model.names.index(symbol.name)] = None
    return {role: list(places) for role, places in roles.items()}
