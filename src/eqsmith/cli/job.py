"""One search, from checking its options to writing its results."""

from collections.abc import Callable, Sequence
from pathlib import Path

from eqsmith.cli import INTERRUPTED
from eqsmith.cli.delivery import Delivery
from eqsmith.cli.display import progress_display
from eqsmith.cli.options import OutputOptions, RunOptions, SearchOptions
from eqsmith.cli.workers import check_workers, executor_for
from eqsmith.data import Observations


class Job:
    """Whatever can be refused is refused before the search starts."""

    def __init__(
        self,
        output: OutputOptions | None,
        searching: SearchOptions | None,
        running: RunOptions | None,
        reads: Sequence[Path] = (),
        writes: Sequence[Path | None] = (),
    ) -> None:
        self._searching, self._running = searching or SearchOptions(), running or RunOptions()
        check_workers(self._running)
        self._delivery = Delivery(output, reads, [self._running.checkpoint, *writes])

    def run(self, data: Observations, read: Callable[[Path], Observations]) -> int:
        """The exit status. ``read`` is for the file to validate on."""
        from eqsmith.api.search import Search

        self._delivery.read_unseen(data, read)
        with executor_for(self._running) as executor, progress_display() as show:
            search = Search(
                data,
                executor=executor,
                progress=show,
                time_limit=self._running.time_limit,
                checkpoint=self._running.checkpoint,
                **self._searching.keywords(data.domain.modelled),
            )
            result = search.run()
        self._delivery.give(result)
        return INTERRUPTED if search.interrupted else 0
