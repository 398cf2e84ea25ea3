"""The search on rows, run on other rows than the differentiator's."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from eqsmith.likelihood.sequential.known_noise import KnownNoise
from eqsmith.model import Domain, Expression, Factor, Model, Term
from eqsmith.plugin.contracts import GeneType, Method, Request, Survey
from eqsmith.search.conclusion import conclude
from eqsmith.search.problem import Problem
from eqsmith.search.state import SearchState
from eqsmith.search.widening import widen
from eqsmith.search.work import Work
from eqsmith.selection.knowledge import Knowledge
from eqsmith.selection.outcome import DoubtKind, Outcome

NOTHING = Model(())
RARE_COST = 0.6  # added to every factor that has a cost
MOST_FACTORS = 3
POOR_MISFIT = 2.5


@dataclass(frozen=True)
class _Dearer:
    gene: GeneType
    width: int

    @property
    def name(self) -> str:
        return self.gene.name

    def factors(self, survey: Survey) -> Iterator[Factor]:
        for factor in self.gene.factors(replace(survey, width=max(survey.width, self.width))):
            yield replace(factor, cost=factor.cost + RARE_COST) if factor.cost else factor


class _Short:
    name = "short"

    def allows(self, term: Term, target: Term, domain: Domain) -> bool:
        return len(term.factors) <= MOST_FACTORS


@dataclass(frozen=True)
class Searcher:
    request: Request
    genes: Sequence[GeneType]
    method: Method
    run: Work

    @classmethod
    def of(cls, problem: Problem) -> Searcher:
        return cls(problem.request, problem.genes, problem.method, problem.run)

    @classmethod
    def here(cls, request: Request, genes: Sequence[GeneType], method: Method) -> Searcher:
        """With neither executor nor checkpoint."""
        return cls(request, genes, method, Work())

    def search_warily(
        self, rows: KnownNoise, knowledge: Knowledge, width: int, persists: bool = True
    ) -> Generator[None, None, Outcome]:
        """For few rows of modest precision, which some rare term always fits by accident. Long
        products wait until the others fail. A short polynomial may mimic a function on such rows,
        so the vocabulary can start at a ``width``."""
        searcher = replace(
            self,
            genes=[
                _Dearer(gene, min(width, self.method.search.scope.widest)) for gene in self.genes
            ],
        )
        short = replace(knowledge, filters=(*knowledge.filters, _Short()))
        outcome = yield from searcher.search(rows, [short])
        if persists and is_unexplained(outcome):
            outcome = yield from searcher.search(rows, [knowledge])
        return outcome

    def search(
        self, rows: KnownNoise, knowledge: Sequence[Knowledge], known: Model = NOTHING
    ) -> Generator[None, None, Outcome]:
        state = SearchState(self.request, rows, self.genes, self.method, knowledge, known, self.run)
        yield from widen(state)
        return conclude(state)


def is_unexplained(outcome: Outcome) -> bool:
    """Whether an equation with terms fails, or one without leaves more than noise."""
    has_terms = {equation.field for equation in outcome.equations if equation.terms}
    is_poor = any((own.misfit or 0) > POOR_MISFIT for own in outcome.diagnostics.values())
    return any(
        doubt.kind == DoubtKind.UNEXPLAINED
        or (doubt.kind == DoubtKind.NO_LAW and (is_poor or doubt.field in has_terms))
        for doubt in outcome.doubts
    )


def with_diffusion(outcome: Outcome, diffusion: Mapping[str, Expression]) -> Outcome:
    """The outcome and its alternatives, with these amplitudes of driving noise."""
    assert outcome.estimate
    model = replace(outcome.estimate.model, diffusion=diffusion)
    return replace(
        outcome,
        estimate=replace(outcome.estimate, model=model),
        alternatives=tuple(with_diffusion(other, diffusion) for other in outcome.alternatives),
    )
