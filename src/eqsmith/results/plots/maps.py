"""Each run of a field: the data, their simulation and the difference as maps, and profiles."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from eqsmith.data import Run
from eqsmith.model import Array, Domain
from eqsmith.results.plots.style import (
    DIFFERENCE,
    MUTED,
    PALETTE,
    dots,
    dress,
    few_ticks,
    limits,
    literal,
    say,
    span,
)
from eqsmith.results.plots.subject import Subject
from eqsmith.results.replay import Simulation
from eqsmith.results.source import Source
from eqsmith.results.wording import labelled

ROW_HEIGHT, COLUMNS, PROFILES = 2.5, 4, 3


def height(subject: Subject) -> float:
    """In inches."""
    return ROW_HEIGHT * len(subject.runs) * _rows_a_run(subject)


def draw(figure: FigureBase, subject: Subject) -> None:
    """For each run, a row of panels for each field, and one for the inputs."""
    count = len(subject.runs) * _rows_a_run(subject)
    rows = iter(figure.subplots(count, COLUMNS, squeeze=False))
    for (run, simulation), title in zip(subject.runs, subject.titles, strict=True):
        for name in subject.fields:
            _field(next(rows), run, simulation, subject.source, name, title)
        if subject.inputs:
            row = next(rows)
            for axes, name in zip(row, subject.inputs, strict=False):
                values = run.fields[name]
                plane = Plane(run, subject.source, values)
                plane.paint(axes, f"{labelled(name, subject.source)}: input", values, "cividis")
            for axes in row[len(subject.inputs) :]:
                axes.set_axis_off()


class Plane:
    """Two axes of a run: at the last time at which ``known`` has values, and in the middle."""

    def __init__(self, run: Run, source: Source, known: Array) -> None:
        self._run, self._source, domain = run, source, source.domain
        cut = _cut(domain, known)
        self.place = ", ".join(f"{axis} = {run.axes[axis][at]:.6g}" for axis, at in cut.items())
        self._index = tuple(cut.get(axis, slice(None)) for axis in domain.axes)
        shown = [axis for axis in domain.axes if axis not in cut]
        self.across, self.up = reversed(shown) if domain.time in shown else shown
        self._is_upright = shown[0] == self.up

    def of(self, values: Array) -> Array:
        """As (up, across)."""
        return values[self._index] if self._is_upright else values[self._index].T

    def paint(
        self, axes: Axes, title: str, values: Array, colours: str, ends: Sequence[float] = ()
    ) -> None:
        dress(axes, title, *(labelled(axis, self._source) for axis in (self.across, self.up)))
        low, high = ends or span(self.of(values))
        positions = self._run.axes[self.across], self._run.axes[self.up]
        grid = np.ma.masked_invalid(self.of(values))
        mesh = axes.pcolormesh(*positions, grid, cmap=colours, vmin=low, vmax=high, rasterized=True)
        few_ticks(axes, 4)
        bar = axes.figure.colorbar(mesh, ax=axes, pad=0.02)
        bar.ax.tick_params(labelsize=8, color=MUTED)
        bar.ax.yaxis.get_offset_text().set(fontsize=8, horizontalalignment="left")
        bar.ax.spines[:].set_visible(False)


def _field(
    row: Sequence[Axes], run: Run, simulation: Simulation, source: Source, name: str, title: str
) -> None:
    data, simulated = run.fields.get(name), simulation.mean.get(name)
    label = labelled(name, source)
    if data is None:
        for axes in row:
            axes.set_axis_off()
        if simulated is not None:
            row[1].set_axis_on()
            Plane(run, source, simulated).paint(row[1], f"{name} (hidden)", simulated, "magma")
        return
    misses = None if simulated is None else simulation.misses(run, name)
    plane = Plane(run, source, data if misses is None else misses)
    plane.paint(
        row[0], f"{label}: data" + f" at {plane.place}" * bool(plane.place), data, "viridis"
    )
    if simulated is None or misses is None:
        for axes, heading in zip(row[1:], ("simulation", DIFFERENCE), strict=False):
            dress(axes, heading)
            say(axes, simulation.trouble if axes is row[1] else "No simulation.")
    else:
        largest = max(map(abs, span(plane.of(misses))))
        plane.paint(row[1], "simulation", simulated, "viridis", span(plane.of(data)))
        plane.paint(row[2], DIFFERENCE, misses, "RdBu_r", (-largest, largest))
    dress(row[3], title or "profiles", labelled(plane.across, source), label)
    parts = simulation.mean, simulation.low, simulation.high
    _profiles(row[3], run.axes, plane, data, [part[name] for part in parts if part])


def _profiles(
    axes: Axes, positions: Mapping[str, Array], plane: Plane, data: Array, course: Sequence[Array]
) -> None:
    """A few lines of the maps. ``course`` is the simulation and its band, if there is one."""
    across, up, measured = positions[plane.across], positions[plane.up], plane.of(data)
    lines = np.flatnonzero(np.isfinite(measured).any(axis=1))
    picks = (np.linspace(0.1, 1, PROFILES) * (len(lines) - 1)).round().astype(int)
    chosen = np.unique(lines[picks]) if len(lines) else lines
    for line, colour in zip(chosen, PALETTE, strict=False):
        label = literal(f"{plane.up} = {up[line]:.4g}")
        dots(axes, across, measured[line], colour, alpha=0.5, markeredgewidth=0, label=label)
        if course:
            mean, low, high = (plane.of(values)[line] for values in course)
            axes.plot(across, mean, color=colour, linewidth=1.1)
            axes.fill_between(across, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.set_ylim(limits(measured[chosen], np.ravel([plane.of(v)[chosen] for v in course])))
    few_ticks(axes, 4)
    if len(chosen):
        axes.legend(fontsize=7, frameon=False, handletextpad=0, borderaxespad=0)


def _rows_a_run(subject: Subject) -> int:
    return len(subject.fields) + bool(subject.inputs)


def _cut(domain: Domain, known: Array) -> dict[str, int]:
    """Indices that leave two axes: the last time with values, and the middle of further space."""
    sizes = dict(zip(domain.axes, known.shape, strict=True))
    cut = {axis: sizes[axis] // 2 for axis in domain.space[2:]}
    if domain.time is None or len(domain.space) < 2:
        return cut
    times = np.flatnonzero(np.isfinite(known).reshape(len(known), -1).any(axis=1))
    return {domain.time: int(times.max(initial=0)), **cut}
