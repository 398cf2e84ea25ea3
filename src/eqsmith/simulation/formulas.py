"""Expression trees to nested closures, which are quick to call many times."""

from collections.abc import Callable, Iterable
from typing import Any

from eqsmith.errors import InputError
from eqsmith.model import Call, Constant, Expression, Number, Term
from eqsmith.model.numeric import FUNCTIONS, OPERATORS

Formula = Callable[[Any], Any]  # from wherever the caller keeps its values
Reader = Callable[[Expression], Formula | None]  # a formula for each node that the caller supplies


def compile_sum(pairs: Iterable[tuple[Term, float]], reader: Reader) -> Formula:
    """The sum of terms times their coefficients."""
    parts = [(float(c), compile_formula(term.expression, reader)) for term, c in pairs]

    def total(values: Any) -> Any:
        result = 0.0
        for coefficient, term in parts:
            result = result + coefficient * term(values)
        return result

    return total


def compile_formula(expression: Expression, reader: Reader) -> Formula:
    if supplied := reader(expression):
        return supplied
    match expression:
        case Number(value) | Constant(value):
            return lambda _: value
        case Call(name, arguments) if function := OPERATORS.get(name) or FUNCTIONS.get(name):
            first, *rest = (compile_formula(argument, reader) for argument in arguments)
            if not rest:
                return lambda values: function(first(values))
            second = rest[0]
            # Python's own operators are many times faster than numpy's on single numbers.
            match name, arguments[1]:
                case "+", _:
                    return lambda values: first(values) + second(values)
                case "*", _:
                    return lambda values: first(values) * second(values)
                case "**", Number(2.0):
                    return lambda values: (base := first(values)) * base
                case "**", Number(3.0):
                    return lambda values: (base := first(values)) * base * base
            return lambda values: function(first(values), second(values))
    raise InputError(
        f"{expression.name}(...) is neither a pointwise formula nor a delay, so it cannot be "
        "simulated. Choose an equation without it, or forbid it in the search."
    )
