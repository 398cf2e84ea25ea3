"""How far back a delay equation looks."""

from collections.abc import Mapping

from eqsmith.errors import InputError
from eqsmith.model import Coordinate, Field, FieldAt, Number
from eqsmith.model.calculus import substituted
from eqsmith.model.expression import walk
from eqsmith.model.monomials import value_of
from eqsmith.model.notation import text
from eqsmith.simulation.system import System


def lags(
    system: System, time: float, values: Mapping[str, float] | None = None
) -> dict[FieldAt, float]:
    """Each delay at that time, with these parameters. One that depends on a field counts as 0."""
    found = dict.fromkeys(system.delays, 0.0)
    for delay in system.delays:
        when = substituted(delay.arguments[0], {Coordinate(system.time): Number(time)})
        if not any(isinstance(node, Field | FieldAt) for node in walk(when)):
            found[delay] = time - value_of(when, values or {})
        if found[delay] < 0 and delay.name in system.fields and values is None:
            raise InputError(f"{text(delay)} lies in the future, so it cannot be simulated.")
    return found


def earliest_start(system: System, first: float) -> float:
    """The first time at which a history that begins at ``first`` reaches far enough back."""
    own = (lag for delay, lag in lags(system, first).items() if delay.name in system.fields)
    return first + max(own, default=0.0)
