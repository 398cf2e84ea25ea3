"""Sudden changes that no law makes: a dose, a tap, a sensor that is set to a new zero."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.evaluation.steps import STEP_IN_CHANGES, find_steps, is_stepped
from eqsmith.model import Array, Domain
from eqsmith.recording.breaks import SMALLEST, Break, find_breaks
from eqsmith.recording.finding import (
    SHORTEST_PIECE,
    Finding,
    at_times,
    compute_rounding_step,
    filled,
    histories,
    times_of,
    varies,
    with_fields,
)
from eqsmith.recording.rough_law import RoughLaw

MIN_ROUNDING_STEPS = 3.5  # in a jump: a smaller one may be a step of the rounding
MIN_PULSE = 0.25  # of an input's range, within one sample
WALL = 0.05  # of the range


def find_jumps(run: Run, domain: Domain) -> Finding | None:
    """The run is cut where a field breaks, and a law that holds elsewhere cannot follow it."""
    times = times_of(run)
    series = {
        name: values.reshape(len(times), -1).mean(axis=1, dtype=float)
        for name, values in run.fields.items()
    }
    switches = np.array([i for name in domain.inputs for i in _switches(times, series[name])], int)
    may_kink = len(run.axes) == 1 and not len(
        switches
    )  # a step in an input is a kink in its response
    breaks = {}
    for name in domain.modelled:
        found = find_breaks(times, series[name], may_kink)
        found = [] if _is_cycle(found, series[name]) else found
        breaks[name] = [
            own
            for own in found
            if _may_be_flaw(own, run.fields[name]) and not (np.abs(switches - own.first) <= 2).any()
        ]
    notes: dict[str, list[float]] = {}
    fields: dict[str, Array] = {}
    kept, cuts = np.ones(len(times), bool), set()
    for name, jump, shift in _judged(times, series, breaks):
        cuts.add(jump.first)
        kept[jump.first - jump.margin : jump.first + jump.margin] = False
        note = (
            f"{name} jumps, as by a dose" if jump.size else f"The rate of {name} jumps, as by a tap"
        )
        if shift:
            fields[name] = fields.get(name, run.fields[name]).astype(float)
            fields[name][jump.first :] -= shift
            note = f"The zero of {name} moves by {shift:.3g}, which was undone"
        notes.setdefault(f"{note}, and the record was cut there", []).append(times[jump.first])
    run, bounds = with_fields(run, fields), [0, *sorted(cuts), len(times)]
    pieces = [
        start + np.flatnonzero(kept[start:stop]) for start, stop in itertools.pairwise(bounds)
    ]
    parts = [at_times(run, piece) for piece in pieces if len(piece) >= SHORTEST_PIECE]
    parts = [part for part in parts if any(varies(part.fields[name]) for name in domain.modelled)]
    return Finding(parts, notes) if cuts and parts else None


def _switches(times: Array, series: Array) -> Sequence[int]:
    """The first sample after each step of an input."""
    present = np.flatnonzero(np.isfinite(series))
    if not varies(series):
        return []
    if is_stepped(series):
        return present[1:][find_steps(series[present])].tolist()
    # A short pulse is no break between two smooth curves, but its response is.
    changes = np.abs(np.diff(series[present]))
    is_edge = changes > max(
        STEP_IN_CHANGES * np.median(changes), MIN_PULSE * np.ptp(series[present])
    )
    breaks = find_breaks(times, series, may_kink=False)
    return [*present[1:][is_edge].tolist(), *(own.first for own in breaks)]


def _is_cycle(found: Sequence[Break], series: Array) -> bool:
    """Whether the series leaps up at one level and down at another, again and again."""
    ups, downs = ([series[own.first] for own in found if way * own.size > 0] for way in (1, -1))
    span = np.nanmax(series) - np.nanmin(series) if found else 0.0
    return (
        bool(ups and downs)
        and len(ups + downs) > 2
        and max(np.std(ups), np.std(downs)) < 2 * WALL * span
    )


def _may_be_flaw(found: Break, values: Array) -> bool:
    low, high = np.nanmin(lines := histories(values)), np.nanmax(lines)
    if found.size:
        min_size = max(SMALLEST * (high - low), MIN_ROUNDING_STEPS * compute_rounding_step(lines))
        return bool(abs(found.size) > min_size)
    # What turns sharply at the end of its range has met a steep force, such as a wall.
    near = values[found.first - found.margin : found.first + found.margin + 1]
    return bool(
        low + WALL * (high - low) < np.nanmin(near) and np.nanmax(near) < high - WALL * (high - low)
    )


def _judged(
    times: Array, series: dict[str, Array], breaks: dict[str, list[Break]]
) -> Iterator[tuple[str, Break, float]]:
    """The breaks that are flaws, each with its field and any shift of that field's zero."""
    jumps = [own.first for found in breaks.values() for own in found if own.size]
    even = np.linspace(times[0], times[-1], len(times))
    places = {
        own: int(np.searchsorted(even, times[own.first] - 0.01 * (even[1] - even[0])))
        for found in breaks.values()
        for own in found
    }
    for name, found in breaks.items():
        # A jump of one field is a kink in those that it drives.
        found = [
            own
            for own in found
            if own.size or all(abs(own.first - i) > 2 * own.margin for i in jumps)
        ]
        if not found:
            continue
        names = [name, *(n for n, own in series.items() if n != name and np.isfinite(own).any())]
        lines = np.array([filled(times, series[n], even) for n in names])
        law = RoughLaw(
            lines, sorted(set(places.values())), int(np.median([own.width for own in found]))
        )
        for own in found if law.is_known else ():
            if own.size and (shift := law.shift_of_zero(places[own], own.size, own.error)):
                yield name, own, shift
            elif (own.size or law.order == 2) and law.is_broken_at(
                places[own]
            ):  # a tap needs inertia
                yield name, own, 0.0
