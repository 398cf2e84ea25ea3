"""What every approach to a discovery shares: the question, and the best answer so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from eqsmith.data import Observations
from eqsmith.model import Domain, Equation, Model
from eqsmith.plugin.contracts import Differentiator, GeneType, Method, Request
from eqsmith.recording import Origin, repair
from eqsmith.search.conclusion import conclude
from eqsmith.search.sequential.demands import demands_map
from eqsmith.search.state import SearchState
from eqsmith.search.vectors.knowledge import for_component
from eqsmith.search.wishes import Wishes
from eqsmith.search.work import Work
from eqsmith.selection.conservation import Sum
from eqsmith.selection.knowledge import Knowledge, mentioned
from eqsmith.selection.outcome import Outcome

FEWEST_TIMES = 8  # in a run, for its derivatives to mean anything


@dataclass
class Problem:
    request: Request
    differentiator: Differentiator
    genes: Sequence[GeneType]
    method: Method
    knowledge: Sequence[Knowledge]
    known: Model
    wishes: Wishes
    run: Work
    conserved: Sequence[Sum] = ()  # that the user imposes
    outcome: Outcome | None = None  # set by the approach that has the best answer so far
    on_rows: Outcome | None = None  # what the search on rows concluded
    fitted: int = 0  # models, apart from those fitted to rows

    def __post_init__(self) -> None:
        self.recorded = self.request.observations  # in the user's own zeros

    @cached_property
    def origin(self) -> Origin:
        """The zeros from which ``observations`` are measured."""
        return Origin.of(self.recorded, keep=self.domain.fields)

    def mend(self) -> None:
        """Take out the flaws of recording, and measure each field from a zero near its values."""
        repaired = repair(self.recorded)
        self.origin = Origin.of(repaired, mentioned(self.knowledge, self.known))
        self.request = replace(self.request, observations=self.origin.centred(repaired))
        self.recorded = replace(repaired, notes=self.observations.notes)

    @property
    def searched_rows(self) -> SearchState | None:
        """``rows``, if an approach has asked for them."""
        return vars(self).get("rows")

    @property
    def observations(self) -> Observations:
        return self.request.observations

    @property
    def domain(self) -> Domain:
        return self.observations.domain

    @property
    def is_open(self) -> bool:
        """False for a search of a fixed library, which gets no further kind of model unasked."""
        return self.method.search.scope.widest > 0

    @property
    def has_rows(self) -> bool:
        is_long = max(run.shape[0] for run in self.observations.runs) >= FEWEST_TIMES
        return is_long and not demands_map(self.wishes, self.known, self.knowledge)

    @cached_property
    def rows(self) -> SearchState | None:
        """The search on the rows of a discretisation. None if the runs are too short for one."""
        if not self.has_rows:
            return None
        knowledge = list(map(for_component, self.knowledge))
        parts = self.differentiator, self.genes, self.method, knowledge, self.known
        return SearchState(self.request, *parts, self.run)

    @property
    def leaders(self) -> tuple[Equation, ...]:
        """The best equations so far, or none while some field has no equation."""
        if self.outcome:
            return self.outcome.equations
        leaders = self.searched_rows.leaders if self.searched_rows else ()
        return leaders if len(leaders) == len(self.domain.modelled) else ()

    def answer(self) -> Outcome:
        """The search can go on afterwards."""
        if self.outcome is None:
            assert self.rows
            return conclude(self.rows)
        return self.outcome
