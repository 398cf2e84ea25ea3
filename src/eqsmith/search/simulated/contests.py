"""When the search by simulation replaces the answer so far."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eqsmith.errors import InputError
from eqsmith.likelihood.simulated.fitting import LOST, Shot, lengthened, shoot
from eqsmith.likelihood.simulated.likelihood import Simulated
from eqsmith.likelihood.simulated.record import Record
from eqsmith.likelihood.simulated.sensors import calibrated
from eqsmith.model import Model
from eqsmith.model.bases import written_out
from eqsmith.search.problem import Problem
from eqsmith.search.simulated.beam import CLOSE
from eqsmith.search.simulated.conclusion import concluded
from eqsmith.search.simulated.ladder import climbed, first_pool, row_answers
from eqsmith.search.simulated.pool import Pool
from eqsmith.selection.model_prior import HIDDEN_COST, model_costs
from eqsmith.selection.outcome import Outcome
from eqsmith.selection.probability import LISTED
from eqsmith.selection.simulated import is_explained, unexplained
from eqsmith.selection.simulated_score import searched_scores


def climb(problem: Problem, is_checking: bool) -> Iterator[None]:
    """With ``is_checking``, the rows' answer stays if it simulates the data to their noise."""
    pool = first_pool(problem)
    if is_checking and _holds(pool):
        return
    if not (last := (yield from climbed(pool))):
        if problem.outcome is None:
            raise InputError("Too few samples: even the simplest equation has as many unknowns.")
        return
    notes: list[str] = []
    if calibration := _calibration(last):  # terms will have traced the sensors' flaws
        whole, *notes = calibration
        last = (yield from climbed(first_pool(problem, whole))) or last
    problem.outcome = concluded(last).qualified((), notes)


def challenge(problem: Problem) -> Iterator[None]:
    """The rows' answer fits. It yields only to a first-order one, about as short, that fits."""
    pool = first_pool(problem)
    answer = next(row_answers(pool), None)
    if answer and pool.can_simulate(answer) and (last := (yield from climbed(pool))):
        best, costs = last.best, model_costs(answer.model, problem.domain)
        is_shorter = sum(best.costs.values()) < sum(costs.values()) + HIDDEN_COST / 2
        if is_shorter and (best.draft.hidden or best.family.varies) and is_explained(best.shot):
            problem.outcome = concluded(last)


def contest_functions(problem: Problem, answer: Outcome) -> Iterator[None]:
    """An unknown function can trace a record's flaws. Unless its simulation leaves only noise, it
    has to outscore, as the rows fitted it, the best model without one."""
    assert answer.estimate
    pool, model = first_pool(problem), answer.estimate.model

    def simulated(model: Model, memory: float) -> Shot | None:
        own = Simulated(pool.record, written_out(model)).but(memory=memory, ledger=pool.ledger)
        return shoot(own, model.values, own.layout.guess(pool.record, model.values))

    try:
        shot = simulated(model, pool.memory)
    except InputError:
        return
    if not shot or is_explained(shot := lengthened(shot)):
        return
    if not (last := (yield from climbed(pool))):
        return
    if rival := simulated(model.frozen(), last.memory):
        costs = [sum(own.values()) for own in (last.best.costs, model_costs(model, problem.domain))]
        scores = searched_scores([last.best.shot, rival], np.array(costs), problem.method.fitness)
        if scores[1] > scores[0]:
            answer = replace(answer, probability=min(answer.probability or 0.0, LISTED[False]))
            problem.outcome = answer.qualified([unexplained(shot)])
            return
    problem.outcome = concluded(last)


def _holds(pool: Pool) -> bool:
    """A series keeps a plugin's term that cannot be simulated. A coarse grid's rows prove less."""
    answers = list(row_answers(pool))
    if not answers or not pool.can_simulate(answers[0]):
        return not pool.record.domain.space
    if not (member := pool.fit(answers[0])):
        return False
    shot = lengthened(member.shot)  # further terms would only trace a solver's error
    return is_explained(shot) or (pool.record.is_noiseless and shot.error < CLOSE)


def _calibration(pool: Pool) -> tuple[Record, str] | None:
    """The data less their sensors' flaws, by the plainest model that then does as well as any."""
    least = math.inf
    for member in sorted(pool.members.values(), key=lambda one: sum(one.costs.values())):
        if member.shot.error < min(0.8 * least, LOST):
            least, (shot, note) = member.shot.error, calibrated(member.shot)
            if note and shot.error < pool.best.shot.error:
                return shot.likelihood.record, note
    return None
