"""A result in words. The terminal and the web page share every phrase."""

import math
from collections.abc import Iterator, Sequence

from eqsmith.model import Equation, Symbol, Uncertainty
from eqsmith.model.calculus import times
from eqsmith.model.curves import is_scaled_by_curve
from eqsmith.model.equation import SHORT
from eqsmith.model.gathering import gathered
from eqsmith.model.notation import number_text, text
from eqsmith.results.driving import with_kicks
from eqsmith.results.source import Source
from eqsmith.selection.outcome import Diagnostics, Doubt, Outcome

COEFFICIENT_HEADINGS = ("term", "coefficient", "std. error", "95% interval", "support")
PARAMETER_HEADINGS = ("parameter", "value", "std. error", "95% interval")
NO_DOUBTS = "No doubts."
RELATIONS = "Other relations that hold in the data"
INDENT = "  "


def summary(outcome: Outcome, source: Source) -> str:
    """The equations, each on a line of its own, then all that qualifies them."""
    shown = gathered(outcome.equations, source.domain)
    blocks = [[str(equation) for equation in gathered(with_kicks(outcome), source.domain)]]
    if outcome.is_stated and outcome.estimate:
        blocks.append(["Model:", *(f"{INDENT}{law}" for law in outcome.estimate.model.laws)])
        blocks[-1] += _aligned([PARAMETER_HEADINGS, *parameter_rows(outcome)], right=True)
        blocks.append([f"{name}: {fit_phrase(own)}" for name, own in outcome.diagnostics.items()])
    else:
        blocks += [list(_details(e, outcome.diagnostics.get(e.field))) for e in shown]
    if rows := run_rows(outcome):
        blocks.append(["By run:", *_aligned(rows, right=True)])
    blocks.append(list(_doubts(outcome)))
    if outcome.probability is not None:
        meaning = "among the models given" if outcome.is_stated else "that these terms are the law"
        blocks.append([f"Probability {meaning}: {chance(outcome.probability)}"])
    if rows := [
        (chance(a.probability), "; ".join(map(str, gathered(differing(a, outcome), source.domain))))
        for a in outcome.alternatives
    ]:
        blocks.append(["Alternatives:", *_aligned(rows, right=False)])
    if outcome.relations:
        blocks.append([f"{RELATIONS}:", *(f"{INDENT}{r}" for r in outcome.relations)])
    blocks.append(["Data:", *_aligned(data_rows(outcome, source), right=False)])
    if notes := (*source.notes, *outcome.notes):
        blocks.append(["Notes:", *(f"{INDENT}- {note}" for note in notes)])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def coefficient_rows(equation: Equation) -> list[tuple[str, ...]]:
    """Each term's figures, as far along ``COEFFICIENT_HEADINGS[1:]`` as they are known."""
    rows = [
        (number_text(coefficient, equation.number_format),) for coefficient in equation.coefficients
    ]
    if not equation.uncertainties:
        return list(rows)
    figures = zip(rows, equation.uncertainties, equation.coefficients, equation.terms, strict=True)
    return [
        ("varies", "", "", "") if is_scaled_by_curve(c, term.expression) else row + _uncertain(u)
        for row, u, c, term in figures
    ]


def parameter_rows(outcome: Outcome) -> list[tuple[str, ...]]:
    """Along ``PARAMETER_HEADINGS``. The weights inside an unknown function are left out."""
    curves = outcome.estimate.model.curves if outcome.estimate else ()
    return [
        (name, number_text(own.value, SHORT), f"{own.standard_error:.2g}", _interval(own.interval))
        for name, own in (outcome.estimate.parameters() if outcome.estimate else {}).items()
        if not any(name in curve.weights for curve in curves)
    ]


def run_rows(outcome: Outcome) -> list[tuple[str, ...]]:
    """Headings, then each run's values of the parameters that vary. Empty if none does."""
    if not outcome.estimate:
        return []
    model = outcome.estimate.model
    varying = {
        parameter.name: parameter.by_run for parameter in model.parameters if parameter.by_run
    }
    labels = {
        coefficient.name: f"{text(times(*factors))} in {text(law.target)}"
        for law in model.laws
        for coefficient, factors in law.monomials
        if isinstance(coefficient, Symbol) and not outcome.is_stated
    }
    rows = [
        (str(number), *(number_text(value, SHORT) for value in values))
        for number, values in enumerate(zip(*varying.values(), strict=True), start=1)
    ]
    return rows and [("run", *(f"{n} ({labels[n]})" if n in labels else n for n in varying)), *rows]


def chance(probability: float | None) -> str:
    """Never certain either way."""
    whole = round(100 * (probability or 0))
    return "<1%" if whole < 1 else ">99%" if whole > 99 else f"{whole}%"


def differing(other: Outcome, chosen: Outcome) -> list[Equation]:
    """An alternative's equations that are not the answer's."""
    same = {(e.target, frozenset(term.shape for term in e.terms)) for e in chosen.equations}
    own = [
        e for e in other.equations if (e.target, frozenset(t.shape for t in e.terms)) not in same
    ]
    return own or list(other.equations)


