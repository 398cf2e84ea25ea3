"""The approach for data that come from a map."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from eqsmith.data import Observations
from eqsmith.errors import InputError
from eqsmith.evaluation.survey import take_survey
from eqsmith.likelihood.sequential.chain import Chain
from eqsmith.likelihood.sequential.successors import (
    MOST_ROWS,
    MapNoise,
    Successors,
    Windows,
    noise_left_by,
)
from eqsmith.model import Constant, Factor, Field, FieldAt, Term
from eqsmith.model.expression import map_leaves
from eqsmith.model.maps import depth_of, lag_of, shifted
from eqsmith.plugin.contracts import GeneType, Survey
from eqsmith.search.problem import Problem
from eqsmith.search.sequential.demands import demands_another_kind, demands_map
from eqsmith.search.sequential.searching import Searcher, with_diffusion
from eqsmith.search.sequential.signs import (
    Predictability,
    is_no_curve,
    predictability,
    signs_of_a_map,
)
from eqsmith.selection.outcome import DoubtKind, Outcome

LAG_COST = 0.1  # for each step back
PASSES = 3  # the map and its noise depend on each other
SMALL_ERROR = 0.25  # of the spread: at first, a smaller one is put down to the sensor
LONGEST = 9.0  # complexity: a longer map is likelier to mimic the flow between coarse samples
FAILURES = {DoubtKind.UNEXPLAINED, DoubtKind.NO_LAW}


@dataclass(frozen=True)
class Earlier:
    """A gene type's factors without derivatives, now and at earlier samples."""

    gene: GeneType
    depth: int
    step: float

    @property
    def name(self) -> str:
        return self.gene.name

    def factors(self, survey: Survey) -> Iterator[Factor]:
        own = take_survey(survey.domain, [survey.sample], survey.width)  # a map's residual has no
        survey = replace(survey, frequencies=own.frequencies)  # values on a sample
        for factor in self.gene.factors(survey):
            if factor.is_pointwise and not factor.order:
                yield factor
                depth = self.depth if isinstance(factor.expression, Field) else min(self.depth, 2)
                for lag in range(1, depth if factor.fields else 1):
                    yield self._lagged(factor, lag, survey.domain.axes[0])

    def _lagged(self, factor: Factor, lag: int, time: str) -> Factor:
        formula = map_leaves(
            factor.expression,
            lambda leaf: (
                shifted(leaf.name, time, -lag * self.step) if isinstance(leaf, Field) else leaf
            ),
        )
        return Factor(formula, factor.cost + LAG_COST * lag)


def search_maps(problem: Problem) -> Iterator[None]:
    wishes, targets = problem.wishes, [own.target for own in problem.knowledge if own.target]
    is_demanded = demands_map(problem.wishes, problem.known, problem.knowledge)
    if is_demanded and (wishes.discrete is False or any(t.order for t in targets)):
        raise InputError("The keywords ask for both a map and a differential equation. Drop one.")
    if demands_another_kind(wishes, is_demanded):
        return
    is_ruled_out = wishes.discrete is False or wishes.stochastic or targets or problem.known.laws
    if not is_demanded and (is_ruled_out or not problem.is_open or problem.domain.axes[1:]):
        return
    chain = chain_for_map(problem.observations, is_demanded)
    told = predictability(chain) if is_demanded else signs_of_a_map(chain)
    if told is None or (not is_demanded and any(t.order for t in _named(problem))):
        return
    outcome = yield from _search(problem, chain, told)
    is_short = all(equation.complexity < LONGEST for equation in outcome.equations)
    is_sound = is_short and not FAILURES & {doubt.kind for doubt in outcome.doubts}
    if is_demanded or is_sound or is_no_curve(chain, told):
        problem.outcome = outcome


def chain_for_map(observations: Observations, is_demanded: bool = True) -> Chain:
    if observations.domain.axes[1:]:
        raise InputError("A map is for a series along one axis, and these data have several.")
    chain = Chain.of(observations, 2 * MOST_ROWS)
    if is_demanded and not (len(chain) and chain.is_even):
        raise InputError("A map needs evenly spaced samples, though some may be missing.")
    return chain


def first_noise(chain: Chain, told: Predictability, may_be_driven: bool = True) -> MapNoise:
    is_driven = {
        name: may_be_driven and error > SMALL_ERROR * chain.values[name].std()
        for name, error in told.errors.items()
    }
    sensor = {name: 0.6 * error * (not is_driven[name]) for name, error in told.errors.items()}
    return MapNoise(sensor, {name: error * is_driven[name] for name, error in told.errors.items()})


def with_noise(outcome: Outcome, noise: MapNoise, windows: Windows) -> Outcome:
    chain = windows.chain
    spreads = {name: chain.values[name].std() for name in noise.driving}
    kicks = {n: Constant(size) for n, size in noise.driving.items() if size > 1e-5 * spreads[n]}
    notes = [f"This is a map: it gives each sample from earlier ones, {chain.step:.6g} apart."]
    notes += ["Each xi is a fresh normal draw with a variance of one."] * bool(kicks)
    if not chain.is_whole or len(windows.rows) == MOST_ROWS:
        notes.append(f"It was fitted to {len(windows.rows):,} of the steps.")
    return with_diffusion(outcome.qualified(notes=[*notes, *chain.notes]), kicks)


def _search(problem: Problem, chain: Chain, told: Predictability) -> Generator[None, None, Outcome]:
    time, step = problem.domain.axes[0], chain.step
    targets = [Term.of(shifted(own.field, time, step)) for own in problem.knowledge]
    knowledge = [
        replace(own, target=target, forbidden=own.forbidden | set(targets))
        for own, target in zip(problem.knowledge, targets, strict=True)
    ]
    check_steps([t.expression for own in problem.knowledge if (t := own.target)], step)
    check_steps([law.target for law in problem.known.laws], step)
    formulas = [*(t.expression for t in _named(problem)), *(w.right for w in problem.known.laws)]
    windows = Windows(chain, max(depth_of(formulas, step), min(told.depth + 1, told.deepest)))
    genes = [Earlier(gene, windows.depth, step) for gene in problem.genes]
    searcher = replace(Searcher.of(problem), genes=genes)
    may_be_driven = problem.wishes.stochastic is not False
    noise = first_noise(chain, told, may_be_driven)
    for _ in range(PASSES):
        rows = Successors(windows, noise, problem.request.seed)
        outcome = yield from searcher.search(rows, knowledge, problem.known)
        left = noise_left_by(outcome.equations, windows, told.ceilings, may_be_driven)
        if left.is_near(noise):
            break
        noise = left
    return with_noise(outcome, left, windows)


def check_steps(targets: Sequence[object], step: float) -> None:
    for target in targets:
        if not isinstance(target, FieldAt) or lag_of(target, step) != -1:
            raise InputError(
                f"The samples are {step:.6g} apart, so each left side of a map is its field at "
                f"t + {step:.6g}."
            )


def _named(problem: Problem) -> list[Term]:
    return [term for own in problem.knowledge for term in (*own.required, *own.extra)]
