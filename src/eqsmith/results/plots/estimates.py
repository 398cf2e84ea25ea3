"""Panels on what else the law may be, and on how it differs between the runs."""

import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eqsmith.results.plots.style import INK, MUTED, PALETTE, dress, literal, say
from eqsmith.results.plots.subject import Subject
from eqsmith.results.wording import chance, differing, run_rows

MOST_ALTERNATIVES, MOST_VARYING = 4, 4


def alternatives(figure: FigureBase, subject: Subject) -> None:
    axes, answer = figure.subplots(), subject.outcome
    dress(axes, "The answer and its alternatives", "probability")
    if answer.probability is None:
        return say(axes, "This model was not weighed against others.")
    others = answer.alternatives[:MOST_ALTERNATIVES]
    entries = [(answer, list(answer.equations)), *((o, differing(o, answer)) for o in others)]
    for row, (outcome, equations) in enumerate(entries):
        share = outcome.probability or 0.0
        bar = axes.barh(row, share, height=0.25, color=MUTED if row else PALETTE[0])
        axes.bar_label(bar, [chance(share)], padding=3, fontsize=8)
        words = literal("; ".join(map(str, equations)), 84, 2)
        axes.text(0.005, row - 0.16, words, va="bottom", fontsize=7.5, color=INK, in_layout=False)
    axes.set(xlim=(0, 1.1), ylim=(max(len(entries), 3) - 0.6, -0.8), yticks=[])
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def by_run(figure: FigureBase, subject: Subject) -> None:
    """Each parameter that varies, with its mean and that mean's interval."""
    varying = [own for own in subject.result.parameters.values() if own.by_run]
    stack = figure.subplots(min(len(varying), MOST_VARYING) or 1, sharex=True, squeeze=False)[:, 0]
    title = "Parameters by run"
    if not varying:
        dress(stack[0], title)
        return say(stack[0], "No parameter varies by run.")
    title += f" ({len(stack)} of {len(varying)})" * (len(stack) < len(varying))
    for axes, own, name in zip(stack, varying, run_rows(subject.outcome)[0][1:], strict=False):
        dress(axes, title * (axes is stack[0]), "run" * (axes is stack[-1]), name)
        values = np.array(own.by_run)
        axes.plot(np.arange(len(values)) + 1, values, "o", markersize=4, color=PALETTE[0])
        axes.axhline(own.value, color=MUTED, linewidth=0.8)
        axes.axhspan(*own.interval, color=MUTED, alpha=0.15, linewidth=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
