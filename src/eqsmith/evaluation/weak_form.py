"""The weak form of all patches together."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import ndimage, sparse

from eqsmith.evaluation.patches import Patch, make_patches
from eqsmith.evaluation.projection import Projection
from eqsmith.evaluation.sample import Derivative, GridSample, ResampledSeries
from eqsmith.evaluation.sensitivity import Sensitivity
from eqsmith.model import Array, Sample, Term
from eqsmith.plugin.contracts import Request, Series

CORRELATED_ROWS = 450
MOST_WORK = 3e9  # multiplications for one covariance matrix
EXACTNESS = 1e-7  # of its size: no series is taken to be more exact


class WeakForm:
    """A ``NoisyDiscretisation``. ``derivative`` replaces the high-order central differences."""

    def __init__(self, request: Request, derivative: Derivative | None = None) -> None:
        self._seed = request.seed
        self._redrawn: dict[int, list[Iterable[tuple[GridSample, int]]]] = {}
        self._patches = make_patches(request.observations, request.seed, request.mapper)
        sizes = [math.prod(patch.shape) for patch in self._patches]
        self.parts = [
            Projection(patch, derivative, request.valid, size / sum(sizes))
            for patch, size in zip(self._patches, sizes, strict=True)
        ]
        self.weights = np.concatenate([part.weights for part in self.parts])
        self.roughness = np.concatenate([part.roughness for part in self.parts])
        self.pooling = sparse.block_diag([part.pooling for part in self.parts], format="csr")
        self.samples = [part.denoised for part in self.parts]
        self.noise = {
            name: math.sqrt(np.average([p.noise[name].level ** 2 for p in self._patches], 0, sizes))
            for name in request.observations.domain.fields
        }
        self.notes = _notes(
            self._patches, sum(math.prod(r.shape) for r in request.observations.runs)
        )

    def column(self, term: Term) -> Array:
        return np.concatenate([part.column(term) for part in self.parts])

    def responses(self, term: Term) -> Array:
        return np.concatenate([part.responses(term) for part in self.parts], axis=1)

    def redraws(self, terms: Sequence[Term], count: int) -> Array:
        rng = np.random.default_rng([self._seed, count])
        redrawn = self._redrawn.get(count) or [part.redrawn(count, rng) for part in self.parts]
        if len(self._patches[0].axes) == 1:  # every field of a system asks for the same draws
            redrawn = self._redrawn[count] = [list(own) for own in redrawn]
        pairs = zip(self.parts, redrawn, strict=True)
        return np.concatenate([part.redraws(terms, own) for part, own in pairs], axis=2)

    def correlated_rows(self) -> list[Sensitivity]:
        if len(self._patches[0].axes) == 1 or self._is_coloured:
            return []
        parts = [
            Sensitivity(
                part, patch, max(CORRELATED_ROWS * len(part.weights) // len(self.weights), 60)
            )
            for part, patch in zip(self.parts, self._patches, strict=True)
        ]
        is_affordable = sum(part.work for part in parts) < MOST_WORK
        return parts if is_affordable and self.weights.sum() < 2 * CORRELATED_ROWS else []

    @property
    def _is_coloured(self) -> bool:
        return any(noise.is_coloured for patch in self._patches for noise in patch.noise.values())

    def series(self) -> list[Series]:
        if len(self._patches[0].axes) > 1 or self._is_coloured:
            return []
        return [_series(p, s) for p, s in zip(self._patches, self.samples, strict=True)]


def _series(patch: Patch, denoised: Sample) -> Series:
    ((axis, times),) = patch.source.axes.items()
    is_coarsened = max(patch.thinning.values()) < 1
    kept = slice(3, -3) if is_coarsened else slice(None)  # a fit is noisier at its ends
    smooth = ResampledSeries(denoised, axis, times[kept])
    variance = {}
    for name, noise in patch.noise.items():
        # The data keep their relative accuracy where the signal dies away; the smoother does not.
        present = np.isfinite(given := patch.source.fields[name])
        power = np.interp(times, times[present], given[present] ** 2)
        power = ndimage.uniform_filter1d(power, 3)[kept].clip(0)
        own = (noise.base if noise.gain else noise.typical**2) + noise.gain * power
        variance[name] = np.maximum(
            own * min(patch.thinning[name], 1) ** 2, EXACTNESS**2 * power.max()
        )
    values = {name: values[kept] for name, values in patch.source.fields.items()}
    return Series(times[kept], values, variance, smooth)


def _notes(patches: Sequence[Patch], given: int) -> list[str]:
    notes = []
    if outliers := sum(patch.outliers for patch in patches):
        notes.append(f"{outliers} sample(s) far from their neighbours were left out as outliers.")
    covered = sum(math.prod(p.shape) / min(p.thinning.values()) ** 2 for p in patches) / given
    if covered < 0.5:
        notes.append(f"The search used about {covered:.0%} of the samples: the liveliest parts.")
    for name in patches[0].noise:
        models = [
            patch.noise[name]
            for patch in patches
            if patch.noise[name].level > 1e-4 * patch.fields[name].std()
        ]
        if any(model.is_coloured for model in models):
            notes.append(f"The noise of {name} is correlated between neighbouring samples.")
        if any(model.gain and model.base < model.level**2 / 2 for model in models):
            notes.append(f"The noise of {name} grows with the signal.")
    return notes
