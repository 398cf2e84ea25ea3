"""Laws of mass action, read as the reactions that they stand for."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from eqsmith.model import Field
from eqsmith.model.equation import SHORT
from eqsmith.model.notation import number_text
from eqsmith.selection.constraints import Constraints


class Reaction(NamedTuple):
    reactants: Mapping[str, int]
    products: Mapping[str, int]
    place: int  # of the parameter whose size is its rate constant


def reactions_of(constraints: Constraints) -> list[Reaction]:
    """One for each term and each free parameter in it. None, unless all the laws are such
    reactions and some of these change several fields."""
    model, unit = constraints.estimate.model, np.eye(len(constraints.values))
    species = {Field(law.field): law.field for law in model.laws}
    for law in model.laws:
        is_rate = isinstance(law.target, Field) and len(law.target.axes) == 1
        if not is_rate or any(f not in species for m in law.monomials for f in m.factors):
            return []
    for place, formula in constraints.solved().items():
        unit[place] = formula[:-1]
    changes: dict[tuple[tuple[str, ...], int], dict[str, int]] = defaultdict(dict)
    for law in model.laws:
        for coefficient, factors in law.monomials:
            counts = constraints.linear(coefficient)[0] @ unit * np.sign(constraints.values)
            if not counts.any() or (counts != counts.round()).any():
                return []
            names = tuple(name for field, name in species.items() for f in factors if f == field)
            for place in np.flatnonzero(counts).tolist():
                changes[names, place][law.field] = int(counts[place])
    found = []
    for (names, place), change in changes.items():
        products = {name: names.count(name) + change.get(name, 0) for name in species.values()}
        if min(products.values()) < 0:
            return []
        found.append(Reaction(Counter(names), products, place))
    return found if any(len(change) > 1 for change in changes.values()) else []


def reaction_text(reaction: Reaction, constraints: Constraints) -> str:
    left, right = (
        " + ".join(f"{n} {name}" if n > 1 else name for name, n in side.items() if n) or "nothing"
        for side in reaction[:2]
    )
    return f"{left} -> {right} at {number_text(abs(constraints.values[reaction.place]), SHORT)}"
