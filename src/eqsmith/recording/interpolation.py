"""Samples that were interpolated along straight lines between fewer readings."""

import numpy as np
from scipy import interpolate, ndimage

from eqsmith.data.observations import Run
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import (
    SHORTEST_PIECE,
    Finding,
    compute_rounding_step,
    histories,
    resolution,
    stretches,
    times_of,
)

STRAIGHT = 0.01  # of the sharpest bend nearby


def find_interpolation(run: Run, domain: Domain) -> Finding | None:
    """Such a record bends only at its readings, which are all that is kept."""
    times = times_of(run)
    bends = {name: _bends(histories(run.fields[name]), times) for name in domain.modelled}
    straight = [name for name, own in bends.items() if _knots(own, times) is not None]
    if not straight:
        return None
    pooled = sum(bends[name] / bends[name].mean() for name in straight)
    knots = _knots(np.asarray(pooled), times)
    if knots is None:
        knots = _knots(bends[straight[0]], times)
    assert knots is not None
    before = np.searchsorted(times, knots, "right") - 1
    past = (knots - times[before]) / (times[before] - times[before - 1])
    fields = {}
    for name, values in run.fields.items():
        share = past.reshape(-1, *[1] * (values.ndim - 1))
        if name in straight:  # a reading may lie between two samples, where its lines meet
            fields[name] = values[before] + share * (values[before] - values[before - 1])
        else:
            after = np.minimum(before + 1, len(times) - 1)
            fields[name] = values[before] + share * (values[after] - values[before])
    if not all(_is_reproduced(run.fields[n], times, fields[n], knots) for n in straight):
        return None
    note = "{} was interpolated between fewer readings, so only their times were used"
    thinned = Run({**run.axes, next(iter(run.axes)): knots}, fields)
    return Finding([thinned], {note.format(name): () for name in straight})


def _is_reproduced(values: Array, times: Array, readings: Array, knots: Array) -> bool:
    """Return whether lines through the `readings` at `knots` give `values`, up to rounding."""
    is_inside = (times >= knots[0]) & (times <= knots[-1])
    errors = np.abs(
        interpolate.make_interp_spline(knots, readings, 1, check_finite=False)(times) - values
    )[is_inside]
    tolerance = 2 * compute_rounding_step(histories(values)) + STRAIGHT * np.nanstd(values)
    return not (errors > tolerance).any()


def _bends(lines: Array, times: Array) -> Array:
    """The changes of slope, where rounding cannot have made them."""
    bends = np.abs(np.diff(np.diff(lines) / np.diff(times)))
    step = resolution(lines)
    is_rounded = (
        step > 0
        and np.nanmax(np.abs((own := (lines - np.nanmin(lines)) / step) - own.round())) < 0.1
    )
    return np.where(bends > 2.1 * is_rounded * step / np.diff(times).min(), bends, 0.0).sum(axis=0)


def _knots(bends: Array, times: Array) -> Array | None:
    """The times of the readings, if the record is straight between them."""
    usual = np.quantile(bends, 0.97)
    is_bent = bends > np.maximum(STRAIGHT * ndimage.maximum_filter1d(bends, 5), 1e-4 * usual)
    starts, stops = stretches(is_bent)
    if len(starts) < SHORTEST_PIECE or np.mean(stops - starts <= 2) < 0.95:
        return None
    weights = np.where(is_bent, bends, 0.0)
    sizes = np.add.reduceat(weights, starts)
    knots = np.add.reduceat(weights * times[1:-1], starts) / sizes
    gaps = np.diff(knots)
    if gaps.sum() < 0.7 * (times[-1] - times[0]) or np.quantile(gaps, 0.9) > 3 * np.median(gaps):
        return None
    nearest = np.searchsorted(times, knots - 0.5 * np.diff(times).min())
    on_sample = np.abs(times[nearest] - knots) < 0.02 * np.diff(times).min()
    ends = [[times[0]], np.where(on_sample, times[nearest], knots), [times[-1]]]
    is_reading = [
        knots[0] - times[0] > 0.95 * np.median(gaps),
        True,
        times[-1] - knots[-1] > 0.95 * np.median(gaps),
    ]
    return np.concatenate([own for own, kept in zip(ends, is_reading, strict=True) if kept])
