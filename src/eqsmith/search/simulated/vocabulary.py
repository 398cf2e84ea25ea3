"""The terms that a search by simulation may add to a draft."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eqsmith.evaluation.sample import GridSample
from eqsmith.evaluation.survey import take_survey, two_valued_fields
from eqsmith.likelihood.simulated.layout import Typical
from eqsmith.likelihood.simulated.magnitudes import field_size
from eqsmith.likelihood.simulated.record import Record
from eqsmith.model import Array, Call, Constant, Expression, Factor, Field, FieldAt, Symbol, Term
from eqsmith.model.calculus import substituted, times
from eqsmith.model.expression import undelayed, walk
from eqsmith.model.monomials import bound
from eqsmith.model.numeric import evaluate
from eqsmith.search.problem import Problem
from eqsmith.search.simulated.draft import Draft, body_of, factors_of, outline
from eqsmith.selection.knowledge import Knowledge
from eqsmith.selection.model_prior import NONLINEAR_COST, function_cost
from eqsmith.simulation.signals import filled

OFFERED = 62  # to a lone law: that many of the cheapest terms, and as many near its own
SURVEYED_RUNS = 12
STARTS = 2  # of each factor with constants
HIGHEST_ORDER = 2  # in space: higher ones are stiff, and a coarse grid does not resolve them
Name = tuple[tuple[str, ...], float]


class Piece(NamedTuple):
    """A factor, with what the search asks about it thousands of times."""

    expression: Expression
    outline: str
    start: float  # tells apart the pieces with one outline
    cost: float
    is_slope: bool  # a derivative in space


class Addition(NamedTuple):
    law: int
    body: Expression
    cost: float  # about what the prior will charge for it


class Vocabulary:
    def __init__(self, problem: Problem, record: Record, knowledge: Sequence[Knowledge]) -> None:
        self._record, self._knowledge, self._domain = record, knowledge, problem.domain
        self._switches = two_valued_fields(problem.observations)
        self._factors = self._surveyed(problem)
        self._pieces: dict[object, list[Piece]] = {}
        self._listed: dict[object, dict[Name, Addition]] = {}
        self._typical: dict[object, Typical] = {}
        self._verdicts: dict[object, bool] = {}

    def offered(self, draft: Draft, law: int) -> list[Addition]:
        """What the law lacks: the cheapest products, and those one factor away from its own."""
        delays = tuple(node for node in draft.model.nodes if isinstance(node, FieldAt))
        key, count = (draft.targets, delays), int(OFFERED / math.sqrt(len(draft.targets)))
        if key not in self._pieces:
            self._pieces[key] = list(map(self._piece, self._readable(draft, delays)))
        pieces = self._pieces[key]
        if (key, law) not in self._listed:
            self._listed[key, law] = self._cheapest(_products(pieces), draft, law, count)
        listed = self._listed[key, law]
        own = [tuple(map(self._piece, factors_of(p.body))) for p in draft.parts if p.law == law]
        stems = [*own, *(s[:i] + s[i + 1 :] for s in own for i in range(len(s)))]
        near = ((*stem, piece) for stem in stems if 0 < len(stem) < 3 for piece in pieces)
        bred = self._cheapest((n for n in near if _name(n) not in listed), draft, law, count)
        present = {_outline(product) for product in own}
        extra = self._knowledge[law].extra if law < len(self._knowledge) else ()
        given = {
            _name(tuple(map(self._piece, factors_of(body_of(t))))): self.addition(law, body_of(t))
            for t in extra
        }
        return [a for (shape, _), a in (given | listed | bred).items() if shape not in present]

    def addition(self, law: int, body: Expression) -> Addition:
        return Addition(law, body, _cost(tuple(map(self._piece, factors_of(body)))))

    def scale(self, draft: Draft, law: int, body: Expression) -> float:
        """The coefficient with which the body would be as large as the left side."""
        if draft.targets not in self._typical:
            self._typical[draft.targets] = Typical(self.sizes(draft), self._record)
        typical, target = self._typical[draft.targets], draft.targets[law]
        size = _size(evaluate(undelayed(bound(body, draft.values)), typical))
        if target.name in draft.hidden:
            return _size(typical.field(Field(target.name))) / self._record.pace / size
        return field_size(self._record, target) / size

    def sizes(self, draft: Draft) -> dict[Field, float]:
        """A hidden state is in the units that its fixed coupling gives it."""
        sizes: dict[Field, float] = {}
        for law, coefficient, body in draft.parts if draft.hidden else ():
            states = [
                f for f in factors_of(body) if isinstance(f, Field) and f.name in draft.hidden
            ]
            if states and not isinstance(coefficient, Symbol):
                rest = times(*(factor for factor in factors_of(body) if factor != states[0]))
                size = _size(evaluate(rest, Typical({}, self._record)))
                sizes[states[0]] = field_size(self._record, draft.targets[law]) / size
        return sizes

    def _surveyed(self, problem: Problem) -> list[Factor]:
        """The gene types' pointwise factors with at most one constant, the commonest first."""
        samples = [_sample(run.axes, run.fields) for run in self._record.given[:SURVEYED_RUNS]]
        shapes: dict[str, list[Factor]] = {}
        for width in range(problem.method.search.scope.widest + 1):
            survey = take_survey(self._domain, samples, width)
            for factor in (f for gene in problem.genes for f in gene.factors(survey)):
                is_modest = factor.order <= HIGHEST_ORDER and len(factor.constants) < 2
                if is_modest and factor.is_pointwise and not factor.coordinates:
                    shapes.setdefault(outline(factor.expression), []).append(factor)
        places = np.linspace(0, 1, STARTS + 2)[1:-1]
        chosen = (same[int(at * len(same))] for same in shapes.values() for at in places)
        return sorted(dict.fromkeys(chosen), key=lambda factor: factor.cost)

    def _readable(self, draft: Draft, delays: Sequence[FieldAt]) -> list[Expression]:
        """A delayed input takes the input's place."""
        time = self._domain.axes[0]
        orders = {target.name: len(target.axes) for target in draft.targets}
        factors = [
            factor.expression
            for factor in self._factors
            if all(f.axes.count(time) < orders.get(f.name, 1) for f in factor.fields)
            and (factor.expression in self._switches or self._switches.isdisjoint(factor.fields))
        ]
        for delay in delays:
            later = [substituted(f, {Field(delay.name): delay}) for f in factors]
            factors = later if delay.name in self._domain.inputs else [*later, *factors]
        return list(dict.fromkeys([*map(Field, draft.hidden), *factors]))

    def _piece(self, factor: Expression) -> Piece:
        constants = [node.value for node in walk(factor) if isinstance(node, Constant)]
        is_slope = isinstance(factor, Field) and not set(factor.axes).isdisjoint(self._domain.space)
        cost = len(constants) + function_cost(
            factor, getattr(factor, "arguments", ()), self._domain
        )
        return Piece(factor, outline(factor), sum(constants), cost, is_slope)

    def _cheapest(
        self, products: Iterable[tuple[Piece, ...]], draft: Draft, law: int, count: int
    ) -> dict[Name, Addition]:
        found: dict[Name, Addition] = {}
        for product in sorted(filter(self._is_sound, products), key=_cost):
            if (name := _name(product)) not in found and self._allows(product, draft, law):
                found[name] = Addition(law, times(*(p.expression for p in product)), _cost(product))
                if len(found) == count:
                    break
        return found

    def _allows(self, product: tuple[Piece, ...], draft: Draft, law: int) -> bool:
        """The user's knowledge is of measured fields alone."""
        if (key := (draft.targets, law, _outline(product))) not in self._verdicts:
            term = Term.of(*(bound(piece.expression, draft.values) for piece in product))
            is_hidden = any(
                field.name in draft.hidden for field in (draft.targets[law], *term.fields)
            )
            target = Term.of(draft.targets[law])
            self._verdicts[key] = is_hidden or self._knowledge[law].permits(term, target)
        return self._verdicts[key]

    def _is_sound(self, product: tuple[Piece, ...]) -> bool:
        """At most one derivative in space and one function, and nothing that cancels."""
        factors = [piece.expression for piece in product]
        functions = [factor for factor in factors if isinstance(factor, Call)]
        if len(functions) > 1 or sum(piece.is_slope for piece in product) > 1:
            return False
        cancels = any(
            f.name in ("/", "sign", "**") and not set(f.arguments).isdisjoint(factors)
            for f in functions
        )
        return not cancels and all(factors.count(switch) < 2 for switch in self._switches)


