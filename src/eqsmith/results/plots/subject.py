"""What a figure is asked to show."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Integral

from eqsmith.data import Run
from eqsmith.errors import InputError
from eqsmith.results.captions import Captions
from eqsmith.results.replay import Replay, Simulation

MOST_FIELDS, MOST_INPUTS = 6, 4  # shown unless the caller names them
MOST_RUNS, MOST_PANELS, MOST_MAPS = 16, 24, 6  # likewise; panels and maps count runs times fields


class Subject:
    """A result, and the fields and runs chosen from it. Nothing is simulated before it is drawn."""

    def __init__(
        self,
        replay: Replay,
        fields: str | Sequence[str] | None = None,
        runs: int | Sequence[int] | None = None,
    ) -> None:
        self.result, self._replay, self._runs = replay.result, replay, runs
        self.outcome, self.source = self.result.outcome, self.result.source
        self.domain = domain = self.source.domain
        self.is_series = len(domain.axes) == 1
        every = (*domain.modelled, *self.result.model.hidden)
        self.fields = self._chosen(fields, every)
        self.measured = [name for name in self.fields if name in domain.modelled]
        self.inputs = domain.inputs[:MOST_INPUTS]
        self.omission = " ".join(
            f"The first {len(shown)} of {len(names)} {what} are shown."
            for what, shown, names in (
                ("fields", self.fields if fields is None else every, every),
                ("inputs", self.inputs, domain.inputs),
            )
            if len(shown) < len(names)
        )
        if runs is not None:
            _ = self.indices  # refused before a figure is opened

    @cached_property
    def indices(self) -> Sequence[int]:
        """Of the runs."""
        kept = len(self.result.preview.runs)
        if self._runs is None:
            panels = len(self.fields) + len(self.inputs)
            most = (
                max(MOST_PANELS // panels, 2) if self.is_series else MOST_MAPS // len(self.fields)
            )
            return range(min(kept, MOST_RUNS, max(most, 1)))
        numbers = list(self._runs) if hasattr(self._runs, "__iter__") else [self._runs]
        valid = [int(n) - 1 for n in numbers if isinstance(n, Integral) and 1 <= int(n) <= kept]
        if not numbers or len(valid) < len(numbers):
            raise InputError(
                f"Cannot plot the runs {self._runs!r}. The result keeps the runs 1 to {kept}."
            )
        return list(dict.fromkeys(valid))

    @cached_property
    def runs(self) -> list[tuple[Run, Simulation]]:
        return [(self.result.preview.runs[i], self._replay.simulation(i)) for i in self.indices]

    @cached_property
    def captions(self) -> Captions:
        return Captions(self._replay)

    @cached_property
    def titles(self) -> list[str]:
        """By run shown. A lone run needs none."""
        several = len(self.source.runs) > 1
        return [self.captions.of_run(index) if several else "" for index in self.indices]

    @staticmethod
    def _chosen(fields: str | Sequence[str] | None, every: Sequence[str]) -> Sequence[str]:
        if fields is None:
            return every[:MOST_FIELDS]
        names = [fields] if isinstance(fields, str) else list(fields)
        if not names or not set(names) <= set(every):
            raise InputError(f"Cannot plot the fields {fields!r}. Choose from {', '.join(every)}.")
        return list(dict.fromkeys(names))
