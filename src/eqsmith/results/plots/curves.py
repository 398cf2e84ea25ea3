"""The panel of the unknown functions."""

from matplotlib.figure import FigureBase

from eqsmith.results.plots.style import PALETTE, dress, say
from eqsmith.results.plots.subject import Subject
from eqsmith.results.wording import labelled

TITLE = "Unknown functions"


def functions(figure: FigureBase, subject: Subject) -> None:
    found = subject.result.functions
    stack = figure.subplots(len(found) or 1, squeeze=False)[:, 0]
    if not found:
        dress(stack[0], TITLE)
        return say(stack[0], "No coefficient is an unknown function.")
    for axes, (name, curve) in zip(stack, found.items(), strict=True):
        axis = str(curve.dims[0])
        dress(axes, TITLE * (axes is stack[0]), labelled(axis, subject.source), f"{name}({axis})")
        band = curve[axis], curve["low"], curve["high"]
        axes.fill_between(*band, color=PALETTE[0], alpha=0.2, linewidth=0)
        axes.plot(curve[axis], curve, color=PALETTE[0])
