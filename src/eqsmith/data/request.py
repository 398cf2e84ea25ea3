"""One call's options, and the account that the readers keep as they go."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from eqsmith.data.options import ReadOptions
from eqsmith.model import Domain

MOST_LISTED = 12


@dataclass
class Request:
    options: ReadOptions
    time: str | None = None
    inputs: tuple[str, ...] = ()
    state: bool = False  # a start for simulation, which may be a single constant sample
    like: Domain | None = None  # columns with its names have the roles that they have there
    notes: list[str] = field(default_factory=list)
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)  # what each label became
    constants: dict[str, float] = field(default_factory=dict)  # fields of one value in all runs
    renamed: set[str] = field(default_factory=set)  # keys of ``rename`` that matched something

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)


def listed(items: Iterable[object]) -> str:
    """Items for a message, cut short if there are many."""
    words = [str(item)[:60] for item in items]
    more = f" and {len(words) - MOST_LISTED} more" if len(words) > MOST_LISTED else ""
    return ", ".join(words[:MOST_LISTED]) + more or "none"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
