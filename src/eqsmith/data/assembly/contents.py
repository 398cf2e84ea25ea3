"""Checks on the values of fields, which never load a lazy field whole."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqsmith.data import limits
from eqsmith.data.grids.grid import Grid
from eqsmith.data.names import unused
from eqsmith.data.request import Request, listed
from eqsmith.data.view import View
from eqsmith.errors import InputError

PROBED_BLOCKS = 5
# Spectral solvers leave an imaginary part far above one rounding, but far below any signal.
IMAGINARY_ROUNDING = {np.dtype(np.float64): 1e-6, np.dtype(np.float32): 1e-5}


def with_real_fields(grids: Sequence[Grid], request: Request) -> list[Grid]:
    grids = list(grids)
    for name in grids[0].fields:
        views = [grid.fields[name] for grid in grids if grid.fields[name].source.dtype.kind == "c"]
        if not views:
            continue
        if not any(map(_is_complex, views)):
            request.note(f"The imaginary part of {name} is rounding error, and was dropped.")
            continue
        taken = {*grids[0].fields, *grids[0].axes}
        real, imaginary = unused(f"{name}Re", taken), unused(f"{name}Im", taken)
        request.note(f"{name} is complex, and became the fields {real} and {imaginary}.")
        request.aliases[name] = (real, imaginary)
        for index, grid in enumerate(grids):
            fields = {}
            for key, view in grid.fields.items():
                parts = {real: view, imaginary: replace(view, part="imag")}
                fields.update(parts if key == name else {key: view})
            units = dict.fromkeys((real, imaginary), grid.units.get(name, ""))
            grids[index] = replace(grid, fields=fields, units={**grid.units, **units})
    return grids


def _is_complex(view: View) -> bool:
    def spread(part: str) -> float:
        blocks = replace(view, part=part).blocks(PROBED_BLOCKS if view.lazy else None)
        return max(float(np.fmax.reduce(np.abs(block), None, initial=0)) for block in blocks)

    return spread("imag") > IMAGINARY_ROUNDING[view.dtype] * spread("real")


def _extent(view: View) -> tuple[int, float, float]:
    """A count of values, their least and their greatest: read until they prove usable."""
    count, low, high = 0, np.inf, -np.inf
    for block in view.blocks():
        count += int(np.isfinite(block).sum())
        low = float(np.fmin.reduce(block, None, initial=low, dtype=float))
        high = float(np.fmax.reduce(block, None, initial=high, dtype=float))
        if count >= limits.SERIES and low < high:
            break
    return count, low, high


def informative(grids: Sequence[Grid], request: Request) -> tuple[list[Grid], list[str]]:
    """The runs without empty or constant fields, and the fields that can only be inputs."""
    keys = (*request.inputs, *request.options.fields)
    asked = {name for key in keys for name in request.aliases.get(key, [key])}
    kept, given, reasons, lacking = [], [], [], set()
    for name in grids[0].fields:
        counts, lows, highs = np.array([_extent(grid.fields[name]) for grid in grids]).T
        # A few entries beside a long series are remarks, unless the options ask for them.
        halves = np.array([grid.fields[name].size // 2 * (name not in asked) for grid in grids])
        are_few = counts < (1 if request.state else halves.clip(limits.FEWEST_TIMES, limits.SERIES))
        if are_few.all():
            few = f"only {counts.max():.0f} values" if counts.any() else "only missing values"
            reasons.append(f"{name} has {few}")
        elif lows.min() == highs.max() and not request.state:
            request.constants[name] = float(lows.min())
            reasons.append(f"{name} is constant ({lows.min():g})")
        else:
            kept.append(name)
            lacking.update(np.flatnonzero(are_few).tolist())
            absent = [
                a for a in grids[0].axes if not any(a in g.fields[name].stored for g in grids)
            ]
            if (absent or (lows >= highs).all()) and not request.state:
                given.append(name)
                along = listed(absent or grids[0].axes)
                request.note(f"{name} does not vary along {along}, so it is an input.")
    if not kept:
        raise InputError(
            f"No field can be used: {listed(reasons) if reasons else 'none holds numbers'}. "
            "Check the data, and the options that choose from them."
        )
    for reason in reasons:
        request.note(f"{reason}, and was left out.")
    if len(lacking) == len(grids):
        raise InputError(
            "In every run some field has next to no values. Choose fields that were measured "
            "together with the option fields."
        )
    for index in sorted(lacking):
        request.note(f"Left out run {index}: a field has next to no values in it.")
    return [
        replace(grid, fields={name: grid.fields[name] for name in kept})
        for index, grid in enumerate(grids)
        if index not in lacking
    ], given
