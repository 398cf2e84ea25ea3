"""Text to terms, through a whitelist of syntax. The text is never run."""

import ast
import math
import re
from collections.abc import Mapping

from eqsmith.errors import InputError
from eqsmith.model.domain import Domain, subscript
from eqsmith.model.expression import (
    ONE,
    Call,
    Coordinate,
    Expression,
    FieldAt,
    Number,
    Operation,
    call,
    negated,
)
from eqsmith.model.factor import Factor
from eqsmith.model.limits import check_limits
from eqsmith.model.numeric import BINARY_FUNCTIONS, FUNCTIONS
from eqsmith.model.space import HIGHEST_ORDER, Space
from eqsmith.model.term import Term
from eqsmith.model.vectors import is_vector

LONGEST_TEXT = 500
HIGHEST_REPEATED_POWER = 12
NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
FOREIGN = re.compile(r"[^\w\s.,()*/+-]")  # Python would skip a comment without a word
OPERATORS = {ast.Add: "+", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
ALIASES = {"abs": "Abs", "ln": "log", "max": "Max", "min": "Min"}


def parse_expression(
    formula: object, domain: Domain, names: Mapping[str, Expression] | None = None
) -> Expression:
    """Read text or a sympy expression. ``names`` gives further symbols their meaning."""
    source = _source(formula, domain)
    if len(source) > LONGEST_TEXT:
        raise InputError(f"A term may have {LONGEST_TEXT} characters; this one has {len(source)}.")
    words: list[str] = []

    def placeholder(word: re.Match[str]) -> str:  # so that `lambda` can name a field
        words.append(word[0])
        return f"_{len(words) - 1}"

    def word(node: ast.Name) -> str:
        return words[int(node.id[1:])]

    def convert(node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e300:
                return Number(float(value))
            case ast.Name():
                return (names or {}).get(word(node)) or _symbol(word(node), domain)
            case ast.UnaryOp(ast.UAdd(), operand):
                return convert(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return negated(convert(operand))
            case ast.BinOp(left, ast.Sub(), right):
                return call("+", convert(left), negated(convert(right)))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return call(OPERATORS[type(operator)], convert(left), convert(right))
            case ast.Call(ast.Name() as function, arguments, []):
                if names and (unknown := names.get(f"{word(function)}()")):
                    return unknown
                return _applied(word(function), tuple(map(convert, arguments)), domain)
        raise SyntaxError

    try:
        masked = NAME.sub(placeholder, source.strip().replace("^", "**"))
        if FOREIGN.search(masked):
            raise SyntaxError
        expression = convert(ast.parse(masked, mode="eval").body)
        check_limits(expression)
        is_vector(expression)  # refuses a sum of a vector and a scalar, and the like
        return expression
    except InputError:
        raise
    except SyntaxError, ValueError, IndexError, RecursionError:
        raise InputError(
            f"Cannot read the term {source!r}. Write it with numbers, names, functions and "
            "+ - * / **, as in 'u**2*sin(x)*u_x'."
        ) from None


def parse_term(formula: object, domain: Domain) -> Term:
    """Read a term such as ``"u**2*u_x/x"``. Numerical multipliers go, and ``u/u`` cancels."""
    if isinstance(formula, Term):
        return formula
    factors = _split(parse_expression(formula, domain))
    for factor in list(factors):
        inverse = Factor(Call("/", (ONE, factor.expression)))
        if inverse in factors:
            factors.remove(factor)
            factors.remove(inverse)
    return Term.of(*factors)


def _split(expression: Expression, inverted: bool = False) -> list[Factor]:
    match expression:
        case Number():
            return []
        case Operation():
            pass
        case Call("*", (left, right)):
            return _split(left, inverted) + _split(right, inverted)
        case Call("/", (left, right)):
            return _split(left, inverted) + _split(right, not inverted)
        case Call("**", (base, Number(n))) if n == int(n) and abs(n) <= HIGHEST_REPEATED_POWER:
            return _split(base, inverted != (n < 0)) * abs(int(n))
    return [Factor(Call("/", (ONE, expression)) if inverted else expression)]


def _source(formula: object, domain: Domain) -> str:
    if isinstance(formula, str):
        return formula
    from eqsmith.model.symbolic import subscripted

    return subscripted(formula, domain)


def _symbol(word: str, domain: Domain) -> Expression:
    if word in domain.names:
        return Space(domain).field(word)
    if word in domain.axes:
        return Coordinate(domain.axes[domain.axes.index(word)])
    spelled = {subscript(axis): axis for axis in domain.axes}
    if word in spelled:
        return Coordinate(spelled[word])
    axis = "|".join(map(re.escape, sorted(spelled, key=len, reverse=True)))
    for name in sorted(domain.names, key=len, reverse=True):
        if found := re.fullmatch(f"{re.escape(name)}_((?:{axis}){{1,{HIGHEST_ORDER}}})", word):
            # Each axis must leave a rest that is axes too, or "abc" could be cut as "ab".
            axes = re.findall(f"(?:{axis})(?=(?:{axis})*$)", found[1])
            return Space(domain).field(name, *(spelled[axis] for axis in axes))
    if word == "pi":
        return Number(math.pi)
    raise InputError(
        f"Unknown name {word!r}. The fields are {', '.join(domain.fields)}, the axes are "
        f"{', '.join(domain.axes)}, and a derivative is written as "
        f"{' or '.join(f'{domain.fields[0]}_{letter}' for letter in spelled)}."
    )


def _applied(name: str, arguments: tuple[Expression, ...], domain: Domain) -> Expression:
    if name in domain.fields and len(arguments) == len(domain.axes):
        in_place = arguments == tuple(map(Coordinate, domain.axes))
        return domain.derivative(name) if in_place else FieldAt(name, arguments)
    name = ALIASES.get(name, name)
    if name in domain.operators:
        return Space(domain).apply(name, *arguments)
    if name not in FUNCTIONS:
        known = ", ".join([*FUNCTIONS, *domain.operators])
        raise InputError(f"Unknown function {name!r}. The functions are {known}.")
    wanted = 2 if name in BINARY_FUNCTIONS else 1
    if len(arguments) != wanted:
        raise InputError(f"{name} takes {wanted} argument(s), not {len(arguments)}.")
    return call(name, *arguments)