def evidence(doubt: Doubt) -> list[tuple[str, Equation]]:
    """The doubt's equations that its message does not spell out, with labels."""
    labelled = (("Rival", doubt.rival), ("Relation", doubt.relation))
    return [(label, e) for label, e in labelled if e and str(e) not in doubt.message]


def fit_phrase(diagnostics: Diagnostics) -> str:
    phrase = f"residual {percent(diagnostics.error)} of the left side"
    if diagnostics.is_simulated:
        phrase = f"the simulation misses by {percent(diagnostics.error)} of the spread"
    if diagnostics.misfit is None:
        return phrase
    return f"{phrase}, misfit {diagnostics.misfit:.3g} (noise alone gives 1)"


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"


def data_rows(outcome: Outcome, source: Source) -> list[tuple[str, str]]:
    """What was read, as labels and phrases."""
    domain = source.domain
    rows = [("fields", ", ".join(labelled(name, source) for name in domain.modelled))]
    if domain.inputs:
        rows.append(("inputs", ", ".join(labelled(name, source) for name in domain.inputs)))
    if domain.time is None:
        rows.append(("time", "none, so this is a static problem"))
    else:
        rows.append(("time", _axis_phrase(domain.time, source)))
    rows += [("space", _axis_phrase(axis, source)) for axis in domain.space]
    rows.append(("samples", _samples_phrase(source)))
    if outcome.noise:
        levels = ", ".join(f"{level:.2g} in {name}" for name, level in outcome.noise.items())
        rows.append(("noise", f"standard deviation {levels}"))
    return rows


def labelled(name: str, source: Source) -> str:
    """A field or axis with its unit."""
    unit = source.units.get(name, "")
    if name == source.domain.time and source.time_origin:
        unit = f"{unit} since {source.time_origin}".strip()
    return f"{name} [{unit}]" if unit else name


def _axis_phrase(axis: str, source: Source) -> str:
    extents = [run[axis] for run in source.runs]
    first, last = min(e.first for e in extents), max(e.last for e in extents)
    sizes = sorted({extent.size for extent in extents})
    count = f"{sizes[0]:,}" if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,}"
    start, end = _told_apart(first, last, "", spare=2)
    each = " a run" if len(extents) > 1 else ""
    return f"{labelled(axis, source)} from {start} to {end}, {count} points{each}"


def _samples_phrase(source: Source) -> str:
    runs = "1 run" if len(source.runs) == 1 else f"{len(source.runs):,} runs"
    missing = {None: "missing values not counted", 0: "none missing", 1: "1 value missing"}
    return f"{source.samples:,} in {runs}, " + (
        missing.get(source.missing) or f"{source.missing:,} values missing"
    )


def _uncertain(uncertainty: Uncertainty) -> tuple[str, ...]:
    support = uncertainty.support
    firmness = ">1e6" if support > 1e6 else f"{support:.0f}" if support >= 10 else f"{support:.1f}"
    return f"{uncertainty.standard_error:.2g}", _interval(uncertainty.interval), firmness


def _interval(ends: tuple[float, float]) -> str:
    return f"[{', '.join(_told_apart(*ends, '#', spare=1))}]"


def _told_apart(low: float, high: float, flags: str, spare: int) -> tuple[str, str]:
    """Both ends of a range, with enough digits to show its width."""
    digits = 4
    if 0 < high - low < math.inf:
        shared = math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)))
        digits = min(max(digits, shared + 1 + spare), 15)
    return number_text(low, f"{flags}.{digits}g"), number_text(high, f"{flags}.{digits}g")


def _details(equation: Equation, diagnostics: Diagnostics | None) -> Iterator[str]:
    if diagnostics or equation.uncertainties:
        yield f"{equation.target:{SHORT}}: {fit_phrase(diagnostics) if diagnostics else ''}".strip()
    if equation.uncertainties:
        pairs = zip(equation.terms, coefficient_rows(equation), strict=True)
        rows = [(format(term, equation.number_format), *figures) for term, figures in pairs]
        yield from _aligned([COEFFICIENT_HEADINGS, *rows], right=True)


def _doubts(outcome: Outcome) -> Iterator[str]:
    yield "Doubts:" if outcome.doubts else NO_DOUBTS
    for doubt in outcome.doubts:
        yield f"{INDENT}- {doubt.message}"
        yield from (f"{INDENT * 2}{label}: {equation}" for label, equation in evidence(doubt))
        yield f"{INDENT * 2}Remedy: {doubt.remedy}"


def _aligned(rows: Sequence[Sequence[str]], right: bool) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for label, *cells in rows:
        padded = (c.rjust(w) if right else c for c, w in zip(cells, widths[1:], strict=True))
        yield INDENT + "  ".join((label.ljust(widths[0]), *padded))
