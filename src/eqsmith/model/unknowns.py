"""The unknown functions in the user's equations."""

import re
from collections.abc import Callable, Sequence

from eqsmith.model.curves import stand_in
from eqsmith.model.domain import Domain
from eqsmith.model.expression import Coordinate, Expression, Field
from eqsmith.model.parsing import NAME
from eqsmith.model.slips import point_at

ARGUMENT = re.compile(r"\s*\(\s*(\w+)\s*\)")


def unknown_functions(
    equations: Sequence[str], domain: Domain, is_new: Callable[[str], bool]
) -> dict[str, Expression]:
    """A stand-in for each new name that is applied to one axis or measured field, by ``name()``."""
    arguments: dict[str, Expression] = {name: Field(name) for name in domain.fields}
    arguments |= {name: Coordinate(name) for name in domain.axes}
    mentions = [
        (equation, word, (after := ARGUMENT.match(equation, word.end())) and after[1])
        for equation in equations
        for word in NAME.finditer(equation)
    ]
    found: dict[str, str] = {}
    for _, word, argument in mentions:
        if argument in arguments and is_new(word[0]):
            found.setdefault(word[0], argument)
    for equation, word, argument in mentions:
        stem, _, label = word[0].rpartition("_")
        if word[0] in found and argument != found[word[0]]:
            fault = f"{word[0]} is a function. Write it as {word[0]}({found[word[0]]}) throughout."
            point_at(equation, word.start(), fault)
        if stem in found and (label.isdigit() or label in ("before", "after", "time")):
            point_at(equation, word.start(), f"The function {stem} needs the name {word[0]}.")
    return {f"{name}()": stand_in(name, arguments[own]) for name, own in found.items()}
