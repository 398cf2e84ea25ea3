"""The search object, and ``discover``, which runs one to its end."""

import functools
import math
import time as clock
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ParamSpec

from deap.tools import Logbook

from eqsmith.api.checkpoint import Checkpoint
from eqsmith.api.execution import Runner
from eqsmith.api.fingerprint import digest, digest_of_data
from eqsmith.api.interrupts import Interrupts
from eqsmith.api.settings import check_limits, choose
from eqsmith.api.spatial import equipped
from eqsmith.api.work import Mapper, RecordedWork
from eqsmith.data import read
from eqsmith.deadline import OutOfTime, watched
from eqsmith.errors import EqsmithError, InputError
from eqsmith.evaluation.whiteness import is_white_noise
from eqsmith.model import Equation
from eqsmith.model.nonlocal_operators import Validity, nonlocal_parts
from eqsmith.plugin.contracts import Request
from eqsmith.results import Result
from eqsmith.results.restoring import restored
from eqsmith.search.approaches import steps
from eqsmith.search.haste import hasty_answer
from eqsmith.search.known import read_known
from eqsmith.search.problem import Problem
from eqsmith.search.wishes import Wishes
from eqsmith.selection.conservation import read_sums
from eqsmith.selection.knowledge import read_knowledge
from eqsmith.selection.outcome import Doubt, DoubtKind, Outcome
from eqsmith.selection.sufficiency import check_sample_count, flag_noise_fields

GRACE, LEAST_TIME = 0.3, 2.5  # seconds: a step is dropped so long after the limit, and no sooner


@dataclass(frozen=True)
class Progress:
    """Where a search stands after a step."""

    step: int
    seconds: float
    width: int  # how far the vocabulary has widened
    terms: int  # evaluated so far
    fitted: int  # distinct individuals
    equations: tuple[Equation, ...]  # the best so far


