"""A result as HTML: a fragment for notebooks, and a whole page that works offline."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from eqsmith.model import Equation
from eqsmith.model.gathering import gathered
from eqsmith.results import wording
from eqsmith.results.driving import with_kicks
from eqsmith.results.replay import Replay
from eqsmith.results.source import Source
from eqsmith.results.typesetting import MATHML
from eqsmith.selection.outcome import Doubt, Outcome

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def fragment(outcome: Outcome, source: Source) -> str:
    """Equations and doubts, with the rest folded away. The notebook supplies the styles."""
    details = (
        _estimates(outcome) + _by_run(outcome) + _alternatives(outcome) + _data(outcome, source)
    )
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"{_displayed(gathered(with_kicks(outcome), source.domain))}"
        f"{_doubts(outcome.doubts)}{_probability(outcome)}"
        f"{_section(wording.RELATIONS, _displayed(outcome.relations), 'h4')}"
        f"<details><summary>Coefficients and data</summary>{details}</details></div>"
    )


def report(replay: Replay) -> str:
    from eqsmith.results.plots import PANELS, Subject

    outcome, source, settings = replay.result.outcome, replay.result.source, replay.result.settings
    subject = Subject(replay)

    def panels(of_search: bool) -> str:
        pictures = "".join(
            _picture(kind, replay, panel.caption)
            for kind, panel in PANELS.items()
            if panel.is_of_search == of_search and panel.applies(subject)
        )
        return f'<div class="grid">{pictures}</div>' if pictures else ""

    title = escape(f"The equation{'s' * (len(outcome.equations) > 1)} behind ")
    title += escape(", ".join(source.domain.modelled))
    count = len(outcome.doubts)
    mood = "doubted" if count else "settled"
    verdict = f"{count} doubt{'s' * (count > 1)}" if count else "No doubts"
    texts = escape("\n".join(equation.text for equation in outcome.equations))
    search = [
        (k.replace("_", " "), str(v)) for k, v in (*settings.items(), *outcome.statistics.items())
    ]
    sections = {
        "Doubts": _doubts(outcome.doubts) if count else "",
        "Data and simulation": _picture("simulation", replay) + panels(of_search=False),
        "Parameters" if outcome.is_stated else "Coefficients": _estimates(outcome),
        "Parameters by run": _by_run(outcome),
        "Alternatives": _alternatives(outcome),
        wording.RELATIONS: _displayed(outcome.relations),
        "What the prior charges": _costs(outcome),
        "The terms" if outcome.is_stated else "How the answer was chosen": panels(of_search=True),
        "The best equation at each complexity": _front(outcome),
        "What was read": _data(outcome, source),
        "The fit" if outcome.is_stated else "The search": _facts(search),
    }
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<header>
<p class="brand">eqsmith report <span class="{mood}">{verdict}</span></p>
<h1>{title}</h1>
<div class="answer">{_displayed(gathered(with_kicks(outcome), source.domain))}</div>
<pre>{texts}</pre>
{_probability(outcome)}
</header>
<main>{"".join(_section(heading, body) for heading, body in sections.items())}</main>
</body>
</html>
"""


def _section(heading: str, body: str, tag: str = "h2") -> str:
    return f"<section><{tag}>{heading}</{tag}>{body}</section>\n" if body else ""


def _math(markup: str) -> str:
    return f'<math displaystyle="true">{markup}</math>'


def _typeset(equation: Equation) -> str:
    """One element for each term, since browsers do not break a line within MathML."""
    return "<wbr>".join(map(_math, MATHML.pieces(equation)))


def _displayed(equations: Iterable[Equation]) -> str:
    return "".join(f'<p class="equation">{_typeset(equation)}</p>' for equation in equations)


def _doubts(doubts: Sequence[Doubt]) -> str:
    def item(doubt: Doubt) -> str:
        shown = "".join(f"<p>{label}: {_typeset(e)}</p>" for label, e in wording.evidence(doubt))
        remedy = f"<p><em>Remedy:</em> {escape(doubt.remedy)}</p>"
        return f"<li><p><strong>{escape(doubt.message)}</strong></p>{shown}{remedy}</li>"

    if not doubts:
        return f"<p>{wording.NO_DOUBTS}</p>"
    return f'<ul class="doubts">{"".join(map(item, doubts))}</ul>'


def _probability(outcome: Outcome) -> str:
    if outcome.probability is None:
        return ""
    claim = (
        "this is the best of the models compared"
        if outcome.is_stated
        else "these terms are the law"
    )
    return f"<p>Probability that {claim}: <b>{escape(wording.chance(outcome.probability))}</b></p>"


