"""A model from the user's equations. A name that the data lack is a parameter."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from eqsmith.errors import InputError
from eqsmith.model.calculus import derivative, minus, over, substituted
from eqsmith.model.domain import Domain, TimeAxis
from eqsmith.model.equation import Equation
from eqsmith.model.expression import ZERO, Expression, Field, FieldAt, Symbol, walk
from eqsmith.model.model import Law, Model, Parameter
from eqsmith.model.notation import text
from eqsmith.model.parsing import NAME, parse_expression
from eqsmith.model.slips import check_syntax, point_at
from eqsmith.model.space import scalar_sides
from eqsmith.model.unknowns import unknown_functions

USUAL_AXES = "txyz"  # a subscript of these letters was meant as a derivative


def read_model(given: Any, domain: Domain, functions: bool = False) -> Model:
    """``given`` is text or sympy: one equation, or several. A field with a law and no data is
    hidden. The parameters come in the order of reading, without values. With ``functions``, a new
    name that is applied to an axis or a field, as in ``D(x)``, gets a stand-in."""
    equations = list(_texts(given, domain))
    if not equations:
        raise InputError("The model has no equation. Give one such as 'u_t = -k*u'.")
    for equation in equations:
        check_syntax(equation)
    hidden = tuple(dict.fromkeys(name for e in equations for name in _hidden(e, domain)))
    whole = replace(domain, fields=domain.fields + hidden)
    unknown: dict[str, Expression] = {}
    if functions:
        is_new = partial(_is_new, domain=whole)
        equations = list(_texts(given, domain, is_new))
        unknown = unknown_functions(equations, domain, is_new)
    laws: list[Law] = []
    for equation in equations:
        symbols = {name: Symbol(name) for name in _parameters(equation, whole, unknown)} | unknown
        left, right = (parse_expression(side, whole, symbols) for side in equation.split("="))
        for sides in scalar_sides(left, right, whole):
            laws.append(_solved(equation, *sides, whole, [law.field for law in laws]))
    model = Model(tuple(laws), (), hidden)
    names = [node.name for node in model.nodes if isinstance(node, Symbol)]
    return replace(model, parameters=tuple(map(Parameter, names)))


def _texts(
    given: Any, domain: Domain, is_unknown: Callable[[str], bool] = lambda _: False
) -> Iterator[str]:
    if isinstance(given, str):
        yield from filter(None, (line.strip() for line in re.split(r"[;\n]", given)))
    elif isinstance(given, Equation):
        yield given.text
    elif isinstance(given, list | tuple):
        for part in given:
            yield from _texts(part, domain, is_unknown)
    elif hasattr(given, "lhs") and hasattr(given, "free_symbols"):
        from eqsmith.model.symbolic import subscripted

        yield f"{subscripted(given.lhs, domain)} = {subscripted(given.rhs, domain, is_unknown)}"
    else:
        raise InputError(
            f"A model is text such as 'u_t = -k*u', a sympy.Eq, a list of them or a Result, not "
            f"{type(given).__name__}."
        )


def _is_known(word: str, domain: Domain) -> bool:
    try:
        parse_expression(word, domain)
    except InputError:
        return False
    return True


def _hidden(equation: str, domain: Domain) -> Iterator[str]:
    """The names that the data lack, and whose rates stand on the left."""
    for word in NAME.findall(equation.partition("=")[0]):
        name = word.rpartition("_")[0]
        if name and name not in (*domain.fields, *domain.axes) and not _is_known(word, domain):
            alone = Domain((name,), domain.time, () if domain.time else domain.space[:1])
            if _is_known(word, alone):
                yield name


def _parameters(equation: str, domain: Domain, unknown: Container[str]) -> Iterator[str]:
    for found in NAME.finditer(equation):
        word, is_applied = found[0], equation[found.end() :].lstrip().startswith("(")
        name, _, subscript = word.rpartition("_")
        if is_applied:
            if f"{word}()" not in unknown and not _is_function(word, domain):
                fault = (
                    f"{word} is neither a function nor a field. For a product, write {word}*(...)."
                )
                point_at(equation, found.start(), fault)
        elif not _is_known(word, domain):
            if name in domain.fields and subscript and set(subscript) <= set(USUAL_AXES):
                fault = f"{word} is no derivative of {name}: the axes are {', '.join(domain.axes)}."
                point_at(equation, found.start(), fault)
            if _has_time_name_subscript(word, domain):
                fault = f"{word} is not a derivative: write {domain.time} as t in subscripts."
                point_at(equation, found.start(), fault)
            yield word


def _has_time_name_subscript(word: str, domain: Domain) -> bool:
    """Return whether ``word`` has the form ``u_Time``, which must not become a parameter."""
    if not isinstance(domain.time, TimeAxis):
        return False
    fields, axes = ("|".join(map(re.escape, names)) for names in (domain.names, domain.axes))
    return bool(re.fullmatch(f"(?:{fields})_(?:{axes}|t)+", word))


def _is_function(word: str, domain: Domain) -> bool:
    calls = (f"{word}({', '.join('1' * n)})" for n in range(1, 5))
    return word in domain.operators or any(_is_known(call, domain) for call in calls)


def _is_new(word: str, domain: Domain) -> bool:
    return not (_is_known(word, domain) or _is_function(word, domain))


def _solved(
    equation: str, left: Expression, right: Expression, domain: Domain, taken: Sequence[str]
) -> Law:
    """The equation, solved for the highest derivative of a field that has no law yet."""
    if isinstance(left, FieldAt) and left.name not in (*taken, *domain.inputs):
        return Law(left, right)  # a map
    rates = [
        node
        for side in (left, right)
        for node in walk(side)
        if isinstance(node, Field) and set(node.axes) == {domain.axes[0]}
    ]
    own = [rate for rate in rates if rate in walk(left)] or rates
    if not own:
        example = text(domain.derivative(domain.modelled[0], domain.axes[0]))
        point_at(equation, 0, f"The equation needs a derivative such as {example} on its left.")
    free = [rate for rate in own if rate.name not in (*taken, *domain.inputs)]
    if not free:
        reason = "is an input" if own[0].name in domain.inputs else "has an equation already"
        point_at(equation, 0, f"{own[0].name} {reason}, so this one cannot be for it.")
    name = max(free, key=lambda rate: len(rate.axes)).name
    target = max((rate for rate in rates if rate.name == name), key=lambda rate: len(rate.axes))
    slope = minus(derivative(left, target), derivative(right, target))
    if target in walk(slope) or slope == ZERO:
        if left != target:
            fault = f"Put {text(target)} alone on the left: the equation is not linear in it."
            point_at(equation, 0, fault)
        return Law(target, right)
    rest = minus(substituted(right, {target: ZERO}), substituted(left, {target: ZERO}))
    return Law(target, over(rest, slope))
