"""What each kind of plugin must provide, and what the engine hands to it."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from eqsmith.data.observations import Observations
from eqsmith.model import Array, Domain, Equation, Factor, Field, Sample, Term


@dataclass(frozen=True)
class Survey:
    """What a gene type may know of the data when it offers factors."""

    domain: Domain
    width: int  # 0 at first; 1, then 2, while something stays unexplained
    variables: tuple[Field, ...]  # the fields and, in a series, their rates
    ranges: Mapping[Field | str, tuple[float, float]]  # of each variable, and of each axis by name
    steps: Mapping[str, float]  # the usual step along each axis
    frequencies: Callable[[str], Sequence[float]]  # the strongest angular ones along an axis
    sample: Sample  # the first run


@runtime_checkable
class GeneType(Protocol):
    """Offers the factors that terms are built from."""

    @property
    def name(self) -> str: ...

    def factors(self, survey: Survey) -> Iterable[Factor]: ...


@runtime_checkable
class MutatingGeneType(GeneType, Protocol):
    """A gene type with more factors than it offers at once."""

    def mutate(self, factor: Factor, survey: Survey, rng: random.Random) -> Factor:
        """A factor near one of its own."""


@dataclass(frozen=True)
class Request:
    """What a differentiator is asked to discretise."""

    observations: Observations
    seed: int = 0
    # Where all offered factors hold on a sample's grid, or None for everywhere.
    valid: Callable[[Sample], Array | None] = lambda sample: None
    # Works like ``map``, on the user's executor if there is one.
    mapper: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map


@runtime_checkable
class Discretisation(Protocol):
    """Turns terms into the columns of a regression."""

    @property
    def weights(self) -> Array:
        """One per row, for the search."""

    @property
    def samples(self) -> Sequence[Sample]:
        """The fields as the differentiator sees them, one sample per grid."""

    def column(self, term: Term) -> Array:
        """One value per row. NaN marks a term that cannot be computed on these data."""


@dataclass(frozen=True)
class Series:
    """One run of an ordinary differential equation, to integrate equations against."""

    times: Array
    values: Mapping[str, Array]  # NaN where missing
    variance: Mapping[str, Array]  # of each value's noise
    smooth: Sample  # the denoised fields at the same times


class CorrelatedRows(Protocol):
    """Some rows of one grid, with the means to work out their full covariance."""

    def column(self, term: Term) -> Array: ...

    def sensitivity(self, term: Term) -> Mapping[str, Array]:
        """By field, a (rows, modes) matrix that takes independent unit noise to the column's."""


@runtime_checkable
class NoisyDiscretisation(Discretisation, Protocol):
    """A discretisation that also knows how the data's noise reaches its rows."""

    @property
    def pooling(self) -> Any:
        """A (rows, rows) matrix, sparse or dense, that averages over rows of like variance."""

    @property
    def roughness(self) -> Array:
        """Per row, a number that grows with the wavenumber."""

    @property
    def noise(self) -> Mapping[str, float]:
        """Each field's estimated standard deviation."""

    @property
    def notes(self) -> Sequence[str]:
        """Sentences on what was done to the data."""

    def responses(self, term: Term) -> Array:
        """The column, its error under a second-order scheme, then its change per draw of noise."""

    def redraws(self, terms: Sequence[Term], count: int) -> Array:
        """The columns' changes under at least ``count`` fresh draws, as (terms, draws, rows)."""

    def correlated_rows(self) -> Sequence[CorrelatedRows]:
        """One per grid, if finalists should be refitted under the full covariance."""

    def series(self) -> Sequence[Series]:
        """The runs, if they have one axis and equations should be integrated against them."""


@runtime_checkable
class Differentiator(Protocol):
    @property
    def name(self) -> str: ...

    def discretise(self, request: Request) -> Discretisation: ...


@dataclass(frozen=True)
class Regression:
    """Least squares on columns and a target, all scaled to length one.

    For any ``c``, the rows' squared residual is ``|triangle @ c - target|**2 + unexplained``.
    """

    triangle: Array  # (k, k), upper
    target: Array  # (k,)
    unexplained: float
    row_count: int
    rows: Callable[[], tuple[Array, Array]]  # the (rows, k) matrix and the target


