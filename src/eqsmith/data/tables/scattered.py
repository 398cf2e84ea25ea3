"""Sensors scattered in a plane or a volume, put on a regular grid by kernel regression."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import linalg, spatial

from eqsmith.data import limits
from eqsmith.data.request import Request, listed
from eqsmith.errors import InputError
from eqsmith.memory import require_memory

MOST_CENTRES = 1500
JUDGED_FRAMES = 24
WIDTHS = 1.5 ** -np.arange(12.0)  # of the Gaussians, as shares of the sensors' extent
RIDGES = 10.0 ** np.arange(-16, 0.1, 0.5)
FARTHEST = 2.0  # a grid point this many usual spacings from every sensor lies in a hole


@dataclass(frozen=True)
class Fit:
    """One linear map from readings to a smooth function, shared by all frames."""

    error: float  # in predicting a sensor from the others, as a share of the field's spread
    width: float
    modes: np.ndarray  # orthonormal, at the sensors
    shrinkage: np.ndarray
    weights: np.ndarray  # from the modes' amplitudes to those of the Gaussians


def gridded(
    sites: np.ndarray, fields: dict[str, np.ndarray], space: list[str], request: Request
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Even axes inside the sensors' hull, and the fields on them. Sensors are the last axis."""
    count, rank = sites.shape
    if not limits.FEWEST_POSITIONS**rank <= count <= limits.MOST_SCATTERED_SENSORS:
        raise InputError(
            f"{count:,} sensors are scattered in {listed(space)}, and "
            f"{limits.FEWEST_POSITIONS**rank} to {limits.MOST_SCATTERED_SENSORS:,} are needed. "
            "Give the data on a rectangular grid."
        )
    require_memory(48 * count * min(count, MOST_CENTRES), "Gridding", "Use fewer sensors.")
    low, extent = sites.min(axis=0), np.ptp(sites, axis=0)
    points = (sites - low) / extent
    lines = _inner_lattice(points, space)
    targets = np.stack(np.meshgrid(*lines, indexing="ij"), -1).reshape(-1, rank)
    tree = spatial.KDTree(points)
    spacing = np.quantile(tree.query(points, 2 * rank + 1)[0][:, -1], 0.9)
    holes = tree.query(targets)[0] > FARTHEST * spacing
    centres = _spread(points)
    results, errors = {}, []
    for name, values in fields.items():
        frames = values.reshape(-1, count)
        alive = np.isfinite(frames).any(axis=0)
        frames = frames[:, alive]
        usable = np.isfinite(frames).sum(axis=1) > max(alive.sum(), count / 2) / 2
        result = np.full((len(frames), len(targets)), np.nan, np.result_type(values, float))
        if usable.any():
            mean = np.nanmean(frames[usable], axis=1, keepdims=True, dtype=result.dtype)
            centred = frames[usable] - mean
            fit = _best_fit(points[alive], centres, centred)
            amplitudes = _completed(centred, fit) @ fit.modes
            reading = _gaussians(targets, centres, fit.width) @ fit.weights
            result[usable] = amplitudes @ reading.T + mean
            errors.append(f"{fit.error:.2g} for {name}")
        result[:, holes] = np.nan
        results[name] = result.reshape(*values.shape[:-1], *map(len, lines))
    request.note(
        f"{count:,} sensors scattered in {listed(space)} were fitted onto a grid of "
        f"{' × '.join(str(len(line)) for line in lines)} inside their hull. The error in "
        f"predicting a sensor from the others, as a share of the spread, is {listed(errors)}."
    )
    return {name: low[i] + extent[i] * lines[i] for i, name in enumerate(space)}, results


