"""How large each unknown should be, for the parts of each equation to matter alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from eqsmith.likelihood.simulated.record import Record
from eqsmith.model import Array, Call, Constant, Coordinate, Expression, Field, FieldAt, Model
from eqsmith.model.expression import ZERO, Number, Symbol, walk

FAINT = 0.01  # the weight of a first guess, beside that of a balance


@dataclass(frozen=True)
class Magnitudes:
    sizes: Mapping[str, float]  # of each parameter and hidden field
    delays: frozenset[str]  # the parameters that shift a field in time
    frequencies: frozenset[str]  # and those that multiply the time within a sine


@lru_cache(maxsize=64)
def field_size(record: Record, field: Field) -> float:
    """A derivative's size follows from the field's spread, and not from its offset."""
    values = record.pooled[field.name]
    size = float(values.std() if field.axes else np.sqrt(np.mean(values**2)))
    return (size or 1.0) / math.prod(_length(record, axis) for axis in field.axes)


def _length(record: Record, axis: str) -> float:
    """Over which a field changes by its spread."""
    if axis == record.domain.axes[0]:
        return record.pace
    run, index = record.given[0], record.domain.axes.index(axis)
    slopes = np.gradient(run.fields[record.domain.modelled[0]], run.axes[axis], axis=index)
    return float(record.spreads[0] / (np.sqrt(np.nanmean(slopes**2)) + 1e-300))


def magnitudes(model: Model, record: Record) -> Magnitudes:
    """By least squares on logarithms: summands are alike, and a function's argument is near 1."""
    names = [*model.names, *model.hidden]
    units = dict(zip(names, np.eye(len(names) + 1), strict=False))
    balances: list[Array] = []

    def known(size: float) -> Array:
        return np.append(np.zeros(len(names)), math.log(abs(size) or 1.0))

    def alike(parts: list[Expression]) -> Array:
        sizes = [size(part) for part in parts if part != ZERO] or [known(1)]
        balances.extend(np.array(sizes) - (mean := np.mean(sizes, axis=0)))
        return mean

    def size(node: Expression) -> Array:
        match node:
            case Number(value) | Constant(value):
                return known(value)
            case Symbol(name):
                return units[name]
            case Coordinate(name):
                return known(record.pooled[name].std())
            case FieldAt(name):
                return size(Field(name))
            case Field(name, axes) if name in model.hidden:
                return units[name] - sum(known(_length(record, axis)) for axis in axes)
            case Field():
                return known(field_size(record, node))
            case Call("+", _):
                return alike(_summands(node))
            case Call("Max" | "Min" | "Abs", parts):
                return alike(list(parts))
            case Call("*" | "/" as name, (left, right)):
                return size(left) + (1 if name == "*" else -1) * size(right)
            case Call("**", (base, Number(power) | Constant(power))):
                return power * size(base)
            case Call("sqrt", (base,)):
                return size(base) / 2
            case Call("**", (base, exponent)):
                balances.append(size(exponent))
                return size(base)
        sizes = [size(argument) for argument in node.arguments]
        balances.extend(sizes if node.name not in ("sign", "Heaviside", "log") else ())
        return known(1)

    for law in model.laws:
        target = size(law.target)
        balances.extend([size(part) - target for part in _summands(law.right) if part != ZERO])
    shifts = [node.arguments[0] for node in model.nodes if isinstance(node, FieldAt)]
    waves = [n for n in model.nodes if isinstance(n, Call) and n.name in ("sin", "cos")]
    clock = Coordinate(record.domain.axes[0])
    turns = [part for wave in waves for part in _summands(wave.arguments[0]) if clock in walk(part)]
    delays, frequencies = _symbols(shifts), _symbols(turns)
    usual = dict.fromkeys(model.hidden, field_size(record, Field(record.domain.modelled[0])))
    balances += [FAINT * (units[name] - known(usual.get(name, 1))) for name in names]
    balances += [units[name] - known(record.pace / 2) for name in sorted(delays)]
    matrix = np.reshape(balances, (-1, len(names) + 1))
    logs = np.linalg.lstsq(matrix[:, :-1], -matrix[:, -1])[0]
    return Magnitudes(dict(zip(names, np.exp(logs).tolist(), strict=True)), delays, frequencies)


def _summands(node: Expression) -> list[Expression]:
    if isinstance(node, Call) and node.name == "+":
        return [part for argument in node.arguments for part in _summands(argument)]
    return [node]


def _symbols(parts: list[Expression]) -> frozenset[str]:
    return frozenset(node.name for part in parts for node in walk(part) if isinstance(node, Symbol))
