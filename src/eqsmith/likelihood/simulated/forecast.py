"""Continue a run from its first samples, with the variance of new measurements."""

import math
from collections.abc import Sequence

import numpy as np

from eqsmith.errors import SimulationError
from eqsmith.likelihood.simulated.fitting import Shot, lengthened, memories, shoot
from eqsmith.likelihood.simulated.layout import Layout
from eqsmith.likelihood.simulated.likelihood import Belief, Simulated
from eqsmith.likelihood.simulated.record import Record
from eqsmith.likelihood.simulated.settling import with_measured_past
from eqsmith.model import Array
from eqsmith.model.estimate import Estimate

TOLERANCE, PATIENCE = 1e-7, 1e3
WINDOW = 3  # paces: in chaos, only so much of a history tells of the state at its end
UNSEEN = 1.25  # where the residual is the model's own error, another run's is about that much more
WIDEST = 3.0  # spreads: a linearised deviation means nothing beyond the attractor's size


def forecast(
    estimate: Estimate,
    record: Record,
    end: float,
    hidden: dict[str, float],
    variances: Array,
    redundancy: float,
    origins: Sequence[tuple[Array, Array]],
) -> tuple[Array, Array, float]:
    """Means and variances, (times, states, points), for one run that was measured until ``end``.

    ``variances`` has each measured field's base and gain. Last comes the time until which the
    means are steered by the data.
    """
    model = estimate.model.frozen()
    whole = Simulated(record, model, Layout.of(model, record, hidden))
    whole = whole.but(tolerance=TOLERANCE, patience=PATIENCE)
    (times, _), seen = record.runs[0], record.until(end)
    if record.batches[0].mesh.points:  # a grid has no free start: steering averages its frames
        whole.memory = min(record.pace, seen.span or record.pace) / 2
    shot = _start(whole.but(record=seen), variances, origins)
    lanes = _lanes(whole, shot)
    if shot.likelihood.record.span < seen.span:  # the start lies within the history
        early = _fitted(whole.but(record=seen, memory=next(memories(record))), [], 3)
        earlier = _lanes(early.likelihood, early)[: len(times) - len(lanes)]
        lanes = np.concatenate([earlier * (np.arange(lanes.shape[-1]) == 0), lanes])
    mean, spread = lanes[..., 0], _propagated(shot, lanes, estimate.covariance, redundancy)
    most = np.maximum(WIDEST * whole.layout.sizes[:, None], np.abs(mean - mean[0]))
    variance = np.minimum(spread, most**2)
    base, gain = variances.T[..., None]
    floor = base + gain * mean[:, whole.layout.shown] ** 2
    variance[:, whole.layout.shown] += floor * (UNSEEN**2 if redundancy > 1 else 1)
    # A run that the model follows plainly worse than its own data will go on doing so.
    count = shot.likelihood.count + 4
    excess = shot.cost / shot.likelihood.unit**2 / count
    variance *= excess if excess > 1 + 2 * math.sqrt(2 / count) else 1
    return mean, variance, end if record.domain.axes[1:] else shot.likelihood.record.runs[0][0][0]


def _lanes(whole: Simulated, shot: Shot) -> Array:
    record = whole.record.after(shot.likelihood.record.runs[0][0][0] - whole.record.runs[0][0][0])
    lanes = whole.but(record=record).lanes(shot.values, shot.latent)
    if lanes is None:
        raise SimulationError(
            "The forecast blows up, or leaves the range in which its terms are defined. "
            "Ask for earlier times, or give a longer history."
        )
    return lanes[0]


def _start(likelihood: Simulated, variances: Array, origins: Sequence[tuple[Array, Array]]) -> Shot:
    """Fitted to the whole history or, where the model cannot follow that freely, to its end."""
    record = likelihood.record
    shot = _fitted(_weighted(likelihood, variances), origins)
    if record.batches[0].mesh.points:
        return shot
    shot = with_measured_past(shot) if len(record.runs[0][0]) > 3 else shot
    if shot.likelihood.memory == math.inf:
        return shot
    late = shot.likelihood.record.after(shot.likelihood.record.span - WINDOW * record.pace)
    path = _lanes(shot.likelihood, shot)[-len(late.runs[0][0]), :, 0, 0]
    latent = np.append(path, shot.latent[0, len(path) :])[None]
    window = _weighted(likelihood.but(record=late), variances)
    return shoot(window.but(belief=shot.likelihood.belief), shot.values, latent) or shot


