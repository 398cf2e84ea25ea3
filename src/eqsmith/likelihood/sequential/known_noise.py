"""What the sequential rows have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eqsmith.model import Array, Sample
from eqsmith.plugin.contracts import CorrelatedRows, Request, Series


class KnownNoise:
    """The part of a ``NoisyDiscretisation`` for rows that are all alike, and cannot be
    integrated. It is its own ``Differentiator``."""

    name = "sequential"
    notes: Sequence[str] = ()

    def __init__(self, pooling: Any, samples: Sequence[Sample], noise: Mapping[str, float]) -> None:
        self.pooling, self.samples, self.noise = pooling, samples, noise
        self.weights: Array = np.ones(pooling.shape[0])
        self.roughness: Array = np.ones(pooling.shape[0])

    def discretise(self, request: Request) -> Any:
        return self

    def correlated_rows(self) -> Sequence[CorrelatedRows]:
        return ()

    def series(self) -> Sequence[Series]:
        return ()
