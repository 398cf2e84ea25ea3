"""An outcome for centred fields, written in the fields as the user gave them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eqsmith.model import Domain, FieldAt, Law, Number
from eqsmith.model.calculus import plus
from eqsmith.model.curves import Curve
from eqsmith.model.estimate import Estimate
from eqsmith.recording import Origin
from eqsmith.recording.expansion import uncentred
from eqsmith.selection.outcome import Doubt, Outcome, Variability


def restored(outcome: Outcome, origin: Origin, domain: Domain) -> Outcome:
    """Each equation also gets the digits that it needs."""
    equations = tuple(map(origin.restored, outcome.equations))
    pairs = zip(equations, outcome.equations, strict=True)
    regrouped = {new.field for new, old in pairs if new.terms != old.terms}
    outcome = replace(
        outcome,
        equations=equations,
        front=tuple(replace(e, equation=origin.restored(e.equation)) for e in outcome.front),
        doubts=tuple(_doubt(doubt, origin) for doubt in outcome.doubts),
        relations=tuple(map(origin.restored, outcome.relations)),
        diagnostics={
            name: replace(own, contributions=()) if name in regrouped else own
            for name, own in outcome.diagnostics.items()
        },
        alternatives=tuple(restored(other, origin, domain) for other in outcome.alternatives),
    )
    if not (origin.offsets and outcome.estimate):
        return outcome
    estimate, variability = _estimate(outcome.estimate, origin.offsets), outcome.variability
    variability = variability and _variability(variability, estimate, origin.offsets, domain)
    return replace(outcome, estimate=estimate, variability=variability)


def _doubt(doubt: Doubt, origin: Origin) -> Doubt:
    message = doubt.message
    rival, relation = (e and origin.restored(e) for e in (doubt.rival, doubt.relation))
    for old, new in ((doubt.rival, rival), (doubt.relation, relation)):
        message = message.replace(str(old), str(new)) if old else message
    return replace(doubt, message=message, rival=rival, relation=relation)


def _estimate(estimate: Estimate, offsets: Mapping[str, float]) -> Estimate:
    """The parameters and their covariance stay those about the levels."""

    def law(own: Law) -> Law:
        level = offsets.get(own.field, 0.0) * isinstance(own.target, FieldAt)  # of a map
        return Law(own.target, plus(uncentred(own.right, offsets), Number(level)))

    def curve(own: Curve) -> Curve:
        level, formula = offsets.get(own.argument.name, 0.0), uncentred(own.formula, offsets)
        return replace(own, low=own.low + level, high=own.high + level, formula=formula)

    model = replace(estimate.model, curves=tuple(map(curve, estimate.model.curves)))
    diffusion = {name: uncentred(size, offsets) for name, size in model.diffusion.items()}
    laws = tuple(map(law, model.laws))
    return replace(estimate, model=replace(model, laws=laws, diffusion=diffusion))


def _variability(
    own: Variability, estimate: Estimate, offsets: Mapping[str, float], domain: Domain
) -> Variability:
    variances = {
        name: (base + gain * own.spreads[name] ** 2, 0.0) if name in offsets else (base, gain)
        for name, (base, gain) in own.variances.items()
    }
    levels = [
        offsets.get(law.field, 0.0) * (order == 0)
        for law in estimate.model.laws * (not domain.space)
        for order in range(len(getattr(law.target, "axes", ())))
    ]
    origins = tuple((m + np.pad(levels, (0, len(m) - len(levels))), c) for m, c in own.origins)
    return replace(own, variances=variances, origins=origins)
