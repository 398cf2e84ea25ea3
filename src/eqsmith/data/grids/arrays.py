"""Named arrays whose dimensions have no names, as MATLAB, NumPy and HDF5 store them."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from eqsmith.data import limits
from eqsmith.data.grids.axes import is_monotonic
from eqsmith.data.grids.dimensions import as_fields, split_dimensions
from eqsmith.data.grids.grid import Grid
from eqsmith.data.names import SPACE_NAMES, Names, given_name, time_name, unused
from eqsmith.data.options import positions
from eqsmith.data.request import Request, listed
from eqsmith.errors import InputError


def from_arrays(stored: Mapping[str, Any], request: Request) -> list[Grid]:
    given = request.options.pairs("axes")
    names = Names([*stored, *(key for key, _ in given if key not in stored)], request)
    arrays = dict(zip(names.names, stored.values(), strict=False))
    numeric = {name: v for name, v in arrays.items() if is_numeric(v)}
    time = names.find(request.time, "time") if request.time else None
    chosen = [names.find(key, "axes") for key, _ in given]
    preferred = {time or "t", *chosen, *(names.find(key, "space") for key in request.options.space)}
    preferred |= {name for name in numeric if name.lower() in ("t", "time", "r", *SPACE_NAMES)}
    meshes = {
        name: line for name in preferred & set(numeric) if (line := _mesh_line(numeric[name]))
    }
    vectors = {name: np.asarray(v[...]) for name, v in numeric.items() if len(v.shape) == 1}
    vectors |= {name: line for name, (_, line) in meshes.items()}
    offered = names.kept(name for name in arrays if name not in meshes)
    usable = {n: numeric[n] for n in offered if n in numeric and numeric[n].dtype.kind not in "Mm"}
    if not usable:
        raise InputError(f"No field holds an array of numbers. The names are {listed(arrays)}.")
    main = max(usable, key=lambda name: (len(usable[name].shape), np.prod(usable[name].shape)))
    shape = tuple(usable[main].shape)

    if given:
        if len(given) != len(shape):
            raise InputError(
                f"{main} has the shape {shape}, but the option axes names {len(given)} axes. "
                "Name one for each dimension, in order."
            )
        dims = chosen
        for axis, (_, text), size in zip(dims, given, shape, strict=True):
            if text:
                vectors[axis] = positions(axis, text, size)
            if axis in vectors and len(vectors[axis]) != size:
                raise InputError(
                    f"{axis} has {len(vectors[axis])} values, but {main} has {size} in that place "
                    f"of its shape {shape}. Change the order in the option axes."
                )
    else:
        lines = {n: v for n, v in vectors.items() if n in preferred or is_monotonic(v)}
        known = {place: name for name, (place, _) in meshes.items()}
        dims = _matched(main, shape, lines, known, preferred, request)
    if len(set(dims)) < len(dims):
        raise InputError(f"The option axes names an axis twice: {listed(dims)}.")
    if time and time not in dims:
        raise InputError(f"The time {time} is not an axis. The axes are {listed(dims)}.")

    fields = {
        name: (own, values)
        for name, values in usable.items()
        if name not in dims and (own := _own_dims(tuple(values.shape), shape, dims))
    }
    if left_out := [name for name in offered if name not in (*fields, *dims)]:
        request.note(f"Left out {listed(left_out)}: not numbers on {listed(dims)}.")
    axes = {axis: vectors.get(axis, np.arange(n)) for axis, n in zip(dims, shape, strict=True)}
    unplaced = frozenset(dims) - set(vectors)
    grid = Grid.of(axes, fields, time or time_name(dims), names.units, unplaced=unplaced)
    for axis, size in zip(dims, shape, strict=True):
        if axis in grid.unplaced and not given and size > 1:
            if size >= limits.FEWEST_POSITIONS:
                spare = itertools.cycle(n for n in "txyz" if n not in dims)
                example = [name if name in vectors else f"{next(spare)}=0:1" for name in dims]
                raise InputError(
                    f"No array gives the {size} positions along dimension {dims.index(axis)} of "
                    f"{main} {shape}. Give every axis in order with the option axes, as in "
                    f"{','.join(example)!r}. If a dimension holds runs or fields, also name it in "
                    "the option runs or names."
                )
            grid = as_fields(grid, axis, request)
    return split_dimensions(grid, names, request)


def is_numeric(values: Any) -> bool:
    return values.dtype.kind in "biufcMm" and bool(values.shape)


def _mesh_line(values: Any) -> tuple[int, np.ndarray] | None:
    """The dimension and the positions, if the array is one of those that meshgrid makes."""
    if not isinstance(values, np.ndarray) or values.ndim < 2 or not values.size:
        return None
    for place in range(values.ndim):
        lines = np.moveaxis(values, place, -1)
        line = lines[(0,) * (values.ndim - 1)]
        if is_monotonic(line) and (lines == line).all():
            return place, line
    return None


def _matched(
    main: str,
    shape: tuple[int, ...],
    lines: dict[str, np.ndarray],
    known: dict[int, str],
    preferred: set[str],
    request: Request,
) -> list[str]:
    """The axis of each dimension, told by its length."""
    dims = dict(known)
    for size in dict.fromkeys(shape):
        places = [p for p, n in enumerate(shape) if n == size and p not in dims]
        fitting = [n for n, line in lines.items() if len(line) == size and n not in dims.values()]
        named = sorted(name for name in fitting if name in preferred)
        fitting = named if len(named) >= len(places) else fitting
        if not fitting or not places:
            continue
        twins = len(shape) > len(places) == len(fitting) and all(
            name.lower() in SPACE_NAMES and np.array_equal(lines[name], lines[fitting[0]])
            for name in fitting
        )
        if len(places) > 1 and twins:
            request.note(
                f"{listed(fitting)} have the same positions, and were taken to be in that order "
                f"in {main}. If they are not, give the order with the option axes."
            )
        elif len(places) > 1 or len(fitting) > 1:
            raise InputError(
                f"The axes of {main} {shape} cannot be told apart: {listed(fitting)} could each be "
                f"a dimension of {size} samples. Name the axes in the order of the dimensions "
                "(rows first) with the option axes, as in 'x,t'."
            )
        dims.update(zip(places, fitting, strict=True))
    return [
        dims.get(place) or unused(given_name(f"dim{place}", request), lines)
        for place in range(len(shape))
    ]


def _own_dims(own: tuple[int, ...], shape: tuple[int, ...], dims: list[str]) -> tuple[str, ...]:
    """The axes of an array beside the main one. Empty if its shape does not tell."""
    fitting = [
        tuple(dims[place] for place in places)
        for places in itertools.combinations(range(len(shape)), len(own))
        if tuple(shape[place] for place in places) == own
    ]
    if not fitting and len(set(shape)) == len(shape) and set(own) <= set(shape):
        fitting = [tuple(dims[shape.index(size)] for size in own)]
    return fitting[0] if len(fitting) == 1 and len(set(fitting[0])) == len(own) else ()
