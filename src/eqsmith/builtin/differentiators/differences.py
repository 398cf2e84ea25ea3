"""Central differences."""

from dataclasses import dataclass

import numpy as np

from eqsmith.builtin.differentiators.scheme import Scheme
from eqsmith.builtin.parameters import check_whole
from eqsmith.evaluation.stencils import along, difference_matrix, is_even
from eqsmith.model import Array


@dataclass(frozen=True, kw_only=True)
class FiniteDifference(Scheme):
    """The narrowest central stencils whose error falls as ``step**accuracy``, on any grid.

    An axis too short for that gets the widest stencil that it holds.
    """

    name: str = "finite-difference"
    accuracy: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole(self, "accuracy", 1, 16)

    def derivative(self, values: Array, positions: Array, axis: int, order: int) -> Array:
        if order >= len(positions):
            return np.full(values.shape, np.nan)
        if is_even(positions):  # symmetry gives even derivatives one order for nothing
            reach = (order - 1) // 2 + (self.accuracy + 1) // 2
        else:
            reach = (order + self.accuracy) // 2
        width = min(2 * reach + 1, len(positions))
        return along(difference_matrix(positions, order, width), values, axis)

    def margin(self, size: int, is_time: bool) -> int:
        # Room for second derivatives in time, and for fourth ones in space.
        return (self.accuracy + 1) // 2 + (not is_time)
