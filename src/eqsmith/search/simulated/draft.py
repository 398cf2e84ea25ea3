"""A candidate model, as parts that a move can add, drop or rewrite."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from eqsmith.model import Call, Constant, Equation, Expression, Field, Law, Model, Parameter, Symbol
from eqsmith.model.calculus import plus, times
from eqsmith.model.expression import ONE, Number, map_leaves, walk
from eqsmith.model.model import fresh_names
from eqsmith.model.monomials import bound, monomials
from eqsmith.model.notation import text
from eqsmith.model.term import Term


class Part(NamedTuple):
    law: int
    coefficient: Expression  # a parameter, or a number that is not to be fitted
    body: Expression


@dataclass(frozen=True)
class Draft:
    targets: tuple[Field, ...]
    parts: tuple[Part, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    hidden: tuple[str, ...] = ()

    @cached_property
    def model(self) -> Model:
        laws = tuple(
            Law(target, plus(*(times(c, body) for law, c, body in self.parts if law == index)))
            for index, target in enumerate(self.targets)
        )
        return Model(laws, self.parameters, self.hidden)

    @cached_property
    def key(self) -> object:
        """The same for drafts that differ only in the names and values of parameters."""
        varying = {p.name for p in self.parameters if p.by_run is not None}

        shapes = (
            (law, getattr(c, "name", c) in varying, *sorted(map(outline, factors_of(body))))
            for law, c, body in self.parts
        )
        return self.targets, frozenset(shapes), len(self.parts), len(self.parameters), len(varying)

    @cached_property
    def values(self) -> Mapping[str, float]:
        return {parameter.name: parameter.value for parameter in self.parameters}

    def term(self, part: Part) -> Term:
        """As the user's knowledge and the filters would name it."""
        return Term.of(*(bound(f, self.values) for f in monomials(part.body)[0].factors))

    def with_parameter(self, stem: str, like: Parameter) -> tuple[Draft, Symbol]:
        name = next(fresh_names(f"#{stem}", set(self.values)))
        return replace(self, parameters=(*self.parameters, replace(like, name=name))), Symbol(name)

    def plus(self, law: int, body: Expression, value: float, scale: float | None) -> Draft:
        """Constants in the body become parameters. With no scale, the coefficient is fixed."""
        draft, coefficient = self, Number(value)

        def named(leaf: Expression) -> Expression:
            nonlocal draft
            if not isinstance(leaf, Constant):
                return leaf
            like = Parameter("", leaf.value, leaf.low, leaf.high, leaf.scale)
            draft, symbol = draft.with_parameter("k", like)
            return symbol

        body = map_leaves(body, named)
        if scale is None:
            return replace(draft, parts=(*self.parts, Part(law, coefficient, body)))
        draft, symbol = draft.with_parameter("c", Parameter("", value, scale=scale))
        return replace(draft, parts=(*self.parts, Part(law, symbol, body)))

    def with_parts(self, parts: Iterable[Part]) -> Draft:
        """Less the parameters that they do not use."""
        parts = tuple(parts)
        used = {node for _, c, body in parts for node in (c, *walk(body))}
        kept = tuple(p for p in self.parameters if Symbol(p.name) in used)
        return replace(self, parts=parts, parameters=kept)

    def without(self, index: int) -> Draft:
        return self.with_parts(self.parts[:index] + self.parts[index + 1 :])

    def with_values(self, values: Mapping[str, float]) -> Draft:
        changed = (replace(p, value=float(values.get(p.name, p.value))) for p in self.parameters)
        return replace(self, parameters=tuple(changed))

    def presentable(self, taken: Iterable[str]) -> Draft:
        """With the terms in the usual order, and parameters named as in ``Model.of``."""
        parts = sorted(self.parts, key=lambda part: (part.law, self.term(part).key))
        names = {stem: fresh_names(stem, {*taken, *self.hidden}) for stem in "ck"}
        read = (n for _, c, body in parts for n in (c, *walk(body)) if isinstance(n, Symbol))
        new = {symbol: Symbol(next(names[symbol.name[1]])) for symbol in dict.fromkeys(read)}

        def renamed(expression: Expression) -> Expression:
            return map_leaves(
                expression, lambda leaf: new[leaf] if isinstance(leaf, Symbol) else leaf
            )

        parameters = tuple(replace(p, name=new[Symbol(p.name)].name) for p in self.parameters)
        parts = [Part(law, renamed(c), renamed(body)) for law, c, body in parts]
        return Draft(self.targets, tuple(parts), parameters, self.hidden)


def outline(factor: Expression) -> str:
    """The same for factors that differ only in their fitted numbers."""
    fitted = Constant | Symbol
    return text(map_leaves(factor, lambda leaf: Symbol("?") if isinstance(leaf, fitted) else leaf))


def factors_of(body: Expression) -> list[Expression]:
    if isinstance(body, Call) and body.name == "*":
        return [factor for argument in body.arguments for factor in factors_of(argument)]
    return [] if body == ONE else [body]


def is_product(body: Expression) -> bool:
    """Of fields and derivatives alone."""
    return not any(isinstance(factor, Call) for factor in factors_of(body))


def body_of(term: Term) -> Expression:
    return times(*(factor.expression for factor in term.factors))


def draft_of(equations: Sequence[Equation], fixed: Sequence[Mapping[str, float]]) -> Draft | None:
    """None unless each is solved for a plain derivative. ``fixed`` is by law, then term shape."""
    targets = [equation.target.as_field for equation in equations]
    draft = Draft(tuple(filter(None, targets)))
    for law, (equation, own) in enumerate(zip(equations, fixed, strict=True)):
        for term, value in zip(equation.terms, equation.coefficients, strict=True):
            scale = None if term.shape in own else abs(value) or 1.0
            draft = draft.plus(law, body_of(term), value, scale)
    return draft if all(targets) else None
