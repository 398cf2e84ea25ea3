"""Formulas that are vectors: sums of components times unit directions."""

from collections.abc import Iterator

from eqsmith.errors import InputError
from eqsmith.model.calculus import substituted
from eqsmith.model.domain import Domain
from eqsmith.model.expression import (
    ONE,
    ZERO,
    Call,
    Direction,
    Expression,
    Field,
    FieldAt,
    opened,
    walk,
)
from eqsmith.model.monomials import monomials, value_of
from eqsmith.model.notation import text
from eqsmith.model.term import Term


def is_vector(expression: Expression) -> bool:
    """Refuses a formula that is neither a vector nor a scalar."""
    if not isinstance(expression, Call | FieldAt):
        return isinstance(expression, Direction)
    match expression.name, [is_vector(argument) for argument in expression.arguments]:
        case _, kinds if not any(kinds):
            return False
        case ("+", [True, True]) | ("*" | "/", [True, False]) | ("*", [False, True]):
            return True
    raise InputError(
        f"{text(expression, '.4g')} uses a vector as a scalar. A vector can be added to a vector, "
        "multiplied by a scalar, or given to an operator such as dot or div."
    )


def component(vector: Expression, axis: str) -> Expression:
    directions = {node for node in walk(vector) if isinstance(node, Direction)}
    return substituted(vector, {d: ONE if d.name == axis else ZERO for d in directions})


def parts_of(expression: Expression) -> dict[Term, float]:
    """A formula without parameters, written out: its terms, each with its number."""
    numbers = {
        Term.of(*factors): value_of(coefficient, {})
        for coefficient, factors in monomials(opened(expression))
    }
    return {term: number for term, number in numbers.items() if number}


def places(domain: Domain) -> Iterator[tuple[str, str]]:
    """Each field that is a component, with its axis."""
    for vector in domain.vectors:
        yield from zip(vector.components, domain.frame, strict=True)


def holds_pressure(expression: Expression, domain: Domain) -> bool:
    return any(isinstance(n, Field) and n.name in domain.pressures for n in walk(expression))
