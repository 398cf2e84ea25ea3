"""Values to JSON-ready structures and back.

Decoding builds only what the caller's annotation names, so the data cannot choose code to run.
"""

import base64
import dataclasses
import math
import reprlib
from collections.abc import Mapping
from enum import Enum
from functools import cache
from types import NoneType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model.domain import Domain
from eqsmith.model.equation import Equation
from eqsmith.model.expression import Applied, Call, Coordinate, Expression, Field, FieldAt, Number
from eqsmith.model.factor import Factor
from eqsmith.model.geometry import CARTESIAN, SCALES, Geometry
from eqsmith.model.limits import check_limits
from eqsmith.model.model import Law
from eqsmith.model.nonlocal_operators import on_domain
from eqsmith.model.numeric import BINARY_FUNCTIONS, FUNCTIONS, OPERATORS, Array

NOT_FINITE = ("nan", "inf", "-inf")  # strict JSON has no such numbers, so they go as text
STORED_FLOAT = np.dtype("<f8")
_annotations = cache(get_type_hints)


def _saved(kind: Any) -> list[dataclasses.Field[Any]]:
    return [f for f in dataclasses.fields(kind) if f.metadata.get("is_saved", True)]


def encode(value: object) -> Any:
    """An expression, factor, term or equation, or dataclasses, collections and arrays of them."""
    if isinstance(value, Factor):  # a plugin's subclass keeps its formula, and none of its code
        value = Factor(value.expression, value.cost)
    if dataclasses.is_dataclass(value):
        tag = {"kind": type(value).__name__} if isinstance(value, Expression) else {}
        return tag | {f.name: encode(getattr(value, f.name)) for f in _saved(value)}
    match value:
        case Enum():
            return value.value
        case np.ndarray():
            packed = base64.b64encode(value.astype(STORED_FLOAT).tobytes()).decode()
            return {"shape": list(value.shape), "float64": packed}
        case np.generic():
            return encode(value.item())
        case float() if not math.isfinite(value):
            return str(value)
        case Mapping():
            return {key: encode(item) for key, item in value.items()}
        case tuple() | list():
            return [encode(item) for item in value]
    return value


def decode(kind: Any, data: object, domain: Domain | None = None) -> Any:
    """The value of type ``kind``, such as ``tuple[Term, ...]``, that ``data`` encodes.

    With a ``domain``, formulas may use only its fields and axes.
    """
    try:
        return _decoded(kind, data, domain, getattr(kind, "__name__", "value").lower())
    except RecursionError:
        raise InputError("A formula is nested too deeply.") from None


def _decoded(kind: Any, data: object, domain: Domain | None, where: str) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if kind == Array:
        return _array(data, where)
    if origin is Union:
        return _decoded(_chosen(parts, data), data, domain, where)
    if origin is tuple and isinstance(data, list):
        kinds = [parts[0]] * len(data) if parts[-1] is ... else parts
        if len(kinds) == len(data):
            pairs = enumerate(zip(kinds, data, strict=True))
            return tuple(_decoded(k, item, domain, f"{where}[{i}]") for i, (k, item) in pairs)
    elif origin in (Mapping, dict) and isinstance(data, dict):
        return {key: _decoded(parts[1], v, domain, f"{where}[{key!r}]") for key, v in data.items()}
    elif dataclasses.is_dataclass(kind) and isinstance(data, dict):
        return _instance(kind, data, domain, where)
    elif kind is float:
        if type(data) is float or data in NOT_FINITE or (type(data) is int and abs(data) < 1e308):
            return float(data)
    elif isinstance(kind, type) and issubclass(kind, Enum):
        if data in [member.value for member in kind]:
            return kind(data)
    elif kind in (str, int, bool, NoneType) and type(data) is kind:
        return data
    raise InputError(f"{where} cannot be {reprlib.repr(data)}.")


def _chosen(kinds: tuple[Any, ...], data: object) -> Any:
    """The member of a union that the data name or are, or else the only one that is not None."""
    name = data.get("kind") if isinstance(data, dict) else type(data).__name__
    fallback = kinds[0] if kinds[1:] == (NoneType,) else None
    return next((kind for kind in kinds if kind.__name__ == name), fallback)


def _instance(kind: Any, data: dict[str, object], domain: Domain | None, where: str) -> Any:
    values = {}
    for field in _saved(kind):
        if field.name in data:
            wanted = _annotations(kind)[field.name]
            values[field.name] = _decoded(wanted, data[field.name], domain, f"{where}.{field.name}")
        elif field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            raise InputError(f"{where} lacks {field.name!r}.")
    value = kind(**values)
    if not (_well_formed(value) and (domain is None or _belongs(value, domain))):
        raise InputError(f"{where} is not a valid {kind.__name__}.")
    if isinstance(value, Field) and domain:
        return domain.derivative(value.name, *value.axes)  # the domain knows which axis is time
    if isinstance(value, Applied) and domain:
        return on_domain(value, domain)
    if isinstance(value, Factor | Law):
        check_limits(value.expression if isinstance(value, Factor) else value.right)
    return value


def _well_formed(value: object) -> bool:
    match value:
        case Call(name, arguments) if name in OPERATORS or name in FUNCTIONS:
            return len(arguments) == (2 if name in OPERATORS or name in BINARY_FUNCTIONS else 1)
        case Call(name):
            return name.isidentifier()
        case Number(number):
            return math.isfinite(number)
        case Equation(_, terms, coefficients, uncertainties):
            return len(coefficients) == len(terms) and len(uncertainties) in (0, len(terms))
        case Geometry(kind, axes):
            return kind == CARTESIAN or len(axes) == len(SCALES.get(kind, ())) - 1
        case Domain(fields, _, space, inputs):
            sizes = {len(vector.components) for vector in value.vectors}
            if sizes - {len(space)} or sorted(value.frame) != sorted(space):
                return False
            names = (*fields, *value.axes)
            distinct = len(set(names)) == len(names)
            return bool(fields and value.axes) and distinct and set(inputs) <= set(fields)
    return True


def _belongs(value: object, domain: Domain) -> bool:
    match value:
        case Field(name, axes):
            return name in domain.names and set(axes) <= set(domain.axes)
        case FieldAt(name, arguments):
            return name in domain.fields and len(arguments) == len(domain.axes)
        case Coordinate(name):
            return name in domain.axes
    return True


def _array(data: Any, where: str) -> Array:
    try:
        packed = base64.b64decode(data["float64"], validate=True)
        return np.frombuffer(packed, STORED_FLOAT).reshape(data["shape"]).astype(float)
    except KeyError, TypeError, ValueError:
        raise InputError(f"{where} is not a whole array.") from None
