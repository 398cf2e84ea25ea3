"""A system on a finite-difference grid, as ordinary equations for the values inside the edges."""

import math
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from eqsmith.errors import InputError
from eqsmith.evaluation.stencils import along
from eqsmith.model import Array, Field
from eqsmith.simulation.edges import Line
from eqsmith.simulation.sides import Sides, settled
from eqsmith.simulation.signals import Series, Signal, spline, wrapped
from eqsmith.simulation.start import Start
from eqsmith.simulation.system import System

EDGE_POINTS = 16  # left out when judging roughness, since outflow leaves a thin layer there


class Unknown:
    """A field or one of its rates. Its outer layers follow from the boundary conditions."""

    def __init__(
        self, system: System, field: Field, lines: Mapping[str, Line], signal: Signal | None
    ) -> None:
        own = [read.axes for read in system.unknowns if read.name == field.name]
        self._steps: list[tuple[sparse.csr_array, Array, list[Series], list[int]]] = []
        points, inside = {}, []
        layers = {
            axis: 0 if line.period else (max((a.count(axis) for a in own), default=0) + 1) // 2
            for axis, line in lines.items()
        }
        for axis, line in lines.items():
            inside.append(slice(layers[axis], len(line.points) - layers[axis]))
            points[axis] = line.points[inside[-1]]
        self.inside, self.shape = tuple(inside), tuple(map(len, points.values()))
        self.size = math.prod(self.shape)
        # A function has no derivative in time. Where no stencil needs one, extrapolation will do.
        spread = any(system.in_time(read) == field != read for read in system.unknowns)
        extrapolated = bool(signal and signal.function and field.axes and not spread)
        signal = None if extrapolated else signal
        for axis, line in lines.items():
            orders = [n if signal else 2 * n + 1 + 2 * extrapolated for n in range(layers[axis])]
            points[axis] = line.points[[0, -1]]
            given = [
                signal.series(points, (*field.axes, *[axis] * order))
                for order in orders
                # Edge values alone give no slope, so such an edge is clamped flat.
                if signal and (not order or len(signal.nodes.get(axis, ())) > 3)
            ]
            self._steps.append((*line.closure(orders), given, list(map(len, points.values()))))
            points[axis] = line.points
        self.extension = _across(step[0] for step in self._steps)
        self.restriction = _across(
            line.derivative(0)[part] for line, part in zip(lines.values(), inside, strict=True)
        )

    def whole(self, time: float, inner: Array) -> Array:
        values = inner.reshape(self.shape)
        for axis, (extension, from_ends, given, shape) in enumerate(self._steps):
            values = _applied(extension, values, axis)
            for order, series in enumerate(given):
                ends = np.broadcast_to(series(time), shape)
                values += along(from_ends[:, 2 * order : 2 * order + 2], ends, axis)
        return values


