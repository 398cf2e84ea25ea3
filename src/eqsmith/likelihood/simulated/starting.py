"""Fit a stated model that has no starting values, by racing many starts."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eqsmith.errors import InputError
from eqsmith.likelihood.simulated.fitting import USELESS, Shot, lengthened, memories, shoot
from eqsmith.likelihood.simulated.layout import Layout
from eqsmith.likelihood.simulated.likelihood import Simulated
from eqsmith.likelihood.simulated.magnitudes import Magnitudes, magnitudes
from eqsmith.likelihood.simulated.record import Record
from eqsmith.model import Array, FieldAt, Model, Symbol
from eqsmith.model.calculus import derivative
from eqsmith.model.expression import walk
from eqsmith.simulation.signals import filled

RACED_SAMPLES = 1200
HEAT, MOST_HEATS = 6, 24  # starts that race together, and how many such groups at most
DECADES = 0.7  # the standard deviation of a start around its magnitude
NEGATIVE_SHARE = 0.1  # people write the signs that they expect
TIED = 2.0  # half the rise in chi-squared within which two optima are as good as each other
SAME = 0.01  # the share by which two errors may differ at one optimum
# In operations: a nonlinear model races for at least the first, and no heat begins after the last.
LEAST_WORK, MOST_WORK = 1.5e8, 1.5e9


def fitted_from_scratch(
    model: Model, record: Record, seed: int, deadline: float = math.inf
) -> Shot | None:
    """A parameter that has a value starts there first. None if no start can be simulated."""
    sizes = magnitudes(model, record)
    model = _with_scales(model, sizes)
    shared = replace(model, parameters=tuple(replace(p, by_run=None) for p in model.parameters))
    thin = record.thinned(RACED_SAMPLES)
    likelihood = Simulated(thin, shared, Layout.of(shared, thin, sizes.sizes))
    best = _raced(likelihood, sizes, np.random.default_rng(seed), deadline)
    if best is None or (thin is record and model == shared):
        return best
    return best.moved_to(Simulated(record, model, Layout.of(model, record, sizes.sizes)))


def _with_scales(model: Model, sizes: Magnitudes) -> Model:
    """A delay also gets its natural bounds."""
    parameters = [replace(p, scale=sizes.sizes[p.name]) for p in model.parameters]
    parameters = [
        replace(p, low=max(p.low, 0.0)) if p.name in sizes.delays and p.high > 0 else p
        for p in parameters
    ]
    return replace(model, parameters=tuple(parameters))


def _raced(
    likelihood: Simulated, sizes: Magnitudes, rng: np.random.Generator, deadline: float
) -> Shot | None:
    """Heats go on until a fit reaches the noise, or the best optimum has been met often enough."""
    model, ladder = likelihood.model, list(memories(likelihood.record))
    starts = _starts(likelihood, sizes, rng)
    needed = 1 if _is_linear(model) else 3 if model.hidden else 2
    finals: list[Shot] = []
    for heat in range(MOST_HEATS + 1):
        # Hidden states need some memory to show in the residual, so heats take turns at it.
        steered = likelihood.but(memory=ladder[min(heat % 2, len(ladder) - 1)])
        tries = (shoot(steered, *next(starts), 10) for _ in range(HEAT if heat else 1))
        leaders = sorted(filter(None, tries), key=lambda shot: shot.error)[:2]
        shots = [shot.refitted(30) or shot for shot in leaders]
        if len(shots) == 2 and math.isclose(shots[0].error, shots[1].error, rel_tol=SAME / 10):
            del shots[1]
        finals = sorted(
            [*finals, *(lengthened(shot, 30) for shot in shots)], key=lambda s: s.standing
        )
        if not finals:
            continue
        best, work = finals[0], likelihood.ledger.operations
        met = sum(math.isclose(s.standing[1], best.standing[1], rel_tol=SAME) for s in finals)
        is_done = best.error < 0.1 and best.scatter.is_noise
        is_met = met >= needed and best.error < USELESS and heat > 0
        is_met &= needed == 1 or work > LEAST_WORK * (1 + 3 * any(best.values < 0))
        if is_done or is_met or work > MOST_WORK or time.monotonic() > deadline:
            break
    return _as_written(finals) if finals else None


def _as_written(finals: list[Shot]) -> Shot:
    """Among the optima that the data cannot tell apart, the one with most of the stated signs."""
    best = finals[0]
    leeway = 1 + min(TIED * best.scatter.redundancy / best.likelihood.count, 0.1)
    tied = [
        shot for shot in finals if shot.standing <= (best.standing[0], leeway * best.standing[1])
    ]
    return min(tied, key=lambda shot: (shot.values < 0).sum())


def _is_linear(model: Model) -> bool:
    """Then the steered fit has one optimum."""
    if model.hidden or any(isinstance(node, FieldAt) for node in model.nodes):
        return False
    try:
        slopes = [derivative(law.right, Symbol(name)) for law in model.laws for name in model.names]
    except InputError:
        return False
    return not any(isinstance(node, Symbol) for slope in slopes for node in walk(slope))


def _starts(
    likelihood: Simulated, sizes: Magnitudes, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """First what was given, or else each magnitude; then random ones around those."""
    model, layout, record = likelihood.model, likelihood.layout, likelihood.record
    scales = np.array([parameter.scale for parameter in model.parameters])
    is_given, (low, high) = np.isfinite(model.values), model.bounds
    is_wave = np.array([name in sizes.frequencies for name in model.names], bool)
    peaks = _frequencies(record) if is_wave.any() else np.ones(1)
    states = [layout.system.state[index] for index in layout.free]
    levels = np.array([s.name in model.hidden and not s.axes for s in states]) * layout.scales
    # Slightly apart, since equal values can be a saddle that symmetry never leaves.
    values, factors = scales * np.linspace(0.8, 1.2, len(scales)), np.ones(len(levels))
    values[is_wave], keeps = peaks[0], is_given
    while True:
        values = np.where(keeps, model.values, values)
        values = np.where((low <= -values) & (values > high), -values, values)
        outside = (values < low) | (values > high)
        shares = rng.uniform(0.05, 0.95, len(values))
        with np.errstate(invalid="ignore"):
            inside = np.where(np.isfinite(high - low), low + shares * (high - low), values)
        values = np.where(outside, inside, values)
        yield values, layout.guess(record, values) + levels * factors
        signs = np.where(rng.random(len(scales)) < NEGATIVE_SHARE, -1, 1)
        values = signs * scales * 10 ** rng.normal(0, DECADES, len(scales))
        values[is_wave] = peaks[rng.geometric(0.2, is_wave.sum()) % len(peaks)]
        factors = rng.choice([0, 1, 1], len(levels)) * 10 ** rng.normal(0, DECADES / 2, len(levels))
        keeps = is_given & (rng.random(len(scales)) < 0.5)


def _frequencies(record: Record) -> Array:
    """The angular frequencies at which the fields' rates have most power, the strongest first."""
    times, values = max(record.runs, key=lambda run: len(run[0]))
    even = np.linspace(times[0], times[-1], len(times))
    lines = filled(
        values.mean(axis=2).T / record.spreads[:, None], [np.arange(values.shape[1]), times], 1
    )
    rates = np.gradient([np.interp(even, times, line) for line in lines], axis=1)
    tapered = (rates - rates.mean(axis=1, keepdims=True)) * np.hanning(len(times))
    power = np.abs(np.fft.rfft(tapered, 8 * len(times))).sum(axis=0)[: 2 * len(times)]
    peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
    ranked = np.append(peaks[np.argsort(-power[peaks])][:16], 8)
    return 2 * np.pi * ranked / (8 * len(times) * (even[1] - even[0]))
