"""One row per grid point: the classic way to set up the regression."""

from collections.abc import Callable

import numpy as np

from eqsmith.errors import InputError
from eqsmith.evaluation.patches import Patch, make_patches
from eqsmith.evaluation.sample import Derivative, GridSample
from eqsmith.model import Array, Term
from eqsmith.plugin.contracts import Request

MOST_ROWS = 60_000


class Pointwise:
    """A ``Discretisation`` from any way of differentiating.

    ``margin(axis name, size)`` samples are left out at each end of an axis. ``by_frame`` weights
    each time frame by the inverse of the fields' squared norm in it, for the search alone.
    """

    def __init__(
        self,
        request: Request,
        derivative: Derivative,
        margin: Callable[[str, int], int] = lambda axis, size: min(2, size // 4),
        by_frame: bool = False,
    ) -> None:
        patches = make_patches(request.observations, request.seed, request.mapper, as_given=True)
        self.samples = [GridSample(patch.axes, patch.fields, derivative) for patch in patches]
        self._shapes = [patch.shape for patch in patches]
        points = [
            _usable_points(patch, request.valid(sample), margin)
            for patch, sample in zip(patches, self.samples, strict=True)
        ]
        if not (count := sum(map(len, points))):
            raise InputError(
                "No sample is far enough from the ends and from missing values to be "
                "differentiated. Choose a narrower stencil or window, or supply more samples."
            )
        share = min(MOST_ROWS / count, 1.0)
        rng = np.random.default_rng(request.seed)
        self._points = [np.sort(rng.permutation(p)[: round(share * len(p))]) for p in points]
        frames = [_frame_weights(patch) if by_frame else 1.0 for patch in patches]
        self.weights = self._rows(frames)

    def column(self, term: Term) -> Array:
        with np.errstate(all="ignore"):
            return self._rows([term.values(sample) for sample in self.samples])

    def _rows(self, grids: list[Array | float]) -> Array:
        parts = zip(grids, self._shapes, self._points, strict=True)
        return np.concatenate([np.broadcast_to(g, shape).ravel()[p] for g, shape, p in parts])


def _usable_points(patch: Patch, valid: Array | None, margin: Callable[[str, int], int]) -> Array:
    usable = np.zeros(patch.shape, bool)
    margins = [margin(name, len(positions)) for name, positions in patch.axes.items()]
    usable[tuple(slice(m, n - m) for m, n in zip(margins, patch.shape, strict=True))] = True
    if patch.valid is not None:
        from scipy import ndimage

        usable &= ndimage.minimum_filter(patch.valid, 2 * max(margins) + 3)
    return np.flatnonzero(usable if valid is None else usable & valid)


def _frame_weights(patch: Patch) -> Array:
    within = tuple(range(1, len(patch.shape))) or None
    power = sum(
        (values**2).mean(axis=within, keepdims=True) / ((values**2).mean() or 1.0)
        for values in patch.fields.values()
    )
    return 1 / np.maximum(power, 1e-6)
