"""A run beside its simulation from its own start."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from eqsmith.errors import InputError
from eqsmith.evaluation.noise import estimate_noise
from eqsmith.model import Array, Domain, Equation
from eqsmith.simulation import ordinary
from eqsmith.simulation.driver import simulate
from eqsmith.simulation.progress import Breakdown
from eqsmith.simulation.seams import period_counts
from eqsmith.simulation.signals import gather_inputs
from eqsmith.simulation.smoothing import smoothed
from eqsmith.simulation.start import FEWEST_POINTS, as_dataset, gridded, ordered, read_start
from eqsmith.simulation.system import System

LEAST_NOISE = 1e-6  # of a field's standard deviation; below it the data are taken as they are
OPENING_SHARE, OPENING_FRAMES = 0.25, (48, 2000)  # the part of a run that its start is read from
WHAT = "The run"


@dataclass(frozen=True)
class Validation:
    """How closely the equations follow a run. Figures are per field, over its present values."""

    simulated: xr.Dataset
    difference: xr.Dataset  # the simulation minus the run
    relative_error: Mapping[str, float]  # RMS difference over the run's standard deviation
    largest_difference: Mapping[str, float]

    @classmethod
    def of(cls, simulated: xr.Dataset, run: xr.Dataset, names: Sequence[str]) -> Validation:
        difference, relative, largest = (simulated - run)[list(names)], {}, {}
        for name in names:
            spread = np.nanstd(run[name]) or np.nanmax(np.abs(run[name])) or 1.0
            relative[name] = math.sqrt(np.nanmean(difference[name].values ** 2)) / float(spread)
            largest[name] = float(np.nanmax(np.abs(difference[name].values)))
        return cls(simulated, difference, relative, largest)

    def __str__(self) -> str:
        return "\n".join(
            f"{name}: relative RMS error {100 * error:.3g}%, "
            f"largest difference {self.largest_difference[name]:.3g}"
            for name, error in self.relative_error.items()
        )


def validate(
    equations: Sequence[Equation], domain: Domain, run: xr.Dataset, boundary: Any = None
) -> Validation:
    """Simulate a run from its own start, with its own inputs, and compare the two.

    With no ``boundary``, a run that joins up is periodic, and any other gives its edge values.
    """
    system = System.of(equations, domain)
    run = as_dataset(run, system, WHAT)
    data = ordered(run, system, WHAT)
    if system.time not in data.dims:
        raise InputError(f"{WHAT} needs several frames along {system.time!r} to be compared with.")
    rates = [name for name in system.names if name in data and name not in system.fields]
    shape = [data.sizes[axis] for axis in system.axes]
    fields = {
        name: np.broadcast_to(gridded(data, name, system, WHAT), shape)
        for name in (*system.fields, *rates, *system.input_names)
    }
    coordinates = {axis: data[axis].values for axis in system.axes}
    observed = xr.Dataset({n: (system.axes, v) for n, v in fields.items()}, coordinates)
    labels = {axis: run[axis].values.astype(float) for axis in system.axes}
    known = _from_first_frame(system, observed)
    if boundary is None:
        known = _within_known_edges(system, known)
    try:
        simulated = _simulated(equations, domain, known, boundary)
    except Breakdown as breakdown:
        if breakdown.partial is not None:
            breakdown.partial = breakdown.partial.reindex(labels)
        raise
    return Validation.of(simulated.reindex(labels), observed.reindex(labels), system.fields)


def _from_first_frame(system: System, run: xr.Dataset) -> xr.Dataset:
    """Without the leading frames in which a field is mostly missing, compared with its others."""
    first = 0
    for name in system.fields:
        counts = np.isfinite(run[name].values).reshape(run.sizes[system.time], -1).sum(axis=1)
        if np.count_nonzero(counts) < 2:
            raise InputError(f"{WHAT} has values of {name!r} at fewer than two times.")
        first = max(first, int(np.argmax(counts > counts.max() / 2)))
    return run.isel({system.time: slice(min(first, run.sizes[system.time] - 2), None)})


def _within_known_edges(system: System, run: xr.Dataset) -> xr.Dataset:
    """Without outer positions that were never measured, whose edge values would be made up."""
    known = run[list(system.fields)].notnull().to_dataarray()
    for axis in system.space:
        places = np.flatnonzero(known.any([other for other in known.dims if other != axis]))
        if np.ptp(places) + 1 >= FEWEST_POINTS:
            run = run.isel({axis: slice(places[0], places[-1] + 1)})
    return run


def _simulated(
    equations: Sequence[Equation], domain: Domain, run: xr.Dataset, boundary: Any
) -> xr.Dataset:
    system = System.of(equations, domain)
    nodes = [run[axis].values for axis in system.axes]
    noise = {str(name): _noise(field.values, nodes) for name, field in run.items()}
    counts: list[int] = []
    if system.space and (
        boundary is None or (isinstance(boundary, str) and boundary == "periodic")
    ):
        fields = [run[name].values for name in system.fields]
        counts = period_counts(system.axes, nodes, fields, insist=boundary is not None)

    def cleaned(names: Sequence[str], frames: int | None = None) -> xr.Dataset:
        part = run[list(names)].isel({system.time: slice(frames)})
        at = [nodes[0][:frames], *nodes[1:]]
        return part.copy(data={n: smoothed(part[n].values, at, noise[n], counts) for n in names})

    takes_edges = bool(system.space) and boundary is None and not counts
    # Edges and start must come from one smoothing, or the jump between them would travel inwards.
    opening = int(np.clip(OPENING_SHARE * len(nodes[0]), *OPENING_FRAMES))
    frames = None if system.delays or takes_edges else opening
    initial = cleaned([name for name in system.names if name in run], frames)
    inputs = cleaned(system.input_names) if system.input_names else None
    if not system.space and not system.delays and any(noise[name] for name in system.fields):
        initial = _fitted_start(system, initial, run, inputs, noise)
    if boundary is None:
        boundary = initial if takes_edges else "periodic"
    return simulate(equations, domain, initial, nodes[0], boundary, inputs)


def _noise(values: Array, nodes: Sequence[Array]) -> float:
    if not np.isfinite(values).any():
        raise InputError(f"{WHAT} has a variable with only missing values. Drop or fill it.")
    noise = estimate_noise(values, nodes)
    return noise.level if noise.is_random and noise.level > LEAST_NOISE * np.nanstd(values) else 0.0


def _fitted_start(
    system: System, opening: xr.Dataset, run: xr.Dataset, inputs: Any, noise: Mapping[str, float]
) -> xr.Dataset:
    """The start that best fits the opening, or as much of it as the equations can follow."""
    from scipy.optimize import least_squares

    times = opening[system.time].values
    start = read_start(system, opening, times[0])
    signals = gather_inputs(system.input_names, system.axes, inputs)
    observed = np.column_stack([run[name].values for name in system.fields])
    levels = np.array([noise[n] or 1e-3 * float(run[n].std()) or 1.0 for n in system.fields])
    scales = []
    for field in system.state:
        values = opening[field.name].values
        for _ in field.axes:
            values = np.gradient(values, times)
        scales.append(values.std() + 1e-3 * np.abs(values).max() or 1.0)

    def misfit(shift: Array, count: int) -> Array:
        trial = replace(start, state=start.state + (shift - 1) * scales)
        states = ordinary.integrate(system, trial, times[1:count], signals, math.inf, 1e-7)
        errors = (np.array([trial.state, *states])[:, system.shown] - observed[:count]) / levels
        return errors[np.isfinite(observed[:count])]

    best = np.ones(len(scales))  # away from zero, since the solver's steps are relative
    for count in sorted({max(len(times) // part, min(len(times), 12)) for part in (16, 4, 1)}):
        tries = 30 if (best == 1).all() else 6  # a stiff start's rate may be far off at first
        try:
            with np.errstate(all="ignore"):
                fit = least_squares(
                    misfit, best, args=(count,), diff_step=1e-4, ftol=1e-3, max_nfev=tries
                )
        except Breakdown:
            break
        if np.mean(fit.fun**2) > 1.3 + 4 / math.sqrt(len(fit.fun)):
            break
        best = fit.x
    return xr.Dataset(dict(zip(system.names, start.state + (best - 1) * scales, strict=True)))
