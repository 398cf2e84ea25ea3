"""The arena of a search in which any term may be the target."""

from collections.abc import Sequence

from eqsmith.evaluation.arena import GramArena
from eqsmith.plugin.contracts import Candidate, Scored


class FreeTargetArena(GramArena):
    """Prunes each candidate under its own target, then judges it solved for the field's rate.

    Otherwise relations that say nothing of the motion, such as near twins, take over a population.
    """

    def fit(self, candidates: Sequence[Candidate]) -> list[Scored]:
        pruned = [scored.candidate for scored in super().fit(candidates)]
        solved = [tuple(sorted({target, *terms} - {self.target})) for target, terms in pruned]
        return super().fit([Candidate(self.target, terms) for terms in solved])
