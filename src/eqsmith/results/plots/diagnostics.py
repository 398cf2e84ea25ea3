"""Panels that show how the equations were chosen."""

from collections.abc import Sequence
from itertools import cycle, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from eqsmith.model import Array
from eqsmith.model.equation import SHORT
from eqsmith.results.plots.style import INK, PALETTE, dress, literal, say
from eqsmith.results.wording import percent
from eqsmith.selection.outcome import FrontEntry, Outcome

SMALLEST_SHOWN = 1e-17  # an exact zero has no place on a logarithmic axis
RESIDUAL = "residual / left side"


def front(axes: Axes, outcome: Outcome, fields: Sequence[str]) -> None:
    is_simulated = any(own.is_simulated for own in outcome.diagnostics.values())
    label = "simulation error / spread" if is_simulated else RESIDUAL
    dress(axes, "Pareto front (answer circled)", "complexity", label)
    entries = {name: [e for e in outcome.front if e.equation.field == name] for name in fields}
    curves = {n: ([e.complexity for e in es], [e.error for e in es]) for n, es in entries.items()}
    if not _curves(axes, curves, marker="o", drawstyle="steps-post"):
        return
    for equation in outcome.equations:
        if equation.field in fields and (figures := outcome.diagnostics.get(equation.field)):
            place = equation.complexity, _loggable([figures.error])
            axes.plot(*place, marker="o", markersize=12, fillstyle="none", color=INK)
    axes.margins(0.1)
    _label_as_shares(axes)
    if len(fields) == 1:
        _name_new_terms(axes, entries[fields[0]])


def contributions(axes: Axes, outcome: Outcome, fields: Sequence[str]) -> None:
    dress(axes, "Contribution of each term", "size / left side")
    equations = {equation.field: equation for equation in outcome.equations}
    labels: list[str] = []
    for name, colour in zip(fields, cycle(PALETTE)):
        shares = outcome.diagnostics[name].contributions if name in outcome.diagnostics else ()
        if not shares:
            continue
        rows = len(labels) + np.arange(len(shares))
        bars = axes.barh(rows, np.nan_to_num(shares, posinf=0), height=0.6, color=colour)
        axes.bar_label(bars, [percent(share) for share in shares], padding=3, fontsize=8)
        prefix = f"{equations[name].target:{SHORT}}: " if len(fields) > 1 else ""
        labels += [literal(f"{prefix}{term:{SHORT}}", 28, 2) for term in equations[name].terms]
    if not labels:
        say(axes, "There are no terms to compare.")
        return
    axes.set_yticks(range(len(labels)), labels)
    spare = max(4 - len(labels), 0) / 2 + 0.6
    axes.set_ylim(len(labels) - 1 + spare, -spare)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.margins(x=0.18)


def singular_values(axes: Axes, outcome: Outcome, fields: Sequence[str]) -> None:
    dress(axes, "Singular values of the library", "rank", "value / largest")
    known = {n: outcome.diagnostics[n].singular_values for n in fields if n in outcome.diagnostics}
    _counted(axes, known, marker="o")


def progress(axes: Axes, outcome: Outcome, fields: Sequence[str]) -> None:
    dress(axes, "Progress of the search", "generation", f"least {RESIDUAL}")
    known = {n: outcome.diagnostics[n].progress for n in fields if n in outcome.diagnostics}
    _counted(axes, known, marker=".", drawstyle="steps-post")
    if axes.lines:
        _label_as_shares(axes)


def _name_new_terms(axes: Axes, entries: Sequence[FrontEntry]) -> None:
    """Label the large drops of the front with the terms that they bring."""
    for before, entry in pairwise(entries):
        new = [f"{t:{SHORT}}" for t in entry.equation.terms if t not in before.equation.terms]
        if new and entry.error < before.error / 2:
            place = entry.complexity, max(entry.error, SMALLEST_SHOWN)
            style: dict[str, Any] = {"ha": "right", "va": "center", "fontsize": 8, "color": INK}
            label = literal(f"+ {', '.join(new)}", 24, 1)
            axes.annotate(label, place, (-9, 0), textcoords="offset points", **style)


def _label_as_shares(axes: Axes) -> None:
    """In percent, as the tables are, over a decade at least, so that a flat curve looks flat."""
    low, high = axes.get_ylim()
    spare = max(10 * low / high, 1) ** 0.5
    axes.set_ylim(low / spare, high * spare)
    if high / low < 300:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(lambda share, _: percent(share))
    axes.yaxis.set_minor_formatter(NullFormatter())


def _counted(axes: Axes, series: dict[str, tuple[float, ...]], **style: Any) -> None:
    if _curves(axes, {n: (range(1, len(ys) + 1), ys) for n, ys in series.items()}, **style):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def _curves(axes: Axes, curves: dict[str, tuple[Any, Any]], **style: Any) -> bool:
    """Draw a curve for each field on a logarithmic scale. False if there was none to draw."""
    lines: dict[str, Line2D] = {}
    for (name, (x, y)), colour in zip(curves.items(), cycle(PALETTE)):
        if np.isfinite(y).any():
            (lines[name],) = axes.semilogy(x, _loggable(y), color=colour, markersize=4, **style)
    if not lines:
        say(axes, "No search recorded any for this result.")
        return False
    axes.grid(axis="y", color="#e4e7eb", linewidth=0.6)
    if len(curves) > 1:
        axes.legend(lines.values(), [literal(name) for name in lines], fontsize=8, frameon=False)
    return True


def _loggable(values: Sequence[float]) -> Array:
    return np.maximum(values, SMALLEST_SHOWN)
