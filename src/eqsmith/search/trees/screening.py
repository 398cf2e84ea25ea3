"""Judge many columns at once by linear algebra alone, so that only the promising get fitted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from eqsmith.model import Array
from eqsmith.search.trees.fitting import NATS, SMOOTH_ROWS
from eqsmith.search.trees.genome import Product

INDEPENDENT = 1e-11  # the least squared sine between a new column and those present
OPTIMISM = 0.5  # the share of its complexity that a term is charged before it has been fitted

Misfit = Callable[[Array], Array]


@dataclass(frozen=True)
class Shelf:
    """Terms with their columns, each of length one, and their complexities."""

    terms: Sequence[Product]
    columns: Array
    costs: Array

    @classmethod
    def of(cls, terms: Sequence[Product], columns: Array, costs: Sequence[float]) -> Shelf:
        lengths = np.sqrt(np.einsum("kr,kr->k", columns, columns))
        kept = np.flatnonzero((lengths > 0) & (lengths < math.inf))
        units = columns[kept] / lengths[kept, None]
        return cls([terms[i] for i in kept.tolist()], units, np.array(costs)[kept])

    def part(self, start: int, stop: int) -> Shelf:
        return Shelf(self.terms[start:stop], self.columns[start:stop], self.costs[start:stop])


def completions(
    basis: Array, left: Array, heads: Shelf, library: Shelf, steps: int, misfit: Misfit
) -> tuple[Array, Array]:
    """Join each head to the basis, then greedily up to ``steps`` terms of the library.

    Among many functions some decoy matches a whole law better than its true part does, so a
    function is judged only in the best company that it can find. Returns the loss that each head
    promises, and its company as indices into the library, padded with -1.
    """
    residual = left - (basis @ left) @ basis
    overlap = heads.columns @ basis.T
    own_room = 1 - np.einsum("hk,hk->h", overlap, overlap)
    scale = np.where(own_room > INDEPENDENT, 1 / np.sqrt(np.abs(own_room) + 1e-300), 0.0)
    gain = heads.columns @ residual * scale
    rss, cost = np.abs(residual @ residual - gain**2), OPTIMISM * heads.costs
    best = np.where(scale > 0, misfit(rss) + NATS * cost, np.inf)
    company, sizes = np.full((len(best), steps), -1), np.zeros(len(best), int)
    if not steps or not len(library.terms):
        return best, company
    others = library.columns - (library.columns @ basis.T) @ basis
    gram, everyone = others @ others.T, np.arange(len(best))
    directions = [heads.columns @ others.T * scale[:, None]]
    pull = others @ residual - gain[:, None] * directions[0]
    room = gram.diagonal() - directions[0] ** 2
    handicap = np.exp(2 * NATS * OPTIMISM / SMOOTH_ROWS * library.costs)
    for step in range(steps):
        after = rss[:, None] - pull * pull / np.where(room > INDEPENDENT, room, np.inf)
        new = company[:, step] = (np.abs(after) * handicap).argmin(axis=1)
        rss, cost = np.abs(after[everyone, new]), cost + library.costs[new]
        loss = np.where(scale > 0, misfit(rss) + NATS * cost, np.inf)
        sizes[loss < best], best = step + 1, np.fmin(loss, best)
        if step + 1 < steps:
            length = np.sqrt(np.maximum(room[everyone, new], INDEPENDENT))[:, None]
            direction = gram[new]
            for earlier in directions:
                direction -= earlier[everyone, new][:, None] * earlier
            direction /= length
            pull -= direction * (pull[everyone, new][:, None] / length)
            room -= direction * direction
            directions.append(direction)
    company[np.arange(steps) >= sizes[:, None]] = -1
    return best, company


def survivors(basis: Array, left: Array, shelf: Shelf, misfit: Misfit) -> list[Product]:
    """The best subset on the way from all the terms to none: some only help together."""
    residual = left - (basis @ left) @ basis
    columns = shelf.columns - (shelf.columns @ basis.T) @ basis
    pulls, gram, power = columns @ residual, columns @ columns.T, float(left @ left)
    # Shrinking as much as the noise does keeps near twins from cancelling each other.
    ridge = min(max(0.1 / power, INDEPENDENT), 1e-4)
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
    solution = inverse @ pulls
    rss = abs(float(residual @ residual - solution @ pulls))
    preference, gone = np.exp(-2 * shelf.costs), np.zeros(len(gram))
    order, sums = [], [rss]
    for _ in shelf.terms:
        rises = solution * solution / np.abs(inverse.diagonal() + gone)
        weakest = int(((rises + 0.02 * sums[-1]) * preference + 1e300 * gone).argmin())
        lever = inverse[weakest] / inverse[weakest, weakest]
        solution -= lever * solution[weakest]
        inverse -= lever[:, None] * inverse[weakest]
        gone[weakest] = 1.0
        order.append(weakest)
        sums.append(sums[-1] + float(rises[weakest]))
    costs = np.append(np.cumsum(shelf.costs[order][::-1])[::-1], 0.0)
    first = int(np.nan_to_num(misfit(np.array(sums)) + NATS * costs, nan=np.inf).argmin())
    return [shelf.terms[index] for index in order[first:]]
