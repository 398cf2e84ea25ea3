"""A grid is simulated from its first frames as measured, so their noise reaches the parameters."""

from dataclasses import replace

import numpy as np

from eqsmith.likelihood.optimiser import Linearisation
from eqsmith.likelihood.simulated.fitting import Shot
from eqsmith.model import Array

DRAWS = 24
SHARE = (
    0.2  # of the noise that is added: little enough to stay linear, yet above the solver's error
)


def first_frame_covariance(shot: Shot, linear: Linearisation) -> Array:
    """From how the optimum would move if those frames had other noise. Zero for a series."""
    likelihood, record, rng = shot.likelihood, shot.likelihood.record, np.random.default_rng(0)
    moves = np.zeros((DRAWS, len(shot.values)))
    if not record.domain.axes[1:]:
        return moves.T @ moves
    levels = SHARE * np.minimum(record.noise, shot.scatter.errors * record.spreads)[:, None]
    lever = linear.covariance() @ linear.jacobian[:, : sum(w.size for w in likelihood.weights)]
    for move in moves:
        batches = [
            replace(batch, values=batch.values + levels * rng.standard_normal(batch.values.shape))
            for batch in record.batches
        ]
        other = likelihood.but(record=replace(record, batches=batches))
        if paths := other.paths(shot.values[:, None], shot.latent[..., None]):
            parts = zip(paths, shot.scatter.paths, likelihood.weights, strict=True)
            shown = likelihood.layout.shown
            changes = [((new[..., 0] - old)[:, shown] * w).ravel() for new, old, w in parts]
            move[:] = lever @ np.concatenate(changes) / SHARE
    return moves.T @ moves / DRAWS
