"""Enough functions of some variables to stand in for any smooth one."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from eqsmith.model import Array

MOST_WAVES = 6
DEPENDENT = 1e-11  # of the strongest direction's power


def basis(variables: Sequence[Array], room: float, at: Sequence[Array] = ()) -> Array:
    """As rows: products up to the third degree, then waves in each variable's rank. There are at
    most ``room``, unless the linear ones alone are more. ``at`` gives other places to read them."""
    pairs = list(zip(variables, at or variables, strict=True))
    scaled = [(read - own.mean()) / (own.std() or 1.0) for own, read in pairs]
    count = len(scaled)
    degree = max(d for d in (1, 2, 3) if d == 1 or math.comb(count + d, d) <= room)
    rows = [
        math.prod(chosen, start=np.ones_like(scaled[0]))
        for size in range(degree + 1)
        for chosen in itertools.combinations_with_replacement(scaled, size)
    ]
    waves = np.arange(1, min((room - len(rows)) // count, MOST_WAVES) + 1)
    levels = np.linspace(0, 1, 9)
    for own, read in pairs if len(waves) else ():
        # Half by rank and half by value, so that neither the bulk nor the tails are passed over.
        knots = np.quantile(own[:: 1 + len(own) // 2000], levels)
        place = np.interp(read, knots, levels) + (read - own.min()) / (np.ptp(own) or 1.0)
        rows += list(np.cos(np.outer(waves + 1, place * math.pi / 2)))
    return np.array(rows)


def orthonormal(rows: Array) -> Array:
    """Rows that span the same functions, less any that the others repeat."""
    gram = rows @ rows.T
    return inverse_root(gram) @ rows


def inverse_root(gram: Array) -> Array:
    """The combinations of some rows that are orthonormal, from their Gram matrix."""
    lengths = np.sqrt(gram.diagonal()) + 1e-150
    powers, directions = np.linalg.eigh(gram / np.outer(lengths, lengths))
    kept = powers > DEPENDENT * powers.max(initial=0)
    return (directions[:, kept] / np.sqrt(powers[kept])).T / lengths
