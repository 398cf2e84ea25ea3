"""The search under one memory: expand the most promising members, and extend the leaders."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from eqsmith.search.simulated import extensions
from eqsmith.search.simulated.moves import expand
from eqsmith.search.simulated.pool import Family, Member, Pool
from eqsmith.selection.simulated import is_explained

PATIENCE = 4  # expansions without a better model
TURN_COST = 1.0  # in score, for each expansion that a family has had: none may starve the others
FOLLOW = 1.5  # budgets, for the new families of one extension: a system has dozens
MARGIN = 8.0  # in score: a family further behind is given up
CLOSE = 0.01  # of the spread: a model that errs less has no room for a hidden state or a delay


class _Beam:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._expanded: set[Member] = set()
        self._turns: Counter[Family] = Counter()

    def spend(self, budget: float) -> Iterator[None]:
        pool, idle = self.pool, 0
        stop = self._stop(budget)
        while pool.ledger.operations < stop and idle < PATIENCE and (member := self._next()):
            before = pool.best.draft.key
            self.expand(member)
            idle = idle + 1 if pool.best.draft.key == before else 0
            yield

    def expand(self, member: Member) -> None:
        if member not in self._expanded:
            self._expanded.add(member)
            self._turns[member.family] += 1
            expand(self.pool, member)

    def follow(self, families: Sequence[Family], budget: float) -> Iterator[None]:
        """A new family starts far from its best, so it is expanded for as long as it improves."""
        pool, stop = self.pool, self._stop(budget)
        for family in (family for family in families if pool.ledger.operations < stop):
            for _ in range(PATIENCE):
                self.expand(next(member for _, member in pool.ranked if member.family == family))
            yield

    def prune(self) -> None:
        """Whatever the budget, the answer has no term to spare."""
        while (best := self.pool.best) not in self._expanded:
            self._expanded.add(best)
            expand(self.pool, best, [])

    def _stop(self, budget: float) -> float:
        return self.pool.ledger.operations + budget * math.sqrt(len(self.pool.knowledge))

    def _next(self) -> Member | None:
        top, best = self.pool.ranked[0]
        fresh = [
            (score - TURN_COST * self._turns[member.family], member)
            for score, member in self.pool.ranked
            if member not in self._expanded and score > top - MARGIN
        ]
        if best not in self._expanded:
            return best
        return max(fresh, key=lambda pair: pair[0])[1] if fresh else None


def search(pool: Pool, budget: float, extends: bool) -> Iterator[None]:
    """With ``extends``, delays and hidden states are tried too."""
    beam, wishes = _Beam(pool), pool.problem.wishes
    yield from beam.spend(budget)
    extended: set[Family] = set()
    # A higher order can stand in for any extension, so the first order gets them all the same.
    plainest = pool.plainest()
    for member in (plainest, None, None):
        if (member := member or pool.best).family in extended:
            continue
        extended.add(member.family)
        known, best = set(pool.leaders()), pool.best
        is_open = best.shot.error > CLOSE or not is_explained(best.shot)
        is_open |= member is plainest and best.family != member.family
        if extends or pool.memory == math.inf:
            extensions.vary_by_run(pool, member)
        if is_open or wishes.delays:
            extensions.delay_inputs(pool, member)
        if extends and (is_open or wishes.delays or wishes.hidden) and not member.family.delayed:
            extensions.delay_states(pool, member)
            extensions.hide_state(pool, member)
            if len(pool.knowledge) == 1 and member is plainest and (linear := pool.linear(member)):
                extensions.hide_state(pool, linear)  # curvature may have stood in for the state
            extensions.hide_stock(pool, member)
        extensions.free_powers(pool, member)
        new = [leader.family for leader in pool.leaders(2 * MARGIN) if leader not in known]
        yield from beam.follow(new, FOLLOW * budget)
        if pool.best is not best or any(m not in known for m in pool.leaders(MARGIN / 2)):
            yield from beam.spend(budget / 2)
    beam.prune()
