"""A logger's code for "no reading", such as 0, -999 or 9.9e37, in place of samples."""

import re

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.evaluation.steps import FEW_LEVELS
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import (
    FEWEST_SAMPLES,
    Finding,
    compute_rounding_step,
    entries,
    exits,
    histories,
    onsets,
    resolution,
    with_fields,
)

LEAP = 6.0  # times the usual change between samples
FAR = 20.0  # times the size of every other reading
MIN_SINGLE_COUNT = 5  # of an unconventional code that never occurs twice in a row
INTEGER_LIMITS = {2**bits - offset for bits in (15, 16, 31, 32) for offset in (0, 1)}


def find_codes(run: Run, domain: Domain) -> Finding | None:
    """A code is one exact value that the record leaps to and from."""
    fields, notes = {}, {}
    for name, values in run.fields.items():
        while (code := _code(values, name in domain.inputs)) is not None:
            coded = values == code
            values = fields[name] = np.where(coded, np.nan, values)
            note = f"Readings of exactly {code:g} in {name} were left out as a logger's code"
            notes[note] = onsets(run, coded)
    return Finding([with_fields(run, fields)], notes) if fields else None


def _code(values: Array, is_input: bool) -> float | None:
    lines = histories(values)
    levels, counts = np.unique(lines[np.isfinite(lines)], return_counts=True)
    if len(levels) <= FEW_LEVELS + 1:
        return None
    for extreme, others in ((np.nanmin(values), levels[1:]), (np.nanmax(values), levels[:-1])):
        size = np.abs(others[np.abs(others) < abs(extreme)]).max(initial=0)
        rivals = np.abs(levels) > abs(extreme)
        is_far = abs(extreme) > FAR * size > 0 and not rivals.any()
        # Equal pulses in an input are as far from its other values as a code is.
        may_be_code = not is_input or _is_sentinel(extreme)
        is_repeated = np.count_nonzero(values == extreme) > 1
        if is_far and (abs(extreme) > FAR**4 * size or (is_repeated and may_be_code)):
            return float(extreme)
    if is_input or len(values) < FEWEST_SAMPLES:  # an input may well be switched off
        return None
    for level in dict.fromkeys([0.0, levels[0], levels[-1], levels[counts.argmax()]]):
        if counts[levels == level].sum() > 1 and _is_leapt_to(lines, level):
            return float(level)
    return None


def _is_sentinel(value: float) -> bool:
    """Return whether `value` is a conventional code: all nines, or the limit of an integer type."""
    return abs(value) in INTEGER_LIMITS or bool(re.fullmatch(r"9{2,}(\.9+)?", f"{abs(value):.7g}"))


def _is_leapt_to(lines: Array, level: float) -> bool:
    coded = lines == level
    is_held = (coded[:, 1:] & coded[:, :-1]).any()
    if level and not (is_held or _is_sentinel(level) or coded.sum() >= MIN_SINGLE_COUNT):
        return False  # single samples of two spikes can round to the same value
    others = np.where(coded, np.nan, lines)
    changes = np.abs(np.diff(others))
    if coded.mean() > 0.5 or not np.isfinite(changes).any():
        return False
    if len(lines) > 1:  # a shock leaps too, but from a level that held since the start
        coded = coded & ~coded[:, :1] & ~coded[:, -1:]
    step = compute_rounding_step(others, level)
    least = max(float(np.nanmedian(changes)), resolution(others), step)
    return all(
        len(across) and np.mean(across > LEAP * np.maximum(outside, least)) >= 0.5
        for across, outside, *_ in (entries(lines, coded), exits(lines, coded))
    )
