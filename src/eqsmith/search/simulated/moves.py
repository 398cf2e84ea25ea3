"""Add, drop and swap terms. One linearisation ranks the moves, and the best few are fitted."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from eqsmith.likelihood.simulated.ledger import Ledger
from eqsmith.likelihood.simulated.likelihood import NUDGE, Simulated
from eqsmith.model import Array, Symbol
from eqsmith.search.simulated.draft import Draft, is_product
from eqsmith.search.simulated.pool import Member, Pool, Start
from eqsmith.search.simulated.vocabulary import Addition
from eqsmith.selection.model_prior import NONLINEAR_COST
from eqsmith.selection.simulated_score import field_weight

AT_ONCE = 31  # new terms in one integration: its time grows as their square
GAIN_PER_COST = 4.5  # the default score's price, in natural logarithms of the error; a guide only
MOST_GROWN = 45  # terms
FITTED = 6  # moves from one member
INDEPENDENT = 1e-9  # the least squared sine between a new column and those present


@dataclass(frozen=True)
class Move:
    hope: float  # the gain in score that the linearisation promises
    columns: list[int]  # the parameters that stay, and the additions


class Outlook:
    """A member's fit, linearised over its parameters and some additions.

    The parts' coefficients count from zero, so that dropping a part is leaving its column out.
    """

    def __init__(self, pool: Pool, member: Member, additions: Sequence[Addition]) -> None:
        draft, shot = member.draft, member.shot
        self.pool, self.member, self.additions = pool, member, additions
        self.count, names = len(shot.values), draft.model.names
        self.scales = [pool.vocabulary.scale(draft, law, body) for law, body, _ in additions]
        rows = shot.likelihood.rows(shot.values, shot.latent)
        assert rows is not None
        chunks = (slice(at, at + AT_ONCE) for at in range(0, len(additions), AT_ONCE))
        probes = [_probe(pool, member, additions[c], self.scales[c]) for c in chunks]
        found = list(pool.problem.request.mapper(operator.call, probes))
        pool.ledger.operations += sum(operations for _, operations in found)
        slopes = [own for own, _ in found]
        self.linear = shot.likelihood.eliminated(np.vstack([rows, *slopes]), shot.latent)
        self.places = {
            index: names.index(part.coefficient.name)
            for index, part in enumerate(draft.parts)
            if isinstance(part.coefficient, Symbol)
        }
        shared = [p for p in self.places.values() if p not in shot.likelihood.layout.varying]
        self.offsets = np.zeros(len(self.linear.jacobian))
        self.offsets[shared] = shot.values[shared]
        wanted = self.offsets @ self.linear.jacobian - self.linear.residual
        rows = np.vstack([self.linear.jacobian / self.linear.lengths[:, None], wanted])
        self.gram = np.nan_to_num(rows @ rows.T)

    def solved(self, columns: list[int]) -> tuple[Array, float, Array]:
        """Least squares on some columns; its cost; and the cost after each addition."""
        gram, at = self.gram, np.array(columns, int)
        lever = np.linalg.solve(gram[np.ix_(at, at)] + 1e-12 * np.eye(len(at)), gram[at])
        room = gram.diagonal() - (gram[at] * lever).sum(axis=0)
        pull = gram[-1] - gram[at, -1] @ lever
        cost = max(float(room[-1]), 1e-14 * gram[-1, -1], 1e-300)
        gains = np.where(room > INDEPENDENT, pull**2 / np.maximum(room, INDEPENDENT), 0.0)
        return lever[:, -1], cost, np.maximum(cost - gains[self.count : -1], 1e-4 * cost)

    def gain(self, before: float, after: Any) -> Any:
        return GAIN_PER_COST / 2 * field_weight(self.pool.record.domain) * np.log(before / after)

    def attempt(self, choices: Iterable[list[int]], most: int | None = None) -> None:
        """Fit the draft with just each choice of columns, up to ``most`` that are not known."""
        pool, member = self.pool, self.member
        fresh: dict[object, tuple[Start, Draft | None]] = {}
        for pair in filter(None, map(self._start, choices)):
            fresh.setdefault(pair[0].draft.key, pair)
            if len(fresh) == most:
                break
        found = pool.fit_all([start for start, _ in fresh.values()])
        pool.fit_all(
            [
                Start(cautious, member)  # the step went too far, so creep from zero
                for (_, cautious), child in zip(fresh.values(), found, strict=True)
                if cautious and (child is None or child.shot.error > member.shot.error)
            ]
        )

    def _start(self, columns: list[int]) -> tuple[Start, Draft | None] | None:
        """A step's end and, if it only adds terms, the draft with those at zero."""
        pool, member, count = self.pool, self.member, self.count
        draft, (solution, cost, _) = member.draft, self.solved(columns)
        step = -self.offsets
        step[columns] += solution / self.linear.lengths[columns]
        values = dict(zip(draft.model.names, member.shot.values + step[:count], strict=True))
        child, cautious = draft.with_values(values), draft
        for index in (column - count for column in columns if column >= count):
            (law, body, _), scale = self.additions[index], self.scales[index]
            child = child.plus(law, body, step[count + index], scale)
            cautious = cautious.plus(law, body, 0.0, scale)
        dropped = {index for index, place in self.places.items() if place not in columns}
        child = child.with_parts(p for i, p in enumerate(child.parts) if i not in dropped)
        known, hoped = pool.members.get(child.key), math.sqrt(cost / member.shot.likelihood.count)
        if child.key in pool.failed or (
            known and known.shot.error < max(2 * hoped, member.shot.error)
        ):
            return None
        latent = None if member.family.varies else self.linear.follow(step, 1.0)
        return Start(child, member, latent), None if dropped else cautious


