"""What the user demands or rules out, beyond one equation for each measured field."""

from dataclasses import dataclass, fields

from eqsmith.errors import InputError

MOST_HIDDEN = 2


@dataclass(frozen=True)
class Wishes:
    """True demands a thing and False rules it out. None leaves it to the data."""

    hidden: int | None = None  # how many states
    delays: bool | None = None
    discrete: bool | None = None
    stochastic: bool | None = None
    per_run: bool | None = None
    functions: bool | None = None

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            choices = (None, *range(MOST_HIDDEN + 1 if name == "hidden" else 2))
            if (value := getattr(self, name)) not in choices:
                counts = f", or a number of states up to {MOST_HIDDEN}" * (name == "hidden")
                raise InputError(
                    f"`{name}` is True, False or None (to let the data decide){counts}; "
                    f"not {value!r}."
                )
