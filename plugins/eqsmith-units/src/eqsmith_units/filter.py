"""A term may stand in an equation only if the known constants can make up its coefficient."""

from collections.abc import Iterable, Mapping
from typing import Any

from eqsmith import Domain, InputError, Term
from eqsmith_units.dimensions import PURE, Dimension, MismatchError, dimension

HIGHEST_DEGREE = 6


class Units:
    """Vetoes the terms that cannot have the dimension of the left side.

    Args:
        units: The unit of every field and axis, by name, as text or from Pint.
        constants: The units of the physical constants that may appear, as a list or by name.
        degree: A coefficient is a pure number times at most this many constants or their
            inverses: with 2, ``g/L`` and ``c**2``.
    """

    name = "units"

    def __init__(
        self,
        units: Mapping[str, Any] | None = None,
        constants: Mapping[str, Any] | Iterable[Any] = (),
        degree: int = 2,
    ) -> None:
        if not isinstance(units, Mapping | None):
            raise InputError("`units` maps names to units, as in {'u': 'm/s', 't': 's'}.")
        if not (isinstance(degree, int) and 1 <= degree <= HIGHEST_DEGREE):
            raise InputError(f"`degree` must be from 1 to {HIGHEST_DEGREE}, not {degree!r}.")
        if isinstance(constants, Mapping):
            constants = constants.values()
        given = set(map(Dimension.of, [constants] if isinstance(constants, str) else constants))
        self._is_idle = units is None and not given
        self._known = {name: Dimension.of(unit) for name, unit in (units or {}).items()}
        self._coefficients = {PURE}
        for _ in range(degree):
            self._coefficients |= {
                reached.times(constant, power)
                for reached in self._coefficients
                for constant in given
                for power in (1, -1)
            }

    def allows(self, term: Term, target: Term, domain: Domain) -> bool:
        if self._is_idle:
            return True
        if missing := [name for name in (*domain.fields, *domain.axes) if name not in self._known]:
            raise InputError(
                f"No unit was given for {', '.join(missing)}. Add it to `units`; '' means none."
            )
        try:
            left = dimension(target.expression, self._known)
        except MismatchError:
            raise InputError(
                f"The left side {target} makes no sense in these units. Change one or the other."
            ) from None
        try:
            right = dimension(term.expression, self._known)
        except MismatchError:
            return False
        return left is None or right is None or left.times(right, -1) in self._coefficients
