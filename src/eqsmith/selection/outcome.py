"""What a discovery concludes, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from eqsmith.model import Array, Equation
from eqsmith.model.estimate import Estimate


class DoubtKind(StrEnum):
    RIVAL = "rival"  # another equation fits equally well
    UNEXPLAINED = "unexplained"  # the residual is more than noise explains
    MARGINAL = "marginal"  # the data barely support a term
    NO_LAW = "no_law"  # no equation explains the field
    UNIDENTIFIED = "unidentified"  # the data cannot fix a parameter of a stated model
    UNFINISHED = "unfinished"  # the search was stopped early


@dataclass(frozen=True)
class Doubt:
    """A reason not to trust the equation of ``field``."""

    kind: DoubtKind
    field: str
    message: str
    remedy: str
    rival: Equation | None = None
    relation: Equation | None = None  # holds in the data, and hides the difference from the rival

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


@dataclass(frozen=True)
class FrontEntry:
    """The best equation found at its complexity."""

    equation: Equation
    error: float  # as a share of the left side or, for a simulation, of the field's spread
    misfit: float | None = None  # mean squared residual over what the noise predicts; 1 is a fit

    @property
    def complexity(self) -> float:
        return self.equation.complexity


@dataclass(frozen=True)
class Diagnostics:
    """The figures behind one field's equation."""

    error: float  # as in FrontEntry
    misfit: float | None
    contributions: tuple[float, ...]  # each term's size as a share of the left side's
    singular_values: tuple[float, ...]  # of the scaled library, relative to the largest
    progress: tuple[float, ...]  # the least error after each generation
    is_simulated: bool = False  # then ``error`` is the simulation's, as a share of the spread


@dataclass(frozen=True)
class Variability:
    """How the runs scattered about their simulations: what a forecast must allow for."""

    variances: Mapping[str, tuple[float, float]]  # by field: base + gain * value**2
    redundancy: float  # samples for each independent one
    spreads: Mapping[str, float]  # by field, hidden ones too
    pace: float  # the time in which the fastest field moves by its spread
    # Means and covariances of a run's own unknowns: over all times, and over the runs' starts.
    origins: tuple[tuple[Array, Array], ...] = field(compare=False)


@dataclass(frozen=True)
class Outcome:
    equations: tuple[Equation, ...]  # one per modelled field
    front: tuple[FrontEntry, ...]  # by field, then by complexity
    doubts: tuple[Doubt, ...] = ()
    relations: tuple[Equation, ...] = ()  # hold in the data, but are not equations of motion
    diagnostics: Mapping[str, Diagnostics] = field(default_factory=dict)  # by field
    noise: Mapping[str, float] = field(default_factory=dict)  # standard deviation, by field
    statistics: Mapping[str, int] = field(default_factory=dict)  # counts of the work done
    notes: tuple[str, ...] = ()
    estimate: Estimate | None = None  # the equations as a model, with its parameters' covariance
    probability: float | None = None  # that these terms are the law
    costs: Mapping[str, float] = field(default_factory=dict)  # the prior's charges, by reason
    alternatives: tuple[Outcome, ...] = ()  # the next best, likeliest first
    variability: Variability | None = None  # known where the model was fitted by simulation
    is_stated: bool = False  # the user gave the model and named its parameters

    def qualified(self, doubts: Sequence[Doubt] = (), notes: Sequence[str] = ()) -> Outcome:
        """With doubts and notes that hold for the alternatives too."""
        return replace(
            self,
            doubts=(*doubts, *self.doubts),
            notes=(*self.notes, *notes),
            alternatives=tuple(other.qualified(doubts, notes) for other in self.alternatives),
        )
