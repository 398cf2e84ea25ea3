"""A search's batches of work: replayed from its checkpoint, or run on its executor."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from eqsmith.api.checkpoint import BROODS, DESCENTS, FITS, ISLANDS, Checkpoint, Codec
from eqsmith.api.execution import Runner
from eqsmith.api.interrupts import Interrupts
from eqsmith.deadline import OutOfTime, heed_deadline
from eqsmith.likelihood.fit import Fit, Job
from eqsmith.likelihood.simulated.ledger import Descents, Landing
from eqsmith.plugin.contracts import Exploration
from eqsmith.search.evolution.islands import Island
from eqsmith.search.trees.island import Brood, TreeIsland
from eqsmith.search.work import Work


@dataclass(frozen=True)
class Mapper:
    """A discretisation may keep its request, and travel. On a worker, this is plain ``map``."""

    runner: Runner

    def __call__(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return self.runner(function, items)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Runner, ()


@dataclass(frozen=True)
class RecordedWork(Work):
    runner: Runner
    checkpoint: Checkpoint | None
    interrupts: Interrupts
    is_out_of_time: Callable[[], bool]
    is_early: Callable[[], bool]  # in the user's time limit, if there is one

    def islands(self, islands: Sequence[Island]) -> Sequence[Exploration]:
        if self.is_out_of_time():
            raise OutOfTime
        return self.batch(ISLANDS, islands)

    def broods(self, islands: Sequence[TreeIsland]) -> Sequence[Brood]:
        if self.is_out_of_time():
            raise OutOfTime
        return self.batch(BROODS, islands)

    def has_time_to_spare(self) -> bool:
        """A search that is replayed takes the course that it took before."""
        ahead = self.checkpoint.next_kind if self.checkpoint else None
        return ahead == BROODS.kind if ahead else self.is_early()

    def fits(self, jobs: Sequence[Job]) -> Sequence[Fit | None]:
        return self.batch(FITS, jobs, len(jobs) == 1 or all(job.is_light for job in jobs))

    def descents(self, descents: Descents) -> Sequence[Landing]:
        return self.batch(DESCENTS, descents, len(descents) == 1)

    def batch(
        self, codec: Codec, work: Sequence[Callable[[], Any]], stays: bool = False
    ) -> list[Any]:
        """It ``stays`` in this process if sending it would only add to its time."""
        if not work:
            return []
        if self.checkpoint and (replayed := self.checkpoint.replay(codec, work)):
            return replayed
        with self.interrupts.welcome():
            found = (Runner() if stays else self.runner)(_in_time, work)
        if self.checkpoint:
            self.checkpoint.record(codec, work, found)
        return found


def _in_time(job: Callable[[], Any]) -> Any:
    heed_deadline()
    return job()
