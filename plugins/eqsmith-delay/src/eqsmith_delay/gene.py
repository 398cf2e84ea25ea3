"""Offers delayed fields at a ladder of lags, from which the engine fits the best."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np

from eqsmith import Constant, Factor, Field, GeneType, InputError, Survey
from eqsmith_delay.factor import Delayed

RUNGS_PER_PERIOD = 16
FEWEST_RUNGS, MOST_RUNGS = 8, 64
USUAL_SHARE = 0.2  # of a run: by default no more is given up as history


@dataclass(frozen=True)
class Delay:
    """Each field at an earlier time, ``u(t - tau)``, with ``tau`` fitted.

    Args:
        longest: The longest delay. That much of each run's start serves only as history. By
            default it is one period of the slowest field, or a fifth of the first run if less.
        shortest: The shortest delay; by default two steps.
        of: Gene types, such as ``Formula("sin(field)")``, whose factors are delayed as well.
        cost: What a delay adds to a term's complexity, beyond its fitted constant.
    """

    longest: float | None = None
    shortest: float | None = None
    of: GeneType | Sequence[GeneType] = ()
    cost: float = 0.1
    name: str = "delay"
    default: ClassVar[bool] = False  # it costs samples, so it joins a search only on request

    def __post_init__(self) -> None:
        for name in ("longest", "shortest"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InputError(f"`{name}` must be a positive time, not {value!r}.")
        if not all(isinstance(gene, GeneType) for gene in self._genes):
            raise InputError("`of` takes gene types, such as eqsmith.Formula('sin(field)').")

    def factors(self, survey: Survey) -> Iterator[Factor]:
        lags = self._lags(survey)
        presents = [Factor(Field(name)) for name in survey.domain.fields]
        presents += [f for gene in self._genes for f in gene.factors(survey) if _can_delay(f)]
        for present, lag in itertools.product(dict.fromkeys(presents), lags):
            dearer = replace(present, cost=present.cost + self.cost)
            yield Delayed.of(dearer, lag, survey.domain.axes, lag.high)

    def mutate(self, factor: Factor, survey: Survey, rng: random.Random) -> Factor:
        return factor.with_constants(
            min(max(rng.gauss(c.value, c.scale), c.low), c.high) for c in factor.constants
        )

    @property
    def _genes(self) -> Sequence[GeneType]:
        return self.of if isinstance(self.of, Sequence) else [self.of]

    def _lags(self, survey: Survey) -> list[Constant]:
        time = survey.domain.time
        if time is None:
            raise InputError("A delay needs a time axis. Name one with `time`.")
        span, periods = float(np.ptp(survey.sample.coordinate(time))), _periods(survey, time)
        longest = float(self.longest or min(max(periods, default=span), USUAL_SHARE * span))
        shortest = float(self.shortest or min(2 * survey.steps[time], longest / 2))
        if longest > 0.75 * span:
            raise InputError(
                f"A delay of up to {longest:g} leaves too little of a run that lasts {span:g}. "
                "Lower `longest`, or record for longer."
            )
        if shortest >= longest:
            raise InputError(
                f"The shortest delay, {shortest:g}, must be below the longest, {longest:g}. "
                "Lower `shortest` or raise `longest`."
            )
        wanted = RUNGS_PER_PERIOD * (longest - shortest) / min(periods, default=span)
        count = min(max(math.ceil(wanted), FEWEST_RUNGS), MOST_RUNGS)
        gap = (longest - shortest) / count
        # A delay has a unit, so a whole number of them means nothing: it is never rounded.
        rungs = (shortest + gap * (rung + 0.5) for rung in range(count))
        return [Constant(lag, shortest, longest, gap, unit=0) for lag in rungs]


def _periods(survey: Survey, time: str) -> list[float]:
    """For each field that changes, the period of a sine with its spread and its speed."""
    periods = []
    for name in survey.domain.fields:
        spread = survey.sample.field(Field(name)).std()
        speed = np.sqrt(np.mean(survey.sample.field(Field(name, (time,))) ** 2))
        if spread > 0 and speed > 0:
            periods.append(float(2 * math.pi * spread / speed))
    return periods


def _can_delay(factor: Factor) -> bool:
    """A formula can name a field at another time, but not a derivative."""
    return factor.is_pointwise and bool(factor.fields) and not factor.order
