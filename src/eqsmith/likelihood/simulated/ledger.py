"""Where fits by simulation run, and a clock of their work that repeats on any machine."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from eqsmith.model import Array


class Landing(NamedTuple):
    """Where one fit ended. Its cost is NaN if its start could not be simulated."""

    values: Array
    latent: Array
    cost: float
    operations: int


Descents = Sequence[Callable[[], Landing]]


def run_here(descents: Descents) -> Sequence[Landing]:
    return [descent() for descent in descents]


class Ledger:
    """The likelihoods of one search share one."""

    def __init__(self, run: Callable[..., Sequence[Landing]] = run_here) -> None:
        self._run, self.operations = run, 0

    def run(self, descents: Descents) -> Sequence[Landing]:
        landings = self._run(descents)
        self.operations += sum(landing.operations for landing in landings)
        return landings

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Ledger, ()  # a worker does its own work
