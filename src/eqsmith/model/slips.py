"""Point at the first slip in the text of an equation."""

import re
from typing import NoReturn

from eqsmith.errors import InputError

TOKEN = re.compile(
    r"(?P<number>(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)|(?P<name>[^\W\d]\w*)"
    r"|(?P<operator>\*\*|[-+*/^=,])|(?P<open>\()|(?P<close>\))|(?P<foreign>\S)"
)


def point_at(equation: str, position: int, fault: str) -> NoReturn:
    raise InputError(f"{fault}\n  {equation}\n  {' ' * position}^")


def check_syntax(equation: str) -> None:
    """Operands and operators must alternate, brackets must pair, and one ``=`` join two sides."""
    brackets: list[tuple[int, bool]] = []  # where each opened, and whether it follows a name
    previous, sides = "operator", 1
    for token in TOKEN.finditer(equation):
        kind, word, position = token.lastgroup or "", token[0], token.start()
        has_operand = previous in ("number", "name", "close")
        fault = ""
        if kind == "foreign":
            fault = f"An equation cannot hold {word!r}. Write derivatives as in u_t and u_xx."
        elif kind in ("number", "name", "open"):
            if has_operand and (previous, kind) != ("name", "open"):
                fault = f"An operator is missing before {word!r}. Write products with *."
        elif not has_operand and word not in "+-":
            fault = f"A name or a number is missing before {word!r}."
        elif word == ")" and not brackets:
            fault = "This bracket closes nothing."
        elif word == "," and not (brackets and brackets[-1][1]):
            fault = "A comma only parts a function's arguments. Write decimals with a point."
        elif word == "=" and brackets:
            break
        elif word == "=" and (sides := sides + 1) > 2:
            fault = "This is a second '='. Give several equations as a list."
        if fault:
            point_at(equation, position, fault)
        if kind == "open":
            brackets.append((position, previous == "name"))
        elif kind == "close":
            brackets.pop()
        previous = kind
    if brackets:
        point_at(equation, brackets[-1][0], "This bracket is never closed.")
    if previous == "operator":
        point_at(equation, len(equation), "The equation ends too early.")
    if sides == 1:
        point_at(equation, 0, "An equation needs an '=', as in 'u_t = -k*u'.")
