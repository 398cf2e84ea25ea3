"""Digests that are the same in every process, to tell one search from another."""

import dataclasses
import hashlib
import sys
import types
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

from eqsmith.data.observations import Observations, Run
from eqsmith.evaluation.blocks import Mapper, cropped, loaded, mapper_for, tiles
from eqsmith.evaluation.patches import LARGEST_BLOCK

PLAIN = (type(None), bool, int, float, complex, str, bytes)


def digest_of_data(observations: Observations, mapper: Mapper) -> str:
    """Every value counts, but not how the values are stored or chunked."""
    runs = observations.runs
    blocks = [cropped(run, tile) for run in runs for tile in tiles(run.shape, LARGEST_BLOCK)]
    return digest([observations.domain, *mapper_for(blocks, mapper)(_digest_of_block, blocks)])


def _digest_of_block(block: Run) -> str:
    return digest(loaded(block))


def digest(value: Any) -> str:
    """Objects count by their class and state, and functions by their code.

    A pickle would not do: its bytes depend on the order of sets and on which strings are shared.
    """
    return _digest(value, ())


def _digest(value: Any, above: tuple[int, ...]) -> str:
    total = hashlib.sha256(type(value).__qualname__.encode())
    if isinstance(value, PLAIN) or value is Ellipsis:
        total.update(repr(value).encode())
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        total.update(f"{value.dtype} {value.shape}".encode() + value.tobytes())
    elif id(value) not in above:
        parts = [_digest(part, (*above, id(value))) for part in _parts(value)]
        total.update("".join(sorted(parts) if isinstance(value, Set) else parts).encode())
    return total.hexdigest()


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | Set):
        yield from value
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, types.ModuleType):
        yield value.__name__
    elif isinstance(value, types.CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, type | types.FunctionType):
        yield from _definition(value)
    elif dataclasses.is_dataclass(value):
        yield type(value)
        yield from (getattr(value, field.name, None) for field in dataclasses.fields(value))
    else:
        yield type(value)
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # a lock or an open file, which holds no parameter
            yield getattr(value, "__name__", None)
        else:
            yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


def _definition(value: Any) -> Iterator[Any]:
    """A library's classes and functions go by name. A script's may change between runs."""
    yield value.__qualname__
    package = str(value.__module__).partition(".")[0]
    file = getattr(sys.modules.get(value.__module__), "__file__", None) or ""
    is_library = package in ("eqsmith", *sys.stdlib_module_names) or "site-packages" in file
    if isinstance(value, type):
        if not is_library:
            yield value.__bases__
            yield {
                name: member
                for name, member in vars(value).items()
                if not name.startswith(("__", "_abc")) or name == "__call__"
            }
    elif not is_library or "<locals>" in value.__qualname__:
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        cells = (cell.cell_contents for cell in value.__closure__ or ())
        named = (value.__globals__.get(name) for name in _names(value.__code__))
        yield from cells
        yield from (v for v in named if isinstance(v, (*PLAIN, tuple, types.FunctionType)))


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _names(inner)
