"""The classic search: one regression on every term."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from eqsmith.plugin.contracts import Arena, Candidate, Exploration, Scope

LARGEST_START = 40  # terms; a larger library is first narrowed by forward selection


@dataclass(frozen=True)
class Library:
    """The regressor prunes the whole library. Dropping further terms one by one gives the front."""

    name: str = "library"
    scope: Scope = Scope()  # noqa: RUF009 (it is immutable)

    def explore(self, arena: Arena, seeds: Sequence[Candidate], rng: random.Random) -> Exploration:
        (pruned,) = arena.fit([Candidate(arena.target, tuple(arena.allowed))])
        start = pruned.candidate
        if len(start.terms) > LARGEST_START:
            path = arena.stepwise(Candidate(arena.target, ()), LARGEST_START)
        else:
            path = arena.stepwise(start, len(start.terms))
        scored = {s.candidate: s for s in [pruned, *arena.fit(path)]}
        ranked = sorted(scored.values(), key=lambda s: -s.score)
        return Exploration(ranked, [ranked[0].error], len(path) + 1)
