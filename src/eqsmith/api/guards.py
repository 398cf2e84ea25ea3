"""Wrappers that name the plugin behind a failure.

A search can do without one gene type or filter, so those are reported and left out. It has only
one differentiator, regressor, fitness function and search method, so those raise ``PluginError``.
"""

import random
import reprlib
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from eqsmith.errors import EqsmithError, InputError, PluginError
from eqsmith.model import Array, Domain, Factor, Field, Term
from eqsmith.plugin.contracts import (
    Arena,
    BatchRegressor,
    Candidate,
    Discretisation,
    Exploration,
    Fits,
    GeneType,
    MutatingGeneType,
    NoisyDiscretisation,
    Regression,
    Request,
    Scope,
    Scored,
    Survey,
    TermFilter,
)
from eqsmith.plugin.copies import Copies
from eqsmith.plugin.primitive import Mutation, Primitive
from eqsmith.plugin.registry import cause
from eqsmith.search.evolution.algorithm import Evolution


@dataclass
class Problems:
    """Broken plugins. Each is reported once, as a warning and in the result."""

    messages: list[str] = field(default_factory=list)

    def report(self, message: str) -> None:
        if message not in self.messages:
            self.messages.append(message)
            warnings.warn(message, RuntimeWarning, stacklevel=2)


class GuardedGene:
    """Offers nothing if the gene type fails. Its refusal of the input still stops the search."""

    def __init__(self, gene: GeneType, problems: Problems) -> None:
        self._gene, self._problems, self.name = gene, problems, gene.name
        if isinstance(gene, MutatingGeneType):
            self.mutate = self._mutate

    def factors(self, survey: Survey) -> list[Factor]:
        try:
            factors = [_checked(factor) for factor in self._gene.factors(survey)]
            for factor in {type(f): f for f in factors if type(f) is not Factor}.values():
                _try_out(factor, survey)
        except InputError:
            raise
        except Exception as failure:
            self._problems.report(f"The gene type {self.name!r} was left out: {cause(failure)}.")
            return []
        return factors

    def primitives(self) -> list[Primitive]:
        return self._extras("primitives", lambda part: isinstance(part, Primitive))

    def mutations(self) -> list[Mutation]:
        return [partial(self._vary, mutation) for mutation in self._extras("mutations", callable)]

    def _extras(self, name: str, is_sound: Callable[[Any], bool]) -> list[Any]:
        try:
            parts = list(getattr(self._gene, name, tuple)())
            if unsound := [part for part in parts if not is_sound(part)]:
                raise TypeError(f"{reprlib.repr(unsound[0])} is not one")
        except Exception as failure:
            message = f"The {name} of the gene type {self.name!r} were left out: {cause(failure)}."
            self._problems.report(message)
            return []
        return parts

    def _vary(self, mutation: Mutation, terms: Sequence[Term], rng: random.Random) -> list[Term]:
        try:
            return [Term(tuple(map(_checked, term.factors))) for term in mutation(terms, rng)]
        except Exception as failure:
            self._could_not_mutate(failure)
        return list(terms)

    def _mutate(self, factor: Factor, survey: Survey, rng: random.Random) -> Factor:
        try:
            assert isinstance(self._gene, MutatingGeneType)
            return _checked(self._gene.mutate(factor, survey, rng))
        except Exception as failure:
            self._could_not_mutate(failure)
        return factor

    def _could_not_mutate(self, failure: Exception) -> None:
        self._problems.report(f"The gene type {self.name!r} could not mutate: {cause(failure)}.")


def _checked(factor: object) -> Factor:
    if not isinstance(factor, Factor):
        raise TypeError(f"it offered {reprlib.repr(factor)}, which is not a Factor")
    hash(factor)  # this fails unless the expression is a formula
    return factor


def _try_out(factor: Factor, survey: Survey) -> None:
    """Run a subclass's own code now, while a failure can still be laid at its door."""
    sample = survey.sample
    grid = sample.field(Field(survey.domain.fields[0])).shape
    with np.errstate(all="ignore"):
        np.broadcast_to(factor.values(sample), grid)
        np.broadcast_to(factor.values(Copies(sample, (1.0, 1.0))), (2, *grid))
    if (valid := factor.valid(sample)) is not None:
        np.broadcast_to(valid, grid)


class GuardedFilter:
    """Allows everything once the filter has failed."""

    def __init__(self, veto: TermFilter, problems: Problems) -> None:
        self._veto, self._problems, self.name = veto, problems, veto.name
        self._is_broken = False

    def allows(self, term: Term, target: Term, domain: Domain) -> bool:
        try:
            answer = self._is_broken or self._veto.allows(term, target, domain)
            if answer is None:
                raise TypeError("`allows` returned None, not True or False")
            return bool(answer)
        except InputError:
            raise
        except Exception as failure:
            self._is_broken = True
            self._problems.report(f"The term filter {self.name!r} was left out: {cause(failure)}.")
            return True


