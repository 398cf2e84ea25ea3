"""The user's terms, as they apply to a whole vector and to one of its components."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from eqsmith.errors import InputError
from eqsmith.model import Domain, Term
from eqsmith.model.domain import Vector
from eqsmith.model.expression import Direction
from eqsmith.model.space import Space
from eqsmith.model.vectors import component, holds_pressure, is_vector, parts_of, places
from eqsmith.selection.knowledge import Knowledge


def for_component(knowledge: Knowledge) -> Knowledge:
    """A vector term stands for its parts along the field's axis, and for none in a scalar's law."""
    domain = knowledge.domain
    axis = dict(places(domain)).get(knowledge.field)

    def parts(term: Term) -> Iterable[Term]:
        if holds_pressure(term.expression, domain):
            raise InputError(f"Leave out {term}: the search adds the pressure where it is needed.")
        if not is_vector(term.expression):
            return [term]
        return parts_of(component(term.expression, axis)) if axis else ()

    return _translated(knowledge, parts) if domain.space else knowledge


def for_vector(vector: Vector, everything: Iterable[Knowledge]) -> Knowledge:
    """A scalar term that is given for a component stands along that component's axis."""
    by_field = {own.field: own for own in everything}
    domain = by_field[vector.components[0]].domain
    each = [
        _translated(by_field[name], _directing(axis))
        for name, axis in zip(vector.components, domain.frame, strict=True)
    ]
    rate = next((own.target.as_field for own in each if own.target), None)
    return replace(
        each[0],
        target=Term.of(Space(domain).field(vector.name, *(rate.axes if rate else domain.axes[:1]))),
        extra=tuple(dict.fromkeys(term for own in each for term in own.extra)),
        required=tuple(dict.fromkeys(term for own in each for term in own.required)),
        forbidden=frozenset(term for own in each for term in own.forbidden),
        signs={term: sign for own in each for term, sign in own.signs.items()},
        filters=[_ByComponents([for_component(by_field[name]) for name in vector.components])],
    )


def _directing(axis: str) -> Callable[[Term], list[Term]]:
    return lambda term: [term if is_vector(term.expression) else term * Term.of(Direction(axis))]


def _translated(knowledge: Knowledge, parts: Callable[[Term], Iterable[Term]]) -> Knowledge:
    def each(terms: Iterable[Term]) -> tuple[Term, ...]:
        return tuple(dict.fromkeys(part for term in terms for part in parts(term)))

    return replace(
        knowledge,
        extra=each(knowledge.extra),
        required=each(knowledge.required),
        forbidden=frozenset(each(knowledge.forbidden)),
        signs={p: sign for t, sign in knowledge.signs.items() for p in parts(t) if p == t},
    )


@dataclass(frozen=True)
class _ByComponents:
    """A ``TermFilter`` that asks the plugins' filters about each part of a vector term."""

    components: list[Knowledge]
    name: str = "components"

    def allows(self, term: Term, target: Term, domain: Domain) -> bool:
        return all(
            own.passes_filters(part, Term.of(component(target.expression, axis)))
            for own, axis in zip(self.components, domain.frame, strict=True)
            if own.filters
            for part in parts_of(component(term.expression, axis))
        )
