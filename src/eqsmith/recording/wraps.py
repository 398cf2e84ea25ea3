"""Angles that are recorded within one turn."""

import math

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import Finding, histories, with_fields

TURNS = {"2*pi": 2 * math.pi, "360": 360.0}


def find_wraps(run: Run, domain: Domain) -> Finding | None:
    """An angle leaps by a whole turn, and is smooth once those leaps are undone."""
    fields, notes = {}, {}
    for name, values in run.fields.items():
        lines = histories(values)
        for label, turn in TURNS.items():
            if _wraps(lines, turn):
                fields[name] = _unwrapped(values, turn)
                notes[
                    f"{name} is an angle that wraps around, so multiples of {label} were added"
                ] = ()
    return Finding([with_fields(run, fields)], notes) if fields else None


def _wraps(lines: Array, turn: float) -> bool:
    present = np.isfinite(lines)
    if not present.any() or not 0.6 * turn < np.ptp(lines[present]) < 1.25 * turn:
        return False
    changes = np.diff(lines[present])[np.diff(np.nonzero(present)[0]) == 0]
    turns = np.round(changes / turn)
    bends = np.abs(np.diff(changes - turn * turns))
    beside = (turns[1:] != 0) | (turns[:-1] != 0)
    if not beside.any() or beside.all():
        return False
    usual = np.quantile(bends[~beside], 0.9)
    return bool(usual < turn / 8 and np.median(bends[beside]) < 3 * usual + 1e-3 * turn)


def _unwrapped(values: Array, turn: float) -> Array:
    values = values.astype(float)
    for axis in reversed(range(values.ndim)):  # time last, so that no point leaps in time
        shape = [-1 if own == axis else 1 for own in range(values.ndim)]
        index = np.arange(values.shape[axis]).reshape(shape)
        latest = np.maximum.accumulate(np.where(np.isfinite(values), index, 0), axis)
        held = np.take_along_axis(values, latest, axis)
        changes = np.nan_to_num(np.diff(held, axis=axis, prepend=np.nan))
        values -= turn * np.cumsum(np.round(changes / turn), axis)
    if np.nanmax(values) - np.nanmin(values) < 1.25 * turn:  # a swing, best told about zero
        values -= turn * np.round(np.nanmedian(values) / turn)
    return values