def _estimates(outcome: Outcome) -> str:
    """A stated model in its own parameters, and any other term by term."""
    if not (outcome.is_stated and outcome.estimate):
        return "".join(_coefficients(equation, outcome) for equation in outcome.equations)
    laws = "".join(
        f'<p class="equation">'
        f"{_math(MATHML.formula(law.target) + MATHML.equals + MATHML.formula(law.right))}</p>"
        for law in outcome.estimate.model.laws
    )
    fits = _facts((name, wording.fit_phrase(own)) for name, own in outcome.diagnostics.items())
    return laws + _plain_table(wording.PARAMETER_HEADINGS, wording.parameter_rows(outcome)) + fits


def _by_run(outcome: Outcome) -> str:
    rows = wording.run_rows(outcome)
    return _plain_table(rows[0], rows[1:]) if rows else ""


def _alternatives(outcome: Outcome) -> str:
    rows = [
        (
            f"{number}. " + "<br>".join(map(_typeset, wording.differing(other, outcome))),
            escape(wording.chance(other.probability)),
        )
        for number, other in enumerate(outcome.alternatives, start=1)
    ]
    return _table(("equations that differ from the answer", "probability"), rows) if rows else ""


def _costs(outcome: Outcome) -> str:
    """The answer's beside its alternatives', which shows why a closer fit may have lost."""
    priced = {"answer": outcome.costs} | {
        f"alternative {number}": other.costs
        for number, other in enumerate(outcome.alternatives, start=1)
        if other.costs
    }
    reasons = dict.fromkeys(reason for costs in priced.values() for reason in costs)
    rows = [(r, *(f"{costs.get(r, 0):.2f}" for costs in priced.values())) for r in reasons]
    rows.append(("total", *(f"{sum(costs.values()):.2f}" for costs in priced.values())))
    words = "<p>A model must repay these costs by fitting better. A plain term costs about 1.</p>"
    return words + _plain_table(("reason", *priced), rows) if outcome.costs else ""


def _coefficients(equation: Equation, outcome: Outcome) -> str:
    figures = outcome.diagnostics.get(equation.field)
    fit = f": {wording.fit_phrase(figures)}" if figures else ""
    rows = [
        (_math(MATHML.formula(term.expression)), *map(escape, cells))
        for term, cells in zip(equation.terms, wording.coefficient_rows(equation), strict=True)
    ]
    table = _table(wording.COEFFICIENT_HEADINGS[: len(rows[0])], rows) if rows else ""
    return f"<p>{_math(MATHML.formula(equation.target.expression))}{fit}</p>{table}"


def _front(outcome: Outcome) -> str:
    answers = {(e.target, frozenset(e.terms)) for e in outcome.equations}
    rows = []
    for entry in outcome.front:
        chosen = (entry.equation.target, frozenset(entry.equation.terms)) in answers
        mark = ' <span class="chosen">answer</span>' if chosen else ""
        misfit = "" if entry.misfit is None else f"{entry.misfit:.3g}"
        figures = f"{entry.complexity:.2f}", wording.percent(entry.error), misfit
        rows.append((_typeset(entry.equation) + mark, *figures))
    return _table(("equation", "complexity", "residual", "misfit"), rows) if rows else ""


def _data(outcome: Outcome, source: Source) -> str:
    notes = "".join(f"<li>{escape(note)}</li>" for note in (*source.notes, *outcome.notes))
    return _facts(wording.data_rows(outcome, source)) + (f"<ul>{notes}</ul>" if notes else "")


def _facts(rows: Iterable[tuple[str, str]]) -> str:
    items = "".join(f"<dt>{escape(label)}</dt><dd>{escape(fact)}</dd>" for label, fact in rows)
    return f"<dl>{items}</dl>" if items else ""


def _plain_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[escape(cell) for cell in row] for row in rows]
    return _table([escape(heading) for heading in headings], cells) if rows else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML already."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="table"><table><thead><tr>{head}</tr></thead>{body}</table></div>'


def _picture(kind: str, replay: Replay, words: str = "") -> str:
    from eqsmith.results.plots import draw

    png = io.BytesIO()
    figure = draw(kind, replay)
    figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
    address = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    caption = f"<figcaption>{escape(words)}</figcaption>" if words else ""
    return f'<figure><img src="{address}" alt="Plot: {kind.replace("_", " ")}">{caption}</figure>'
