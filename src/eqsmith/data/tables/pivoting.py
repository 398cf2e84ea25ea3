"""Rows of positions and values, laid on a grid."""

import math

import numpy as np

from eqsmith.data.request import Request, counted, listed
from eqsmith.errors import InputError
from eqsmith.memory import require_memory

LEAST_COVER = 0.4  # of a lattice in space, for sensors to count as lying on it
LEAST_FILL = 0.05

Arrays = dict[str, tuple[tuple[str, ...], np.ndarray]]


def pivoted(
    keys: dict[str, np.ndarray],
    values: dict[str, np.ndarray],
    time: str | None,
    labels: list[str],
    request: Request,
) -> tuple[dict[str, np.ndarray], Arrays]:
    """The axes, and each field with its dimensions. ``labels`` are suggested as filters."""
    if not keys:
        return {}, {name: ((), np.asarray(column[0])) for name, column in values.items()}
    axes, codes = {}, {}
    for name, positions in keys.items():
        axes[name], codes[name] = _distinct(positions)
    space = [name for name in keys if name != time and len(axes[name]) > 1]
    sites = None
    if len(space) > 1:
        site = np.zeros(len(codes[space[0]]), np.int64)
        for name in space:
            _, rows, site = np.unique(
                site * len(axes[name]) + codes[name], return_index=True, return_inverse=True
            )
        if len(rows) < LEAST_COVER * math.prod(len(axes[name]) for name in space):
            sites = np.column_stack([keys[name][rows] for name in space]).astype(float)
    dims = [name for name in keys if sites is None or name not in space]
    indices, shape = [codes[name] for name in dims], [len(axes[name]) for name in dims]
    if sites is not None:
        indices, shape = [*indices, site], [*shape, len(sites)]
    size, count = math.prod(shape), len(indices[0])
    if count < LEAST_FILL * size:
        raise InputError(
            f"The rows fill only {count / size:.1%} of the grid of {listed(keys)}: the positions "
            "are not measured again at the same times. Round the times or positions so that they "
            "repeat; or, if the rows hold several runs, name their column in the option runs."
        )
    require_memory(16 * size * len(values), "Laying the rows on a grid")
    cells = np.ravel_multi_index(indices, shape)
    repeats = np.bincount(cells, minlength=size).max() > 1
    fields = {}
    for name, column in values.items():
        laid = np.full(size, np.nan, column.dtype if column.dtype.kind in "fc" else float)
        known = np.isfinite(column)
        laid[cells[known]] = column[known]
        if repeats and (clashes := known & (laid[cells] != column)).any():
            raise _repeated(keys, axes, int(clashes.argmax()), labels)
        fields[name] = laid.reshape(shape)
    if repeats and not request.options.names:
        request.note(f"Merged {counted(count - len(np.unique(cells)), 'row')} repeating others.")
    if sites is not None:
        from eqsmith.data.tables.scattered import gridded

        lattice, fields = gridded(sites, fields, space, request)
        axes = {**{name: axes[name] for name in dims}, **lattice}
    if len(axes) > 1 and sites is None:
        request.note(f"The rows were laid on a grid of {listed(axes)}.")
    return axes, _reduced(fields, tuple(axes), request.state)


def _distinct(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted positions, and each row's place among them. 0.1*3 is the same position as 0.3."""
    distinct, codes = np.unique(positions, return_inverse=True)
    if distinct.dtype != np.float64 or len(distinct) == len(positions):
        return distinct, codes
    new = np.diff(distinct, prepend=-np.inf) > 1e-15 * np.abs(distinct).max()
    return distinct[new], (np.cumsum(new) - 1)[codes]


def _repeated(
    keys: dict[str, np.ndarray], axes: dict[str, np.ndarray], row: int, labels: list[str]
) -> InputError:
    place = ", ".join(f"{name} = {_shown(positions[row])}" for name, positions in keys.items())
    if all(len(positions) == 1 for positions in axes.values()):
        return InputError(f"The axis is constant: every row has {place}. Choose another column.")
    hint = f" Such rows differ in {listed(labels)}." if labels else ""
    return InputError(
        f"Several rows have {place}, with different values. Keep one series with the option where "
        "(column=value), or name the column that tells them apart: in runs for separate "
        f"experiments, in space for positions, or in names for fields.{hint} If the times were "
        "rounded, give the option clock as rounded."
    )


def _shown(position: np.generic) -> object:
    return (
        np.datetime_as_string(position, "auto") if isinstance(position, np.datetime64) else position
    )


def _reduced(fields: dict[str, np.ndarray], dims: tuple[str, ...], keep_all: bool) -> Arrays:
    """Each field on the axes that it varies along: a long table repeats it along the others."""
    whole: Arrays = {name: (dims, values) for name, values in fields.items()}
    if keep_all or len(dims) < 2 or len(fields) < 2:
        return whole
    reduced = {}
    for name, (own, values) in whole.items():
        for axis in dims:
            place = own.index(axis)
            if values.dtype.kind == "f" and np.isfinite(values).sum(place).max() > 1:
                low, high = np.fmin.reduce(values, place), np.fmax.reduce(values, place)
                if not (low < high).any():
                    own, values = own[:place] + own[place + 1 :], np.asarray(low)
        reduced[name] = own, values
    return reduced if any(own == dims for own, _ in reduced.values()) else whole