class _Guard:
    kind: str

    def __init__(self, part: Any) -> None:
        self._part, self.name = part, part.name

    def _error(self, what: str) -> PluginError:
        return PluginError(
            f"The {self.kind} {self.name!r} {what}. Choose another {self.kind}, or find its fault "
            "with eqsmith.testing."
        )

    def _call(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except EqsmithError, MemoryError, BrokenExecutor:  # these name their own cause
            raise
        except Exception as failure:
            raise self._error(f"failed: {cause(failure)}") from failure

    def _numbers(self, value: Any, shape: tuple[int, ...], what: str) -> Array:
        array = self._call(np.asarray, value)
        if array.dtype.kind not in "biuf":
            raise self._error(f"gave {reprlib.repr(value)} as its {what}, not real numbers")
        if array.shape != shape:
            raise self._error(f"gave {what} of shape {array.shape}, not {shape}")
        return array.astype(float, copy=False)


class GuardedRegressor(_Guard):
    kind = "regressor"

    def __init__(self, part: Any) -> None:
        super().__init__(part)
        if isinstance(part, BatchRegressor):
            self.fit_many = self._fit_many

    def fit(self, regression: Regression) -> Array:
        return self._coefficients(self._call(self._part.fit, regression), regression.target)

    def _fit_many(self, triangles: Array, targets: Array, unexplained: Array) -> Array:
        found = self._call(self._part.fit_many, triangles, targets, unexplained)
        return self._coefficients(found, targets)

    def _coefficients(self, found: Any, targets: Array) -> Array:
        coefficients = self._numbers(found, targets.shape, "coefficients")
        if not np.isfinite(coefficients).all() and np.isfinite(targets).all():
            raise self._error("gave coefficients that are not finite")
        return coefficients


class GuardedFitness(_Guard):
    kind = "fitness function"

    def score(self, fits: Fits) -> Array:
        scores = self._numbers(self._call(self._part.score, fits), fits.error.shape, "scores")
        if np.isnan(scores).all():  # a few NaN only rank last
            misfit = 0.0 if fits.misfit is None else fits.misfit
            if np.isfinite(fits.error + fits.complexity + fits.grid_error + misfit).any():
                raise self._error("gave NaN for every equation")
        return scores


class GuardedSearch(_Guard):
    kind = "search"

    def __init__(self, part: Any) -> None:
        super().__init__(part)
        self.scope = part.scope
        if not isinstance(self.scope, Scope):
            raise self._error(f"has the scope {reprlib.repr(self.scope)}, not a Scope")
        if isinstance(part, Evolution):
            self.breeding = part.breeding

    def explore(self, arena: Arena, seeds: Sequence[Candidate], rng: random.Random) -> Exploration:
        found = self._call(self._part.explore, arena, seeds, rng)
        if not isinstance(found, Exploration) or not isinstance(found.scored, Sequence):
            raise self._error(f"returned {reprlib.repr(found)}, not an Exploration of a list")
        if not all(isinstance(scored, Scored) for scored in found.scored):
            raise self._error("returned candidates that did not come from `arena.fit`")
        return found


class GuardedDifferentiator(_Guard):
    kind = "differentiator"

    def discretise(self, request: Request) -> Discretisation:
        made = self._call(self._part.discretise, request)
        if not self._call(isinstance, made, Discretisation):
            raise self._error(
                f"returned {reprlib.repr(made)}, which lacks `weights`, `samples` or `column`"
            )
        weights = self._numbers(made.weights, (self._call(np.size, made.weights),), "weights")
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
            raise self._error("gave weights that are negative, not finite or all zero")
        if not made.samples or not all(hasattr(sample, "field") for sample in made.samples):
            raise self._error("gave no samples of the fields")
        return _GuardedRows(self, made, weights)


class _GuardedRows:
    """Has the optional members of a ``NoisyDiscretisation`` only where the original does."""

    def __init__(self, guard: _Guard, made: Discretisation, weights: Array) -> None:
        self._guard, self._made = guard, made
        self.weights, self.samples = weights, made.samples
        if isinstance(made, NoisyDiscretisation):
            for name in (name for name in vars(NoisyDiscretisation) if not name.startswith("_")):
                member = getattr(made, name)
                setattr(self, name, partial(guard._call, member) if callable(member) else member)

    def column(self, term: Term) -> Array:
        column = self._guard._call(self._made.column, term)
        return self._guard._numbers(column, self.weights.shape, "column")
