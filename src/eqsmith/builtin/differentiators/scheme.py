"""What the classic differentiators share: the three forms that their rows can take."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, get_args

from eqsmith.builtin.parameters import check_choice
from eqsmith.evaluation.pointwise import Pointwise
from eqsmith.evaluation.weak_form import WeakForm
from eqsmith.model import Array
from eqsmith.plugin.contracts import Discretisation, Request

Form = Literal["pointwise", "frames", "weak"]


@dataclass(frozen=True, kw_only=True)
class Scheme(ABC):
    """A way to differentiate along one axis."""

    form: Form = "pointwise"

    def __post_init__(self) -> None:
        check_choice(self, "form", get_args(Form))

    @abstractmethod
    def derivative(self, values: Array, positions: Array, axis: int, order: int) -> Array:
        """One linear map, applied to every line along the axis. NaN if the order is beyond it."""

    @abstractmethod
    def margin(self, size: int, is_time: bool) -> int:
        """How many samples at each end of an axis are less accurate than the rest."""

    def discretise(self, request: Request) -> Discretisation:
        if self.form == "weak":
            return WeakForm(request, self.derivative)
        time = request.observations.domain.time

        def margin(axis: str, size: int) -> int:
            return min(self.margin(size, axis == time), size // 4)

        return Pointwise(request, self.derivative, margin, by_frame=self.form == "frames")
