"""An island is one search under one target and weighting. It can run in any process."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from eqsmith.evaluation.arena import GramArena, Rules
from eqsmith.model import Array, Term
from eqsmith.plugin.contracts import (
    Candidate,
    Exploration,
    Method,
    Scored,
)
from eqsmith.search.evolution.free_target import FreeTargetArena

ROOM_FOR_ROUGH = {1: 4, 2: 2, 3: 1, 4: 1}  # finalists per size, by number of fitted constants
LARGEST_OUTSIDER = 9  # terms; a long law may look poor until it has its own weights


@dataclass(frozen=True)
class Island:
    method: Method
    terms: Sequence[Term]
    columns: Array  # (terms, rows)
    weights: Array
    rules: Rules
    seeds: Sequence[Candidate]
    seed: str
    rows: float
    chance: float | None
    largest: int = LARGEST_OUTSIDER
    keep: int = 3  # finalists per size

    def __call__(self) -> Exploration:
        method = self.method
        weighted = self.columns * self.weights**0.5
        arena = (FreeTargetArena if method.search.scope.free_target else GramArena)(
            self.terms,
            weighted,
            self.rules,
            method.regressor,
            method.fitness,
            self.rows,
            self.chance,
        )
        found = method.search.explore(arena, self.seeds, random.Random(self.seed))
        if not found.scored:
            return found
        likely = len(found.scored[0].candidate.terms) + 3
        taken: Counter[tuple[int, int, bool]] = Counter()
        shapes = set()
        finalists: list[Scored] = []
        constants = [len(term.constants) for term in self.terms]
        for scored in found.scored:
            size = len(scored.candidate.terms)
            # Constants are still rough here, so equations compete only with as many of them.
            rough = sum(constants[index] for index in scored.candidate.terms)
            room = 1 if size > likely else self.keep
            if rough:
                room = ROOM_FOR_ROUGH.get(rough, 0) if size <= min(likely, 6) else 0
            # One rough function beside plain terms is the likeliest law, and the most outshone.
            rare = sum(not self.terms[index].is_plain for index in scored.candidate.terms)
            kind = size, rough, bool(rough) and rare == 1
            if size > max(likely, self.largest) or taken[kind] >= max(room, not finalists):
                continue
            indices = (scored.candidate.target, *scored.candidate.terms)
            shape = tuple(sorted(self.terms[index].shape for index in indices))
            if shape not in shapes:  # one set of fitted constants is enough to start from
                shapes.add(shape)
                taken[kind] += 1
                finalists.append(scored)
        return replace(found, scored=finalists)
