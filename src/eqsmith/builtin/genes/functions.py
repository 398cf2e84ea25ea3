"""Functions of the fields and coordinates, offered only once polynomials have failed.

Those with constants are where a search starts from. Evolution goes on with the primitives.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eqsmith.model import Call, Constant, Coordinate, Expression, Factor, Field, Number
from eqsmith.model.expression import ONE, QUARTER_TURN, negated
from eqsmith.plugin.contracts import Survey
from eqsmith.plugin.primitive import (
    ABS,
    COS,
    EXP,
    LOG,
    RAMP,
    RECIPROCAL,
    ROOT,
    SATURATION,
    SIGMOID,
    SIN,
    TANH,
    Primitive,
)


def _of(name: str, *arguments: Expression) -> Call:
    return Call(name, arguments)


def _fields(survey: Survey) -> Iterator[tuple[Field, float, float]]:
    """Each field with its range."""
    for name in survey.domain.fields:
        low, high = survey.ranges[Field(name)]
        if high > low:
            yield Field(name), low, high


def _is_positive(low: float, high: float) -> bool:
    return low > 1e-4 * high


def _may_be_angle(survey: Survey, field: Field, low: float, high: float) -> bool:
    """Over a tiny range a sine is a polynomial's twin; sampled in great strides, it is noise."""
    strides = np.abs(np.diff(survey.sample.field(field), axis=0))
    return high - low > 0.8 and bool(np.quantile(strides, 0.9) < 1.5)


def _wave(survey: Survey, axis: str, rate: float, phase: float) -> Call:
    """A sine whose phase, in the middle of the axis, is ``phase``."""
    low, high = survey.ranges[axis]
    frequency = Constant(rate, 0.5 / (high - low), 2 / survey.steps[axis], 1 / (high - low))
    at_zero = (phase - rate * (low + high) / 2 + math.pi / 4) % math.pi - math.pi / 4
    offset = Constant(at_zero, unit=QUARTER_TURN)
    return _of("sin", _of("+", _of("*", frequency, Coordinate(axis)), offset))


@dataclass(frozen=True)
class Trigonometric:
    """``sin(u)``, ``cos(u)``, ``sin(u - v)``, ``tan(u)`` and ``sin(k*u + p)``."""

    name: str = "trigonometric"

    def primitives(self) -> tuple[Primitive, ...]:
        return SIN, COS

    def factors(self, survey: Survey) -> Iterator[Factor]:
        if not survey.width:
            return
        angles = [entry for entry in _fields(survey) if _may_be_angle(survey, *entry)]
        for (field, _, _), name in itertools.product(angles, ("sin", "cos")):
            yield Factor(_of(name, field), 0.75)
        for (first, *_), (second, *_) in itertools.combinations(angles, 2):
            for name in ("sin", "cos"):
                yield Factor(_of(name, _of("+", first, negated(second))), 0.8)
        if survey.width < 2:
            return
        for field, low, high in angles:
            if low // math.pi == high // math.pi:
                yield Factor(_of("cot", field), 1.0)
            if (low + QUARTER_TURN) // math.pi == (high + QUARTER_TURN) // math.pi:
                yield Factor(_of("tan", field), 1.0)
        for field, low, high in _fields(survey):
            for turn in np.arange(2, 10 if len(survey.domain.axes) > 1 else 16, 1.0):
                rate = Constant(turn / (high - low), *np.array([1, 100, 1]) / (high - low))
                for name in ("sin", "cos"):
                    yield Factor(_of(name, _of("*", rate, field)), 0.9)


@dataclass(frozen=True)
class Forcing:
    """``sin(w*t + p)`` along any axis, near the frequencies that the data suggest."""

    name: str = "forcing"

    def factors(self, survey: Survey) -> Iterator[Factor]:
        if not survey.width:
            return
        is_series = len(survey.domain.axes) == 1
        phases = np.arange(3) * math.pi / 3 if is_series else (0, QUARTER_TURN)
        for axis in survey.domain.axes:
            rates = list(
                survey.frequencies(axis)[: (3 if is_series else 2) * (2 * survey.width - 1)]
            )
            if axis != survey.domain.axes[0]:  # what fits the box, as a periodic problem needs
                low, high = survey.ranges[axis]
                lowest = 2 * math.pi / (high - low + survey.steps[axis])
                rates += [n * lowest for n in range(1, 2 * survey.width + 1)]
            for rate, phase in itertools.product(rates, phases):
                yield Factor(_wave(survey, axis, rate, phase), 0.2)


