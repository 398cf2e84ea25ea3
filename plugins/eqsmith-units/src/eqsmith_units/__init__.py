"""Keep dimensionally impossible terms out of the search."""

import eqsmith
from eqsmith_units.filter import Units

__all__ = ["Units"]


@eqsmith.hookimpl
def eqsmith_term_filters() -> list[eqsmith.TermFilter]:
    """Without units it allows every term. One passed in ``plugins`` takes its place."""
    return [Units()]
