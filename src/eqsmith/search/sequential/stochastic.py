"""The approach for series that noise drives, and the verdict on those that are nothing else."""

import math
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from eqsmith.data import Observations
from eqsmith.errors import InputError
from eqsmith.likelihood.sequential.chain import Chain
from eqsmith.likelihood.sequential.innovations import Innovations, sensor_noise
from eqsmith.likelihood.sequential.moments import Moments
from eqsmith.model import Equation, Field, Model, Symbol, Term
from eqsmith.model.estimate import Estimate
from eqsmith.model.expression import walk
from eqsmith.search.conclusion import ALTERNATIVES
from eqsmith.search.known import in_known_terms, started, with_known
from eqsmith.search.problem import Problem
from eqsmith.search.sequential.amplitudes import left_by, with_amplitudes
from eqsmith.search.sequential.demands import demands_another_kind
from eqsmith.search.sequential.searching import Searcher, is_unexplained
from eqsmith.search.sequential.signs import (
    FEWEST_FOR_NOISE,
    are_driven,
    is_all_kicks,
    is_white,
    kicks_in,
    orders_of_kicks,
    sharpened,
)
from eqsmith.selection.outcome import Diagnostics, Doubt, DoubtKind, FrontEntry, Outcome

TESTED, MOST_SAMPLES = 20_000, 200_000
FEWEST_ROWS = 60


def dismiss_white_noise(problem: Problem) -> Iterator[None]:
    domain = problem.domain
    is_told = problem.known.laws or any(own.target or own.required for own in problem.knowledge)
    if problem.outcome or domain.axes[1:] or is_told or not problem.is_open:
        return
    chain = Chain.of(problem.observations, MOST_SAMPLES)
    if not is_white(chain):
        return
    equations = [Equation(Term.of(Field(name, domain.axes)), (), ()) for name in domain.modelled]
    doubts = [
        Doubt(
            DoubtKind.NO_LAW,
            name,
            f"No equation explains {name}: its samples are unrelated, like white noise.",
            "Sample more finely, lower the noise, or include the variables that drive it.",
        )
        for name in domain.modelled
    ]
    problem.outcome = Outcome(
        tuple(equations),
        tuple(FrontEntry(equation, 1.0) for equation in equations),
        tuple(doubts),
        diagnostics=dict.fromkeys(domain.modelled, Diagnostics(1.0, None, (), (), ())),
        noise={name: float(chain.values[name].std()) for name in domain.modelled},
        probability=0.0,
    )
    yield


def search_driven(problem: Problem) -> Iterator[None]:
    wish, observations = problem.wishes.stochastic, problem.observations
    is_open = problem.is_open and not problem.domain.axes[1:] and wish is None
    if problem.outcome or not (wish or is_open) or demands_another_kind(problem.wishes, bool(wish)):
        return
    placed = problem.known.with_values(np.ones(len(problem.known.parameters)))
    knowledge = [with_known(own, placed) for own in problem.knowledge]
    named = [term for own in knowledge for term in (*own.required, *own.extra)]
    targets = [own.target for own in knowledge if own.target]
    if reason := obstacle(observations, targets, named):
        if wish:
            raise InputError(reason)
        return
    chain = Chain.of(observations, MOST_SAMPLES if wish else TESTED)
    orders = {field.name: 2 for term in named for field in term.fields if field.axes}
    orders |= {target.fields[0].name: target.order for target in targets}
    if wish:
        require_rows(chain)
    elif _rows(chain) < FEWEST_FOR_NOISE:
        return
    kicks = orders_of_kicks(chain, orders)
    if not (wish or are_driven(kicks)):
        return
    if not (wish or chain.is_whole):
        kicks = kicks_in(Chain.of(observations, MOST_SAMPLES), kicks[0].increments.states.orders)
    kicks = sharpened(kicks)
    if not (wish or are_driven(kicks)):
        return
    is_sure = bool(wish) or any(map(is_all_kicks, kicks))
    if outcome := (yield from _drifts(problem, kicks, is_sure)):
        left = left_by(outcome, kicks)
        if is_sure or are_driven(left):
            problem.outcome = yield from with_amplitudes(outcome, left, Searcher.of(problem))


