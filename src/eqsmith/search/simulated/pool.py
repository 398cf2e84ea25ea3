"""The drafts that were fitted under one likelihood, and their ranking."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqsmith.errors import InputError
from eqsmith.likelihood.simulated.fitting import Descent, Shot, shoot_all
from eqsmith.likelihood.simulated.layout import Layout
from eqsmith.likelihood.simulated.ledger import Ledger
from eqsmith.likelihood.simulated.likelihood import Simulated
from eqsmith.likelihood.simulated.record import Record
from eqsmith.model import Array, Field, FieldAt, Number
from eqsmith.search.problem import Problem
from eqsmith.search.simulated.draft import Draft, Part, factors_of, is_product
from eqsmith.search.simulated.vocabulary import Vocabulary
from eqsmith.selection.knowledge import Knowledge
from eqsmith.selection.model_prior import model_costs
from eqsmith.selection.prior import VETO
from eqsmith.selection.simulated_score import searched_scores

TOLERANCE = 1e-4  # of the integration, until some model errs by less than a hundred times that
BUILD_WORK = 500_000  # what Python spends on compiling a draft, in operations
FULL = 3  # terms in a law: a constant, a growth and a limit to it
ROUNDS, STALL = 10, 4e-3


class Family(NamedTuple):
    """Members of one family differ only in their terms."""

    targets: tuple[Field, ...]
    delayed: frozenset[str]
    varies: bool
    couplings: frozenset[Part]  # the ways in which hidden states enter


@dataclass(frozen=True, eq=False)
class Member:
    draft: Draft  # with its fitted values
    shot: Shot

    @cached_property
    def costs(self) -> dict[str, float]:
        return model_costs(self.shot.likelihood.model, self.shot.likelihood.record.domain)

    @cached_property
    def family(self) -> Family:
        delayed = frozenset(n.name for n in self.draft.model.nodes if isinstance(n, FieldAt))
        fixed = frozenset(p for p in self.draft.parts if isinstance(p.coefficient, Number))
        varies = bool(self.shot.likelihood.layout.varying)
        return Family(self.draft.targets, delayed, varies, fixed)

    def starts_for(self, likelihood: Simulated) -> Array:
        """Its own, for the unknowns that the other model has too."""
        own, layout = self.shot.likelihood, likelihood.layout
        latent = layout.guess(likelihood.record, likelihood.model.values)
        known = dict(zip(_unknowns(own), self.shot.latent.T, strict=True))
        for column, unknown in enumerate(_unknowns(likelihood)):
            is_measured = getattr(unknown, "name", "") in likelihood.record.domain.fields
            if unknown in known and (own.record is likelihood.record or not is_measured):
                latent[:, column] = known[unknown]
        return latent


def _unknowns(likelihood: Simulated) -> list[object]:
    layout, names = likelihood.layout, likelihood.model.names
    return [*(layout.system.state[i] for i in layout.free), *(names[i] for i in layout.varying)]


class Start(NamedTuple):
    """A fit begins at the draft's values, with the runs' starts of a member, or those given."""

    draft: Draft
    near: Member | None = None
    latent: Array | None = None
    rounds: int = ROUNDS


@dataclass(eq=False)
class Pool:
    problem: Problem
    knowledge: list[Knowledge]
    vocabulary: Vocabulary
    whole: Record
    record: Record  # the part of it that is searched
    memory: float
    ledger: Ledger

    def __post_init__(self) -> None:
        self.members: dict[object, Member] = {}
        self.failed: set[object] = set()
        self._ranked: list[tuple[float, Member]] = []

    def likelihood(self, draft: Draft) -> Simulated:
        record = self.record
        sizes = {field.name: size for field, size in self.vocabulary.sizes(draft).items()}
        likelihood = Simulated(record, draft.model, Layout.of(draft.model, record, sizes))
        least = min((member.shot.error for member in self.members.values()), default=1.0)
        likelihood.memory, likelihood.ledger = self.memory, self.ledger
        likelihood.tolerance = max(min(TOLERANCE, least / 100), 1e-8)
        self.ledger.operations += BUILD_WORK
        return likelihood

    def can_simulate(self, draft: Draft) -> bool:
        try:
            self.likelihood(draft)
        except InputError:
            return False
        return True

    def fit(self, draft: Draft, near: Member | None = None, rounds: int = ROUNDS) -> Member | None:
        return self.fit_all([Start(draft, near, rounds=rounds)])[0]

    def fit_all(self, starts: Sequence[Start]) -> list[Member | None]:
        self.problem.fitted += len(starts)
        shots = shoot_all(list(map(self._descent, starts)))
        return [self.add(start.draft, shot) for start, shot in zip(starts, shots, strict=True)]

    def _descent(self, start: Start) -> Descent:
        draft, near, latent, rounds = start
        likelihood, values = self.likelihood(draft), draft.model.values
        if latent is None and near:
            latent = near.starts_for(likelihood)
        if latent is None:
            latent = likelihood.layout.guess(self.record, values)
        return Descent(likelihood, values, latent, rounds, STALL)

    def add(self, draft: Draft, shot: Shot | None) -> Member | None:
        if shot is None or shot.unknowns >= shot.likelihood.count:
            self.failed.add(draft.key)
            return None
        member = Member(replace(draft, parameters=shot.model.parameters), shot)
        rival = self.members.get(draft.key)
        if rival is None or shot.error < 0.99 * rival.shot.error:
            self.members[draft.key], self._ranked = member, []
        return member

    @property
    def ranked(self) -> list[tuple[float, Member]]:
        """Scores and members, best first."""
        if not self._ranked and self.members:
            members = list(self.members.values())
            costs = np.array([sum(m.costs.values()) + self._objections(m) for m in members])
            scores = searched_scores([m.shot for m in members], costs, self.problem.method.fitness)
            self._ranked = [(float(scores[i]), members[i]) for i in np.lexsort((costs, -scores))]
        return self._ranked

    @property
    def best(self) -> Member:
        return self.ranked[0][1]

    def leaders(self, margin: float = math.inf) -> Iterable[Member]:
        """The best of each family, if it is within the margin of the best of all."""
        found: dict[object, Member] = {}
        for score, member in self.ranked:
            if score > self.ranked[0][0] - margin:
                found.setdefault(member.family, member)
        return found.values()

    def plainest(self) -> Member:
        """The fullest polynomial of the lowest order: it has the terms that an extension needs."""

        def distance(member: Member) -> tuple[int, bool, int, float]:
            beyond = member.shot.latent.shape[1] + len(member.family.delayed)
            bodies = [part.body for part in member.draft.parts]
            is_rare = any(not is_product(body) or len(factors_of(body)) > 2 for body in bodies)
            size = min(len(bodies), FULL * len(member.draft.targets))
            return beyond, is_rare, -size, member.shot.error * 1.01 ** len(bodies)

        return min(self.members.values(), key=distance)

    def linear(self, member: Member) -> Member | None:
        """The member less its nonlinear terms, if it has any."""
        draft = member.draft
        kept = [p for p in draft.parts if len(factors_of(p.body)) < 2 or self.is_required(draft, p)]
        return self.fit(draft.with_parts(kept), member) if len(kept) < len(draft.parts) else None

    def is_required(self, draft: Draft, part: Part) -> bool:
        own = self.knowledge[part.law] if part.law < len(self.knowledge) else None
        return bool(own and own.required and own.requires(draft.term(part)))

    def _objections(self, member: Member) -> float:
        """What goes against the user's wishes may lead somewhere, but must not win."""
        draft, wishes = member.draft, self.problem.wishes
        _, delayed, varies, _ = member.family
        count = int(wishes.hidden is not None and len(draft.hidden) != wishes.hidden)
        count += bool(wishes.delays and not delayed) + bool(wishes.per_run and not varies)
        for part in draft.parts:
            if part.law < len(self.knowledge) and (signs := self.knowledge[part.law].signs):
                value = draft.values.get(getattr(part.coefficient, "name", ""), 0)
                count += signs.get(draft.term(part), 0) * value < 0
        return 10 * VETO * count
