"""Which basis, and how much of it, the rows support for each unknown function."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from eqsmith.data import Observations
from eqsmith.evaluation.columns import Columns
from eqsmith.model import Array, Coordinate, Expression, Field, Sample, Term
from eqsmith.model.bases import Basis, Span, slope, values_at
from eqsmith.model.expression import ONE, ZERO

LARGEST_BASIS, FIRST_BASIS = 27, 9
ELEMENT_PRICE = 3.0  # in chi-squared: between the best for prediction and the best for proof
SWING_PRICE = 8.0  # in chi-squared, for the logarithm of the curve's variance for each element
FIRM = 0.5  # of a curve's size: the largest standard error that it may have
POINTS = 60  # at which that variance is taken
FINEST = 1e-4  # of the left side: a smaller residual buys no further element
LEVELS = 1000  # that a field's range is cut into, to count its distinct values
MOMENTS, REFINEMENTS = 12, 7  # times tried for a step, then halvings of the distance between them


def span_of(
    argument: Coordinate | Field, observations: Observations, samples: Sequence[Sample] = ()
) -> Span | None:
    """None if the argument never varies. A field's range is that of the denoised ``samples``."""
    if isinstance(argument, Coordinate):
        axes = [run.axes[argument.name] for run in observations.runs]
        low, high = min(axis[0] for axis in axes), max(axis[-1] for axis in axes)
        step = np.median(np.concatenate([np.diff(axis) for axis in axes]))
    else:
        parts = [sample.field(argument) for sample in samples]
        parts = parts or [np.asarray(run.fields[argument.name]) for run in observations.runs]
        values = np.concatenate([part[np.isfinite(part)] for part in parts])
        low, high = values.min(), values.max()
        step = (high - low) / max(np.count_nonzero(np.histogram(values, LEVELS)[0]) - 1, 1)
    return Span(argument, float(low), float(high), float(step)) if high > low else None


def smooth_basis(span: Span, size: int) -> Basis:
    return Basis(span, "smooth", max(min(size, span.count // 2), 2))


def product(formula: Expression, term: Term) -> Term:
    return term if formula == ONE else Term.of(formula) * term


class Products:
    """Columns of terms that are tried once or twice, and so do not join the search's own."""

    def __init__(self, columns: Columns) -> None:
        self.column = cache(lambda term: np.nan_to_num(columns.column(term)))

    def of(self, element: Expression, span: Span, uses: Sequence[tuple[int, Term]]) -> Array:
        """The sum of each term times that order of the element's derivative."""
        parts = ((slope(element, span.argument, order), term) for order, term in uses)
        columns = [self.column(product(own, term)) for own, term in parts if own != ZERO]
        return sum(columns, np.zeros_like(self.column(Term())))


@dataclass(frozen=True)
class Slot:
    """The place of one function in the laws. ``column`` is weighted."""

    span: Span
    column: Callable[[Expression], Array]
    is_time: bool

    def block(self, basis: Basis) -> list[Array]:
        return list(map(self.column, basis.elements))


def chosen_bases(
    slots: Sequence[Slot], others: Sequence[Array], left: Array, rows: float
) -> list[Basis]:
    """For least squares of ``left`` on the functions and the ``others``, which are columns."""
    bases = [smooth_basis(slot.span, FIRST_BASIS) for slot in slots]
    room = int(min(LARGEST_BASIS, rows / 2 / len(slots)))
    for place in [*range(len(slots))] * min(len(slots), 2):
        blocks = (slots[i].block(basis) for i, basis in enumerate(bases) if i != place)
        rest = [*others, *(column for block in blocks for column in block)]
        priced = _priced(slots[place], rest, left, rows, room)
        bases[place] = min(priced, key=lambda pair: pair[0])[1]
    return bases


def _priced(
    slot: Slot, rest: Sequence[Array], left: Array, rows: float, room: int
) -> Iterator[tuple[float, Basis]]:
    def triangle(basis: Basis) -> Array:
        table = np.array([*rest, *slot.block(basis), left]).T
        table = np.pad(table, ((0, max(table.shape[1] - len(table), 0)), (0, 0)))
        return np.asarray(np.linalg.qr(table, mode="r"))[len(rest) :, len(rest) :]

    def prices(own: Array) -> Array:
        """By the number of elements kept."""
        remaining = np.cumsum(own[::-1, -1] ** 2)[::-1] + FINEST**2 * (left @ left)
        return rows * np.log(remaining) + ELEMENT_PRICE * np.arange(len(remaining))

    span, smooth = slot.span, smooth_basis(slot.span, room)
    points, variances = np.linspace(span.low, span.high, POINTS), {}
    is_space = isinstance(span.argument, Coordinate) and not slot.is_time
    kinds = smooth, replace(smooth, kind="level"), replace(smooth, kind="periodic")
    for basis in kinds[: 2 + is_space]:
        own, values = triangle(basis), [values_at(element, points) for element in basis.elements]
        shapes = np.linalg.solve(own[:-1, :-1].T + np.diag(own.diagonal()[:-1] == 0), values)
        for size, price in enumerate(prices(own)):
            is_whole = basis.kind != "periodic" or size % 2  # a wave has two phases
            if is_whole and (size == 2 or (size > 2 and _is_firm(own, shapes[:size], rows))):
                variances[replace(basis, size=size)] = price, np.mean(shapes[:size] ** 2) * size
    # A basis may hide what it lacks in a swing near the ends, where the rows hardly see it.
    least = min(variance for _, variance in variances.values())
    for basis, (price, variance) in variances.items():
        yield price + SWING_PRICE * np.log(variance / least / basis.size * 2), basis
    if slot.is_time:
        step = cache(lambda at: prices(triangle(Basis(span, "step", 2, at)))[-1] + ELEMENT_PRICE)
        moments, gap = np.linspace(span.low, span.high, MOMENTS + 2, retstep=True)
        best = min(moments[1:-1].tolist(), key=step)
        for halvings in range(1, REFINEMENTS + math.ceil(math.log2(1 + span.count / 200))):
            best = min((best + side * float(gap) / 2**halvings for side in (0, -1, 1)), key=step)
        yield step(best), Basis(span, "step", 2, best)


def _is_firm(triangle: Array, shapes: Array, rows: float) -> bool:
    """Whether the curve's error is smaller than that part of it which the rows fix. A wilder one
    amplifies the noise, and so seems to explain any residual. The rows of ``shapes`` are
    orthonormal on the data."""
    gains, size = triangle[:, -1], len(shapes)
    powers = (gains[:size] @ shapes) ** 2
    variances = (shapes**2).sum(axis=0) * (gains[size:] @ gains[size:]) / rows
    return bool(
        variances.mean() < FIRM**2 * np.median(np.append(powers[powers > 9 * variances], 0))
    )
