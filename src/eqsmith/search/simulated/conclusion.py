"""From the last pool of a search by simulation to its outcome."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from eqsmith.likelihood.simulated.fitting import SLOW, USELESS, Shot
from eqsmith.likelihood.simulated.settling import settled
from eqsmith.search.conclusion import ALTERNATIVES
from eqsmith.search.simulated.pool import Member, Pool
from eqsmith.selection.doubts import MORE_DATA, OTHER_STARTS, passed_over
from eqsmith.selection.outcome import Doubt, DoubtKind, FrontEntry, Outcome
from eqsmith.selection.probability import LISTED, LOG_ODDS_PER_SCORE, MOST_LAWS, NO_LAW_ODDS, shares
from eqsmith.selection.ranking import shape
from eqsmith.selection.simulated import is_explained, outcome_of

FITTED_TIMES = 24_000
# Fitted to textbook laws with drift, disturbances and bent sensors: the chance that the law is
# among the models, and how much more the scores then say than they do of stated ones.
FLAWED_LISTED, FLAWED_SHARPNESS = 0.85, 2.0
LIKELY_RIVAL = 0.1  # the odds against the answer from which a rival is named


def concluded(pool: Pool, is_hasty: bool = False) -> Outcome:
    """In haste, the answer is not fitted to the rest of the record."""
    scores, members = zip(*pool.ranked[:MOST_LAWS], strict=True)
    shots = [_presentable(pool, member) for member in members[: 1 + ALTERNATIVES]]
    if not is_hasty and (record := pool.whole.thinned(FITTED_TIMES)) is not pool.record:
        shots[0] = shots[0].moved_to(shots[0].likelihood.but(record=record)) or shots[0]
    shots[0] = settled(shots[0])
    best, *others = (
        _outcome(pool, *parts)
        for parts in zip(members, shots, _probabilities(shots[0], scores), strict=False)
    )
    others = [other.qualified([passed_over(best.equations[0])]) for other in others]
    doubts = (*best.doubts, *_doubts(best, others))
    if any(doubt.kind == DoubtKind.NO_LAW for doubt in doubts):
        best, *others = (
            replace(outcome, probability=(outcome.probability or 0.0) / NO_LAW_ODDS)
            for outcome in (best, *others)
        )
    front = tuple(_front([member for _, member in pool.ranked], members[0], best))
    return replace(best, front=front, doubts=doubts, alternatives=tuple(others))


def _probabilities(best: Shot, scores: Sequence[float]) -> list[float]:
    if is_explained(best):  # a needless number also has to be fitted, which many samples punish
        listed, sharpness = (
            LISTED[True],
            1 + math.log(best.scatter.freedom) / 2 / LOG_ODDS_PER_SCORE,
        )
    elif best.likelihood.record.is_noiseless:  # no instrument is to blame for the residual
        listed, sharpness = LISTED[False], 1.0
    else:
        listed, sharpness = FLAWED_LISTED * max(1 - best.error, 0), FLAWED_SHARPNESS
    return [listed * share for share in shares(sharpness * score for score in scores)]


def _presentable(pool: Pool, member: Member) -> Shot:
    domain = pool.record.domain
    likelihood = pool.likelihood(member.draft.presentable((*domain.fields, *domain.axes)))
    return replace(member.shot, likelihood=likelihood.but(patience=SLOW))


def _outcome(pool: Pool, member: Member, shot: Shot, probability: float) -> Outcome:
    outcome, before = outcome_of(shot), pool.problem.on_rows or Outcome((), ())
    notes = [
        *before.notes,
        "The terms were chosen by how well they simulate the data.",
        *outcome.notes,
    ]
    if hidden := member.draft.hidden:
        notes.append(
            f"The scale of {' and '.join(hidden)} is arbitrary, since nothing measures it."
        )
    diagnostics = {
        name: replace(own, singular_values=earlier.singular_values, progress=earlier.progress)
        for name, own in outcome.diagnostics.items()
        for earlier in [before.diagnostics.get(name, own)]
    }
    return replace(
        outcome,
        diagnostics=diagnostics,
        statistics={**before.statistics, "models simulated": pool.problem.fitted},
        notes=tuple(notes),
        probability=probability,
        costs=member.costs,
    )


def _doubts(best: Outcome, others: Sequence[Outcome]) -> Iterator[Doubt]:
    has_law = True
    for equation in best.equations:
        own = best.diagnostics.get(equation.field)
        if own and (own.error > USELESS or not equation.terms):
            yield Doubt(
                DoubtKind.NO_LAW,
                equation.field,
                f"No equation tried simulates {equation.field} much better than a constant.",
                "Sample more finely, lower the noise, or include the variables that drive it.",
            )
            has_law = False
    if has_law and others and (others[0].probability or 0) > LIKELY_RIVAL * (best.probability or 0):
        shapes = [(e.target, {term.shape for term in e.terms}) for e in best.equations]
        differing = (
            e for e in others[0].equations if (e.target, {t.shape for t in e.terms}) not in shapes
        )
        rival = next(differing, others[0].equations[0])
        message = f"{rival} simulates the data about as well, for its length."
        yield Doubt(DoubtKind.RIVAL, rival.field, message, f"{OTHER_STARTS} {MORE_DATA}", rival)


def _front(members: Sequence[Member], chosen: Member, best: Outcome) -> Iterator[FrontEntry]:
    """By field, the answer and the equations that no simpler one beats.

    The others were fitted on the searched samples alone, so their errors are scaled alike.
    """
    alike = [m for m in members if m is not chosen and {*m.draft.hidden} <= {*chosen.draft.hidden}]
    others = [(e, m.shot.error) for m in alike for e in m.draft.model.equations()]
    for answer in (e for e in best.equations if e.field in best.diagnostics):
        error = best.diagnostics[answer.field].error
        scale, least = error / (chosen.shot.error or 1.0), math.inf
        entries = [FrontEntry(e, scale * own) for e, own in others if e.field == answer.field]
        entries = [entry for entry in entries if shape(entry.equation) != shape(answer)]
        entries.append(FrontEntry(answer, error))
        for entry in sorted(entries, key=lambda entry: (entry.complexity, entry.error)):
            if entry.error < least or entry.equation is answer:
                yield entry
                least = min(entry.error, least)
