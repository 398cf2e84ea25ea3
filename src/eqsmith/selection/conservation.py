"""Weighted sums of fields that stay constant. A sum is its weight for each field."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eqsmith.data import Observations
from eqsmith.errors import InputError
from eqsmith.model import (
    Array,
    Constant,
    Domain,
    Equation,
    Expression,
    Field,
    Law,
    Number,
    Symbol,
    Term,
)
from eqsmith.model.calculus import plus, times
from eqsmith.model.estimate import Estimate
from eqsmith.model.monomials import bound, monomials, value_of
from eqsmith.model.notation import text
from eqsmith.model.parsing import parse_expression
from eqsmith.selection.constraints import NOTHING, Constraints, echelon

Sum = Mapping[str, float]

ALLOWED = 4.0  # standard errors by which a term may fail to cancel
LARGEST_WEIGHT = 4  # that the smallest of a sum's whole weights may have
MOST_TRIED = 200  # ways to thin a sum out
STEADY, BLURRED = 1e-3, 0.5  # a sum's spread over that of its parts: constant, and telling nothing
MOST_TIMES = 5_000  # of a run, that are looked at


def read_sums(given: Any, domain: Domain) -> tuple[Sum, ...]:
    texts = [] if given is None else given if isinstance(given, list | tuple) else [given]
    sums = []
    for one in map(str, texts):
        parts = [] if "=" in one else monomials(parse_expression(one, domain))
        fields: dict[object, str] = {(Field(name),): name for name in domain.modelled}
        if len(parts) < 2 or any(part.factors not in fields for part in parts):
            raise InputError(
                f"`conserved` takes a sum of fields with numbers for weights, such as 'A + 2*B', "
                f"not {one!r}. The fields with equations are {', '.join(domain.modelled)}."
            )
        sums.append({fields[part.factors]: value_of(part.coefficient, {}) for part in parts})
    return tuple(sums)


class Balance:
    """The coefficients of the laws that have the commonest left side, by field and term."""

    def __init__(self, constraints: Constraints) -> None:
        self.constraints, model = constraints, constraints.estimate.model
        sides: dict[object, list[Law]] = defaultdict(list)
        for law in model.laws:
            if isinstance(law.target, Field) and law.field not in model.hidden:
                sides[law.target.axes].append(law)
        self.laws = max(sides.values(), key=len, default=[])
        self.fields, values = [law.field for law in self.laws], constraints.named
        self.terms: dict[tuple[str, ...], dict[str, Expression]] = defaultdict(dict)
        for law in self.laws:
            for coefficient, factors in law.monomials:
                key = tuple(sorted(text(bound(factor, values), ".9g") for factor in factors))
                self.terms[key][law.field] = coefficient

    def keeps(self, weights: Sum) -> bool:
        return all(self._cancels(term, weights) for term in self.terms.values())

    def impose(self, weights: Sum) -> None:
        """Each term that cancels within its errors is made to cancel exactly."""
        for term in [term for term in self.terms.values() if self._cancels(term, weights)]:
            row, leak, rounding = self._leak(term, weights)
            total = row @ self.constraints.values - leak
            self.constraints.impose(row, total if abs(total) > rounding else 0.0)

    def _cancels(self, term: Mapping[str, Expression], weights: Sum) -> bool:
        if len(term.keys() & weights.keys()) == 1:
            return False
        row, leak, rounding = self._leak(term, weights)
        return abs(leak) <= ALLOWED * self.constraints.error(row) + rounding

    def _leak(self, term: Mapping[str, Expression], weights: Sum) -> tuple[Array, float, float]:
        """What is left of a term in the sum's rate: its slopes, its value, and their rounding."""
        parts = [times(Number(weights.get(name, 0.0)), own) for name, own in term.items()]
        row, leak = self.constraints.linear(plus(*parts))
        return row, leak, NOTHING * float(np.abs(row) @ np.abs(self.constraints.values))

    def sums(self, observations: Observations) -> list[Sum]:
        """Independent ones that both the laws and the data keep, the plainest first."""
        found: list[Sum] = []
        vectors: list[Array] = []
        for vector in sorted(self._sparse(), key=lambda v: (v.min() < 0, np.count_nonzero(v))):
            if np.linalg.matrix_rank([*vectors, vector], 0.05) == len(vectors):
                continue
            for spelt in _spellings(vector):
                weights = {n: w for n, w in zip(self.fields, spelt.tolist(), strict=True) if w}
                if self.keeps(weights) and is_steady(weights, observations):
                    found, vectors = [*found, weights], [*vectors, vector]
                    break
        return found

    def _sparse(self) -> Iterator[Array]:
        """Weights under which the terms nearly cancel, each with as many zeros as can be."""
        alone = {name for term in self.terms.values() if len(term) == 1 for name in term}
        names = [name for name in self.fields if name not in alone]
        if len(names) < 2 or not self.terms:
            return
        columns = []
        for term in self.terms.values():
            parts = [self.constraints.linear(term.get(name, Number(0.0))) for name in names]
            error = np.linalg.norm([self.constraints.error(row) + NOTHING for row, _ in parts])
            columns.append([value / error for _, value in parts])
        powers, directions = np.linalg.eigh(np.transpose(columns) @ np.array(columns))
        null = directions[:, powers < ALLOWED**2 * len(columns) + 1e-13 * powers.max()]
        if not (count := null.shape[1]):
            return
        choices = itertools.combinations(range(len(names)), count - 1)
        for zeros in itertools.islice(choices, MOST_TRIED):
            mix = np.linalg.svd(np.vstack([null[list(zeros)], np.zeros(count)]))[2][-1]
            own = dict(zip(names, null @ mix, strict=True))
            vector = np.array([own.get(name, 0.0) for name in self.fields])
            vector[np.abs(vector) < 0.03 * np.abs(vector).max()] = 0
            if np.count_nonzero(vector) > 1:
                yield vector * np.sign(vector[vector != 0][0])


