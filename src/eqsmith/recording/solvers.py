"""The output of a solver that ran at a loose tolerance, or of a spline through exact values."""

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.evaluation.stencils import is_even
from eqsmith.model import Array, Domain
from eqsmith.recording.finding import Finding, compute_rounding_step, stretches, times_of

ORDER = 5  # of the differences that vanish within a solver's step
ROUNDING = 1e-13  # of the largest value, in those differences
FEWEST_SEAMS = 4
LOOSE = 1e-5  # of the field's spread: smaller errors mislead no search


def find_loose_solution(run: Run, domain: Domain) -> Finding | None:
    """Such a series is a chain of polynomials. Its error is smooth, so it can only be named."""
    if len(run.axes) > 1 or not is_even(times_of(run)):
        return None
    if not any(_is_loose(run.fields[name]) for name in domain.modelled):
        return None
    note = (
        "The data are pieced together from polynomials, as by a solver with a loose tolerance, "
        "so a very small term may be the solver's"
    )
    return Finding([run], {note: ()})


def _is_loose(series: Array) -> bool:
    if compute_rounding_step(series) > ROUNDING * np.abs(series).max():
        return False  # each rounding step would count as a discontinuity
    rough = np.abs(np.diff(series, ORDER))
    starts, stops = stretches(rough > ROUNDING * np.abs(series).max())
    if len(starts) < FEWEST_SEAMS or np.mean(stops - starts <= ORDER) < 0.7:
        return False
    if (stops - starts).max() > len(series) / 3:  # noise
        return False
    # A seam is a jump in curvature, and the error grows over a step with the square of its length.
    errors = np.maximum.reduceat(rough, starts) * np.gradient(starts) ** 2 / 50
    return bool(np.quantile(errors, 0.75) > LOOSE * series.std())
