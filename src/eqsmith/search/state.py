"""What the stages of a search share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from deap import tools

from eqsmith.evaluation.columns import Columns
from eqsmith.evaluation.survey import two_valued_fields
from eqsmith.likelihood.rows import RowLikelihood
from eqsmith.likelihood.sequential.known_noise import KnownNoise
from eqsmith.likelihood.track import Track
from eqsmith.model import Equation, Term
from eqsmith.model.model import Model
from eqsmith.plugin.contracts import Differentiator, GeneType, Method, Request
from eqsmith.search.known import started, with_known
from eqsmith.search.library import Library
from eqsmith.search.population import Population
from eqsmith.search.work import Work
from eqsmith.selection.knowledge import Knowledge
from eqsmith.selection.ranking import Selection


class SearchState:
    def __init__(
        self,
        request: Request,
        differentiator: Differentiator,
        genes: Sequence[GeneType],
        method: Method,
        knowledge: Sequence[Knowledge],
        known: Model,
        run: Work,
    ) -> None:
        self.observations, self.domain = request.observations, request.observations.domain
        self.method, self.seed, self.run = method, request.seed, run
        self.genes = genes
        self.epoch = self.fitted = 0
        self.logbook = tools.Logbook()
        self.logbook.header = "epoch", "target", "generation", "error"
        discretisation = differentiator.discretise(request)
        is_smooth = not isinstance(differentiator, KnownNoise)  # only then can it be sketched
        self.library = Library(
            self.domain, genes, method.search.scope, discretisation.samples, is_smooth
        )
        if any(self.library.valid(sample) is not None for sample in discretisation.samples):
            discretisation = differentiator.discretise(replace(request, valid=self.library.valid))
        self.columns = Columns(discretisation)
        self.rows = RowLikelihood(self.columns)
        self.known = started(known, discretisation, self.seed)
        knowledge = [with_known(own, self.known) for own in knowledge]
        switches = two_valued_fields(self.observations)
        self.populations = [
            Population(replace(own, switches=switches), self.rows, method, run) for own in knowledge
        ]
        # One per field, once a sharper likelihood than the rows' has chosen.
        self.selections: Sequence[Selection] = ()

    def record(
        self,
        population: Population,
        target: Term,
        logbook: Iterable[Mapping[str, float]],
        fitted: int,
    ) -> None:
        """Note the generations of one island."""
        self.fitted += fitted
        for generation, entry in enumerate(logbook):
            self.logbook.record(
                epoch=self.epoch, target=str(target), generation=generation, **entry
            )
            population.progress.append(min([entry["error"], *population.progress[-1:]]))

    @property
    def hall_of_fame(self) -> dict[str, tools.ParetoFront]:
        return {own.field: own.hall_of_fame for own in self.populations}

    @property
    def is_series(self) -> bool:
        return len(self.domain.axes) == 1

    @cached_property
    def track(self) -> Track | None:
        """The runs of an ODE, if equations can be integrated against them."""
        series = self.columns.noisy.series() if self.columns.noisy else ()
        return Track(series, self.domain) if series else None

    @property
    def leaders(self) -> tuple[Equation, ...]:
        """The best equation so far of each field that has one."""
        fits = [s.fit for s in self.selections] or [p.best for p in self.populations if p.ranking]
        return tuple(fit.equation.ordered() for fit in fits)
