"""Checks that the data can support an equation, whichever search produced it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eqsmith.data.observations import Observations
from eqsmith.errors import InputError
from eqsmith.model import Array
from eqsmith.selection.adequacy import TOLERABLE_ERROR
from eqsmith.selection.outcome import Doubt, DoubtKind, Outcome
from eqsmith.selection.probability import NO_LAW_ODDS

MIN_INCREMENT_COUNT = 3  # one each to select a term, to fit its coefficient and to test the fit


def check_sample_count(observations: Observations) -> None:
    """Raise `InputError` if a modelled field has too few samples to test a one-term equation."""
    for field in observations.domain.modelled:
        arrays = [run.fields[field] for run in observations.runs]
        if not all(isinstance(values, np.ndarray) for values in arrays):
            continue  # counting would load a lazy array
        counts: list[Array] = [np.isfinite(values).sum(axis=0) for values in arrays]
        sample_count = sum(int(count.sum()) for count in counts)
        initial_count = sum(np.count_nonzero(count) for count in counts)
        if sample_count < initial_count + MIN_INCREMENT_COUNT:
            raise InputError(
                f"Too few samples: {field} has {sample_count} in {len(arrays)} run(s), and a "
                f"search needs at least {initial_count + MIN_INCREMENT_COUNT}, which is "
                f"{MIN_INCREMENT_COUNT} more than its {initial_count} initial value(s). "
                "Supply more samples or runs."
            )


def flag_noise_fields(outcome: Outcome, is_white_noise: Callable[[str], bool]) -> Outcome:
    """Return `outcome` with a `no_law` doubt and a low probability if it models white noise.

    Derivatives of one white noise are correlated with each other, so a regression of u_t on u_txx
    has a significant coefficient. A map, an algebraic equation and a simulation are exempt: their
    residual is compared with the samples themselves.
    """
    flagged_fields = {doubt.field for doubt in outcome.doubts if doubt.kind == DoubtKind.NO_LAW}
    for equation in outcome.equations:
        field, diagnostics = equation.field, outcome.diagnostics.get(equation.field)
        if field in flagged_fields or not equation.target.order or not diagnostics:
            continue
        if diagnostics.is_simulated or diagnostics.error < TOLERABLE_ERROR:
            continue
        if is_white_noise(field):
            message = f"No equation explains {field}: its samples are uncorrelated, as in noise."
            remedy = "Sample more finely, lower the noise, or include the variables that drive it."
            outcome = _add_no_law_doubt(outcome, Doubt(DoubtKind.NO_LAW, field, message, remedy))
    return outcome


def _add_no_law_doubt(outcome: Outcome, doubt: Doubt) -> Outcome:
    """Return `outcome` and its alternatives with `doubt`, and with their probabilities lowered."""
    return replace(
        outcome,
        doubts=(doubt, *outcome.doubts),
        probability=outcome.probability and outcome.probability / NO_LAW_ODDS,
        alternatives=tuple(_add_no_law_doubt(other, doubt) for other in outcome.alternatives),
    )