@runtime_checkable
class Regressor(Protocol):
    @property
    def name(self) -> str: ...

    def fit(self, regression: Regression) -> Array:
        """One coefficient per column; zero drops the term."""


@runtime_checkable
class BatchRegressor(Regressor, Protocol):
    """A regressor that fits a whole population in one call."""

    def fit_many(self, triangles: Array, targets: Array, unexplained: Array) -> Array:
        """As ``fit``, with a leading axis. Padding columns are orthogonal to everything."""


@dataclass(frozen=True)
class Fits:
    """Fitted equations, one per entry of each array."""

    error: Array  # the residual's length over the left side's
    complexity: Array  # the sum of the prior's costs
    size: Array  # the number of terms on the right side
    rows: float  # the effective number of rows
    chance: float = 0.0  # the fall in misfit that a needless term may bring
    misfit: Array | None = None  # squared residual over that predicted by noise, if that is known
    grid_error: Array | float = 0.0  # what a second-order solver would add to the misfit
    # Each entry of these two is worked out when it is read.
    equations: Sequence[Equation] = ()  # with their coefficients
    residuals: Sequence[Array] = ()  # one weighted value per row
    is_simulated: bool = False  # then ``error`` is a whole simulation's, over the data's spread


@runtime_checkable
class FitnessFunction(Protocol):
    @property
    def name(self) -> str: ...

    def score(self, fits: Fits) -> Array:
        """One number per equation; higher is better."""


@runtime_checkable
class TermFilter(Protocol):
    @property
    def name(self) -> str: ...

    def allows(self, term: Term, target: Term, domain: Domain) -> bool:
        """Whether ``term`` may stand on the right side of ``target``."""


class Candidate(NamedTuple):
    """An equation's structure, as indices into ``Arena.terms``. ``terms`` is sorted."""

    target: int
    terms: tuple[int, ...]


class Scored(NamedTuple):
    candidate: Candidate  # as the regressor pruned it
    score: float
    error: float
    complexity: float


class Arena(Protocol):
    """The evaluated terms, as a search sees them."""

    terms: Sequence[Term]
    target: int
    allowed: Sequence[int]  # the terms that may join the target
    required: Sequence[int]  # the terms that ``fit`` adds to every candidate

    def fit(self, candidates: Sequence[Candidate]) -> list[Scored]:
        """Prune and score each candidate."""

    def best_moves(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The most promising results of adding, dropping or swapping a term of each candidate."""

    def best_additions(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """For each candidate, the most promising few results of adding one term."""

    def stepwise(self, start: Candidate, size: int) -> list[Candidate]:
        """Each step of greedily growing ``start`` to ``size`` terms, then shrinking it to none."""


@dataclass(frozen=True)
class Scope:
    """The terms that a search ranges over."""

    degree: int = 3  # the most factors in a term
    widest: int = 0  # how far the vocabulary may widen; see ``Survey.width``
    listed: bool = True  # evaluate every term at once; otherwise the simplest, then mutations
    free_target: bool = False  # any term may be the target


@dataclass(frozen=True)
class Exploration:
    scored: Sequence[Scored]  # the candidates worth a closer look, best first
    progress: Sequence[float] = ()  # the least error after each generation
    fitted: int = 0  # how many distinct candidates were fitted


@runtime_checkable
class SearchMethod(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def scope(self) -> Scope: ...

    def explore(self, arena: Arena, seeds: Sequence[Candidate], rng: random.Random) -> Exploration:
        """Look for equations, starting from ``seeds`` and drawing only from ``rng``."""


@dataclass(frozen=True)
class Method:
    """The parts that propose, prune and score equations."""

    search: SearchMethod
    regressor: Regressor
    fitness: FitnessFunction


@dataclass(frozen=True)
class Preset:
    """A named choice of plugins. Each part is a registered name or an object."""

    name: str
    genes: Sequence[str | GeneType] | None = None  # None: every registered gene type
    differentiator: str | Differentiator = "weak"
    regressor: str | Regressor = "least-squares"
    fitness: str | FitnessFunction = "evidence"
    search: str | SearchMethod = "evolution"
