"""The unmeasured pressure, whose gradient keeps a vector free of divergence."""

from collections.abc import Sequence

from eqsmith.errors import InputError
from eqsmith.model.calculus import plus, times
from eqsmith.model.domain import Domain, Vector
from eqsmith.model.model import Law
from eqsmith.model.space import Space
from eqsmith.model.term import Term
from eqsmith.model.vectors import component, holds_pressure, parts_of


def without_pressure(laws: Sequence[Law], domain: Domain) -> tuple[list[Law], list[Vector]]:
    """The laws less their pressures' gradients, and the vectors that had one."""
    if not any(holds_pressure(law.right, domain) for law in laws):
        return list(laws), []
    space, by_field, pressed = Space(domain), {law.field: law for law in laws}, []
    for vector in domain.vectors:
        gradient = space.apply("grad", space.field(vector.pressure))
        rests = {}
        for name, axis in zip(vector.components, domain.frame, strict=True):
            slope = parts_of(component(gradient, axis))
            parts = by_field[name].monomials if name in by_field else []
            kept = [times(c, *factors) for c, factors in parts if Term.of(*factors) not in slope]
            if len(kept) < len(parts):
                rests[name] = Law(by_field[name].target, plus(*kept))
        if len(rests) == len(vector.components):
            by_field |= rests
            pressed.append(vector)
    for law in (law for law in by_field.values() if holds_pressure(law.right, domain)):
        name = ", ".join(domain.pressures)
        raise InputError(
            f"In the equation for {law.field}, {name} is an unmeasured pressure, which may stand "
            f"only as its gradient in the whole of its vector's law. Give a parameter another name."
        )
    return list(by_field.values()), pressed
