"""A logger that runs faster than its sensor, and repeats the last reading."""

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import (
    SHORTEST_PIECE,
    Finding,
    at_times,
    compute_rounding_step,
    histories,
    resolution,
    times_of,
    with_fields,
)


def find_repeats(run: Run, domain: Domain) -> Finding | None:
    """Readings are renewed at a steady pace. A coarse sensor's change when the signal does."""
    fresh = {
        name: mask
        for name in domain.modelled
        if (mask := _renewals(histories(run.fields[name]), times_of(run))) is not None
    }
    if not fresh:
        return None
    fields = {name: run.fields[name].copy() for name in fresh}
    for name, mask in fresh.items():
        fields[name][~mask] = np.nan
    run = with_fields(run, fields)
    if len(fresh) == len(domain.modelled):
        run = at_times(run, np.any(list(fresh.values()), axis=0))
    note = "{} repeats each reading until the next, so the repeats were left out"
    return Finding([run], {note.format(name): () for name in fresh})


def _renewals(lines: Array, times: Array) -> Array | None:
    """Which times have a new reading, if many have none."""
    changes = np.abs(np.diff(lines))
    repeated = (changes == 0).any(axis=0) & ~(changes > 0).any(axis=0)
    fresh = np.concatenate([[True], ~repeated])
    if repeated.mean() < 0.15 or (changes > 0).any(axis=0).sum() < 2 * SHORTEST_PIECE:
        return None
    renewals = np.flatnonzero(fresh)[1:]
    if (pace := np.gcd.reduce(np.diff(renewals))) > 1:  # even if some renewals change nothing
        return np.arange(len(times)) % pace == renewals[0] % pace
    holds, step = np.diff(times[fresh]), np.median(np.diff(times))
    is_steady = (
        np.mean(np.abs(holds - np.median(holds)) < 1.5 * step + 0.2 * np.median(holds)) > 0.85
    )
    step_size = max(resolution(lines), compute_rounding_step(lines))
    is_coarse = np.median(changes[changes > 0]) < 2.5 * step_size
    is_spread = np.mean(holds > 1.5 * step) > 0.15 and holds.sum() > 0.5 * (times[-1] - times[0])
    # Rounding repeats a value only where the signal is slow; a logger does so at any speed.
    sizes = np.nan_to_num(changes).max(axis=0)[:-1]
    is_fast = sizes >= np.quantile(sizes[sizes > 0], 0.75)
    repeats_when_fast = repeated[1:][is_fast].mean() > repeated.mean() / 2
    return fresh if is_steady and is_spread and repeats_when_fast and not is_coarse else None
