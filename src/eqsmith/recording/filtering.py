"""Noise that a filter or a spline has smoothed, so that it would pass for signal."""

import math

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.evaluation.stencils import is_even
from eqsmith.evaluation.steps import is_stepped
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import Finding, at_times, histories, times_of, varies

ORDER = 8
FEWEST_KEPT = 40
STRIDES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64)
SMOOTHED = 4.0  # the least factor by which neighbours understate the noise
LOUDEST = 0.15  # of the field's spread


def find_filtering(run: Run, domain: Domain) -> Finding | None:
    """Between samples ever further apart, such noise grows and then levels off. A signal grows on.

    Samples that far apart have independent noise, and the others add nothing to them.
    """
    if not is_even(times_of(run)):
        return None
    if any(varies(own) and is_stepped(own) for own in map(run.fields.__getitem__, domain.inputs)):
        return None  # the response to steps is rough at their own spacing
    strides = {name: _stride(histories(run.fields[name])) for name in domain.modelled}
    stride = max(strides.values())
    if stride == 1 or any(_is_aliased(histories(run.fields[name]), stride) for name in strides):
        return None
    note = f"was filtered or interpolated, so only one sample in {stride} was used"
    notes = {f"{name} {note}": () for name, own in strides.items() if own > 1}
    return Finding(
        [at_times(run, slice(2 * stride, -2 * stride, stride))], notes
    )  # a filter errs at its ends


def _stride(lines: Array) -> int:
    lines = lines[np.isfinite(lines).all(axis=1), :20_000]
    if not lines.size:
        return 1
    strides = [s for s in STRIDES if lines.shape[1] >= s * FEWEST_KEPT / 1.5]
    levels: list[float] = []
    for stride in strides:
        levels.append(math.sqrt(np.mean(_rough(lines, stride) ** 2)))
        if levels[-1] > LOUDEST * lines.std():
            break
    for index, stride in enumerate(strides[: max(len(levels) - 2, 0)]):
        shelf = levels[index : index + 3]
        walk = math.sqrt(strides[index + 2] / stride)  # how a random walk would grow meanwhile
        is_level = max(shelf) < math.sqrt(walk) * shelf[0] < 1.4 * min(shelf)
        if is_level and shelf[0] > max(SMOOTHED * levels[0], 1e-5 * lines.std()):
            rough = _rough(lines, stride)
            is_noise = np.mean(rough**4) < 4.5 * np.mean(rough**2) ** 2  # unlike spikes or fronts
            is_steep = shelf[0] > 1.25 * math.sqrt(stride) * levels[0]
            return stride if is_noise and is_steep and lines.shape[1] >= stride * FEWEST_KEPT else 1
    return 1


def _is_aliased(lines: Array, stride: int) -> bool:
    """Return whether keeping one sample in `stride` would turn a resolved signal into noise."""
    lines = lines[np.isfinite(lines).all(axis=1)]
    if not lines.size:
        return False
    before, after = (math.sqrt(np.mean(_rough(lines, step) ** 2)) for step in (1, stride))
    return bool(after > max(LOUDEST * lines.std(), 2 * before))


def _rough(lines: Array, stride: int) -> Array:
    for _ in range(ORDER):
        lines = lines[:, stride:] - lines[:, :-stride]
    return lines / math.sqrt(math.comb(2 * ORDER, ORDER))
