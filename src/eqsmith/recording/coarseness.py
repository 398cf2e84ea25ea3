"""A sensor whose steps are larger than what the signal moves between samples."""

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.evaluation.noise import rounding_error
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import Finding, at_times, histories, resolution, varies

FEWEST_KEPT = 40
MAX_CHANGE = 0.2  # of the range, between two samples that are kept
REPEATED = 0.6  # the share of equal neighbours from which they err alike


def find_coarseness(run: Run, domain: Domain) -> Finding | None:
    """Equal readings in a row share one rounding error, and would count as many measurements."""
    if len(run.axes) > 1 or any(varies(run.fields[name]) for name in domain.inputs):
        return None  # other points, or the inputs, tell more at every time
    strides = {name: _stride(histories(run.fields[name])) for name in domain.modelled}
    stride = min(*strides.values(), run.shape[0] // FEWEST_KEPT)
    if stride < 2:
        return None
    note = f"is read in steps too coarse for its sampling, so only one sample in {stride} was used"
    return Finding([at_times(run, slice(None, None, stride))], {f"{n} {note}": () for n in strides})


def _stride(lines: Array) -> int:
    """The mean length of the stretch of equal readings that a sample lies in, but for the last."""
    changes = np.abs(np.diff(lines))
    if np.mean(changes == 0) < REPEATED or rounding_error(lines) < 0.2 * resolution(lines):
        return 1
    holds = np.concatenate([np.diff(np.flatnonzero(row > 0)) for row in changes])
    stride = np.median(np.repeat(holds, holds)) if len(holds) else 1
    max_speed = np.nanmax(changes) - resolution(lines)  # a spike or a transient must stay resolved
    max_change = MAX_CHANGE * (np.nanmax(lines) - np.nanmin(lines))
    return int(stride if stride * max_speed <= max_change else max_change / max_speed)