def expand(
    pool: Pool, member: Member, additions: Sequence[Addition] | None = None, most: int = FITTED
) -> None:
    """Fit the member's most promising neighbours. Given ``additions``, it tries only those."""
    outlook = Outlook(pool, member, _offered(pool, member) if additions is None else additions)
    moves = sorted(_moves(outlook), key=lambda move: -move.hope)
    outlook.attempt((move.columns for move in moves), most)


def grow(pool: Pool, linear: Member) -> None:
    """Fit all quadratic terms at once, since some help only together."""
    offered = [
        a for a in _offered(pool, linear) if a.cost <= 1 + NONLINEAR_COST and is_product(a.body)
    ]
    full, room = linear.draft, min(linear.shot.likelihood.count // 2, MOST_GROWN)
    for law, body, _ in offered if len(offered) + len(full.parts) <= room else ():
        full = full.plus(law, body, 0.0, pool.vocabulary.scale(full, law, body))
    shrink(pool, pool.fit(full, linear) or linear)


def shrink(pool: Pool, member: Member) -> None:
    """Fit the short models on the way down, as the weakest term for its price goes each time."""
    outlook = Outlook(pool, member, [])
    draft, columns = outlook.member.draft, list(range(outlook.count))
    prices = {
        place: pool.vocabulary.addition(part.law, part.body).cost
        for index, place in outlook.places.items()
        if not pool.is_required(draft, part := draft.parts[index])
    }
    choices = []
    while len(prices) > len(draft.targets):
        cost = outlook.solved(columns)[1]
        rests = {place: [column for column in columns if column != place] for place in prices}
        weakest = min(
            prices, key=lambda p: outlook.gain(outlook.solved(rests[p])[1], cost) / prices[p]
        )
        columns = rests[weakest]
        del prices[weakest]
        if len(prices) <= 3 * len(draft.targets) + 1:
            choices.append(columns)
    outlook.attempt(choices)


def _offered(pool: Pool, member: Member) -> list[Addition]:
    laws = range(len(member.draft.targets))
    return [addition for law in laws for addition in pool.vocabulary.offered(member.draft, law)]


def _probe(
    pool: Pool, member: Member, additions: Sequence[Addition], scales: Sequence[float]
) -> Callable[[], tuple[Array, int]]:
    """The work of finding how the residual changes with the coefficient of each addition."""
    draft = member.draft
    for addition, scale in zip(additions, scales, strict=True):
        draft = draft.plus(addition.law, addition.body, 0.0, scale)
    places = [
        draft.model.names.index(part.coefficient.name)
        for part in draft.parts[-len(additions) :]
        if isinstance(part.coefficient, Symbol)
    ]
    likelihood = pool.likelihood(draft).but(ledger=Ledger())
    return partial(_slopes, likelihood, member.shot.latent, places, NUDGE * np.array(scales))


@np.errstate(all="ignore")  # a term that overflows gets no slope
def _slopes(
    likelihood: Simulated, latent: Array, places: list[int], nudges: Array
) -> tuple[Array, int]:
    """By the parameters at these places, and the operations that it took."""
    values = np.repeat(likelihood.model.values[:, None], len(places) + 1, axis=1)
    values[places, np.arange(len(places)) + 1] = nudges
    lanes = likelihood.paths(values, np.repeat(latent[..., None], len(places) + 1, axis=2))
    slopes = np.zeros((len(places), sum(weights.size for weights in likelihood.weights)))
    if lanes:
        for states in lanes:
            states[..., 1:] -= states[..., :1]
        slopes = likelihood.compared(lanes)[1:] / nudges[:, None]
        slopes[~np.isfinite(slopes).all(axis=1)] = 0.0
    return slopes, likelihood.ledger.operations


def _moves(outlook: Outlook) -> Iterator[Move]:
    pool, draft, count = outlook.pool, outlook.member.draft, outlook.count
    prices = np.array([addition.cost for addition in outlook.additions])
    now = outlook.solved(list(range(count)))[1]

    def additions(columns: list[int], saving: float, many: int) -> list[Move]:
        gains = outlook.gain(now, outlook.solved(columns)[2])
        # A large gain may be dear, yet lead to a cheap model, so it gets its turn.
        chosen = {*np.argsort(prices - gains)[:many], *np.argsort(prices / 4 - gains)[:many]}
        return [Move(gains[i] - prices[i] + saving, [*columns, count + int(i)]) for i in chosen]

    for rank, move in enumerate(sorted(additions(list(range(count)), 0, 3), key=lambda m: -m.hope)):
        yield Move(move.hope if rank else math.inf, move.columns)
    for index in outlook.places:
        part, fewer = draft.parts[index], draft.without(index)
        is_last = part.law >= len(pool.knowledge) and all(p.law != part.law for p in fewer.parts)
        if is_last or pool.is_required(draft, part):  # a state that never moves is only a constant
            continue
        columns = [i for i, name in enumerate(draft.model.names) if name in fewer.values]
        saving = pool.vocabulary.addition(part.law, part.body).cost + count - len(columns) - 1
        yield Move(outlook.gain(now, outlook.solved(columns)[1]) + saving, columns)
        yield from additions(columns, saving, 1)