class Grid:
    """The start's grid with each cell split. A state is the inner values of all unknowns, flat."""

    def __init__(
        self,
        system: System,
        start: Start,
        splits: list[int],
        inputs: Mapping[str, Signal],
        boundary: Mapping[str, Signal | None],
        periods: Mapping[str, float],
    ) -> None:
        self._system, self.initial = system, start.state
        self._lines: dict[str, Line] = {}
        for index, (axis, split) in enumerate(zip(system.space, splits, strict=True), start=1):
            nodes, period = start.points[axis], periods.get(axis)
            ends = np.append(nodes, nodes[0] + period) if period else nodes
            shares = np.arange((len(ends) - 1) * split + (not period)) / split
            points = np.interp(shares, np.arange(len(ends)), ends)
            if period:
                nodes, self.initial = wrapped(nodes, self.initial, index, period)
            self.initial = spline(nodes, self.initial, index)(points)
            self._lines[axis] = Line(points, period, reach=3 if len(splits) == 1 else 2)
        self.shape = self.initial.shape[1:]

        known, count = system.state + system.targets, len(system.state)
        self._unknowns = [Unknown(system, f, self._lines, boundary.get(f.name)) for f in known]
        ends = np.cumsum([0, *(unknown.size for unknown in self._unknowns)])
        self._parts = list(map(slice, ends[:-1], ends[1:], strict=True))
        self._size, self._target_size = ends[count], ends[-1] - ends[count]
        self._sides = Sides(
            system,
            {axis: line.points for axis, line in self._lines.items()},
            inputs,
            periods,
            lambda field: system.in_time(field) in system.targets,
        )
        self._rows = {field: known.index(system.in_time(field)) for field in system.unknowns}
        self._operators = {
            field: _across(line.derivative(field.axes.count(a)) for a, line in self._lines.items())
            for field in system.unknowns
        }
        self._reads = [(self._rows[f], self._operators[f]) for f in self._sides.reads]
        self._linear = [
            (row, self._rows[f], c * self._operators[f]) for row, f, c in self._sides.linear
        ]
        self._solve = self._factorised() if self._linear else None
        self._roughness = [line.roughness() for line in self._lines.values()]
        self._damping: sparse.csr_array | None = None

    def inner(self, whole: Iterable[Array]) -> Array:
        pairs = zip(whole, self._unknowns, strict=False)
        return np.concatenate([values[unknown.inside].ravel() for values, unknown in pairs])

    def whole(self, time: float, state: Array) -> Array:
        return np.array(self._extended(time, state, range(len(self._system.state))))

    def rate(self, time: float, state: Array) -> Array:
        system, count = self._system, len(self._system.state)
        whole = self._extended(time, state, range(count))

        def improved(targets: Array) -> Array:
            """The targets, with the linear terms in them solved for and the others as guessed."""
            known = whole
            if system.is_implicit:
                rows = range(count, len(self._unknowns))
                known = whole + self._extended(time, np.concatenate([state, targets]), rows)
            sums = self._sides.rest(time, self._read(known))
            for row, column, operator in self._linear:
                sums[row] += (operator @ known[column].ravel()).reshape(self.shape)
            pairs = zip(sums, self._unknowns[count:], strict=True)
            sides = np.concatenate([side[unknown.inside].ravel() for side, unknown in pairs])
            return targets + self._solve(sides - targets) if self._solve else sides

        guess = np.zeros(self._target_size)
        targets = settled(improved, guess, time) if self._sides.is_implicit else improved(guess)
        both = np.concatenate([state, targets])
        rates = np.concatenate([both[self._parts[index]] for index in system.rates])
        if self._damping is not None:
            rates -= self.inner((self._damping @ v.ravel()).reshape(self.shape) for v in whole)
        return rates

    def damp(self, rate: float) -> None:
        """Centred odd derivatives miss a sawtooth, which the edges excite. Make it decay."""
        parts = [
            _across(
                rough.T @ rough if other == axis else line.derivative(0)
                for other, line in self._lines.items()
            )
            for axis, rough in zip(self._lines, self._roughness, strict=True)
            if any(field.axes.count(axis) % 2 for field in self._system.unknowns)
        ]
        self._damping = rate * sum(parts) if parts else None

    def roughness(self, whole: Array, margin: int = EDGE_POINTS) -> Array:
        """For each field, the size of its detail at the grid's scale."""
        sizes = np.zeros(len(self._system.shown))
        for axis, rough in enumerate(self._roughness, start=1):
            edge = min(margin, rough.shape[0] // 4)
            detail = _applied(rough, whole[self._system.shown], axis)
            detail = detail.take(range(edge, rough.shape[0] - edge), axis)
            sizes += np.sqrt((detail**2).reshape(len(sizes), -1).mean(axis=1))
        return sizes

    def sizes(self, first: float, last: float) -> Array:
        """How much each entry of the state varies, or will vary if it is flat at first."""
        state, moments = self.inner(self.initial), np.linspace(first, last, 8)
        frames = np.array([self.whole(time, state) for time in moments])
        sizes = np.array([np.ptp(v) + 1e-4 * np.abs(v).max() for v in frames.swapaxes(0, 1)])
        if not sizes.all():
            speeds = np.nan_to_num(np.abs([self.rate(time, state) for time in moments])).max(axis=0)
            gains = [
                speeds[part].mean() * (last - first) / 100 for part in self._parts[: len(sizes)]
            ]
            sizes = np.where(sizes > 0, sizes, gains)
            sizes[sizes == 0] = sizes.max() / 100 or 1e-6
        return np.repeat(sizes, [unknown.size for unknown in self._unknowns[: len(sizes)]])

    def jacobian(self, time: float, state: Array) -> Any:
        """From pointwise slopes, since differencing the whole rate would drown in rounding."""
        system, count = self._system, len(self._system.state)
        rows = range(len(self._unknowns))
        known = self._extended(time, np.pad(state, (0, self._target_size)), rows)
        reads = self._read(known)
        links = []
        for index, (column, operator) in enumerate(self._reads):
            step = 1e-6 * np.abs(reads[index]).max() or 1e-9
            ahead, behind = (
                self._sides.rest(time, [*reads[:index], reads[index] + h, *reads[index + 1 :]])
                for h in (step, -step)
            )
            for row, slope in enumerate(np.nan_to_num((ahead - behind) / (2 * step)), start=count):
                if slope.any():
                    links.append((row, column, sparse.diags_array(slope.ravel()) @ operator))
        targets = self._assembled(links)[self._size :, : self._size]
        if self._solve:
            targets = sparse.csr_array(self._solve(targets.toarray()))
        both = sparse.vstack([sparse.eye_array(self._size), targets], format="csr")
        matrix = sparse.vstack([both[self._parts[index]] for index in system.rates], format="csc")
        if self._damping is not None:
            damping = self._assembled([(row, row, self._damping) for row in range(count)])
            matrix -= damping[: self._size, : self._size]
        return matrix

    def _assembled(self, links: Iterable[tuple[int, int, Any]]) -> sparse.csr_array:
        """Operators between whole unknowns, as one matrix on the inner values of them all."""
        unknowns = self._unknowns
        blocks = [[sparse.csr_array((a.size, b.size)) for b in unknowns] for a in unknowns]
        for row, column, operator in links:
            blocks[row][column] += unknowns[row].restriction @ operator @ unknowns[column].extension
        return sparse.block_array(blocks, format="csr")

    def _read(self, known: list[Array]) -> list[Array]:
        return [(matrix @ known[row].ravel()).reshape(self.shape) for row, matrix in self._reads]

    def _extended(self, time: float, flat: Array, rows: range) -> list[Array]:
        return [self._unknowns[row].whole(time, flat[self._parts[row]]) for row in rows]

    def _factorised(self) -> Any:
        from scipy.sparse.linalg import splu

        count = len(self._system.state)
        links = [(row + count, column, operator) for row, column, operator in self._linear]
        terms = self._assembled(links)[self._size :, self._size :]
        try:
            return splu((sparse.eye_array(self._target_size) - terms).tocsc()).solve
        except RuntimeError:
            raise InputError("The equations do not determine their left sides.") from None


def _across(matrices: Iterable[Any]) -> sparse.csr_array:
    """One matrix for each axis, as a matrix on flattened fields."""
    return sparse.csr_array(reduce(lambda a, b: sparse.kron(a, b, format="csr"), matrices))


def _applied(matrix: sparse.csr_array, values: Array, axis: int) -> Array:
    moved = values.swapaxes(0, axis)
    flat = matrix @ moved.reshape(len(moved), -1)
    return flat.reshape(-1, *moved.shape[1:]).swapaxes(0, axis)
