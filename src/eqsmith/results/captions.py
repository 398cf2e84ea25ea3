"""What a picture of the runs and their simulations shows, in words and figures."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import linalg

from eqsmith.model.maps import is_map
from eqsmith.results.replay import Replay
from eqsmith.results.wording import percent


class Captions:
    """An error is an RMS miss, as a share of the field's standard deviation over all the runs."""

    def __init__(self, replay: Replay) -> None:
        self._replay, self._result = replay, replay.result
        self._runs, self._source = replay.result.preview.runs, replay.result.source
        self._time = self._source.domain.axes[0]

    def of_run(self, index: int) -> str:
        """A short title."""
        simulation = self._replay.simulation(index)
        if simulation.trouble or self._is_cropped(index):
            return f"Run {index + 1}" + ": stops early" * bool(
                simulation.mean and simulation.trouble
            )
        worst = max(self._error(name, [index]) for name in self._source.domain.modelled)
        return f"Run {index + 1}: error {percent(worst)}"

    def of_figure(self, shown: Sequence[int]) -> str:
        return " ".join(filter(None, [self._extent(shown), *self._method(shown), self._overall()]))

    def _extent(self, shown: Sequence[int]) -> str:
        total = len(self._source.runs)
        which = "The data" if total == 1 else f"All {total} runs"
        if len(shown) < total:
            which = f"{len(shown)} of the {total:,} runs"
        cuts = []
        for axis in self._source.domain.axes:
            kept = sum(len(self._runs[index].axes[axis]) for index in shown)
            whole = sum(self._source.runs[index][axis].size for index in shown)
            cuts += [f"{kept:,} of {whole:,} points in {axis}"] * (kept < whole)
        if not cuts:
            return f"{which}, in full."
        how = "cut short" if any(map(self._is_cropped, shown)) else "thinned"
        return f"{which}, {how} to {' and '.join(cuts)}."

    def _method(self, shown: Sequence[int]) -> Iterator[str]:
        drawn = {i: s for i in shown if (s := self._replay.simulation(i)).mean}
        if lost := [index for index, one in drawn.items() if one.is_forecast]:
            model = self._result.model
            why = f"no simulation follows all of {self._named(lost)}, as in chaos or a rough model"
            why = (
                "this is a map" if is_map(model) else "noise drives it" if model.diffusion else why
            )
            yield f"Since {why}, the line is a forecast from the shaded opening."
            horizon = min(map(self._horizon, lost))
            yield "That stays near the data " + (
                f"for a time of {horizon:.3g}." if horizon < math.inf else "to the end."
            )
        elif any(one.is_steered for one in drawn.values()):
            yield "The simulation is steered by the data over the opening."
        if stopped := [index for index, one in drawn.items() if one.trouble]:
            yield f"Run {stopped[0] + 1}:" * (len(self._source.runs) > 1)
            yield drawn[stopped[0]].trouble
        if any(one.is_noise_band for one in drawn.values()):
            yield "Simulated from the first samples, with a band for the noise alone."
        elif drawn:
            yield "The band is where 95% of new measurements should lie."

    def _overall(self) -> str:
        """The error of the whole record, or none: that of a part may be far smaller."""
        every, fields = range(len(self._runs)), self._source.domain.modelled
        if len(every) < len(self._source.runs) or any(map(self._is_cropped, every)):
            known = {n: d.error for n, d in self._result.diagnostics.items() if d.is_simulated}
            if not known:
                return "No error is given, since this is not the whole record: see validate."
            worst = max(known, key=known.__getitem__)
            return f"Over the whole record, the fit's error is {self._of(worst, known[worst])}."
        if failed := [index for index in every if self._replay.simulation(index).trouble]:
            is_partial = len(failed) < len(every)
            return f"No simulation reaches the end of {self._named(failed)}." * is_partial
        errors = {name: self._error(name, every) for name in fields}
        worst = max(errors, key=errors.__getitem__)
        # Even the true law misses noisy data by the noise, so the error means little without it.
        floor = self._result.noise.get(worst, 0.0) / self._spreads[worst]
        beside = f" (noise alone gives {percent(floor)})" if floor > errors[worst] / 100 else ""
        is_steered = any(one.is_steered for one in map(self._replay.simulation, every))
        extent = "all the rest of the record" if is_steered else "the whole record"
        return f"Over {extent}, the RMS error is {self._of(worst, errors[worst])}{beside}."

    def _horizon(self, index: int) -> float:
        """Until a field is off by half its spread, and by more than its noise explains."""
        run, simulation = self._runs[index], self._replay.simulation(index)
        times, fields = run.axes[self._time], self._source.domain.modelled
        leeway = [[self._spreads[n] / 2 + 3 * self._result.noise.get(n, 0.0)] for n in fields]
        apart = times[(np.abs([simulation.misses(run, n) for n in fields]) > leeway).any(axis=0)]
        return float(apart.min(initial=math.inf) - simulation.free_from)

    def _of(self, name: str, error: float) -> str:
        several = len(self._source.domain.modelled) > 1
        return f"{percent(error)} of the spread" + f" in {name}, the worst field" * several

    def _named(self, indices: Sequence[int]) -> str:
        if len(self._source.runs) == 1:
            return "the run"
        return f"{len(indices)} runs" if indices[1:] else f"run {indices[0] + 1}"

    def _error(self, name: str, indices: Sequence[int]) -> float:
        parts = [self._replay.simulation(i).misses(self._runs[i], name).ravel() for i in indices]
        misses = np.concatenate(parts)
        misses = misses[np.isfinite(misses)]
        return float(linalg.norm(misses)) / math.sqrt(len(misses) or 1) / self._spreads[name]

    @cached_property
    def _spreads(self) -> dict[str, float]:
        spreads = {}
        for name in self._source.domain.modelled:
            values = np.concatenate([run.fields[name].ravel() for run in self._runs])
            values = np.append(values[np.isfinite(values)], [] if np.isfinite(values).any() else 1)
            spreads[name] = float(values.std() or abs(values[0]) or 1.0)
        return spreads

    def _is_cropped(self, index: int) -> bool:
        """Thinning may drop a last few samples too."""
        times, whole = self._runs[index].axes[self._time], self._source.runs[index][self._time]
        return bool(whole.last - times[-1] > 1.5 * np.diff(times).max(initial=0))
