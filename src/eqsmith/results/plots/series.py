"""Each run of a series: its fields with their simulation and band, the residuals, the inputs."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from eqsmith.data import Run
from eqsmith.evaluation.steps import is_stepped
from eqsmith.model import Array
from eqsmith.results.plots.style import (
    ACCENT,
    DATA,
    DIFFERENCE,
    MUTED,
    PALETTE,
    dots,
    dress,
    few_ticks,
    limits,
    literal,
    span,
)
from eqsmith.results.plots.subject import Subject
from eqsmith.results.replay import Simulation
from eqsmith.results.wording import labelled

HEIGHTS = {"field": 1.7, "residual": 0.6, "hidden": 1.1, "input": 0.8}  # inches
MARGIN = 0.55  # for the titles and the time axis of a line of runs
LONG = 1000  # samples, which need half the page's width
SIMULATED, HIDDEN, INPUT, SHADE, BAND_ALPHA = PALETTE[0], PALETTE[6], PALETTE[2], "#eef1f4", 0.2


def height(subject: Subject) -> float:
    """In inches."""
    lines, _ = _arrangement(subject)
    return lines * (sum(HEIGHTS[role] for role, _ in _rows(subject)) + MARGIN) + 0.3


def draw(figure: FigureBase, subject: Subject) -> None:
    """Runs side by side, each a stack of panels on one time axis."""
    (lines, columns), rows = _arrangement(subject), _rows(subject)
    ratios = [HEIGHTS[role] for role, _ in rows] * lines
    grid = figure.add_gridspec(len(ratios), columns, height_ratios=ratios, hspace=0)
    for place, (run, simulation) in enumerate(subject.runs):
        line, column = divmod(place, columns)
        times = run.axes[subject.domain.axes[0]]
        for row, (role, name) in enumerate(rows):
            axes = figure.add_subplot(grid[line * len(rows) + row, column])
            label = {"residual": "residual", "hidden": f"{name} (hidden)"}.get(role)
            dress(
                axes,
                "" if row else subject.titles[place],
                labelled(subject.domain.axes[0], subject.source) * (row == len(rows) - 1),
                "" if column else label or labelled(name, subject.source),
            )
            PAINTERS[role](axes, run, simulation, name)
            if simulation.is_steered:
                axes.axvspan(times[0], simulation.free_from, color=SHADE, zorder=0)
            axes.set_xlim(times[[0, -1]] + np.ptp(times) * np.array([-0.02, 0.02]))
            few_ticks(axes, max(10 // columns, 3))
            axes.yaxis.set_major_locator(MaxNLocator(5 if role == "field" else 3))
            axes.tick_params(labelbottom=row == len(rows) - 1)
            if not (row or simulation.mean):
                words = literal(simulation.trouble, 130 // columns, 5)
                axes.text(0.02, 0.98, words, va="top", fontsize=8, transform=axes.transAxes)
    _legend(figure)


def _field(axes: Axes, run: Run, simulation: Simulation, name: str) -> None:
    (times,), data = run.axes.values(), run.fields[name]
    dots(axes, times, data)
    if simulation.mean:
        _course(axes, simulation, name, SIMULATED)
        axes.set_ylim(limits(data, _reach(simulation, name)))


def _hidden(axes: Axes, run: Run, simulation: Simulation, name: str) -> None:
    if simulation.mean:
        _course(axes, simulation, name, HIDDEN)
        axes.set_ylim(limits(simulation.mean[name], _reach(simulation, name)))


def _reach(simulation: Simulation, name: str) -> Array:
    """In chaos the band soon fills any frame."""
    parts = [simulation.mean] if simulation.is_forecast else [simulation.low, simulation.high]
    return np.concatenate([part[name] for part in parts])


def _course(axes: Axes, simulation: Simulation, name: str, colour: str) -> None:
    times, low, high = simulation.times, simulation.low[name], simulation.high[name]
    axes.plot(times, simulation.mean[name], color=colour, linewidth=1.2)
    style = {"color": colour, "alpha": BAND_ALPHA, "linewidth": 0, "rasterized": len(times) > LONG}
    axes.fill_between(times, low, high).set(**style)


def _residual(axes: Axes, run: Run, simulation: Simulation, name: str) -> None:
    axes.axhline(0, color=MUTED, linewidth=0.6)
    if simulation.mean:
        (times,), misses = run.axes.values(), simulation.misses(run, name)
        dots(axes, times, misses, ACCENT)
        reach, (low, high) = max(map(abs, span(misses))), span(run.fields[name])
        reach = 1.2 * min(reach, 2 * (high - low) or math.inf) or 1.0
        axes.set_ylim(-reach, reach)


def _input(axes: Axes, run: Run, simulation: Simulation, name: str) -> None:
    (times,), values = run.axes.values(), run.fields[name]
    known = np.isfinite(values)
    style = "steps-post" if is_stepped(values[known, None]) else "default"
    axes.plot(times[known], values[known], color=INPUT, linewidth=1, drawstyle=style)


PAINTERS = {"field": _field, "residual": _residual, "hidden": _hidden, "input": _input}


def _rows(subject: Subject) -> list[tuple[str, str]]:
    rows = [(role, name) for name in subject.measured for role in ("field", "residual")]
    rows += [("hidden", name) for name in subject.fields if name not in subject.measured]
    return rows + [("input", name) for name in subject.inputs]


def _arrangement(subject: Subject) -> tuple[int, int]:
    """Lines and columns of runs."""
    count, longest = len(subject.runs), max(run.shape[0] for run, _ in subject.runs)
    lines = math.ceil(count / (2 if longest > LONG and count <= 6 else 4))
    return lines, math.ceil(count / lines)


def _legend(figure: FigureBase) -> None:
    handles = [
        Line2D([], [], color=DATA, marker=".", linestyle="", label="data"),
        Line2D([], [], color=SIMULATED, label="simulation"),
        Patch(color=SIMULATED, alpha=BAND_ALPHA, linewidth=0, label="95% band"),
        Line2D([], [], color=ACCENT, marker=".", linestyle="", label=DIFFERENCE),
    ]
    figure.legend(handles=handles, loc="outside upper right", ncols=4, fontsize=8, frameon=False)