def _inner_lattice(points: np.ndarray, space: list[str]) -> list[np.ndarray]:
    """Even axes over the largest box in the hull, about as dense as the sensors."""
    from scipy.optimize import linprog

    count, rank = points.shape
    try:
        hull = spatial.ConvexHull(points)
    except spatial.QhullError:
        hull = None
    if hull is None or hull.volume < 1e-3:
        raise InputError(
            f"The sensors lie on a line or a plane in {listed(space)}. "
            "Name fewer columns in the option space."
        )
    normals, offsets = hull.equations[:, :-1], hull.equations[:, -1]
    reach = np.abs(normals).sum(axis=1)
    box = linprog([0] * rank + [-1], np.column_stack([normals, reach]), -offsets).x
    centre, half = box[:-1], box[-1]
    size = max(round(2 * half * (count / hull.volume) ** (1 / rank)), limits.FEWEST_POSITIONS)
    return [np.linspace(middle - half, middle + half, size) for middle in centre]


def _spread(points: np.ndarray) -> np.ndarray:
    """At most MOST_CENTRES of the points, each the farthest from those before it."""
    if len(points) <= MOST_CENTRES:
        return points
    chosen, distances = [0], np.full(len(points), np.inf)
    while len(chosen) < MOST_CENTRES:
        distances = np.minimum(distances, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(distances.argmax()))
    return points[chosen]


def _gaussians(points: np.ndarray, centres: np.ndarray, width: float) -> np.ndarray:
    return np.exp(
        -np.minimum(spatial.distance.cdist(points, centres, "sqeuclidean") / width**2, 200)
    )


def _best_fit(points: np.ndarray, centres: np.ndarray, frames: np.ndarray) -> Fit:
    """The width and the ridge that best predict each sensor from the others."""
    judged = _bridged(frames)[:: len(frames) // JUDGED_FRAMES + 1].T
    fits = (_fit(points, centres, judged, width) for width in WIDTHS)
    best = next(fits)
    for fit in fits:
        if fit.error > 1.2 * best.error:
            break
        best = min(best, fit, key=lambda fit: fit.error)
    return best


def _fit(points: np.ndarray, centres: np.ndarray, judged: np.ndarray, width: float) -> Fit:
    strengths, vectors = linalg.eigh(_gaussians(centres, centres, width), driver="evd")
    kept = strengths > 1e-15 * strengths[-1]
    whitening = vectors[:, kept] / np.sqrt(strengths[kept])
    modes, sizes, turn = linalg.svd(_gaussians(points, centres, width) @ whitening, False)
    amplitudes, squares = modes.T @ judged, modes**2
    spread = np.linalg.norm(judged) or 1.0
    trials = []
    for ridge in RIDGES * sizes[0] ** 2:
        shrinkage = sizes**2 / (sizes**2 + ridge)
        freedom = np.maximum(1 - squares @ shrinkage, 1e-12)
        misses = (judged - modes @ (shrinkage[:, None] * amplitudes)) / freedom[:, None]
        trials.append((float(np.linalg.norm(misses) / spread), ridge))
    error, ridge = min(trials)
    gains = sizes / (sizes**2 + ridge)
    return Fit(error, width, modes, sizes * gains, whitening @ turn.T * gains)


def _bridged(frames: np.ndarray) -> np.ndarray:
    """Missing readings roughly filled from the same sensor, for choosing the fit only."""
    frames, steps = frames.copy(), np.arange(len(frames))
    for series in frames.T:
        if not (known := np.isfinite(series)).all():
            series[:] = np.interp(steps, steps[known], series[known])
    return frames


def _completed(frames: np.ndarray, fit: Fit) -> np.ndarray:
    """Missing readings set to what the fit to the others gives, so that they have no pull."""
    missing = ~np.isfinite(frames)
    frames = np.where(missing, 0.0, frames)
    for frame, lost in itertools.compress(zip(frames, missing, strict=True), missing.any(axis=1)):
        pull = fit.modes[lost] * fit.shrinkage
        own = np.eye(len(pull)) - pull @ fit.modes[lost].T
        frame[lost] = np.linalg.lstsq(own, pull @ (frame @ fit.modes))[0]
    return frames
