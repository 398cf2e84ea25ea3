"""Checks of the parameters that the built-in plugins take."""

import math
from numbers import Integral, Real

from eqsmith.errors import InputError


def check_whole(part: object, name: str, least: int, most: int) -> None:
    value = getattr(part, name)
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise _refusal(part, name, f"a whole number from {least} to {most}")


def check_number(part: object, name: str, least: float, below: float = math.inf) -> None:
    value = getattr(part, name)
    if not (isinstance(value, Real) and least <= float(value) < below):
        limit = f" and below {below:g}" if below < math.inf else ""
        raise _refusal(part, name, f"a number of at least {least:g}{limit}")


def check_choice(part: object, name: str, choices: tuple[str, ...]) -> None:
    if getattr(part, name) not in choices:
        raise _refusal(part, name, f"one of {', '.join(map(repr, choices))}")


def _refusal(part: object, name: str, wanted: str) -> InputError:
    return InputError(
        f"`{name}` of {type(part).__name__} must be {wanted}, not {getattr(part, name)!r}."
    )
