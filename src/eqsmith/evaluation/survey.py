"""Summarise the data for the gene types."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import fft

from eqsmith.data.observations import Observations
from eqsmith.evaluation.noise import some_lines
from eqsmith.model import Array, Domain, Equation, Field, Sample
from eqsmith.plugin.contracts import Survey

PADDING = 16


def take_survey(
    domain: Domain, samples: Sequence[Sample], width: int, equations: Sequence[Equation] = ()
) -> Survey:
    """``equations`` are the best so far: their residuals suggest frequencies."""
    variables = [Field(name) for name in domain.fields]
    if len(domain.axes) == 1:
        variables += [Field(name, domain.axes) for name in domain.modelled]
    ranges: dict[Field | str, tuple[float, float]] = {
        variable: _range([sample.field(variable) for sample in samples]) for variable in variables
    }
    ranges |= {axis: _range([s.coordinate(axis) for s in samples]) for axis in domain.axes}
    steps = {a: float(np.median(np.diff(samples[0].coordinate(a).ravel()))) for a in domain.axes}

    @cache
    def frequencies(axis: str) -> list[float]:
        sample = max(samples, key=lambda s: s.coordinate(axis).size)
        with np.errstate(all="ignore"):
            residuals = [e.target.values(sample) - e.right_side(sample) for e in equations]
        fields = [sample.field(Field(name)) for name in domain.modelled]
        # A varying coefficient shows in the residual times the field that it multiplies.
        products = [
            residual * ((own := sample.field(Field(equation.field))) - own.mean())
            for residual, equation in zip(residuals, equations, strict=True)
            if equation.terms
        ]
        positions = sample.coordinate(axis).ravel()
        found = [
            _peaks(some_lines(np.nan_to_num(signal), domain.axes.index(axis), 8000), positions)
            for signal in (*residuals[:3], *products[:2], *fields[:3])
        ]
        span = positions[-1] - positions[0]
        distinct = [peaks[rank] for rank in range(4) for peaks in found if rank < len(peaks)]
        if len(found[-1]) > 1:  # a varying coefficient also puts side bands beside the main peak
            distinct.insert(len(found), abs(found[-1][0] - found[-1][1]))
        kept: list[float] = []
        for rate in distinct:
            if all(abs(rate - other) * span > 1 for other in kept):
                kept.append(rate)
        return kept

    return Survey(domain, width, tuple(variables), ranges, steps, frequencies, samples[0])


def two_valued_fields(observations: Observations) -> frozenset[Field]:
    """The inputs of a series that only switch between two values."""
    found = set()
    for name in observations.domain.inputs if len(observations.domain.axes) == 1 else ():
        values = np.concatenate([np.asarray(run.fields[name]) for run in observations.runs])
        if _is_two_valued(values[np.isfinite(values)].astype(float)):
            found.add(Field(name))
    return frozenset(found)


def _is_two_valued(values: Array) -> bool:
    """Whether the scatter about two levels is no more than that between neighbours."""
    is_high = values > (values.min() + values.max()) / 2
    if not is_high.any():
        return False
    low, high = values[~is_high].mean(), values[is_high].mean()
    scatter = np.std(values - np.where(is_high, high, low))
    noise = np.median(np.abs(np.diff(values)))
    return bool(scatter <= min(1.5 * noise + 1e-9 * (high - low), (high - low) / 6))


def _range(arrays: Sequence[Array]) -> tuple[float, float]:
    return min(float(a.min()) for a in arrays), max(float(a.max()) for a in arrays)


def _peaks(lines: Array, positions: Array) -> list[float]:
    """The angular frequencies of the highest peaks in the lines' spectrum."""
    size = len(positions)
    even = np.linspace(positions[0], positions[-1], size)
    lines = np.array([np.interp(even, positions, line) for line in lines])
    window = np.sin(np.linspace(0, math.pi, size))
    lines = lines - np.average(lines, axis=1, weights=window)[:, None]
    length = fft.next_fast_len(PADDING * size)
    power = (np.abs(fft.rfft(lines * window, length)) ** 2).sum(axis=0)[: length // 4]
    peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
    highest = peaks[np.argsort(-power[peaks])[:4]]
    return (2 * math.pi * highest / (length * (even[1] - even[0]))).tolist()
