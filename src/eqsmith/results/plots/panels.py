"""The panels that follow the data. An entry here is a kind of plot, and joins the overview and the
report of each result that it applies to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from eqsmith.results.plots import curves, diagnostics, estimates, portrait
from eqsmith.results.plots.subject import Subject
from eqsmith.selection.outcome import Outcome

HEIGHT, LINE_HEIGHT = 2.9, 0.22  # inches


@dataclass(frozen=True)
class Panel:
    draw: Callable[[FigureBase, Subject], None]  # says why, if it does not apply
    applies: Callable[[Subject], bool]
    caption: str
    is_of_search: bool = False  # it shows how the answer was chosen, and not the answer
    height: Callable[[Subject], float] = lambda _: HEIGHT


def _of_search(
    paint: Callable[[Axes, Outcome, Sequence[str]], None],
    caption: str,
    height: Callable[[Subject], float] = lambda _: HEIGHT,
) -> Panel:
    """``paint`` is named after the figures that it shows."""

    def applies(subject: Subject) -> bool:
        holders = subject.outcome, *map(subject.outcome.diagnostics.get, subject.fields)
        return any(getattr(holder, paint.__name__, ()) for holder in holders)

    def draw(figure: FigureBase, subject: Subject) -> None:
        paint(figure.subplots(), subject.outcome, subject.fields)

    return Panel(draw, applies, caption, True, height)


def _room_for_terms(subject: Subject) -> float:
    terms = sum(len(e.terms) for e in subject.outcome.equations if e.field in subject.measured)
    return max(HEIGHT, LINE_HEIGHT * terms + 0.8)


PANELS = {
    "phase": Panel(
        portrait.phase,
        portrait.applies,
        "The data in grey and the simulations in blue, with time left out.",
    ),
    "by_run": Panel(
        estimates.by_run,
        lambda subject: any(own.by_run for own in subject.result.model.parameters),
        "Each run's value, with the mean and its 95% interval.",
    ),
    "functions": Panel(
        curves.functions,
        lambda subject: bool(subject.result.model.curves),
        "Each unknown function over the range of the data, with its 95% band.",
    ),
    "alternatives": Panel(
        estimates.alternatives,
        lambda subject: bool(subject.outcome.alternatives),
        "How probable each set of terms is. An alternative shows the equations that differ.",
    ),
    "front": _of_search(
        diagnostics.front,
        "The least residual found at each complexity. A law shows as a sharp drop.",
    ),
    "contributions": _of_search(
        diagnostics.contributions,
        "The size of each term, as a share of the left side's.",
        _room_for_terms,
    ),
    "singular_values": _of_search(
        diagnostics.singular_values,
        "Values near zero mean that the data cannot tell some terms apart.",
    ),
    "progress": _of_search(diagnostics.progress, "The least residual after each generation."),
}
