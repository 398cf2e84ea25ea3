"""How a search hands out its dear work."""

from collections.abc import Sequence

from eqsmith.likelihood.fit import Fit, Job
from eqsmith.likelihood.simulated.ledger import Descents, Landing, run_here
from eqsmith.plugin.contracts import Exploration
from eqsmith.search.evolution.islands import Island
from eqsmith.search.trees.island import Brood, TreeIsland


class Work:
    """Runs each batch here and now. A search's own uses its executor and its checkpoint."""

    def islands(self, islands: Sequence[Island]) -> Sequence[Exploration]:
        return [island() for island in islands]

    def broods(self, islands: Sequence[TreeIsland]) -> Sequence[Brood]:
        return [island() for island in islands]

    def fits(self, jobs: Sequence[Job]) -> Sequence[Fit | None]:
        return [job() for job in jobs]

    def descents(self, descents: Descents) -> Sequence[Landing]:
        return run_here(descents)

    def has_time_to_spare(self) -> bool:
        """Whether the user allowed so much time that more broods should be bred."""
        return False
