"""The formulas that an unknown function is made of, and models that hold them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal, cast

import numpy as np

from eqsmith.model.calculus import HALF, TWO, derivative, minus, over, plus, times
from eqsmith.model.curves import Curve, is_curve, stands_for
from eqsmith.model.equation import Equation
from eqsmith.model.estimate import Estimate
from eqsmith.model.expression import (
    ONE,
    ZERO,
    Call,
    Coordinate,
    Expression,
    Field,
    Number,
    Operation,
    Symbol,
    call,
    opened,
    rebuilt,
)
from eqsmith.model.model import Law, Model, Parameter
from eqsmith.model.monomials import bound, monomials
from eqsmith.model.numeric import Array, evaluate

MARGIN = 0.05  # of a span: at either end, where data say least


@dataclass(frozen=True)
class Span:
    """An argument, with its range in the data and the distance between its values."""

    argument: Coordinate | Field
    low: float
    high: float
    step: float

    @property
    def count(self) -> int:
        return round((self.high - self.low) / self.step) + 1


@dataclass(frozen=True)
class Basis:
    """A smooth one holds its end values beyond the span, a level one already near its ends, and a
    periodic one repeats. A step goes from one value to another within about a sample. Fewer
    elements are the first of more."""

    span: Span
    kind: Literal["smooth", "level", "periodic", "step"]
    size: int
    moment: float = 0.0  # of a step

    @cached_property
    def elements(self) -> list[Expression]:
        return self._elements(Number(self.moment))

    def _elements(self, moment: Expression) -> list[Expression]:
        span, width = self.span, self.span.high - self.span.low
        if self.kind == "step":
            rise = call("tanh", over(minus(span.argument, moment), Number(span.step / 2)))
            return [side(HALF, times(HALF, rise)) for side in (minus, plus)]
        if self.kind == "periodic":
            offset = minus(span.argument, Number(span.low))
            rates = (Number(2 * math.pi * k / (width + span.step)) for k in range(1, self.size))
            waves = [call(wave, times(rate, offset)) for rate in rates for wave in ("cos", "sin")]
            return [ONE, *waves][: self.size]
        margin = MARGIN * width * (self.kind == "level")
        inside = over(minus(span.argument, Number(span.low + margin)), Number(width - 2 * margin))
        share = call("Min", call("Max", inside, ZERO), ONE)
        # Cosines alone are flat at both ends; the two powers free the slopes there.
        waves = [call("cos", times(Number(math.pi * k), share)) for k in range(1, self.size)]
        powers = [] if margin else [share, call("**", share, TWO)]
        return [ONE, *powers, *waves][: self.size]

    def curve(self, name: str, weights: Sequence[float]) -> tuple[Curve, list[Parameter]]:
        span, is_step = self.span, self.kind == "step"
        labels = ("before", "after") if is_step else range(self.size)
        names, moment = [f"{name}_{label}" for label in labels], f"{name}_time"
        scale = float(np.nan_to_num(np.abs(weights)).max()) or 1.0
        own = [Parameter(n, float(w), scale=scale) for n, w in zip(names, weights, strict=True)]
        own += [Parameter(moment, self.moment, span.low, span.high, span.step)] * is_step
        formula = plus(*map(times, map(Symbol, names), self._elements(Symbol(moment)), strict=True))
        unnamed = () if is_step else tuple(names)
        return Curve(name, span.argument, span.low, span.high, formula, unnamed), own


def slope(formula: Expression, argument: Expression, order: int) -> Expression:
    for _ in range(order):
        formula = derivative(formula, argument)
    return formula


def stand_ins(model: Model) -> Iterator[tuple[Call, str, int]]:
    """Each with its function's name and its order of derivative."""
    for node in model.nodes:
        if found := stands_for(node):
            yield cast(Call, node), *found


def filled(model: Model, chosen: Mapping[str, tuple[Basis, Sequence[float]]]) -> Model:
    """With a basis and its weights in place of each stand-in."""
    made = {name: basis.curve(name, weights) for name, (basis, weights) in chosen.items()}
    curves = {name: curve for name, (curve, _) in made.items()}
    own = tuple(parameter for _, parameters in made.values() for parameter in parameters)
    whole = replace(model, parameters=model.parameters + own, curves=tuple(curves.values()))
    return _changed(whole, lambda node: shown(node, curves))


def shown(node: Expression, curves: Mapping[str, Curve]) -> Expression | None:
    """What takes the place of a stand-in. None for any other node."""
    if not (found := stands_for(node)):
        return None
    curve, order = curves[found[0]], found[1]
    formula = slope(curve.formula, curve.argument, order)
    written = Call(curve.name, (curve.argument,))
    if order:
        written = Call("diff", (written, *[curve.argument] * order))
    return Operation("+", (formula, ZERO), written)


def written_out(model: Model) -> Model:
    """With a term for each element, which is how the likelihoods fit it fastest."""

    def parts(coefficient: Expression, factors: Sequence[Expression]) -> Iterator[Expression]:
        first, *rest = sorted(factors, key=is_curve, reverse=True) or [ONE]
        for weight, own in monomials(opened(first)) if is_curve(first) else [(ONE, (first,))]:
            yield times(coefficient, weight, *own, *map(opened, rest))

    def out(law: Law) -> Law:
        return Law(law.target, plus(*(part for m in law.monomials for part in parts(*m))))

    return replace(model, laws=tuple(map(out, model.laws))) if model.curves else model


def named_equations(estimate: Estimate) -> tuple[Equation, ...]:
    """The equations with numbers, in which each function keeps its name."""
    values = dict(zip(estimate.model.names, estimate.model.values, strict=True))

    def with_numbers(node: Expression) -> Expression | None:
        if isinstance(node, Operation) and is_curve(node):
            return replace(node, arguments=tuple(bound(a, values) for a in node.arguments))
        return None

    return replace(estimate, model=_changed(estimate.model, with_numbers)).equations()


def sampled(estimate: Estimate, curve: Curve, count: int = 201) -> tuple[Array, Array, Array]:
    """Points across the data's range, the values there, and half the width of their 95% band."""
    model, points = estimate.model, np.linspace(curve.low, curve.high, count)
    values = dict(zip(model.names, model.values, strict=True))
    formulas = [curve.formula, *(derivative(curve.formula, Symbol(name)) for name in values)]
    middle, *slopes = (values_at(bound(formula, values), points) for formula in formulas)
    variance = np.einsum("ip,ij,jp->p", slopes, estimate.covariance, slopes)
    return points, middle, estimate.reach * np.sqrt(variance.clip(0))


def values_at(formula: Expression, points: Array) -> Array:
    """Of a formula in one argument."""
    line: Any = SimpleNamespace(field=lambda _: points, coordinate=lambda _: points)
    return np.broadcast_to(evaluate(formula, line), points.shape)


def replaced(node: Expression, change: Callable[[Expression], Expression | None]) -> Expression:
    """``change`` gives None for the nodes that it leaves alone."""
    if (other := change(node)) is not None:
        return other
    if not isinstance(node, Call):
        return node
    return rebuilt(node, *(replaced(argument, change) for argument in node.arguments))


def _changed(model: Model, change: Callable[[Expression], Expression | None]) -> Model:
    laws = (Law(law.target, replaced(law.right, change)) for law in model.laws)
    return replace(model, laws=tuple(laws))
