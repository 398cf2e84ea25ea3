"""Operators whose value at a point depends on the fields far from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model.domain import Domain
from eqsmith.model.expression import Applied, Call, Expression, rebuilt, walk


def nonlocal_parts(formulas: Iterable[Expression]) -> list[Applied]:
    nodes = (node for formula in formulas for node in walk(formula))
    return list(dict.fromkeys(node for node in nodes if isinstance(node, Applied)))


def definition(node: Applied) -> Any:
    """The plugin's operator, which a reopened result has only where its package is installed."""
    if node.operator is None:
        raise InputError(
            f"{node.name}(...) comes from the plugin {node.package!r}, which is not installed. "
            "Install it, and load the result again."
        )
    return node.operator


def on_domain(formula: Expression, domain: Domain) -> Expression:
    """The formula, for other data than those that it was written for."""
    if not isinstance(formula, Call):
        return formula
    moved = rebuilt(formula, *(on_domain(argument, domain) for argument in formula.arguments))
    if isinstance(moved, Applied):
        operator, _ = domain.operators.get(moved.name, (moved.operator, ""))
        return replace(moved, operator=operator, domain=domain)
    return moved


@dataclass(frozen=True)
class Validity:
    """Where some non-local operators all hold on a sample, or None for everywhere."""

    nodes: Iterable[Applied]

    def __call__(self, sample: Any) -> Any:
        masks = [m for n in self.nodes if (m := definition(n).valid(n, sample)) is not None]
        return np.logical_and.reduce(np.broadcast_arrays(*masks)) if masks else None