class Search:
    """A discovery that can be stepped, inspected and stopped.

    Args:
        data: A path, xarray object or DataFrame, what ``read`` returns, or a list of runs.
        seed: The same seed gives the same answer.
        time: The time axis, if it is not called ``t`` or ``time``.
        inputs: Fields that may appear in terms but get no equation.
        vectors: Which fields form a vector, as in ``{"U": ["u", "v"]}``.
        geometry: The kind of the space axes, such as ``"polar"``, if their names do not show it.
        known: Equations, or parts of them, that hold, such as ``"u_t = D*u_xx"``.
        conserved: Sums of fields that the equations must keep constant, such as ``"S + I + R"``.
        target: The left side, such as ``"u_tt"``. By default it is searched for.
        terms: Extra terms, as text or sympy. A dict by field sets them per equation.
        require: Terms that must appear.
        forbid: Terms that must not.
        signs: Signs of coefficients, such as ``{"u_xx": "+"}``.
        hidden: How many unmeasured states there are. By default the data decide, as for the next
            five, which True demands and False rules out.
        delays: Terms that read a field or an input at an earlier time.
        discrete: A map from earlier samples to the next, in place of a differential equation.
        stochastic: Noise that drives the fields.
        per_run: Coefficients that differ between the runs.
        functions: Coefficients that are unknown functions of time, place or a field.
        plugins: Plugins or single parts to add for this search alone.
        executor: A ``concurrent.futures`` executor or a Dask client to run the work on.
        time_limit: Seconds after which the best so far is returned.
        checkpoint: A file to save the search to as it goes, and to resume it from.
        progress: Called with a ``Progress`` after each step.
        preset: ``"auto"``, ``"epde"`` or ``"sindy"``: a choice of the five parts below.
        genes: Gene types, by name or as objects. ``"default"`` stands for the usual ones.
        differentiator: A name or an object, like the next three.
        regressor: Chooses and fits the terms of each individual.
        fitness: Scores fitted equations.
        search: ``"evolution"``, or ``"library"`` for one regression on every term.
    """

    def __init__(
        self,
        data: Any,
        *,
        seed: int = 0,
        time: str | None = None,
        inputs: str | Sequence[str] = (),
        vectors: Mapping[str, Any] | None = None,
        geometry: str | None = None,
        known: Any = None,
        conserved: str | Sequence[str] | None = None,
        target: Any = None,
        terms: Any = None,
        require: Any = None,
        forbid: Any = None,
        signs: Any = None,
        hidden: int | None = None,
        delays: bool | None = None,
        discrete: bool | None = None,
        stochastic: bool | None = None,
        per_run: bool | None = None,
        functions: bool | None = None,
        plugins: Any = (),
        executor: Any = None,
        time_limit: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        progress: Callable[[Progress], object] | None = None,
        preset: Any = "auto",
        genes: Any = None,
        differentiator: Any = None,
        regressor: Any = None,
        fitness: Any = None,
        search: Any = None,
    ) -> None:
        self._started = clock.monotonic()
        check_limits(seed, time_limit)
        if checkpoint is not None and not isinstance(checkpoint, str | PathLike):
            raise InputError(f"`checkpoint` must be a file's path, not {checkpoint!r}.")
        wishes = Wishes(hidden, delays, discrete, stochastic, per_run, functions)
        self._seed, self._on_progress = int(seed), progress
        self._time_limit, self._timed_from = time_limit or math.inf, self._started
        settings = choose(plugins, preset, genes, differentiator, regressor, fitness, search)
        self._settings, self._run = settings, Runner(executor)
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint)
        self.observations = read(data, time=time, inputs=inputs)
        self.observations = equipped(self.observations, settings.operators, vectors, geometry)
        check_sample_count(self.observations)
        domain = self.observations.domain
        knowledge = read_knowledge(domain, settings.filters, target, terms, require, forbid, signs)
        model, sums = read_known(known, domain), read_sums(conserved, domain)
        if self._checkpoint:
            plugged = settings.genes, settings.filters, settings.differentiator, settings.method
            self._checkpoint.claim(
                {
                    "data": digest_of_data(self.observations, self._run),
                    "known equations or kinds of model": digest(f"{model} {wishes}"),
                    "seed": digest(self._seed),
                    "plugins or their settings": digest(plugged),
                    "target, terms or signs": digest([replace(p, filters=()) for p in knowledge]),
                }
            )
        given = [term.expression for own in knowledge for term in (*own.extra, *own.required)]
        valid = Validity(nonlocal_parts([*given, *model.nodes]))
        request = Request(self.observations, self._seed, valid, Mapper(self._run))
        self._interrupts = Interrupts(self._has_answer)
        work = RecordedWork(
            self._run,
            self._checkpoint,
            self._interrupts,
            lambda: self.done and self._has_answer(),
            lambda: clock.monotonic() - self._timed_from < 0.6 * (time_limit or 0),
        )
        parts = settings.differentiator, settings.genes, settings.method
        self._problem = Problem(request, *parts, knowledge, model, wishes, work, sums)
        self._steps = steps(self._problem)
        self._is_white_noise = functools.cache(functools.partial(is_white_noise, self.observations))
        self._count = 0
        self._is_complete = self._was_dropped = False
        self.done = False

    @property
    def best(self) -> tuple[Equation, ...]:
        """The leading equations so far."""
        return tuple(map(self._problem.origin.restored, self._problem.leaders))

    @property
    def logbook(self) -> Any:
        """A DEAP ``Logbook``, with a record for each generation of each island."""
        rows = self._problem.searched_rows
        return rows.logbook if rows else Logbook()

    @property
    def hall_of_fame(self) -> dict[str, Any]:
        """By field, a DEAP ``ParetoFront`` of error against complexity."""
        rows = self._problem.searched_rows
        return rows.hall_of_fame if rows else {}

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C cut ``run`` short."""
        return self._interrupts.pressed and not self._is_complete

    def step(self) -> Progress | None:
        """Advance by one epoch. Returns None once the search is done."""
        if self.done or not self._advance_in_time():
            return None
        now, rows = clock.monotonic(), self._problem.searched_rows
        width, terms = (rows.library.width, len(rows.columns.terms)) if rows else (0, 0)
        fitted = self._problem.fitted + (rows.fitted if rows else 0)
        state = Progress(self._count, now - self._started, width, terms, fitted, self.best)
        if self._checkpoint and self._count <= self._checkpoint.steps_to_replay:
            self._timed_from = now
        elif now - self._timed_from > self._time_limit:
            self._run_out()
        if self._on_progress:
            self._on_progress(state)
        return state

    def __iter__(self) -> Iterator[Progress]:
        return iter(self.step, None)

    def stop(self) -> None:
        """End the search. If it was not at its end, its result carries a doubt that says so."""
        self.done = True

    def run(self) -> Result:
        """Step to the end, or until Ctrl-C."""
        with self._interrupts.held():
            try:
                while not self._interrupts.pressed and self.step():
                    pass
                self.stop()
                return self.result()
            except KeyboardInterrupt:
                self.stop()
                if not self._has_answer():
                    raise
                return self.result()

    def result(self) -> Result:
        """The answer so far. The search can go on afterwards."""
        outcome = flag_noise_fields(self._answer(), self._is_white_noise)
        doubts = []
        if not self._is_complete:
            message = "The search was stopped before its end, so a better equation may exist."
            remedy = "Let it run longer; with a checkpoint it resumes where it stopped."
            doubts = [Doubt(DoubtKind.UNFINISHED, self.best[0].field, message, remedy)]
        outcome = outcome.qualified(doubts, self._settings.problems.messages)
        outcome = restored(outcome, self._problem.origin, self.observations.domain)
        return Result.of(
            outcome, self._problem.recorded, {**self._settings.names, "seed": self._seed}
        )

    def _answer(self) -> Outcome:
        with suppress(OutOfTime), watched(self._is_overdue):
            while not (self._was_dropped or self._has_answer()):
                if not self._advance() and not self._has_answer():
                    raise EqsmithError(
                        "The search failed or was stopped before it had an equation."
                    )
            if not self._was_dropped:
                return self._problem.answer()
        return hasty_answer(self._problem)

    def _is_overdue(self) -> bool:
        """With a checkpoint one new step always ends, so that each call advances."""
        if clock.monotonic() - self._timed_from < max(self._time_limit + GRACE, LEAST_TIME):
            return False
        if self._checkpoint and self._count <= self._checkpoint.steps_to_replay:
            return False
        return self._problem.outcome is not None or self._problem.has_rows

    def _advance_in_time(self) -> bool:
        with suppress(OutOfTime), watched(self._is_overdue):
            return self._advance()
        self._was_dropped = True
        return False

    def _has_answer(self) -> bool:
        return bool(self._problem.leaders)

    def _advance(self) -> bool:
        """False if there is no further step."""
        try:
            is_step = next(self._steps, self) is not self
        except BaseException:
            self.done = True  # the steps cannot go on, and must not pass for finished
            raise
        self._count += is_step
        if not is_step:
            self._is_complete, self.done = self._has_answer(), True
        if self._checkpoint:
            self._checkpoint.reach(self._count)
        return is_step

    def _run_out(self) -> None:
        """Stop, but notice if only the end was left. A series has a dear stage without islands."""
        self.done = True
        is_grid = len(self.observations.domain.axes) > 1
        rows = self._problem.searched_rows
        if is_grid and rows and all(own.is_explained for own in rows.populations):
            with suppress(OutOfTime), watched(self._is_overdue):
                self._advance()


Options = ParamSpec("Options")


def _to_the_end[**Options](start: Callable[Options, Search]) -> Callable[Options, Result]:
    @functools.wraps(start, assigned=(), updated=())
    def discover(*data: Options.args, **options: Options.kwargs) -> Result:
        return start(*data, **options).run()

    arguments = (start.__doc__ or "").partition("\n")[2]
    discover.__doc__ = f"Find the differential equation behind sampled data.\n{arguments}"
    discover.__qualname__ = discover.__name__
    return discover


discover = _to_the_end(Search)
