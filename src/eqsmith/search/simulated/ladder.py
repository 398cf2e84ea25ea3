"""Search under a short memory first, then under longer ones, as far as some model follows."""

import itertools
import math
from collections.abc import Generator, Iterator
from dataclasses import replace

from eqsmith.likelihood.simulated.fitting import (
    FEWEST_PACES,
    LOST,
    is_lost,
)
from eqsmith.likelihood.simulated.ledger import Ledger
from eqsmith.likelihood.simulated.record import Record
from eqsmith.model import Field
from eqsmith.model.expression import ONE
from eqsmith.search.problem import Problem
from eqsmith.search.simulated.beam import MARGIN, search
from eqsmith.search.simulated.conclusion import concluded
from eqsmith.search.simulated.draft import Draft, body_of, draft_of
from eqsmith.search.simulated.moves import grow
from eqsmith.search.simulated.pool import Pool, Start
from eqsmith.search.simulated.vocabulary import Vocabulary
from eqsmith.simulation.delays import lags

SEARCHED_TIMES = 1300
WORK = 3e8  # operations for each memory, about a second; the first and the last get more
CARRIED = 10  # members that go on to the next memory


def first_pool(problem: Problem, whole: Record | None = None) -> Pool:
    whole, rows = whole or Record.of(problem.domain, problem.observations.runs), problem.rows
    record = whole.thinned(SEARCHED_TIMES // math.isqrt(whole.batches[0].mesh.size))
    knowledge = [own.knowledge for own in rows.populations] if rows else list(problem.knowledge)
    vocabulary, ledger = Vocabulary(problem, record, knowledge), Ledger(problem.run.descents)
    return Pool(problem, knowledge, vocabulary, whole, record, _memories(record)[0], ledger)


def climbed(pool: Pool) -> Generator[None, None, Pool | None]:
    """The pool of the longest memory under which some model follows the data."""
    record = pool.record
    pool.fit_all(
        [Start(draft, rounds=20) for draft in filter(pool.can_simulate, row_answers(pool))]
    )
    for bare, linear in _seeds(pool):
        if member := pool.fit_all([Start(bare), Start(linear, rounds=20)])[1]:
            grow(pool, member)
    if not pool.members:
        return None
    if pool.problem.outcome is None:  # so that a time limit has something to return
        pool.problem.outcome = concluded(pool, is_hasty=True)
    is_long = record.span > FEWEST_PACES * record.pace
    yield from search(pool, WORK * (1 if is_long else 0.6), extends=True)
    for memory in _memories(record)[1:]:
        later = replace(pool, record=_with_past(pool), memory=memory)
        _carry(pool, later)
        errors = [member.shot.error for member in later.members.values()]
        if not errors or is_lost(min(errors), pool.best.shot.error, record):
            break
        yield from search(later, WORK * (1 if memory == math.inf else 0.3), extends=False)
        pool = later
    return pool


def _memories(record: Record) -> list[float]:
    memories = [record.pace * paces for paces in (0.5, 4, 32)]
    return [memories[0], *(m for m in memories[1:] if m < record.span / 3), math.inf]


def row_answers(pool: Pool) -> Iterator[Draft]:
    """What the search on rows found."""
    outcome, fixed = pool.problem.on_rows, [own.fixed for own in pool.knowledge]
    systems = [answer.equations for answer in (outcome, *outcome.alternatives)] if outcome else []
    if (rows := pool.problem.rows) and len(rows.populations) == 1:  # the best of each order
        leaders = (fit.equation for fit in rows.populations[0].leaders)
        systems += [(equation,) for equation in leaders if equation.target.order <= 2]
    yield from filter(None, (draft_of(system, fixed) for system in systems))


def _seeds(pool: Pool) -> Iterator[tuple[Draft, Draft]]:
    """For each order in time: only what the user requires, and the linear model."""
    domain, vocabulary = pool.record.domain, pool.vocabulary
    choices = [
        [len(own.target.fields[0].axes)] if own.target else [1] if domain.space else [1, 2]
        for own in pool.knowledge
    ]
    for orders in itertools.product(*choices):
        if (
            len(orders) > 2
            and len({o for o, c in zip(orders, choices, strict=True) if len(c) > 1}) > 1
        ):
            continue
        pairs = zip(domain.modelled, orders, strict=True)
        bare = Draft(tuple(domain.derivative(name, *domain.axes[:1] * n) for name, n in pairs))
        for law, own in enumerate(pool.knowledge):
            for term in own.required:
                scale = vocabulary.scale(bare, law, body_of(term))
                value = own.fixed.get(term.shape)
                bare = bare.plus(law, body_of(term), value or 0.0, None if value else scale)
        linear = bare
        for law in range(len(orders)):
            for _, body, _ in vocabulary.offered(bare, law):
                if body == ONE or isinstance(body, Field):
                    linear = linear.plus(law, body, 0.0, vocabulary.scale(bare, law, body))
        yield bare, linear


def _carry(pool: Pool, later: Pool) -> None:
    """The best of each family and of all, and the closest: a longer memory may show its worth."""
    ranked = [member for _, member in pool.ranked]
    closest = min(ranked, key=lambda member: member.shot.error)
    plain = [m for m in ranked if "nonlinearity" not in m.costs][:2]
    carried = dict.fromkeys(
        [*ranked[: CARRIED // 2], *pool.leaders(MARGIN), closest, pool.plainest(), *plain]
    )
    fits = later.fit_all([Start(member.draft, member) for member in carried])
    for member, found in zip(carried, fits, strict=True):
        if found is None or found.shot.error > max(LOST, 4 * member.shot.error):
            between = min(math.sqrt(pool.memory * later.memory), 4 * pool.memory)
            shot = member.shot.refitted(5, memory=between)
            if shot and later.record is pool.record:
                later.add(member.draft, shot.refitted(10, memory=later.memory))


def _with_past(pool: Pool) -> Record:
    """If the leader has a delay, each run's opening serves as the past that it reads."""
    system, record = pool.best.shot.likelihood.layout.system, pool.record
    lead = max(lags(system, 0, pool.best.draft.values).values(), default=0)
    is_whole = record.runs[0][0][0] < record.given[0].axes[system.time][0] + lead
    return record.after(1.2 * lead) if lead and is_whole else record
