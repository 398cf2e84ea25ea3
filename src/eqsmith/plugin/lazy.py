"""A sequence whose entries are worked out only if a plugin asks for them."""

from collections.abc import Callable, Sequence
from typing import Any


class Lazy[T](Sequence[T]):
    def __init__(self, length: int, entry: Callable[[int], T]) -> None:
        self._indices, self._entry = range(length), entry

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return list(map(self._entry, chosen)) if isinstance(chosen, range) else self._entry(chosen)
