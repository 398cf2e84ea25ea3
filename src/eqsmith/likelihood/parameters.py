"""The numbers of equations as one vector: each one's coefficients, then its inner constants."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

import numpy as np

from eqsmith.likelihood.optimiser import Linearisation
from eqsmith.model import Array, Constant, Equation, Number, Term
from eqsmith.model.expression import QUARTER_TURN

Fixed = Mapping[str, float]  # the coefficients that the user gave, by their terms' shapes

STEP = 1e-5  # of a constant's scale, for its derivative
ROUNDING_ERRORS = 3.0  # standard errors within which a round value is tried
ROUNDING_FLOOR = 0.05  # of its scale; the fitness function has the last word
PHASE_FLOOR = 0.15  # radians: half a step's lag of the clock, at 20 samples a period


def _owned(term: Term) -> list[tuple[Hashable, Constant]]:
    """Equal factors share their constants, and so do formulas that evolution wrote from one."""
    return [
        (c.value if not c.unit and c.low == -math.inf else (factor, position), c)
        for factor in term.factors
        for position, c in enumerate(factor.constants)
    ]


def _shared(terms: Sequence[Term]) -> dict[Hashable, Constant]:
    return {key: constant for term in terms if term.constants for key, constant in _owned(term)}


def constants_of(terms: Sequence[Term]) -> list[Constant]:
    """Each that several places share comes once."""
    return list(_shared(terms).values())


def with_constants(terms: Sequence[Term], values: Sequence[float | Number]) -> list[Term]:
    new = dict(zip(_shared(terms), values, strict=True))
    return [t.with_constants(new[key] for key, _ in _owned(t)) if t.constants else t for t in terms]


def nudged(terms: Sequence[Term]) -> Iterator[tuple[int, int, float, Term]]:
    """For each constant and each term that holds it: their numbers, a step, and the term moved."""
    for number, (key, constant) in enumerate(_shared(terms).items()):
        step = STEP * constant.scale * (1 if constant.value < constant.high else -1)
        for index, term in enumerate(terms):
            if key in dict(owned := _owned(term)):
                values = (c.value + step * (own == key) for own, c in owned)
                yield number, index, step, term.with_constants(values)


def slopes_by_constants(
    terms: Sequence[Term],
    weights: Sequence[float] | Array,
    rows: Array,
    column: Callable[[Term], Array],
) -> Array:
    """For each constant, how a weighted sum of the terms' columns, ``rows``, changes with it."""
    slopes = np.zeros((len(constants_of(terms)), rows.shape[1]))
    for number, index, step, term in nudged(terms):
        slopes[number] += weights[index] * (column(term) - rows[index]) / step
    return slopes


def with_values(system: Sequence[Equation], values: Array) -> tuple[Equation, ...]:
    remaining, changed = iter(values.tolist()), []
    for equation in system:
        terms, old = equation.terms, [c.value for c in constants_of(equation.terms)]
        coefficients = tuple(itertools.islice(remaining, len(terms)))
        if (new := list(itertools.islice(remaining, len(old)))) != old:
            terms = tuple(with_constants(terms, new))
        changed.append(Equation(equation.target, terms, coefficients))
    return tuple(changed)


def places_in_model(equations: Sequence[Equation]) -> list[int]:
    """For each of the equations' numbers in turn, the parameter of ``Model.of`` that holds it."""
    places: list[int] = []
    inner: dict[object, list[int]] = {}  # equal factors share their constants
    count = 0
    for equation in equations:
        places += range(count, count := count + len(equation.terms))
        for factor in (factor for term in equation.terms for factor in term.factors):
            if factor not in inner:
                inner[factor] = list(range(count, count := count + len(factor.constants)))
            places += inner[factor]
    return places


def numbers_of(system: Sequence[Equation]) -> Array:
    """In the order of ``places_in_model``: a shared constant comes once for each place."""
    return np.array(
        [
            n
            for e in system
            for n in (*e.coefficients, *(c.value for t in e.terms for c in t.constants))
        ]
    )


class Parameters:
    """A fixed coefficient has its value for both bounds."""

    def __init__(self, system: Sequence[Equation], fixed: Sequence[Fixed]) -> None:
        rows: list[tuple[float, float, float, float]] = []
        self._phases: dict[int, list[int]] = {}  # each with its terms' coefficients
        for equation, given in zip(system, fixed, strict=True):
            first = len(rows)
            for term, value in itertools.zip_longest(equation.terms, equation.coefficients):
                if given and (own := given.get(term.shape)) is not None:
                    rows.append((own, own, own, math.inf))
                else:
                    rows.append((value or 0.0, -math.inf, math.inf, math.inf))
            for key, constant in _shared(equation.terms).items():
                if constant.unit == QUARTER_TURN:
                    keys = enumerate(map(_owned, equation.terms), first)
                    self._phases[len(rows)] = [i for i, own in keys for k, _ in own if k == key]
                rows.append((constant.value, constant.low, constant.high, constant.scale))
        self.values, low, high, self.scales = np.array(rows, float).reshape(-1, 4).T
        self.bounds, self.is_free = (low, high), low < high

    def settled(self, values: Array, linear: Linearisation) -> tuple[Array, Array]:
        """The values and their covariance at unit noise.

        Phases come within an eighth of a turn of sine or cosine, by half turns.
        """
        values, signs = values.copy(), np.ones(len(values))
        for phase, coefficients in self._phases.items():
            half_turns = (values[phase] + math.pi / 4) // math.pi
            values[phase] -= half_turns * math.pi
            np.multiply.at(signs, coefficients, (-1) ** (half_turns % 2))
        covariance, free = np.zeros((len(values),) * 2), self.is_free
        if free.any():
            own = linear if free.all() else Linearisation(linear.residual, linear.jacobian[free])
            covariance[np.ix_(free, free)] = own.covariance()
        return values * signs, covariance * np.outer(signs, signs)


def rounded(terms: Sequence[Term], errors: Array) -> list[Term] | None:
    """The terms with their roundest constant made round, or None if the data allow none."""
    constants = constants_of(terms)
    options = []
    for index, (constant, error) in enumerate(zip(constants, errors, strict=True)):
        if not constant.unit:
            continue
        units = round(constant.value / constant.unit)
        is_phase = constant.unit == QUARTER_TURN
        floor = PHASE_FLOOR if is_phase else ROUNDING_FLOOR * min(constant.scale, constant.unit)
        allowed = ROUNDING_ERRORS * error + floor
        distance = abs(constant.value - units * constant.unit) / allowed
        # A whole number must be a feat: a constant known only roughly stays as it is.
        if distance < 1 and (is_phase or (units and allowed < 0.25 * constant.unit)):
            options.append((distance, index, (units % 2 if is_phase else units) * constant.unit))
    if not options:
        return None
    _, chosen, value = min(options)
    values = [Number(value) if i == chosen else c.value for i, c in enumerate(constants)]
    return with_constants(terms, values)
