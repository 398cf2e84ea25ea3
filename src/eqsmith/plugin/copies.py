"""A stand-in for the stacks that the weak form evaluates, to try a plugin's factors on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eqsmith.model import Array, Field, Sample


@dataclass(frozen=True)
class Copies:
    """A sample whose fields have a leading axis, with one copy for each scale."""

    sample: Sample
    scales: Sequence[float]

    def field(self, field: Field) -> Array:
        return np.multiply.outer(self.scales, self.sample.field(field))

    def coordinate(self, name: str) -> Array:
        return self.sample.coordinate(name)
