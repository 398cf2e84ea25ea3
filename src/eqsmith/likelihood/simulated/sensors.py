"""Sensors along a field that each have an offset, a gain or a misplacement of their own."""

from dataclasses import replace

import numpy as np

from eqsmith.data.observations import Run
from eqsmith.likelihood.simulated.fitting import Shot, shoot
from eqsmith.likelihood.simulated.record import Record
from eqsmith.model import Array

FEWEST_FRAMES = 30  # with fewer, a number for each sensor would take up much of any residual
EVIDENT = 0.5  # the share of the residual's power that the sensors' flaws must account for
ROUNDS = 4


def calibrated(shot: Shot) -> tuple[Shot, str]:
    """The fit to data less the one kind of flaw that explains most, and a note; or as it was.

    Each sensor's flaw is regressed on the residual, and the model refitted, in turns.
    """
    record = shot.likelihood.record
    if len(record.domain.axes) != 2 or min(len(times) for times, _ in record.runs) < FEWEST_FRAMES:
        return shot, ""
    shares = {kind: _explained_share(shot, kind) for kind in ("an offset", "a gain", "a shift")}
    kind, better = max(shares, key=shares.__getitem__), shot
    for _ in range(ROUNDS if shares[kind] > EVIDENT else 0):
        own = better.likelihood
        pairs = zip(own.record.given, own.record.runs, _flaws(better, kind), strict=True)
        runs = [_less(run, times, flaw, record.domain.modelled) for run, (times, _), flaw in pairs]
        mended = Record.of(record.domain, runs, record.batches[0].mesh.is_periodic)
        likelihood = own.on(mended).but(memory=own.memory)
        better = shoot(likelihood, better.values, better.latent) or better
    if better.error > EVIDENT**0.5 * shot.error:
        return shot, ""
    axis = record.domain.axes[1]
    flaw = f"a shift along {axis}" if kind == "a shift" else kind
    return better, f"Each sensor has {flaw} of its own. These were fitted, and taken out."


def _flaws(shot: Shot, kind: str) -> list[Array]:
    """By run, the part of the data, (times, fields, points), that is put down to the sensors."""
    found, shown = [], shot.likelihood.layout.shown
    parts = shot.scatter.paths, shot.scatter.residuals, shot.likelihood.record.batches
    for path, residual, batch in zip(*parts, strict=True):
        (positions,) = batch.mesh.points.values()
        values = np.where(batch.mesh.inside, path[:, shown], np.nan_to_num(batch.values))
        slopes = np.gradient(values, positions, axis=2)
        effect = {"an offset": np.ones_like(values), "a gain": values, "a shift": slopes}[kind]
        power = (effect**2 * np.isfinite(residual)).sum(axis=0) + 1e-300
        found.append(-effect * np.nansum(effect * residual, axis=0) / power)
    return found


def _explained_share(shot: Shot, kind: str) -> float:
    pairs = list(zip(shot.scatter.residuals, _flaws(shot, kind), strict=True))
    before = sum(np.nansum(residual**2) for residual, _ in pairs) + 1e-300
    return float(1 - sum(np.nansum((residual + flaw) ** 2) for residual, flaw in pairs) / before)


def _less(run: Run, times: Array, flaw: Array, names: tuple[str, ...]) -> Run:
    nearest = np.searchsorted(times, next(iter(run.axes.values()))).clip(0, len(times) - 1)
    mended = {name: run.fields[name] - flaw[nearest, i] for i, name in enumerate(names)}
    return replace(run, fields={**run.fields, **mended})
