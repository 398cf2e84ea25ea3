"""Crossover and mutation of sets of listed terms."""

import random
from collections.abc import Sequence

from eqsmith.plugin.contracts import Candidate


def crossover(mother: Candidate, father: Candidate, rng: random.Random) -> Candidate:
    """The terms that the parents share, and about half of the others."""
    shared = {*mother.terms} & {*father.terms}
    either = sorted({*mother.terms, *father.terms} - {mother.target})
    return Candidate(mother.target, tuple(t for t in either if t in shared or rng.random() < 0.5))


def mutate(parent: Candidate, pool: Sequence[int], size: int, rng: random.Random) -> Candidate:
    """Replace a term by a random one, then add random ones up to ``size``."""
    terms = {*parent.terms}
    if terms and rng.random() < 0.5:
        terms.remove(rng.choice(parent.terms))
    terms.update(rng.choices(pool, k=max(size - len(terms), 1)))
    return Candidate(parent.target, tuple(sorted(terms - {parent.target})))


def retarget(parent: Candidate, rng: random.Random) -> Candidate:
    """The same terms, with a random one as the target."""
    terms = sorted([parent.target, *parent.terms])
    return Candidate(terms.pop(rng.randrange(len(terms))), tuple(terms))
