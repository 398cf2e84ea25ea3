"""What a fit by simulation concludes."""

from collections.abc import Iterator

import numpy as np

from eqsmith.likelihood.simulated.fitting import Shot
from eqsmith.likelihood.simulated.settling import estimate_of
from eqsmith.model import Array, Equation, Field
from eqsmith.model.expression import undelayed
from eqsmith.model.numeric import evaluate
from eqsmith.selection.outcome import Diagnostics, Doubt, DoubtKind, Outcome, Variability

FEWEST_RUNS = 4  # whose starts say where another run will start
OFF_NOISE = 2.0  # times the noise's deviation: an error beyond it is the model's, however white


def outcome_of(shot: Shot) -> Outcome:
    record = shot.likelihood.record
    estimate, fields = estimate_of(shot), record.domain.modelled
    equations, misses = estimate.equations(), shot.scatter.errors * record.spreads
    # Differences between sparse samples mostly see the signal, so the residual bounds the noise.
    noise = np.minimum(record.noise, np.maximum(misses, 1e-300))
    diagnostics = {
        equation.field: Diagnostics(
            float(shot.scatter.errors[place]),
            float((misses[place] / noise[place]) ** 2),
            _contributions(equation, shot),
            (),
            (),
            is_simulated=True,
        )
        for equation in equations
        if equation.field in fields
        for place in [fields.index(equation.field)]
    }
    return Outcome(
        equations,
        (),
        () if is_explained(shot) else (unexplained(shot),),
        diagnostics=diagnostics,
        noise=dict(zip(fields, noise.tolist(), strict=True)),
        notes=tuple(_notes(shot)),
        estimate=estimate,
        variability=variability_of(shot),
    )


def is_explained(shot: Shot) -> bool:
    record = shot.likelihood.record
    excess = shot.scatter.errors - OFF_NOISE * record.noise / record.spreads
    # On a grid the first frame's own noise lingers in the simulation, and is smooth.
    ratios = shot.scatter.errors * record.spreads / record.noise
    is_close = bool(record.domain.axes[1:]) and ratios.max() < 2**0.5
    return (shot.scatter.is_noise or is_close) and bool(excess.max() < 1e-4)


def unexplained(shot: Shot) -> Doubt:
    record = shot.likelihood.record
    worst = int(np.argmax(shot.scatter.errors * record.spreads / record.noise))
    field = record.domain.modelled[worst]
    return Doubt(
        DoubtKind.UNEXPLAINED,
        field,
        f"The simulation misses {field} by {100 * shot.scatter.errors[worst]:.2g}% of its spread, "
        "in a pattern that noise does not explain. The model approximates the law, at best.",
        "Plot the result to see where. A further term, input or measured field may close the gap.",
    )


def _notes(shot: Shot) -> Iterator[str]:
    likelihood = shot.likelihood
    if likelihood.memory < np.inf:
        yield (
            "No free simulation follows a whole run, as in chaos. The errors are of one that "
            f"is steered by the data, over times of {likelihood.memory:.3g}."
        )
    if len(runs := likelihood.record.given) > len({id(run) for run in runs}):
        yield (
            "No simulation follows a whole run, as in chaos. The errors are those of stretches "
            f"of up to {likelihood.record.span:.3g}, each from a start of its own."
        )
    if hidden := likelihood.model.hidden:
        yield f"Hidden, with a start fitted to each run: {', '.join(hidden)}."


def variability_of(shot: Shot) -> Variability:
    record, layout = shot.likelihood.record, shot.likelihood.layout
    states = np.concatenate(
        [path.transpose(0, 2, 1).reshape(-1, path.shape[1]) for path in shot.scatter.paths]
    )
    sizes = np.maximum(states.std(axis=0), np.abs(states).mean(axis=0) / 10)
    spreads = dict(zip(layout.system.fields, sizes[layout.system.shown], strict=True))
    spreads |= dict(zip(record.domain.modelled, record.spreads, strict=True))
    origins = []
    if shot.latent.size:
        lengths = [values.shape[0] * values.shape[2] for _, values in record.runs]
        own = np.repeat(shot.latent[:, len(layout.free) :], lengths, axis=0)
        origins.append(_gaussian(np.hstack([states[:, layout.free], own]), 1e-3 * layout.scales))
    if len(shot.latent) >= FEWEST_RUNS and shot.latent.size:
        origins.append(_gaussian(shot.latent, 1e-3 * np.sqrt(origins[0][1].diagonal())))
    pairs = zip(record.domain.modelled, shot.scatter.variances.tolist(), strict=True)
    return Variability(
        {name: (base, gain) for name, (base, gain) in pairs},
        shot.scatter.redundancy,
        {name: float(spread) or 1.0 for name, spread in spreads.items()},
        record.pace,
        tuple(origins),
    )


def _gaussian(points: Array, floor: Array) -> tuple[Array, Array]:
    """Widened for what few points cannot show, and kept from being flat."""
    covariance = np.atleast_2d(np.cov(points.T)) * (1 + 3 / len(points))
    return points.mean(axis=0), covariance + np.diag(0.05 * covariance.diagonal() + floor**2)


def _contributions(equation: Equation, shot: Shot) -> tuple[float, ...]:
    """Along the first run of an explicit series; otherwise none."""
    system = shot.likelihood.layout.system
    if system.space or system.is_implicit or any(field.axes for field in system.inputs):
        return ()
    sample = PathSample(shot)
    with np.errstate(all="ignore"):
        values = [evaluate(undelayed(term.expression), sample) for term in equation.terms]
    parts = np.nan_to_num(
        [c * v + 0 * sample.times for c, v in zip(equation.coefficients, values, strict=True)]
    )
    return (
        tuple((np.linalg.norm(parts, axis=-1) / (np.linalg.norm(parts.sum(0)) + 1e-300)).tolist())
        if values
        else ()
    )


class PathSample:
    """The ``Sample`` of a series' first run, as it was simulated."""

    def __init__(self, shot: Shot) -> None:
        record, system = shot.likelihood.record, shot.likelihood.layout.system
        self.times, self._given = record.runs[0][0], record.given[0]
        path = shot.scatter.paths[0][: len(self.times), :, 0]
        self._states = dict(zip(system.state, path.T, strict=True))

    def field(self, field: Field) -> Array:
        if field in self._states:
            return self._states[field]
        (times,), values = self._given.axes.values(), self._given.fields[field.name]
        return np.interp(self.times, times[np.isfinite(values)], values[np.isfinite(values)])

    def coordinate(self, name: str) -> Array:
        return self.times
