"""What all panels share."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eqsmith.model import Array

INK, MUTED, ACCENT, DATA = "#1f2933", "#7b8794", "#d55e00", "#616e7c"
DIFFERENCE = "simulation − data"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5d3a9b", "#52606d")


def literal(words: str, width: int = 200, lines: int = 4) -> str:
    """Wrapped text that matplotlib will not read as a formula."""
    return textwrap.fill(words, width, max_lines=lines, placeholder=" …").replace("$", r"\$")


def dress(axes: Axes, title: str = "", x: str = "", y: str = "") -> None:
    axes.set_title(literal(title, 60), loc="left", fontsize=10, color=INK)
    axes.set_xlabel(literal(x, 60), fontsize=9, color=INK)
    axes.set_ylabel(literal(y, 30), fontsize=9, color=INK)
    axes.tick_params(which="both", labelsize=8, color=MUTED, labelcolor=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)


def say(axes: Axes, words: str) -> None:
    """Fill a panel that has nothing to show with the reason."""
    axes.set(xticks=[], yticks=[], xlabel="", ylabel="", facecolor="#f5f7fa")
    axes.spines[:].set_visible(False)
    middle = {"ha": "center", "va": "center", "transform": axes.transAxes}
    axes.text(0.5, 0.5, literal(words, 34, 8), middle, fontsize=9, color="#52606d")


def few_ticks(axes: Axes, most: int) -> None:
    """Labels such as 1902.5 need room."""
    axes.xaxis.set_major_locator(MaxNLocator(most, steps=(1, 2, 5, 10)))


def span(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)


def limits(data: Array, simulated: Array) -> tuple[float, float]:
    """Room for both, but a runaway simulation or its band must not flatten the data."""
    (low, high), whole = span(data), span(np.append(data, simulated))
    width = high - low or abs(high) or 1.0
    return max(whole[0], low - width) - width / 20, min(whole[1], high + width) + width / 20


def dots(axes: Axes, x: Array, y: Array, colour: str = DATA, **style: Any) -> None:
    """Measurements, the smaller the more there are."""
    size = 6 if len(x) < 60 else 3.5 if len(x) < 500 else 2
    axes.plot(x, y, ".", markersize=size, color=colour, rasterized=len(x) > 500, **style)