@dataclass(frozen=True)
class Exponential:
    """``log(u)``, ``exp(k*u)``, ``exp(k*t)`` and sigmoids."""

    name: str = "exponential"

    def primitives(self) -> tuple[Primitive, ...]:
        return EXP, LOG, TANH, SIGMOID

    def factors(self, survey: Survey) -> Iterator[Factor]:
        for field, low, high in _fields(survey) if survey.width else ():
            if _is_positive(low, high):
                yield Factor(_of("log", field), 0.8)
            if survey.width < 2:
                continue
            yield from self._growth(field, low, high)
            span = high - low
            for steepness in (2, 6):
                rate = Constant(steepness / span, 0.7 / span, 100 / span, 1 / span)
                yield Factor(_of("tanh", _of("*", rate, field)), 1.0)
            for steepness, share in itertools.product((4, 10), (0.25, 0.5, 0.75)):
                rate = Constant(steepness / span, 1 / span, 200 / span, 1 / span)
                middle = Constant(-low - share * span, -high - span, span - low, span, unit=0)
                growth = _of("exp", _of("*", rate, _of("+", field, middle)))
                yield Factor(_of("/", ONE, _of("+", ONE, growth)), 0.8)
        for axis in survey.domain.axes if survey.width == 2 else ():
            yield from self._growth(Coordinate(axis), *survey.ranges[axis], cost=1.3)

    def _growth(
        self, argument: Expression, low: float, high: float, cost: float = 0.8
    ) -> Iterator[Factor]:
        span, most = high - low, 200 / max(abs(low), abs(high))
        for folds in (-10, -6, -4, -2.5, -1.2, 1.2, 2.5, 4, 6, 10):
            if abs(folds) / span < most:
                bounds = sorted(math.copysign(bound, folds) for bound in (0.1 / span, most))
                rate = Constant(folds / span, bounds[0], bounds[1], 1 / span)
                yield Factor(_of("exp", _of("*", rate, argument)), cost)


@dataclass(frozen=True)
class Powers:
    """``1/u``, ``sqrt(u)``, ``u**p``, and for what changes sign, ``Abs(u)`` and ``sign(u)``."""

    name: str = "powers"

    def primitives(self) -> tuple[Primitive, ...]:
        return ROOT, ABS, RAMP, SATURATION

    def factors(self, survey: Survey) -> Iterator[Factor]:
        for variable in survey.variables if survey.width else ():
            low, high = survey.ranges[variable]
            if low < -0.05 * high and high > -0.05 * low:
                yield Factor(_of("Abs", variable), 0.4 if variable.axes else 0.7)
                if variable.axes:
                    yield Factor(_of("sign", variable), 0.6)
            elif _is_positive(low, high) or _is_positive(-high, -low):
                yield Factor(_of("/", ONE, variable), 0.6)
            if _is_positive(low, high) and not variable.axes:
                yield Factor(_of("sqrt", variable), 0.8)
                for power in (-1.5, -0.5, 0.7, 1.5, 2.5) if survey.width == 2 else ():
                    yield Factor(_of("**", variable, Constant(power, -8, 8)), 0.8)


@dataclass(frozen=True)
class Rational:
    """Saturation, ``1/(K + u)``, and Hill functions, ``1/(K + u**n)``."""

    name: str = "rational"

    def primitives(self) -> tuple[Primitive, ...]:
        return (RECIPROCAL,)

    def factors(self, survey: Survey) -> Iterator[Factor]:
        for field, low, high in _fields(survey) if survey.width else ():
            size = max(abs(low), abs(high))
            is_amount = low > -0.1 * high  # noise may take a concentration a little below zero
            for share in (0.01, 0.03, 0.08, 0.2, 0.5, 1.2) if is_amount else ():
                least = max(-low, 0) * 1.05 + 1e-4 * size
                half = Constant(least + share * size, least, 8 * size, share * size)
                yield Factor(_of("/", ONE, _of("+", half, field)), 0.4)
            if survey.width < 2:
                continue
            for power, share in itertools.product(
                (2, 3, 4, 5), (0.03, 0.08, 0.16, 0.28, 0.45, 0.8)
            ):
                if is_amount or power % 2 == 0:
                    level = (share * size) ** power
                    half = Constant(level, (0.003 * size) ** power, (5 * size) ** power, level)
                    below = _of("+", half, _of("**", field, Number(power)))
                    yield Factor(_of("/", ONE, below), 0.3 + 0.15 * power)
