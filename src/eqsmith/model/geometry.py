"""Straight and curvilinear axes, by the length of a unit step along each."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from eqsmith.model.expression import ONE, Coordinate, Expression, Number, call

CARTESIAN = "cartesian"
Scale = Callable[..., Expression]


def _one(*positions: Expression) -> Expression:
    return ONE


def _radius(radius: Expression, *others: Expression) -> Expression:
    return radius


# By kind: the scale of each axis, then the product of the scales of those that the data lack.
SCALES: dict[str, tuple[Scale, ...]] = {
    "polar": (_one, _radius, _one),  # radius, angle
    "cylindrical": (_one, _radius, _one, _one),  # radius, angle, height
    "axisymmetric": (_one, _one, _radius),  # radius, height
    "spherical": (_one, _radius, lambda r, a, _: call("*", r, call("sin", a)), _one),
    "sphere": (_one, lambda polar, _: call("sin", polar), _one),  # of radius 1
    "geographic": (lambda _, latitude: call("cos", latitude), _one, _one),  # longitude first
    "disc": (_one, _radius),  # the radius alone
    "ball": (_one, lambda r: call("**", r, Number(2.0))),
}
DEGREE = Number(math.pi / 180)


@dataclass(frozen=True)
class Geometry:
    kind: str
    axes: tuple[str, ...]  # in the order that ``SCALES`` has
    degrees: tuple[str, ...] = ()  # the angles that are not in radians

    @property
    def is_curved(self) -> bool:
        return self.kind != CARTESIAN

    def scales(self) -> list[Expression]:
        """One for each axis, then one for the directions along which nothing varies."""
        if not self.is_curved:
            return [ONE] * (len(self.axes) + 1)
        units = [DEGREE if axis in self.degrees else ONE for axis in self.axes]
        positions = [call("*", u, Coordinate(a)) for u, a in zip(units, self.axes, strict=True)]
        pairs = zip([*units, ONE], SCALES[self.kind], strict=True)
        return [call("*", unit, scale(*positions)) for unit, scale in pairs]
