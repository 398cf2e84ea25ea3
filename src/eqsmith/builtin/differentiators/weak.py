"""The default differentiator."""

from dataclasses import dataclass

from eqsmith.evaluation.weak_form import WeakForm
from eqsmith.plugin.contracts import Request


@dataclass(frozen=True)
class Weak:
    """High-order differences of the denoised fields, projected on test functions."""

    name: str = "weak"

    def discretise(self, request: Request) -> WeakForm:
        return WeakForm(request)
