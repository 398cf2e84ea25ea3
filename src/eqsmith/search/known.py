"""Equations that the user knows, whole or in part. The search adds only what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eqsmith.errors import InputError
from eqsmith.likelihood.fit import uncertainty
from eqsmith.likelihood.optimiser import Linearisation, minimise
from eqsmith.likelihood.parameters import STEP, numbers_of, places_in_model, with_values
from eqsmith.likelihood.stated_rows import fit_to_rows
from eqsmith.model import Array, Domain, Equation, Expression, Term
from eqsmith.model.calculus import plus, substituted
from eqsmith.model.estimate import Estimate
from eqsmith.model.expression import ZERO, Symbol, walk
from eqsmith.model.model import Law, Model, fresh_names
from eqsmith.model.stating import read_model
from eqsmith.model.vectors import holds_pressure
from eqsmith.plugin.contracts import Discretisation
from eqsmith.selection.knowledge import Knowledge
from eqsmith.selection.outcome import Doubt, DoubtKind, Outcome

CONFLICT = 5.0  # standard errors: further apart, two values are not one
PRECISION = 1e-3  # of a value: on clean data, the grid errs by more than the standard error


def read_known(given: Any, domain: Domain) -> Model:
    if given is None or (isinstance(given, list | tuple) and not given):
        return Model(())
    model = read_model(given, domain)
    if model.hidden:
        raise InputError(
            f"`known` has an equation for {model.hidden[0]}, which the data lack. Their fields are "
            f"{', '.join(domain.fields)}. Use `fit` for a model with hidden states."
        )
    if any(holds_pressure(law.right, domain) for law in model.laws):
        raise InputError("`known` cannot hold a pressure. Name its other terms in `require`.")
    return model


def started(known: Model, discretisation: Discretisation, seed: int) -> Model:
    """With values for its parameters, as if nothing were missing."""
    return fit_to_rows(known, discretisation, seed).estimate.model if known.parameters else known


def with_known(knowledge: Knowledge, known: Model) -> Knowledge:
    """A known law sets the left side, its terms are required, and its numbers fixed."""
    for law, equation in zip(known.laws, known.equations(), strict=True):
        if law.field != knowledge.field:
            continue
        clashes = [term for term in equation.terms if term in knowledge.forbidden]
        if clashes or knowledge.target not in (None, equation.target):
            other = "`forbid`" if clashes else "`target`"
            raise InputError(f"The known equation {law} contradicts {other}. Drop one of them.")
        fixed = {
            term.shape: value
            for term, value, own in zip(
                equation.terms, equation.coefficients, law.monomials, strict=True
            )
            if not any(isinstance(node, Symbol) for node in walk(own.coefficient))
        }
        shapes = [term.shape for term in equation.terms]
        if any(shapes.count(shape) > 1 for shape in fixed):
            raise InputError(
                f"In the known equation {law}, terms that differ only in their inner parameters "
                "need parameters for their coefficients too."
            )
        required = tuple(dict.fromkeys([*equation.terms, *knowledge.required]))
        return replace(knowledge, target=equation.target, required=required, fixed=fixed)
    return knowledge


def in_known_terms(outcome: Outcome, known: Model) -> Outcome:
    """The outcome with the user's parameters in place of the numbers that they make up.

    The search fits each of those numbers freely. The parameters are the ones that come nearest
    them under their covariance, so one name in several places has one value.
    """
    free = outcome.estimate
    if not known.laws or not free:
        return outcome
    places = places_in_model(outcome.equations)
    claimed = _claimed(outcome.equations, known, places)
    others = [index for index in range(len(free.covariance)) if index not in claimed]
    ties = _Ties(known, free, claimed, others)
    found = minimise(ties, np.append(known.values, free.model.values[others]), tolerance=STEP)
    if found is None:
        return outcome
    values, spread = found.values, found.linearisation.covariance()
    tied, slopes = ties.numbers(values), ties.slopes(values)
    errors = np.sqrt(np.einsum("pi,pq,qi->i", slopes, spread, slopes).clip(0))
    model = _combined(known, free.model, claimed, others).with_values(values)
    estimate = Estimate(model, spread, free.freedom)
    error_of = dict(zip(tied.tolist(), errors.tolist(), strict=True))
    equations = tuple(
        replace(
            e,
            uncertainties=tuple(
                uncertainty(c, error_of[c], estimate.freedom) for c in e.coefficients
            ),
        )
        for e in with_values(outcome.equations, tied[places])
    )
    allowed = CONFLICT * np.sqrt(free.covariance.diagonal()) + PRECISION * np.abs(tied)
    doubts = outcome.doubts
    if (np.abs(tied - free.model.values) > allowed).any():
        message = f"The data ask for different values where {known} has one parameter."
        remedy = "Give each place its own parameter."
        doubts += (Doubt(DoubtKind.UNEXPLAINED, known.laws[0].field, message, remedy),)
    return replace(outcome, equations=equations, estimate=estimate, doubts=doubts)


def _claimed(equations: Sequence[Equation], known: Model, places: Sequence[int]) -> list[int]:
    """For each of the known equations' numbers in turn, its place among the found parameters."""
    remaining, found = iter(places), dict[str, list[tuple[Term, int, list[int]]]]()
    for equation in equations:
        outer = [next(remaining) for _ in equation.terms]
        found[equation.field] = [
            (term, place, [next(remaining) for _ in term.constants])
            for term, place in zip(equation.terms, outer, strict=True)
        ]
    claimed = []
    for equation in known.equations():
        own, matched = found[equation.field], []
        for term in equation.terms:
            matched.append(next(entry for entry in own if entry[0].shape == term.shape))
            own.remove(matched[-1])
        claimed += [place for _, place, _ in matched] + [i for *_, inner in matched for i in inner]
    return claimed


