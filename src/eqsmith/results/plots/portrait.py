"""The phase portrait of a series, on which even a chaotic simulation should lie with the data."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import FigureBase

from eqsmith.data import Observations, Run, to_dataset
from eqsmith.errors import EqsmithError
from eqsmith.model import Array
from eqsmith.model.maps import is_map
from eqsmith.results.plots.style import PALETTE, dots, dress, limits, say
from eqsmith.results.plots.subject import Subject
from eqsmith.results.replay import Simulation
from eqsmith.results.wording import labelled


def applies(subject: Subject) -> bool:
    return subject.is_series and bool(subject.measured)


def phase(figure: FigureBase, subject: Subject) -> None:
    """The first two fields against each other, or a lone one against its own past."""
    axes = figure.subplots()
    if not applies(subject):
        dress(axes, "Phase portrait")
        return say(axes, "Only the measured fields of a series have a phase portrait.")
    names, time = subject.measured[:2], subject.domain.axes[0]
    labels = [labelled(name, subject.source) for name in names]
    lag = 0.0 if names[1:] else _lag(subject)
    earlier = [f"{labels[0]}, earlier by {lag:.3g}"] if lag else []
    dress(axes, "Phase portrait", *earlier, *labels)

    def points(times: Array, fields: Mapping[str, Array]) -> Array:
        first, known = fields[names[0]], np.isfinite(fields[names[0]])
        if lag and known.any():
            first = np.interp(times - lag, times[known], first[known], left=np.nan)
        return np.array([first, fields[names[-1]]])

    data = [points(run.axes[time], run.fields) for run, _ in subject.runs]
    paths = [points(one.times, _path(subject, run, one)) for run, one in subject.runs if one.mean]
    measured, every = np.hstack(data), np.hstack([*data, *paths])
    is_tangled = any(one.is_forecast for _, one in subject.runs)  # lines would bury the dots
    dots(axes, measured[0], measured[1], zorder=3 if is_tangled else 1)
    for x, y in paths:
        if is_map(subject.result.model):
            dots(axes, x, y, PALETTE[0], zorder=4, alpha=0.5)
        else:
            axes.plot(x, y, color=PALETTE[0], linewidth=0.4 if is_tangled else 1)
    axes.set(xlim=limits(measured[0], every[0]), ylim=limits(measured[1], every[1]))


def _path(subject: Subject, run: Run, simulation: Simulation) -> Mapping[str, Array]:
    """The mean of many random paths settles on one point, so one such path is drawn instead."""
    result = subject.result
    if not (is_map(result.model) or result.model.diffusion):
        return simulation.mean
    try:
        path = result.simulate(
            to_dataset(Observations(result.domain, (run,))), simulation.times, seed=0
        )
    except EqsmithError:
        return simulation.mean
    return {name: path[name].values for name in subject.measured}


def _lag(subject: Subject) -> float:
    """Whole steps, over which the field moves by about its spread, within a fifth of a run."""
    run = max((run for run, _ in subject.runs), key=lambda run: run.shape[0])
    (times,), values = run.axes.values(), np.ma.masked_invalid(run.fields[subject.measured[0]])
    steps, most = 1, 0 if is_map(subject.result.model) else len(times) // 6
    while steps < most and (values[steps:] - values[:-steps]).var() < values.var():
        steps += 1 + steps // 4
    return float(np.median(times[steps:] - times[:-steps]))
