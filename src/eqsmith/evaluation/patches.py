"""Bring runs to complete, smooth grids of bounded size, with draws of their noise beside them."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

from eqsmith.data.observations import Observations, Run
from eqsmith.errors import InputError
from eqsmith.evaluation.blocks import activity, cropped, loaded, mapper_for, tiles, unbroken
from eqsmith.evaluation.noise import Noise, estimate_noise, some_lines
from eqsmith.evaluation.outliers import exclude_pulses, find_outliers
from eqsmith.evaluation.resampling import STIFFNESSES, Resampler, needed_size, smooth_axis
from eqsmith.evaluation.stencils import is_even
from eqsmith.evaluation.steps import centred_in_time, is_stepped, noise_between_steps
from eqsmith.model import Array

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

LARGEST_BLOCK = 2_000_000  # values per field that are in memory at once
BLOCKS_AT_ONCE = 4
# By number of axes: points kept in all, the shortest axis worth coarsening, and draws of noise.
MOST_POINTS = (24_000, 600_000, 450_000, 600_000)
FEWEST_POINTS = (700, 128, 40, 24)
DRAWS = (8, 4, 2, 2)
LONGEST_HOLE = 12
NARROWEST_MASK = 3  # samples across: a smaller blind spot is a dead sensor, and is filled


@dataclass(frozen=True)
class Patch:
    """A complete grid. Whatever was done to the fields was done to the draws of noise too."""

    axes: Mapping[str, Array]
    fields: Mapping[str, Array]
    draws: Mapping[str, Array]  # (draws, *grid)
    noise: Mapping[str, Noise]  # of the samples as they were given
    thinning: Mapping[str, float]  # the factor by which resampling changed that noise
    source: Run  # the samples before filling and resampling, or the patch itself if coarser
    valid: Array | None = None  # False in holes too large to fill
    outliers: int = 0
    constant: Mapping[str, frozenset[str]] = field(
        default_factory=dict
    )  # by field, along these axes

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(positions) for positions in self.axes.values())

    def redraw(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        """Fresh draws, made on this grid, that match the first ones at low wavenumbers."""
        return {
            name: self.noise[name].draw(values, count, rng) * self.thinning[name]
            for name, values in self.fields.items()
        }


def make_patches(
    observations: Observations, seed: int = 0, mapper: Mapper = map, as_given: bool = False
) -> list[Patch]:
    """Reduce the runs block by block. ``as_given`` fills holes but changes no sample."""
    dimensions = min(len(observations.domain.axes), len(MOST_POINTS))
    budget = LARGEST_BLOCK if as_given else MOST_POINTS[dimensions - 1]
    blocks = _liveliest_first(
        [
            cropped(run, tile)
            for run in observations.runs
            for tile in tiles(run.shape, LARGEST_BLOCK)
        ],
        budget,
        mapper_for(observations.runs, mapper),
    )
    share = budget // min(len(blocks), BLOCKS_AT_ONCE)
    inputs = observations.domain.inputs if observations.domain.time else ()
    reduce = partial(_reduce, seed=seed, most=share, as_given=as_given, inputs=inputs)
    patches: list[Patch] = []
    for first in range(0, len(blocks), BLOCKS_AT_ONCE):
        batch = list(enumerate(blocks))[first : first + BLOCKS_AT_ONCE]
        patches += [patch for reduced in mapper(reduce, batch) for patch in reduced]
        if sum(math.prod(patch.shape) for patch in patches) > 0.75 * budget:
            break
    if not patches:
        raise InputError(
            "No stretch of the data has all fields present for long enough to take derivatives. "
            "Leave out the fields with the most missing values, or record longer runs."
        )
    return patches


def _liveliest_first(blocks: list[Run], budget: int, mapper: Mapper) -> list[Run]:
    if len(blocks) == 1 or sum(math.prod(block.shape) for block in blocks) <= budget:
        return blocks
    scores = np.array(list(mapper(activity, blocks)))
    shares = (scores / (scores.max(axis=0) + 1e-300)).sum(axis=1)
    return [blocks[index] for index in np.argsort(-shares.round(6), kind="stable")]


def _reduce(
    numbered: tuple[int, Run], seed: int, most: int, as_given: bool, inputs: Collection[str]
) -> list[Patch]:
    number, block = numbered
    rng = np.random.default_rng([seed, number])
    parts = list(unbroken(loaded(block)))
    total = sum(math.prod(part.shape) for part in parts)
    patches = [_patch(part, rng, as_given, inputs) for part in parts]
    return [
        piece
        for patch, part in zip(patches, parts, strict=True)
        for piece in _within(patch, max(most * math.prod(part.shape) // total, 64))
    ]


def _patch(run: Run, rng: np.random.Generator, as_given: bool, inputs: Collection[str]) -> Patch:
    axes = list(run.axes.values())
    fields, outliers = dict(run.fields), 0
    responses = [values for name, values in fields.items() if name not in inputs]
    for name, values in () if as_given else run.fields.items():
        if name in inputs and is_stepped(values, include_pulses=False):
            continue
        spikes = find_outliers(values, axes)
        spikes = exclude_pulses(spikes, responses) if name in inputs else spikes
        if len(spikes[0]):
            fields[name] = values.copy()
            fields[name][spikes] = np.nan
            outliers += len(spikes[0])
    stepped = [name for name in inputs if is_stepped(fields[name])]
    noise = {
        name: noise_between_steps(values) if name in stepped else estimate_noise(values, axes)
        for name, values in fields.items()
    }
    targets = axes if as_given else [_target(fields, noise, axes, a) for a in range(len(axes))]
    count = 0 if as_given else DRAWS[min(len(axes), len(DRAWS)) - 1]
    points = math.prod(map(len, targets))
    thinning = {n: math.sqrt(points / np.isfinite(values).sum()) for n, values in fields.items()}
    # Even samples with white noise keep it white when they are averaged. One draw shows that in
    # full detail, and the others are made on the smaller grid.
    is_even_grid = len(axes) > 1 and all(map(is_even, axes)) and points < math.prod(run.shape)
    stacks, valid = {}, None
    for name, values in fields.items():
        stays_white = is_even_grid and not noise[name].is_coloured and np.isfinite(values).all()
        later = count - 1 if stays_white else 0
        if name in stepped and not as_given:
            values = centred_in_time(values)
        offset = np.nanmean(values)
        stack = np.concatenate(
            [values[None] - offset, noise[name].draw(values, count - later, rng)]
        )
        stacks[name], trusted = _regridded(stack, axes, targets)
        stacks[name][0] += offset
        if later:
            more = noise[name].draw(stacks[name][0], later, rng) * thinning[name]
            stacks[name] = np.concatenate([stacks[name], more])
        if trusted is not None:
            valid = trusted if valid is None else valid & trusted
    grid = Run(dict(zip(run.axes, targets, strict=True)), {n: s[0] for n, s in stacks.items()})
    source = grid if grid.shape != run.shape else Run(run.axes, fields)
    draws = {name: stack[1:] for name, stack in stacks.items()}
    constant = {name: _constant_axes(values, run.axes) for name, values in fields.items()}
    return Patch(grid.axes, grid.fields, draws, noise, thinning, source, valid, outliers, constant)


def _constant_axes(values: Array, names: Iterable[str]) -> frozenset[str]:
    lines = {name: some_lines(values, axis, 2000) for axis, name in enumerate(names)}
    suspects = {name for name, own in lines.items() if not (np.abs(np.diff(own)) > 0).any()}
    return frozenset(
        name
        for axis, name in enumerate(lines)
        if name in suspects
        and not (np.fmax.reduce(values, axis) > np.fmin.reduce(values, axis)).any()
    )


def _target(
    fields: Mapping[str, Array], noise: Mapping[str, Noise], axes: list[Array], axis: int
) -> Array:
    fewest = FEWEST_POINTS[min(len(axes), len(FEWEST_POINTS)) - 1]
    if len(axes[axis]) < 2 * fewest or math.prod(map(len, axes)) < 60_000 * (len(axes) > 1):
        return smooth_axis(axes[axis])
    # Detail that the grid already misses must not pass for noise that may be averaged away.
    lines = [
        (some_lines(values, axis), noise[name].level * noise[name].is_random)
        for name, values in fields.items()
    ]
    return smooth_axis(axes[axis], needed_size(lines, axes[axis], fewest))


def _regridded(stack: Array, axes: list[Array], targets: list[Array]) -> tuple[Array, Array | None]:
    """Fill and resample the field, ``stack[0]``, and treat the rest of the stack alike."""
    missing = ~np.isfinite(stack[0])
    trusted = None
    if missing.any() and (len(axes) > 1 or targets[0] is axes[0]):
        stack, trusted = _filled(stack, axes, missing)
    for axis, (positions, target) in enumerate(zip(axes, targets, strict=True)):
        if target is positions:
            continue
        fit = Resampler(positions, target)
        lines = np.moveaxis(stack, axis + 1, -1)
        present = np.isfinite(lines[:1]) if np.isnan(lines[0]).any() else None
        stiffness = STIFFNESSES[0]
        if len(target) > len(positions) / 2:  # gentler than the best smoother, to leave no bias
            stiffness = max(fit.stiffness(some_lines(stack[0], axis, 4000)) / 100, stiffness)
        stack = np.moveaxis(fit(lines, stiffness, present), -1, axis + 1)
        if trusted is not None:
            trusted = trusted.take(
                np.searchsorted(positions, target).clip(0, len(positions) - 1), axis
            )
    return np.ascontiguousarray(stack), trusted


def _filled(stack: Array, axes: list[Array], missing: Array) -> tuple[Array, Array | None]:
    def roughness(axis: int) -> float:
        bends = np.diff(some_lines(stack[0], axis), 2) ** 2
        usable = len(axes[axis]) >= 8 and np.isfinite(bends).any()
        return float(np.nanmean(bends)) if usable else math.inf

    axis = min(range(len(axes)), key=roughness)
    fit = Resampler(axes[axis], smooth_axis(axes[axis]))
    moved = np.moveaxis(stack, axis + 1, -1)
    lines = moved.reshape(len(stack), -1, moved.shape[-1])
    present = np.isfinite(lines[0])
    holed = ~present.all(axis=1)
    stiffness = fit.stiffness(some_lines(stack[0], axis, 8000))
    fitted = fit(lines[:, holed], stiffness, present[holed])
    fitted = (fitted.reshape(-1, fitted.shape[-1]) @ fit.reading.T).reshape(fitted.shape)
    lines[:, holed] = np.where(present[holed], lines[:, holed], fitted)
    stack = np.moveaxis(lines.reshape(moved.shape), -1, axis + 1)
    deep = ndimage.minimum_filter1d(missing, LONGEST_HOLE, axis=axis, mode="constant", cval=True)
    masked = _masked(missing)
    if len(axes) == 1 or not (deep.any() or masked.any()):
        return stack, None
    holes = ndimage.maximum_filter1d(deep, LONGEST_HOLE + 1, axis=axis) & missing
    stack[:, holes] = 0.0
    return stack, ~(holes | masked)


def _masked(missing: Array) -> Array:
    """Regions of a plane or a volume that never have values, such as an obstacle or land."""
    never = missing.all(axis=0)
    if never.ndim < 2 or not never.any():
        return np.zeros((), bool)
    cores = ndimage.minimum_filter(never, NARROWEST_MASK, mode="constant")
    return ndimage.binary_propagation(cores, mask=never)


def _within(patch: Patch, most: int) -> list[Patch]:
    """The patch, or its liveliest parts if it has more than ``most`` points."""
    if math.prod(patch.shape) <= most:
        return [patch]
    grid = Run(patch.axes, patch.fields)
    windows = tiles(patch.shape, most // 2)
    scores = np.array([activity(cropped(grid, window)) for window in windows])
    shares = (scores / (scores.max(axis=0) + 1e-300)).sum(axis=1)
    pieces: list[Patch] = []
    for window in (windows[i] for i in np.argsort(-shares.round(6), kind="stable")[:2]):
        part = cropped(grid, window)
        part = Run(part.axes, {name: values.copy() for name, values in part.fields.items()})
        draws = {name: values[:, *window].copy() for name, values in patch.draws.items()}
        valid = None if patch.valid is None else patch.valid[window]
        outliers = 0 if pieces else patch.outliers
        piece = replace(patch, axes=part.axes, fields=part.fields, source=part)
        pieces.append(replace(piece, draws=draws, valid=valid, outliers=outliers))
    return pieces