def _products(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, ...]]:
    """Of up to three variables; and each function, alone and times its own variable."""
    plain = {p.expression: p for p in pieces if not isinstance(p.expression, Call)}
    for size in range(4 if len(plain) < 9 else 3):
        yield from itertools.combinations_with_replacement(plain.values(), size)
    for function in (piece for piece in pieces if isinstance(piece.expression, Call)):
        yield (function,)
        own = (plain[node] for node in walk(function.expression) if node in plain)
        yield from ((variable, function) for variable in itertools.islice(own, 1))


def _cost(product: tuple[Piece, ...]) -> float:
    return 1 + NONLINEAR_COST * max(len(product) - 1, 0) + sum(piece.cost for piece in product)


def _outline(product: tuple[Piece, ...]) -> tuple[str, ...]:
    return tuple(sorted(piece.outline for piece in product))


def _name(product: tuple[Piece, ...]) -> Name:
    return _outline(product), sum(piece.start for piece in product)


def _size(values: Array | float) -> float:
    return float(np.sqrt(np.mean(np.nan_to_num(values) ** 2))) or 1.0


def _sample(axes: Mapping[str, Array], fields: Mapping[str, Array]) -> GridSample:
    def derivative(values: Array, positions: Array, axis: int, order: int) -> Array:
        for _ in range(order):
            values = np.gradient(values, positions, axis=axis)
        return values

    whole = {name: np.nan_to_num(filled(v, list(axes.values()), 1)) for name, v in fields.items()}
    return GridSample(axes, whole, derivative)
