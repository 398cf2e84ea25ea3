"""Maps: laws that give the next sample, ``x(t + 1)``, from the present and earlier ones."""

from collections.abc import Iterable

from eqsmith.errors import InputError
from eqsmith.model.calculus import plus
from eqsmith.model.expression import Call, Coordinate, Expression, Field, FieldAt, Number, walk
from eqsmith.model.model import Law, Model
from eqsmith.model.notation import text

SLACK = 0.15  # of a step: months differ by less


def is_map(model: Model) -> bool:
    return any(isinstance(law.target, FieldAt) for law in model.laws)


def shifted(name: str, time: str, offset: float) -> FieldAt:
    return FieldAt(name, (plus(Coordinate(time), Number(float(f"{offset:.6g}"))),))


def offset_of(read: Expression) -> float:
    match read:
        case FieldAt(_, (Call("+", (Coordinate(), Number(offset))),)):
            return offset
        case FieldAt(_, (Call("+", (Number(offset), Coordinate())),)):
            return offset
    raise InputError(
        f"A map cannot hold {text(read)}. It gives a field one step later, as in x(t + 1), from "
        "the fields now and whole steps earlier, as in x and x(t - 2)."
    )


def step_of(laws: Iterable[Law]) -> float:
    steps = {offset_of(law.target) for law in laws}
    if len(steps) > 1 or min(steps) <= 0:
        raise InputError("Every left side of a map must be its field one step later: x(t + 1).")
    return steps.pop()


def lag_of(read: FieldAt, step: float) -> int:
    """How many steps earlier the field is read."""
    lag = -offset_of(read) / step
    if abs(lag - round(lag)) > SLACK:
        raise InputError(f"{text(read)} falls between the samples, which are {step:.6g} apart.")
    return round(lag)


def depth_of(formulas: Iterable[Expression], step: float) -> int:
    """How many samples the right sides of a map span."""
    lags = [0]
    for node in (node for formula in formulas for node in walk(formula)):
        if isinstance(node, Field) and node.axes:
            raise InputError(f"A map has no derivatives, so it cannot hold {text(node)}.")
        if isinstance(node, FieldAt):
            lags.append(lag_of(node, step))
            if lags[-1] < 0:
                raise InputError(f"The right side of a map cannot look ahead to {text(node)}.")
    return 1 + max(lags)


def earlier(name: str, lag: int) -> Field:
    """A name for an earlier sample, so that a map's formulas are pointwise."""
    return Field(f"{name}[{-lag}]" if lag else name)


def pointwise(formula: Expression, step: float) -> Expression:
    if isinstance(formula, Call):
        return Call(formula.name, tuple(pointwise(part, step) for part in formula.arguments))
    return earlier(formula.name, lag_of(formula, step)) if isinstance(formula, FieldAt) else formula
