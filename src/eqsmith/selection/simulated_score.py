"""The fitness function's score for models that were fitted by simulating one record."""

import math
from collections.abc import Sequence

import numpy as np

from eqsmith.likelihood.fit import NEEDLESS_GAIN
from eqsmith.likelihood.simulated.fitting import Shot
from eqsmith.model import Array, Domain
from eqsmith.plugin.contracts import FitnessFunction, Fits
from eqsmith.plugin.lazy import Lazy
from eqsmith.selection.model_prior import model_costs
from eqsmith.selection.ranking import ROWS_PER_PARAMETER
from eqsmith.selection.simulated import is_explained

FEATURES_PER_PACE = 2.0
START_WEIGHT = 1.5  # an unmeasured start also has to be guessed anew for every forecast


def fair_error(shot: Shot) -> float:
    """As another run would have it: each fitted number has flattered this one, and misleads."""
    return shot.error / max(1 - shot.unknowns / shot.likelihood.count, 0.01)


def tracing(shot: Shot) -> float:
    """A smooth residual has only a few features in each pace, and a parameter can trace one."""
    record, layout = shot.likelihood.record, shot.likelihood.layout
    starts = shot.latent.size - len(shot.latent) * len(record.spreads) * (not layout.system.space)
    unseen = len(shot.values) - len(layout.varying) + START_WEIGHT * starts
    return math.exp(unseen / (FEATURES_PER_PACE * record.paces))


def field_weight(domain: Domain) -> float:
    """Each field's error is evidence for its own terms, though not independent of the others'."""
    return len(domain.modelled) ** 0.4


def searched_scores(shots: Sequence[Shot], costs: Array, fitness: FitnessFunction) -> Array:
    """However white a real residual looks, it hides flaws that one of many terms will fit. So a
    term is paid for by a share of the error, which does not shrink with the number of samples,
    and grows where they are so few that some term fits by luck."""
    likelihood = shots[0].likelihood
    price = (1 + NEEDLESS_GAIN / likelihood.count) / field_weight(likelihood.record.domain)
    errors = np.array([fair_error(shot) * tracing(shot) for shot in shots])
    return _scores(shots, errors, price * costs, None, fitness)


def stated_scores(shots: Sequence[Shot], fitness: FitnessFunction) -> Array:
    """Among a few models, one that leaves only noise sets the scale, and the likelihood decides."""
    count, domain = shots[0].likelihood.count, shots[0].likelihood.record.domain
    costs = np.array([sum(model_costs(s.likelihood.model, domain).values()) for s in shots])
    errors = np.array([fair_error(shot) for shot in shots])
    lean = [i for i in np.argsort(errors) if ROWS_PER_PARAMETER * shots[i].unknowns <= count]
    if not (lean and is_explained(shots[lean[0]])):
        return searched_scores(shots, costs, fitness)
    variances = errors * [shot.error for shot in shots] + 1e-300
    return _scores(shots, errors, costs, variances / variances[lean[0]], fitness)


def _scores(
    shots: Sequence[Shot],
    errors: Array,
    costs: Array,
    misfits: Array | None,
    fitness: FitnessFunction,
) -> Array:
    count = shots[0].likelihood.count
    fits = Fits(
        errors,
        costs,
        np.array([sum(len(law.monomials) for law in s.likelihood.model.laws) for s in shots]),
        count,
        NEEDLESS_GAIN / count,
        misfits,
        0.0,
        Lazy(len(shots), lambda index: shots[index].model.equations()[0]),
        Lazy(len(shots), lambda index: shots[index].linearisation.residual),
        is_simulated=True,
    )
    return np.nan_to_num(fitness.score(fits), nan=-1e300)
