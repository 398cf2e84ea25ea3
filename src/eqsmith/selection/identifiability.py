"""Which parameters the data cannot fix, and which combinations of them they can."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg
from scipy.sparse import csgraph

from eqsmith.model import Array, Model, Symbol
from eqsmith.model.estimate import Estimate
from eqsmith.model.expression import walk
from eqsmith.selection.outcome import Doubt, DoubtKind

LOOSE = 0.5  # a relative standard error at which the 95% interval reaches zero
INVOLVED = 0.02  # the share of a loose direction from which a parameter takes part in it


def loose_parameters(estimate: Estimate) -> Iterator[Doubt]:
    model = estimate.model
    values = np.array([p.value or p.scale for p in model.parameters])
    powers, directions = np.linalg.eigh(estimate.covariance / np.outer(values, values))
    loose = directions[:, powers > max(LOOSE**2, 1e-14 * powers.max(initial=0))]
    projector = loose @ loose.T
    count, groups = csgraph.connected_components(np.abs(projector) > INVOLVED)
    for members in (np.flatnonzero(groups == group) for group in range(count)):
        shares, own = np.linalg.eigh(projector[np.ix_(members, members)])
        if shares.max() < 0.5:
            continue
        names = [model.names[index] for index in members]
        fixed = [_written(row, names, values[members]) for row in _reduced(own[:, shares < 0.5].T)]
        yield _doubt(estimate, names, fixed)


def _doubt(estimate: Estimate, names: Sequence[str], fixed: Sequence[str]) -> Doubt:
    listed, field = (
        " and ".join(filter(None, [", ".join(names[:-1]), names[-1]])),
        _owner(estimate.model, names[0]),
    )
    if fixed:
        message = f"The data cannot fix {listed} apart; they fix only {' and '.join(fixed)}."
        remedy = "Give one of them as a number, or add runs under other conditions."
        return Doubt(DoubtKind.UNIDENTIFIED, field, message, remedy)
    own = [estimate.parameters()[name] for name in names]
    figures = ", ".join(
        f"{p.value:.3g} with a standard error of {p.standard_error:.2g}" for p in own
    )
    remedy = "Drop it, give it as a number, or add runs in which it matters more."
    return Doubt(DoubtKind.UNIDENTIFIED, field, f"The data cannot fix {listed}: {figures}.", remedy)


def _owner(model: Model, name: str) -> str:
    laws = (law for law in model.laws if Symbol(name) in walk(law.right))
    return next(laws, model.laws[0]).field


def _reduced(rows: Array) -> Array:
    """The same span, in rows that each have a parameter of their own."""
    if not len(rows):
        return rows
    pivots = np.sort(linalg.qr(rows, pivoting=True)[2][: len(rows)])
    return np.linalg.solve(rows[:, pivots], rows)


def _written(exponents: Array, names: Sequence[str], values: Array) -> str:
    """A combination of relative changes: a product of powers or, if that is neater, a sum."""
    kept = np.flatnonzero(np.abs(exponents) > 0.05 * np.abs(exponents).max())
    exponents, values, names = exponents[kept], values[kept], [names[int(i)] for i in kept]
    exponents = exponents / exponents[0]
    weights = exponents / values * values[0]
    if np.abs(np.abs(weights) - 1).max() < min(np.abs(np.abs(exponents) - 1).max(), 0.1):
        signs = np.sign(weights)
        parts = [f"{'+' if sign > 0 else '-'} {n}" for sign, n in zip(signs, names, strict=True)]
        return f"{' '.join(parts)[2:]} = {signs @ values:.4g}"
    halves = np.round(2 * exponents) / 2
    is_near = (np.abs(exponents - halves) < 0.15) & (halves != 0)
    exponents = np.where(is_near, halves, exponents.round(2))
    parts = [
        ("*" if power > 0 else "/") + name + (f"**{abs(power):g}" if abs(power) != 1 else "")
        for name, power in zip(names, exponents, strict=True)
    ]
    value = np.prod(np.abs(values) ** exponents * np.where(exponents % 2 == 1, np.sign(values), 1))
    return f"{''.join(parts)[1:]} = {value:.4g}"
