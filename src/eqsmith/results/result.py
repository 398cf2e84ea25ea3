"""What ``discover`` and ``fit`` return."""

# Keeps inspect.signature from evaluating the names that only TYPE_CHECKING imports.
from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from eqsmith.data.observations import Observations
from eqsmith.model import Domain, Equation, Model
from eqsmith.model.encoding import encode
from eqsmith.model.estimate import Estimate, FittedParameter
from eqsmith.model.gathering import gathered
from eqsmith.model.nonlocal_operators import nonlocal_parts
from eqsmith.outputs import check_replaceable
from eqsmith.results import page, saving
from eqsmith.results.driving import with_kicks
from eqsmith.results.export import as_data
from eqsmith.results.preview import Preview
from eqsmith.results.replay import Replay
from eqsmith.results.source import Source
from eqsmith.results.typesetting import latex, latex_with_doubts
from eqsmith.results.wording import summary
from eqsmith.selection.outcome import Diagnostics, Doubt, FrontEntry, Outcome, Variability
from eqsmith.storage import FilePath, write_atomically

if TYPE_CHECKING:
    import pandas
    import sympy
    import xarray
    from matplotlib.figure import Figure

    from eqsmith.results.forecast import Forecast
    from eqsmith.simulation import RateFunction, Validation


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The equations found, how far to trust them, and the means to use them."""

    outcome: Outcome
    source: Source
    settings: Mapping[str, str | int]
    preview: Preview

    @classmethod
    def of(
        cls, outcome: Outcome, observations: Observations, settings: Mapping[str, str | int]
    ) -> Result:
        preview = Preview.of(observations, outcome)
        return cls(outcome, Source.of(observations), dict(settings), preview)

    @property
    def equations(self) -> tuple[Equation, ...]:
        """One for each modelled field."""
        return self.outcome.equations

    @cached_property
    def estimate(self) -> Estimate:
        return self.outcome.estimate or Estimate.of(self.equations)

    @property
    def model(self) -> Model:
        """The equations with named parameters, and the hidden fields."""
        return self.estimate.model

    @property
    def parameters(self) -> dict[str, FittedParameter]:
        """By name: ``value``, ``standard_error``, ``interval`` and ``by_run``."""
        return self.estimate.parameters()

    @property
    def covariance(self) -> pandas.DataFrame:
        """Of the parameters."""
        import pandas as pd

        names = list(self.model.names)
        return pd.DataFrame(self.estimate.covariance, names, names, copy=True)

    @property
    def diffusion(self) -> dict[str, sympy.Expr]:
        """By field, the amplitude of the white noise that drives it. Empty if none does."""
        from eqsmith.model.symbolic import to_sympy

        return {name: to_sympy(size, self.domain) for name, size in self.model.diffusion.items()}

    @property
    def functions(self) -> dict[str, xarray.DataArray]:
        """By name, each unknown function, with its 95% band as ``low`` and ``high``."""
        from eqsmith.results.curves import functions

        return functions(self.estimate)

    @property
    def probability(self) -> float | None:
        """That these terms are the law. None for a model that was fitted on its own."""
        return self.outcome.probability

    @property
    def alternatives(self) -> tuple[Result, ...]:
        """The next best answers, likeliest first."""
        return tuple(replace(self, outcome=other) for other in self.outcome.alternatives)

    @property
    def front(self) -> tuple[FrontEntry, ...]:
        """The best equation at each complexity, field by field."""
        return self.outcome.front

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Reasons not to trust the equations. Empty if the data settle the answer."""
        return self.outcome.doubts

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on reading, preprocessing and fitting that ``print(result)`` shows."""
        return (*self.source.notes, *self.outcome.notes)

    @property
    def relations(self) -> tuple[Equation, ...]:
        """Equations that hold in the data but are not equations of motion."""
        return self.outcome.relations

    @property
    def diagnostics(self) -> Mapping[str, Diagnostics]:
        """The figures behind each field's equation."""
        return self.outcome.diagnostics

    @property
    def noise(self) -> Mapping[str, float]:
        """The estimated standard deviation of each field's noise."""
        return self.outcome.noise

    @property
    def statistics(self) -> Mapping[str, int]:
        """Counts of the work done."""
        return self.outcome.statistics

    @property
    def domain(self) -> Domain:
        """The names of the fields and axes."""
        return self.source.domain

    def to_sympy(self, rational: bool = False) -> list[sympy.Eq]:
        """The equations in ``u(t, x)`` and ``Derivative``.

        ``rational`` writes decimals as fractions, which ``dsolve`` needs for some equations.
        """
        from eqsmith.model.symbolic import equation_to_sympy

        return [equation_to_sympy(e, self.domain, rational) for e in self.equations]

    def to_latex(self) -> str:
        """The equations for a math environment, with derivatives as subscripts."""
        return latex(gathered(with_kicks(self.outcome), self.domain))

    def to_dict(self) -> dict[str, Any]:
        """Plain data for other programs. A figure that is unknown or not finite is None."""
        return as_data(self.outcome, self.source, self.settings)

    def to_json(self, indent: int | None = 2) -> str:
        """``to_dict`` as strict JSON. To reopen a result later, use ``save``."""
        return json.dumps(self.to_dict(), indent=indent, allow_nan=False)

    def simulate(
        self,
        initial: Any,
        t: Any,
        boundary: Any = "periodic",
        inputs: Any = None,
        seed: int | None = None,
    ) -> xarray.Dataset:
        """Integrate from a state or a history, and give the fields at the times ``t``.

        With a ``seed``, the model's driving noise is drawn too.
        """
        from eqsmith.results import model

        return model.simulate(self, initial, t, boundary, inputs, seed)

    def predict(
        self, history: Any, t: Any, inputs: Any = None, boundary: Any = "periodic"
    ) -> Forecast:
        """Continue a run from its first samples, as measured, with a band for new measurements."""
        from eqsmith.results import model

        return model.predict(self, history, t, inputs, boundary)

    @cached_property
    def variability(self) -> Variability | None:
        """How the data scatter about the model's simulation. None for a grid fitted on rows."""
        if self.outcome.variability or self.domain.axes[1:] or nonlocal_parts(self.model.nodes):
            return self.outcome.variability
        from eqsmith.results.forecast import measured_variability

        return measured_variability(self.estimate, self.domain, self.preview.runs)

    def validate(self, run: Any, boundary: Any = None) -> Validation:
        """Predict a run that the search never saw, and measure the error."""
        from eqsmith.results import model

        return model.validate(self, run, boundary)

    def rate_function(self, inputs: Any = None) -> RateFunction:
        """The equations as a callable for ``scipy.integrate.solve_ivp``."""
        from eqsmith.results import model

        return model.rate_function(self.equations, self.source, inputs)

    def plot(
        self,
        kind: str = "overview",
        fields: str | Sequence[str] | None = None,
        runs: int | Sequence[int] | None = None,
    ) -> Figure:
        """Draw "overview", "simulation", or one panel, such as "phase", "alternatives" or "front".

        Runs count from 1. A script shows the figure with ``matplotlib.pyplot.show()``.
        """
        from eqsmith.results import plots

        return plots.draw(kind, self._replay, fields, runs, plots.new_figure)

    def report(self, path: FilePath) -> None:
        """Write the whole result as one HTML file that works offline.

        Raises ``InputError`` if ``path`` is an existing file other than a report.
        """
        check_replaceable(path, "report")
        write_atomically(path, page.report(self._replay))

    @property
    def hidden(self) -> tuple[xarray.Dataset, ...]:
        """The course of the hidden fields in each run. Empty if the model has none."""
        return self._replay.hidden()

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self)

    def save(self, path: FilePath) -> None:
        """Write a JSON file that ``load`` reopens.

        Raises ``InputError`` if ``path`` is an existing file other than a saved result.
        """
        check_replaceable(path, "saved result")
        saving.write(path, self._saved())

    def _saved(self) -> saving.Saved:
        first, *further = self.preview.runs
        return saving.Saved(self.settings, self.source, self.outcome, first, tuple(further))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and encode(self._saved()) == encode(other._saved())

    def __repr__(self) -> str:
        return summary(self.outcome, self.source)

    def _repr_html_(self) -> str:
        return page.fragment(self.outcome, self.source)

    def _repr_latex_(self) -> str:
        return latex_with_doubts(gathered(with_kicks(self.outcome), self.domain), self.doubts)


def load(path: FilePath) -> Result:
    """Reopen a file written by ``Result.save``. Nothing in the file is run."""
    saved = saving.read(path)
    preview = Preview((saved.preview, *saved.further_previews))
    return Result(saved.outcome, saved.source, saved.settings, preview)
