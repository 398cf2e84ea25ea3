"""Panels arranged into figures."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import matplotlib
from matplotlib.figure import Figure, FigureBase
from matplotlib.layout_engine import ConstrainedLayoutEngine

from eqsmith.errors import InputError
from eqsmith.model.gathering import gathered
from eqsmith.results.driving import with_kicks
from eqsmith.results.plots import maps, series
from eqsmith.results.plots.panels import LINE_HEIGHT, PANELS
from eqsmith.results.plots.style import ACCENT, INK, literal
from eqsmith.results.plots.subject import Subject
from eqsmith.results.replay import Replay

KINDS = ("overview", "simulation", *PANELS)
WIDTH, CAPTION_HEIGHT = 11.0, 0.6  # inches


class ShownOnce(Figure):
    """A notebook draws every open figure after a cell, and also the figure that ends the cell."""

    def _repr_mimebundle_(self, **_: Any) -> None:
        from matplotlib import pyplot

        if "inline" in matplotlib.get_backend():
            pyplot.close(self)


def new_figure(**options: Any) -> Figure:
    """A figure that ``pyplot.show`` and notebooks know about."""
    from matplotlib import pyplot

    return pyplot.figure(FigureClass=ShownOnce, **options)


def draw(
    kind: str,
    replay: Replay,
    fields: str | Sequence[str] | None = None,
    runs: int | Sequence[int] | None = None,
    figure_of: Callable[..., Figure] = Figure,
) -> Figure:
    if kind not in KINDS:
        raise InputError(f"Unknown kind of plot {kind!r}. The kinds are {', '.join(KINDS)}.")
    subject = Subject(replay, fields, runs)
    layout = ConstrainedLayoutEngine(h_pad=0.04, w_pad=0.08)
    if panel := PANELS.get(kind):
        figure = figure_of(figsize=(WIDTH / 2, panel.height(subject) + 0.4), layout=layout)
        panel.draw(figure, subject)
        if subject.omission and panel.is_of_search:
            figure.supxlabel(subject.omission, fontsize=8, color=INK)
        return figure

    heights = [(series if subject.is_series else maps).height(subject) + CAPTION_HEIGHT]
    if kind == "simulation":
        figure = figure_of(figsize=(WIDTH, heights[0]), layout=layout)
        _runs(figure, subject)
        return figure

    panels = [panel for panel in PANELS.values() if panel.applies(subject)]
    pairs = [panels[first : first + 2] for first in range(0, len(panels), 2)]
    heights += [max(panel.height(subject) for panel in pair) for pair in pairs]
    heading = _heading(subject)
    height = sum(heights) + LINE_HEIGHT * (heading.count("\n") + 2)
    figure = figure_of(figsize=(WIDTH, height), layout=layout)
    figure.suptitle(heading, fontsize=11, family="monospace", color=INK)
    above, *below = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    _runs(above, subject)
    cells = chain.from_iterable(line.subfigures(1, 2, squeeze=False)[0] for line in below)
    for cell, panel in zip(cells, panels, strict=False):
        panel.draw(cell, subject)
    return figure


def _heading(subject: Subject) -> str:
    outcome = subject.outcome
    equations = [e for e in with_kicks(outcome) if e.field in subject.fields]
    lines = [literal(str(e), 110, 2) for e in gathered(equations, subject.domain)]
    if outcome.doubts:
        kinds = dict.fromkeys(doubt.kind.value.replace("_", " ") for doubt in outcome.doubts)
        lines.append(f"(doubted: {', '.join(kinds)})")
    return "\n".join(lines)


def _runs(figure: FigureBase, subject: Subject) -> None:
    (series if subject.is_series else maps).draw(figure, subject)
    has_stopped = any(one.mean and one.trouble for _, one in subject.runs)
    caption = literal(f"{subject.captions.of_figure(subject.indices)} {subject.omission}", 160)
    figure.supxlabel(caption, fontsize=9, color=ACCENT if has_stopped else INK)
