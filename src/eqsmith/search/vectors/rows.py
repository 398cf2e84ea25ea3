"""Rows for terms that are vectors: their components end to end, or those of their curl."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy import ndimage, sparse

from eqsmith.evaluation.columns import Columns
from eqsmith.evaluation.projection import central_differences, half_width
from eqsmith.model import Array, Call, Coordinate, Domain, Factor, Sample, Term
from eqsmith.model.calculus import times
from eqsmith.model.numeric import evaluate
from eqsmith.model.space import Space
from eqsmith.model.vectors import component, holds_pressure, is_vector, parts_of
from eqsmith.plugin.contracts import (
    Differentiator,
    Discretisation,
    NoisyDiscretisation,
    Request,
)

CANCELLED = 1e-3  # of its parts' power: a sum with less is zero
AUDIBLE = 10.0  # times its noise's power, which a sum that is not zero reaches in some rows
Sum = dict[Term, float]


@dataclass(frozen=True, eq=False)
class Slope(Factor):
    """``diff(formula, axis)``, taken on the grid. Written out it would need wider stencils."""

    def values(self, sample: Sample) -> Any:
        formula, axis = cast(Call, self.expression).arguments
        positions = evaluate(axis, sample)
        return central_differences(evaluate(formula, sample), positions.ravel(), -positions.ndim, 1)


def rows_for_curls(differentiator: Differentiator, request: Request, usual: Columns) -> Columns:
    """A curl reads a stencil further, so it must keep that much further from any hole."""
    if all(_clear_of_holes(sample) is None for sample in usual.discretisation.samples):
        return usual
    return Columns(differentiator.discretise(replace(request, valid=_clear_of_holes)))


def _clear_of_holes(sample: Sample) -> Array | None:
    if (known := getattr(sample, "known", None)) is None:
        return None
    return ndimage.minimum_filter(known, half_width(max(known.shape)) + 1 | 1)


class StackedRows:
    """A ``Discretisation`` made of another's rows. A scalar term has the same in each block."""

    def __init__(self, base: Columns, domain: Domain, is_curled: bool) -> None:
        self._base, self._space, self.is_curled = base, Space(domain), is_curled
        indices = range(len(domain.frame))
        self._blocks = list(itertools.combinations(indices, 1 + is_curled))
        self.weights = np.tile(base.discretisation.weights, len(self._blocks))
        self.samples = base.discretisation.samples

    @staticmethod
    def of(base: Columns, domain: Domain, is_curled: bool) -> StackedRows:
        return (NoisyStackedRows if base.noisy else StackedRows)(base, domain, is_curled)

    def column(self, term: Term) -> Array:
        return self._stacked(term, self._base.column)

    def vanishes(self, term: Term) -> bool:
        """Whether the term's parts cancel to within noise, as a gradient's do under the curl."""
        parts = [
            [number * self._responses(part) for part, number in block.items()]
            for block in self._sums(term)
        ]
        size = sum(float(part[0] @ part[0]) for block in parts for part in block)
        if not size:
            return True
        sums = [np.sum(block, axis=0) ** 2 for block in parts if block]
        if sum(own[0].sum() for own in sums) < CANCELLED * size:
            return True
        noisy = self._base.noisy
        return noisy is not None and all(
            (noisy.pooling @ own[0] < AUDIBLE * noisy.pooling @ own[2:].mean(axis=0)).all()
            for own in sums
        )

    def _responses(self, part: Term) -> Array:
        (responses,) = self._base.responses([part])
        is_lost = not self._base.is_usable(part) and not np.isfinite(self._base.column(part)).all()
        return responses * np.nan if is_lost else responses

    def _stacked(self, term: Term, read: Callable[[Term], Array]) -> Array:
        sums = [sum(n * read(part) for part, n in block.items()) for block in self._sums(term)]
        shaped = next((own for own in sums if np.ndim(own)), None)
        zero = np.zeros_like(read(Term()) if shaped is None else shaped)
        return np.concatenate([own + zero for own in sums], axis=-1)

    def _sums(self, term: Term) -> list[Sum]:
        formula, space = term.expression, self._space
        if not is_vector(formula):
            return [{term: 1.0}] * len(self._blocks)
        if holds_pressure(formula, space.domain):
            return [{}] * len(self._blocks)
        parts = [component(formula, axis) for axis in space.axes]
        if not self.is_curled:
            return list(map(parts_of, parts))
        sums: list[Sum] = []
        for i, j in self._blocks:
            sums.append({})
            for sign, own, other in ((1, j, i), (-1, i, j)):
                for part, number in parts_of(times(space.scales[own], parts[own])).items():
                    sums[-1] |= self._slope(part, space.axes[other], sign * number)
        return sums

    def _slope(self, part: Term, axis: str, number: float) -> Sum:
        if part.fields:
            return {Term((Slope(Call("diff", (part.expression, Coordinate(axis)))),)): number}
        slopes = parts_of(self._space.derivative(part.expression, axis))
        return {slope: number * own for slope, own in slopes.items()}


class NoisyStackedRows(StackedRows):
    """The blocks share their draws of noise, so standard errors allow for their correlation."""

    def __init__(self, base: Columns, domain: Domain, is_curled: bool) -> None:
        super().__init__(base, domain, is_curled)
        self._noisy = noisy = cast(NoisyDiscretisation, base.noisy)
        self.pooling = sparse.block_diag([noisy.pooling] * len(self._blocks), format="csr")
        self.roughness = np.tile(noisy.roughness, len(self._blocks))
        self.noise, self.notes = noisy.noise, noisy.notes

    def responses(self, term: Term) -> Array:
        return self._stacked(term, self._responses)

    def redraws(self, terms: Sequence[Term], count: int) -> Array:
        parts = [part for term in terms for block in self._sums(term) for part in block]
        parts = list(dict.fromkeys([Term(), *parts]))
        drawn = dict(zip(parts, self._noisy.redraws(parts, count), strict=True))
        return np.array([self._stacked(term, drawn.__getitem__) for term in terms])

    def correlated_rows(self) -> tuple[()]:
        return ()

    def series(self) -> tuple[()]:
        return ()


@dataclass(frozen=True)
class Given:
    """A ``Differentiator`` whose rows exist already."""

    rows: Discretisation
    name: str = "given"

    def discretise(self, request: Request) -> Discretisation:
        return self.rows
