"""A gene type from one pointwise formula."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from eqsmith.errors import InputError
from eqsmith.model import Constant, Expression, Factor, Field, parse_expression
from eqsmith.plugin.contracts import Survey

ANY_FIELD = "field"
STARTS = 24  # how many combinations of constants are offered, about


@dataclass(frozen=True)
class Formula:
    """``Formula("tanh(k*u_x)", {"k": (0.1, 10)})`` offers that factor, with ``k`` fitted.

    The formula is text or sympy. The name ``field`` in it stands for each field in turn.
    """

    formula: object
    constants: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    cost: float = 0.2
    width: int = 0  # offered once the search has widened this far
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or str(self.formula))
        for name, (low, high) in self.constants.items():
            if not -math.inf < low < high < math.inf:
                raise InputError(f"The constant {name} needs finite bounds (low, high), low first.")

    def factors(self, survey: Survey) -> Iterator[Factor]:
        if survey.width < self.width:
            return
        count = min(max(round(STARTS ** (1 / max(len(self.constants), 1))), 2), 12)
        grids = [_starts(low, high, count) for low, high in self.constants.values()]
        for name, values in itertools.product(survey.domain.fields, itertools.product(*grids)):
            names: dict[str, Expression] = dict(zip(self.constants, values, strict=True))
            if ANY_FIELD not in survey.domain.fields:
                names[ANY_FIELD] = Field(name)
            yield Factor(parse_expression(self.formula, survey.domain, names), self.cost)

    def mutate(self, factor: Factor, survey: Survey, rng: random.Random) -> Factor:
        return factor.with_constants(rng.uniform(c.low, c.high) for c in factor.constants)


def _starts(low: float, high: float, count: int) -> list[Constant]:
    edges = (np.geomspace if low * high > 0 else np.linspace)(low, high, count + 1)
    return [
        Constant(float(left + right) / 2, low, high, scale=float(right - left))
        for left, right in itertools.pairwise(edges)
    ]
