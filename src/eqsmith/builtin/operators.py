"""Vector calculus on orthogonal axes, straight or curvilinear."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from eqsmith.errors import InputError
from eqsmith.model import Coordinate, Expression
from eqsmith.model.calculus import minus, over, plus, times
from eqsmith.model.expression import ONE, ZERO, Direction, negated
from eqsmith.model.notation import text
from eqsmith.model.space import Operator, Space
from eqsmith.model.vectors import is_vector


@dataclass(frozen=True)
class Defined:
    name: str
    apply: Callable[..., Expression]
    latex: str | None = None


def diff(space: Space, formula: Expression, first: Expression, *others: Expression) -> Expression:
    for axis in (first, *others):
        formula = space.derivative(formula, _axis(axis, space.domain.axes))
    return formula


def unit(space: Space, axis: Expression) -> Expression:
    return Direction(_axis(axis, space.axes))


def grad(space: Space, scalar: Expression) -> Expression:
    return space.vector(_slope(space, space.scalar(scalar), i) for i in _indices(space))


def div(space: Space, vector: Expression) -> Expression:
    parts = space.components(vector)
    return plus(
        *(_slope(space, parts[i], i) for i in _indices(space)),
        *(times(part, _spread(space, j, i)) for i, part in enumerate(parts) for j in _all(space)),
    )


def curl(space: Space, formula: Expression) -> Expression:
    """In a plane, a vector's curl is a scalar and a scalar's is a vector."""
    parts = _in_three_dimensions(space, formula, "curl")

    def turn(i: int, j: int) -> Expression:
        if i == len(space.axes):
            return ZERO
        return plus(_slope(space, parts[j], i), times(parts[j], _spread(space, j, i)))

    turned = [minus(turn(i, j), turn(j, i)) for i, j in ((1, 2), (2, 0), (0, 1))]
    return _from_three_dimensions(space, turned, is_vector(formula))


def laplacian(space: Space, formula: Expression) -> Expression:
    if not is_vector(formula):
        return div(space, grad(space, formula))
    if {*space.scales, space.depth} == {ONE}:
        return space.vector(laplacian(space, part) for part in space.components(formula))
    swirl = curl(space, curl(space, formula)) if len(space.axes) > 1 else ZERO
    return minus(grad(space, div(space, formula)), swirl)


def dot(space: Space, left: Expression, right: Expression) -> Expression:
    return plus(*map(times, space.components(left), space.components(right), strict=True))


def cross(space: Space, left: Expression, right: Expression) -> Expression:
    """In a plane a scalar stands for a vector across it, so ``cross(f, U)`` is Coriolis's term."""
    a, b = (_in_three_dimensions(space, side, "cross") for side in (left, right))
    parts = [minus(times(a[i], b[j]), times(a[j], b[i])) for i, j in ((1, 2), (2, 0), (0, 1))]
    return _from_three_dimensions(space, parts, is_vector(left) and is_vector(right))


def perp(space: Space, vector: Expression) -> Expression:
    """A vector in a plane, turned a quarter of a turn from the first axis to the second."""
    if len(space.axes) != 2:
        raise InputError("perp needs two space axes. In three, write cross(unit(z), U).")
    first, second = space.components(vector)
    return space.vector([negated(second), first])


def advect(space: Space, velocity: Expression, carried: Expression) -> Expression:
    """The derivative of a scalar or a vector along a velocity."""
    if not is_vector(carried):
        return dot(space, velocity, grad(space, carried))
    speeds, parts = space.components(velocity), space.components(carried)
    rates = [advect(space, velocity, part) for part in parts]
    for i, j in itertools.permutations(_indices(space), 2):  # the directions themselves turn
        turn = minus(times(speeds[i], _spread(space, i, j)), times(speeds[j], _spread(space, j, i)))
        rates[i] = plus(rates[i], times(parts[j], turn))
    return space.vector(rates)


def _axis(given: Expression, axes: tuple[str, ...]) -> str:
    if type(given) is not Coordinate or given.name not in axes:
        raise InputError(f"{text(given)} is not one of the axes {', '.join(axes)}.")
    return given.name


def _indices(space: Space) -> range:
    if not space.axes:
        raise InputError("Operators such as grad need a space axis, and the data have none.")
    return range(len(space.axes))


def _all(space: Space) -> range:
    return range(len(space.axes) + 1)


def _slope(space: Space, formula: Expression, index: int) -> Expression:
    """Per unit of length."""
    return over(space.derivative(formula, space.axes[index]), space.scales[index])


def _spread(space: Space, across: int, along: int) -> Expression:
    """How fast a cell widens in one direction, relatively, per unit of length along another."""
    scale = [*space.scales, space.depth][across]
    return over(_slope(space, scale, along), scale)


def _in_three_dimensions(space: Space, formula: Expression, name: str) -> list[Expression]:
    if len(space.axes) == 3:
        return space.components(formula)
    if len(space.axes) != 2:
        raise InputError(f"{name} needs two or three space axes.")
    return [*space.components(formula), ZERO] if is_vector(formula) else [ZERO, ZERO, formula]


def _from_three_dimensions(space: Space, parts: list[Expression], is_across: bool) -> Expression:
    if len(space.axes) == 2 and is_across:
        return parts[2]
    return space.vector(parts[: len(space.axes)])


OPERATORS: list[Operator] = [
    Defined("diff", diff),
    Defined("unit", unit),
    Defined("grad", grad, r"\nabla #1"),
    Defined("div", div, r"\nabla \cdot #1"),
    Defined("curl", curl, r"\nabla \times #1"),
    Defined("laplacian", laplacian, r"\nabla^{2} #1"),
    Defined("dot", dot, r"#1 \cdot #2"),
    Defined("cross", cross, r"#1 \times #2"),
    Defined("perp", perp, r"{#1}^{\perp}"),
    Defined("advect", advect, r"\left(#1 \cdot \nabla\right) #2"),
]