def _weighted(likelihood: Simulated, variances: Array) -> Simulated:
    """By the inverse deviations, scaled so that errors stay shares of the spread."""
    record, (base, gain) = likelihood.record, variances.T[..., None]
    deviations = np.sqrt(base + gain * np.nan_to_num(record.batches[0].values) ** 2) + 1e-300
    unit = math.sqrt(np.mean((base + gain * record.spreads[:, None] ** 2).T / record.spreads**2))
    return likelihood.but(weights=[(likelihood.weights[0] > 0) * unit / deviations], unit=unit)


def _fitted(
    likelihood: Simulated, origins: Sequence[tuple[Array, Array]], rounds: int = 30
) -> Shot:
    """Under whichever origin makes the history likelier."""
    values, record, unit = likelihood.model.values, likelihood.record, likelihood.unit
    guess, found = likelihood.layout.guess(record, values), []
    beliefs: list[Belief | None] = [
        Belief(mean, unit * np.linalg.inv(np.linalg.cholesky(c))) for mean, c in origins
    ]
    is_long = likelihood.memory == math.inf and record.span > WINDOW * record.pace
    for belief in beliefs or [None]:
        own = likelihood.but(belief=belief)
        usual = belief.mean[None] if belief else guess
        for latent in {a.tobytes(): a for a in (np.where(guess, guess, usual), usual)}.values():
            first = own.but(memory=next(memories(record))) if is_long else own
            if shot := shoot(first, values, latent, rounds, 1e-5):
                found.append(lengthened(shot, rounds) if is_long else shot)
    if not found:
        raise SimulationError(
            "The equations blow up within the history, from every start that was tried. "
            "Check that it has the units and the range of the data that were fitted."
        )
    return min(found, key=lambda shot: (-shot.likelihood.memory, _surprise(shot)))


def _normal(shot: Shot) -> tuple[Array, Array]:
    """The history's normal matrix, over the start and then the parameters; and the belief's."""
    rows, belief = shot.likelihood.rows(shot.values, shot.latent), shot.likelihood.belief
    assert rows is not None
    vague = np.diag(shot.likelihood.unit / (WIDEST * shot.likelihood.layout.scales))
    root = belief.root if belief else vague
    return rows[1:] @ rows[1:].T, root.T @ root


def _surprise(shot: Shot) -> float:
    """Twice the negative logarithm of the history's marginal likelihood."""
    (normal, prior), count = _normal(shot), shot.latent.size
    volume = np.linalg.slogdet(normal[:count, :count] + prior)[1] - np.linalg.slogdet(prior)[1]
    return shot.cost / shot.likelihood.unit**2 + volume


def _propagated(shot: Shot, lanes: Array, covariance: Array, redundancy: float) -> Array:
    """The variance that the start and the parameters give each state."""
    (normal, prior), count = _normal(shot), shot.latent.size
    # Over a short history a model errs less than over a whole run, which sharpens the start.
    samples, power = shot.likelihood.count, shot.cost / shot.likelihood.unit**2
    share = min((power + 2) / (max(samples - count, 0) + 2), 1.0) if redundancy > 1 else 1.0
    normal /= share * min(redundancy, max(samples, 1))
    posterior = np.linalg.inv(normal[:count, :count] + prior)
    starts, parameters = lanes[..., 1 : count + 1], lanes[..., count + 1 :]
    # Other parameters would have led to another start, which partly makes up for them.
    parameters = parameters - starts @ posterior @ normal[:count, count:]
    # Along a free direction the slopes are rounding error, so its vast variance is capped.
    scales = np.abs(shot.values) + [p.scale for p in shot.likelihood.model.parameters]
    powers, directions = np.linalg.eigh(covariance / np.outer(scales, scales))
    root = scales[:, None] * directions * np.sqrt(powers.clip(0, 1))
    own = shot.likelihood.unit**2 * ((starts @ posterior) * starts).sum(axis=-1)
    return own + ((parameters @ root) ** 2).sum(axis=-1)