def _spellings(vector: Array) -> Iterator[Array]:
    """In small whole numbers where it is near them, and last as it is."""
    unit = vector / np.abs(vector[vector != 0]).min()
    for multiple in (unit * n for n in range(1, LARGEST_WEIGHT + 1)):
        if np.abs(multiple - multiple.round()).max() < 0.1 and np.abs(multiple).max() < 10:
            yield multiple.round()
    yield vector / vector[vector != 0][0]


def is_whole(weights: Sum) -> bool:
    return all(weight == round(weight) for weight in weights.values())


def _parts(weights: Sum, observations: Observations) -> list[Array]:
    """By run, the weighted fields at the times that have them all. A grid gives its middle."""
    found = []
    for run in observations.runs:
        times = slice(None, None, run.shape[0] // MOST_TIMES + 1)
        index: Any = (times, *(size // 2 for size in run.shape[1:]))
        parts = np.array(
            [w * np.asarray(run.fields[n][index], np.float64) for n, w in weights.items()]
        )
        found.append(parts[:, np.isfinite(parts).all(axis=0)])
    return [parts for parts in found if parts.shape[1] > 1]


def is_steady(weights: Sum, observations: Observations) -> bool:
    """Whether the sum varies within each run by no more than white noise."""
    runs = _parts(weights, observations)
    return bool(runs) and _is_noise([parts - parts.mean(axis=1)[:, None] for parts in runs])


def _is_noise(runs: Sequence[Array]) -> bool:
    parts = np.hstack(runs)
    spread, total = np.linalg.norm(parts.std(axis=1)), parts.sum(axis=0)
    steps = np.concatenate([np.diff(own.sum(axis=0)) for own in runs])
    white = np.mean(steps**2) / 2 * (1 + ALLOWED / len(steps) ** 0.5)
    return bool(total.var() <= max(min(white, (BLURRED * spread) ** 2), (STEADY * spread) ** 2))


def as_relation(weights: Sum, observations: Observations) -> Equation:
    """``S + I + R = 1000``, or ``S_t + I_t + R_t = 0`` if each run has a total of its own."""
    runs, domain = _parts(weights, observations), observations.domain
    is_shared = bool(runs) and not domain.space and _is_noise(runs)
    number = Number if is_whole(weights) else lambda w: Number(w) if w == 1 else Constant(w, unit=0)
    axes = () if is_shared else domain.axes[:1]
    left = Term.of(plus(*(times(number(w), Field(name, axes)) for name, w in weights.items())))
    if not is_shared:
        return Equation(left, (), ())
    return Equation(left, (Term(),), (float(np.hstack(runs).sum(axis=0).mean()),))


def derived(estimate: Estimate, sums: Sequence[Sum], order: Sequence[str]) -> Estimate:
    """For each sum, the law of the first field in ``order`` is made to balance the others."""
    model = estimate.model
    laws = {law.field: law for law in model.laws}
    values = dict(zip(model.names, model.values.tolist(), strict=True))
    rows = [np.array([weights.get(name, 0.0) for name in order]) for weights in sums]
    for place, row in echelon(rows, range(len(order))).items():
        others = [(name, w) for name, w in zip(order, row.tolist(), strict=True) if w]
        right = [
            times(Number(-weight), coefficient, *factors)
            for name, weight in others
            for coefficient, factors in (laws[name].monomials if name != order[place] else ())
        ]
        left_over = (
            times(coefficient, *factors)
            for coefficient, factors in monomials(plus(*right))
            if abs(value_of(coefficient, values)) > NOTHING * np.abs(model.values).min(initial=1)
        )
        laws[order[place]] = Law(laws[order[place]].target, plus(*left_over))
    model = replace(model, laws=tuple(laws.values()))
    kept = [place for place, name in enumerate(model.names) if Symbol(name) in model.nodes]
    model = replace(model, parameters=tuple(model.parameters[place] for place in kept))
    return replace(estimate, model=model, covariance=estimate.covariance[np.ix_(kept, kept)])