def obstacle(observations: Observations, targets: Sequence[Term], terms: Sequence[Term]) -> str:
    """Why such equations cannot be fitted with driving noise, if they cannot."""
    if observations.domain.axes[1:]:
        return "Driving noise is for series along one axis, and these data have several."
    if not all(target.as_field and target.order in (1, 2) for target in targets):
        return "With driving noise, each left side must be a first or second derivative in time."
    modelled = observations.domain.modelled
    is_plain = all(f.is_pointwise for term in terms for f in term.factors) and all(
        len(f.axes) <= (f.name in modelled) for term in terms for f in term.fields
    )
    return "With driving noise, terms can read only the present state and inputs." * (not is_plain)


def require_rows(chain: Chain) -> None:
    if _rows(chain) < FEWEST_ROWS:
        raise InputError(
            f"Driving noise can be told from a sensor's only with over {FEWEST_ROWS} samples, in "
            "runs of more than 5. Supply more, or leave `stochastic` out."
        )


def _rows(chain: Chain) -> int:
    return int((np.bincount(chain.stretches) - 5).clip(0).sum())


def _drifts(
    problem: Problem, kicks: Sequence[Innovations], is_sure: bool
) -> Generator[None, None, Outcome | None]:
    """Each field has its own noise, and so its own rows. Unless it is sure that noise drives
    them, a field without a drift that explains it ends the search."""
    searcher, parts, values = Searcher.of(problem), [], dict[str, float]()
    for knowledge, own in zip(problem.knowledge, kicks, strict=True):
        rows = Moments.of_drift(own, sensor_noise(kicks))
        known = started(law_of(problem.known, knowledge.field), rows, problem.request.seed)
        values |= dict(zip(known.names, known.values, strict=True))
        knowledge = replace(with_known(knowledge, known), target=Term.of(own.increments.target))
        parts.append((yield from searcher.search_warily(rows, knowledge, 1, is_sure)))
        if not is_sure and is_unexplained(parts[-1]):
            return None
    whole = problem.known.with_values(values[name] for name in problem.known.names)
    # Each alternative has another equation for one field.
    others = [
        joined([*parts[:n], other, *parts[n + 1 :]])
        for n, part in enumerate(parts)
        for other in part.alternatives
    ]
    others = sorted(others, key=lambda other: -(other.probability or 0))[:ALTERNATIVES]
    best, *others = (in_known_terms(one, whole) for one in (joined(parts), *others))
    return replace(best, alternatives=tuple(others))


def law_of(model: Model, field: str) -> Model:
    """With the parameters that it holds."""
    laws = tuple(law for law in model.laws if law.field == field)
    held = {node for law in laws for node in walk(law.right)}
    return Model(laws, tuple(p for p in model.parameters if Symbol(p.name) in held))


def joined(parts: Sequence[Outcome]) -> Outcome:
    equations = tuple(equation for part in parts for equation in part.equations)
    estimate = Estimate.of(equations)
    covariance = linalg.block_diag(*(part.estimate.covariance for part in parts if part.estimate))
    if covariance.shape == estimate.covariance.shape:
        estimate = replace(estimate, covariance=covariance)
    return Outcome(
        equations,
        tuple(entry for part in parts for entry in part.front),
        tuple(doubt for part in parts for doubt in part.doubts),
        tuple(dict.fromkeys(relation for part in parts for relation in part.relations)),
        {name: own for part in parts for name, own in part.diagnostics.items()},
        statistics=dict(_added([part.statistics for part in parts])),
        estimate=estimate,
        probability=math.prod(part.probability or 0.0 for part in parts),
        costs=dict(_added([part.costs for part in parts])),
    )


def _added(counts: Sequence[Mapping[str, float]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return total
