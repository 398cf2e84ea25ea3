"""Fields at unconnected points."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from eqsmith.model.expression import Field
from eqsmith.model.numeric import Array


@dataclass(frozen=True)
class Points:
    """A ``Sample`` along one axis that holds all it can give."""

    times: Any
    values: Mapping[Field, Array]

    def field(self, field: Field) -> Array:
        return self.values[field]

    def coordinate(self, name: str) -> Array:
        return self.times

    def at(self, chosen: Array) -> Points:
        return Points(self.times[chosen], {key: own[chosen] for key, own in self.values.items()})