def _combined(known: Model, free: Model, claimed: Sequence[int], others: Sequence[int]) -> Model:
    """The known laws, each with the terms that the search added."""
    taken = {getattr(node, "name", "") for node in (*known.nodes, *free.nodes)}
    spare, parameters = fresh_names("c", taken), list(known.parameters)
    leaves: dict[Expression, Expression] = {Symbol(free.names[i]): ZERO for i in claimed}
    for parameter in (free.parameters[index] for index in others):
        name = next(spare) if parameter.name in known.names else parameter.name
        leaves[Symbol(parameter.name)] = Symbol(name)
        parameters.append(replace(parameter, name=name))
    given = {law.field: law.right for law in known.laws}
    laws = (
        Law(law.target, plus(given.get(law.field, ZERO), substituted(law.right, leaves)))
        for law in free.laws
    )
    return Model(tuple(laws), tuple(parameters))


@dataclass(frozen=True)
class _Ties:
    """How far the numbers that some parameters make up are from those that were fitted freely."""

    known: Model
    free: Estimate
    claimed: Sequence[int]
    others: Sequence[int]

    def numbers(self, values: Array) -> Array:
        count, numbers = len(self.known.parameters), self.free.model.values
        equations = self.known.with_values(values[:count]).equations()
        numbers[self.claimed] = numbers_of(equations)
        numbers[self.others] = values[count:]
        return numbers

    def slopes(self, values: Array) -> Array:
        steps, here = STEP * np.where(values, np.abs(values), 1.0), self.numbers(values)
        changes = [self.numbers(values + change) - here for change in np.diag(steps)]
        return np.reshape(changes, (len(values), len(here))) / steps[:, None]

    def linearise(self, values: Array, latent: object) -> Linearisation:
        errors = np.sqrt(self.free.covariance.diagonal())
        scales = np.divide(1, errors, np.zeros_like(errors), where=errors > 0)
        powers, directions = np.linalg.eigh(self.free.covariance * np.outer(scales, scales))
        whiten = scales[:, None] * directions / np.sqrt(powers.clip(STEP**2))
        distance = self.numbers(values) - self.free.model.values
        return Linearisation(distance @ whiten, self.slopes(values) @ whiten)
