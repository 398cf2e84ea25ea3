"""Whether the user's keywords ask for a map, or for another kind of model."""

from collections.abc import Sequence

from eqsmith.errors import InputError
from eqsmith.model import FieldAt, Model
from eqsmith.model.maps import is_map
from eqsmith.search.wishes import Wishes
from eqsmith.selection.knowledge import Knowledge


def demands_map(wishes: Wishes, known: Model, knowledge: Sequence[Knowledge]) -> bool:
    is_target = any(own.target and isinstance(own.target.expression, FieldAt) for own in knowledge)
    return bool(wishes.discrete or is_map(known) or is_target)


def demands_another_kind(wishes: Wishes, is_demanded: bool) -> bool:
    """Whether the user asks for what neither a map nor a model with driving noise can have."""
    names = [name for name in ("hidden", "delays", "per_run", "functions") if getattr(wishes, name)]
    if names and is_demanded:
        raise InputError(f"`{names[0]}` cannot be combined with a map or with driving noise.")
    return bool(names)
