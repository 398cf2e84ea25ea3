"""Reasons not to trust an answer, in plain words."""

from collections.abc import Iterator, Sequence

from eqsmith.model import Domain, Equation
from eqsmith.selection.adequacy import is_overestimated
from eqsmith.selection.outcome import Doubt, DoubtKind
from eqsmith.selection.probability import Verdict, closest, is_lawless, traces_curve
from eqsmith.selection.ranking import Selection
from eqsmith.selection.relations import Disguise

SURE = 0.85  # an answer that is less probable always carries a doubt
NOISY, NOISY_FOR_COUPLING = 0.55, 0.01
RIVAL_MARGIN = 0.7  # in score, among a handful of equations: about half a term
LEAST_SUPPORT = 8.0  # standard errors: below it, the interval is wider than a quarter either way
LIKELY_RIVAL = 0.03  # the odds against the answer from which a rival is said to fit about as well
MORE_DATA = "Lower noise, more samples or further runs would settle it."
OTHER_STARTS = "Runs from other starts, with other amplitudes or shapes, would tell them apart."
MORE_TERMS = "Offer more terms with `terms` or `genes`, or include further fields and inputs."


def doubts_about(selection: Selection, domain: Domain) -> Iterator[Doubt]:
    """Those that the equation raises by itself, whatever its rivals."""
    equation, best = selection.fit.with_uncertainty().ordered(), selection.fit
    field = equation.field
    if is_lawless(selection):
        yield _no_law(selection)
        return
    if not selection.is_explained:
        yield _unexplained(selection)
    if traces_curve(equation, domain):
        yield Doubt(
            DoubtKind.RIVAL,
            field,
            f"Several fitted functions of {domain.axes[0]} can trace a curve such as {field} "
            "without being its law.",
            OTHER_STARTS,
        )
    is_local = domain.space and not any(
        set(read.axes) & set(domain.space)
        for term in (equation.target, *equation.terms)
        for read in term.fields
    )
    if selection.is_explained and best.error > (NOISY_FOR_COUPLING if is_local else NOISY):
        hidden = "a weak coupling in space, such as diffusion," if is_local else "further terms"
        yield Doubt(
            DoubtKind.MARGINAL,
            field,
            f"Noise makes up {best.error:.0%} of the left side for {field}, "
            f"so {hidden} could hide in it.",
            MORE_DATA,
        )
    for term, value, known in zip(
        equation.terms, equation.coefficients, equation.uncertainties, strict=False
    ):
        if known.support < LEAST_SUPPORT:
            yield Doubt(
                DoubtKind.MARGINAL,
                field,
                f"The term {term:.4g} in the equation for {field} is marginal: its coefficient is "
                f"{value:.3g} with a standard error of {known.standard_error:.2g}.",
                MORE_DATA,
            )


def with_rivals(
    own: Sequence[Doubt], selection: Selection, ties: Sequence[Disguise], verdict: Verdict | None
) -> tuple[Doubt, ...]:
    """``verdict`` is given where it makes the answer less than sure. Then some doubt says why."""
    if any(doubt.kind == DoubtKind.NO_LAW for doubt in own):
        return tuple(own)
    length = len(selection.fit.equation.terms)
    further = [tie for tie in ties[1:2] if len(tie.rival.terms) <= length]
    doubts = [*own, *map(_tie, [*ties[:1], *further])]
    if verdict and selection.is_explained:
        chance, law = verdict.laws[:2][-1]
        rival = law.fit.equation.ordered()
        is_told = any(set(rival.terms) == set(doubt.rival.terms) for doubt in doubts if doubt.rival)
        if verdict.laws[1:] and chance > LIKELY_RIVAL * verdict.probability and not is_told:
            doubts.append(_close(selection.fit.equation, rival))
        elif not doubts:
            doubts.append(_stand_in(selection, rival if verdict.laws[1:] else None))
    return tuple(doubts)


def passed_over(better: Equation) -> Doubt:
    """The doubt that every alternative carries."""
    message = f"The search ranks {better} higher."
    return Doubt(DoubtKind.RIVAL, better.field, message, OTHER_STARTS, better)


def _no_law(selection: Selection) -> Doubt:
    if selection.is_explained or is_overestimated(selection.fit, selection.chance):
        cause = "at this sampling it cannot be told from noise or a random walk"
        remedy = "Sample more finely, lower the noise, or record further from rest."
    else:
        cause, remedy = "none of the terms that were tried follows its changes", MORE_TERMS
    field = selection.fit.equation.field
    return Doubt(DoubtKind.NO_LAW, field, f"No equation explains {field}: {cause}.", remedy)


def _unexplained(selection: Selection) -> Doubt:
    best, remedy = selection.fit, MORE_TERMS
    if is_overestimated(best, selection.chance):
        cause = "and the noise was overestimated, so nothing shows that noise is the cause"
        remedy = "Sample more finely, and look for jumps or smoothing in the record."
    elif best.misfit is None:
        cause = "which may be noise, a missing term or a hidden variable"
        remedy = f"The default differentiator would tell noise from the others. {MORE_TERMS}"
    else:
        cause = "which is more than noise explains: a term is missing or a variable is hidden"
    field = best.equation.field
    message = f"The equation for {field} leaves a residual of {best.error:.2g} times its left side"
    return Doubt(DoubtKind.UNEXPLAINED, field, f"{message}, {cause}.", remedy)


def _tie(tie: Disguise) -> Doubt:
    cause = f"The data also satisfy {tie.relation}, so" if tie.relation else "With other constants,"
    message = f"{cause} {tie.rival} fits equally well."
    return Doubt(DoubtKind.RIVAL, tie.rival.field, message, OTHER_STARTS, tie.rival, tie.relation)


def _close(best: Equation, rival: Equation) -> Doubt:
    own, other = ({term.shape for term in equation.terms} for equation in (best, rival))
    if rival.target == best.target and (other < own or own < other):
        message = f"The data barely decide between the equation for {best.field} and {rival}."
        return Doubt(DoubtKind.MARGINAL, best.field, message, MORE_DATA, rival)
    message = f"Within the noise, {rival} fits about as well."
    return Doubt(
        DoubtKind.RIVAL, best.field, message, f"{OTHER_STARTS} So would lower noise.", rival
    )


def _stand_in(selection: Selection, runner_up: Equation | None) -> Doubt:
    field, (gain, longer) = selection.fit.equation.field, closest(selection)
    message = f"The equation for {field} may only approximate a law that was not tried"
    remedy = "Lower noise or runs over a wider range would show it. Offer a guess in `terms`."
    if gain > 1:
        message += f": {(longer := longer.ordered())} fits better than chance would let it."
        return Doubt(DoubtKind.MARGINAL, field, message, remedy, longer)
    message += f". Of those that were, {runner_up} comes next." if runner_up else "."
    return Doubt(DoubtKind.MARGINAL, field, message, remedy, runner_up)
