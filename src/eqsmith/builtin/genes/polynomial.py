"""Fields, derivatives and coordinates. Their powers arise as repeated factors."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from eqsmith.model import Call, Coordinate, Factor, Field
from eqsmith.model.expression import ONE
from eqsmith.plugin.contracts import Survey


@dataclass(frozen=True)
class Fields:
    name: str = "fields"

    def factors(self, survey: Survey) -> Iterator[Factor]:
        return (Factor(Field(name)) for name in survey.domain.fields)


@dataclass(frozen=True)
class Derivatives:
    """Derivatives up to the given orders. Mixed ones of high order wait for a wider search."""

    name: str = "derivatives"
    space_order: int = 4
    time_order: int = 1
    mixed: bool = True

    def factors(self, survey: Survey) -> Iterator[Factor]:
        domain = survey.domain
        first, *others = domain.axes
        orders = range(1, self.space_order + 1 + (2 if survey.width else 0))
        for name in domain.fields:
            for order in range(1, self.time_order + 1):
                yield Factor(domain.derivative(name, *[first] * order))
            for order in orders:
                for axes in itertools.combinations_with_replacement(others, order):
                    is_pure = len(set(axes)) == 1
                    is_even = all(axes.count(axis) % 2 == 0 for axis in axes)
                    is_common = order <= 2 or (survey.width and (order == 3 or is_even))
                    if is_pure or (self.mixed and is_common and order <= self.space_order):
                        yield Factor(domain.derivative(name, *axes), 0.4 * max(order - 4, 0))
            if self.mixed and (survey.width or domain.time is None):
                for axis, order, rate in itertools.product(others, (1, 2), (1, 2)):
                    yield Factor(domain.derivative(name, *[first] * rate, *[axis] * order), 0.2)


@dataclass(frozen=True)
class Coordinates:
    """Each coordinate, and its inverse where the axis does not reach zero."""

    name: str = "coordinates"
    width: int = 1

    def factors(self, survey: Survey) -> Iterator[Factor]:
        if survey.width < self.width:
            return
        for axis in survey.domain.axes:
            cost = 0.7 if axis == survey.domain.time else 0.4
            yield Factor(Coordinate(axis), cost)
            low, high = survey.ranges[axis]
            if low * high > 0:
                yield Factor(Call("/", (ONE, Coordinate(axis))), cost + 0.1)
