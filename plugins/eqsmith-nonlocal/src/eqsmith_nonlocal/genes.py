"""Gene types for the operators. They make a search slower, so each joins only on request."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import ClassVar

import numpy as np

from eqsmith import Array, Constant, Factor, Field, InputError, Sample, Space, Survey

COST = 0.2  # beyond that of any fitted constant
KERNELS = "convolve_gaussian", "convolve_exponential"
FRAMES = 12  # from which a convolution's constants get their start


@dataclass(frozen=True)
class Dispersion:
    """Hilbert transforms of each field and its first derivatives, and fractional Laplacians."""

    name: str = "dispersion"
    default: ClassVar[bool] = False

    def factors(self, survey: Survey) -> Iterator[Factor]:
        space = _space(survey, self.name)
        for name in survey.domain.fields:
            for order in range(4):
                slope = space.field(name, *space.axes[:1] * order)
                yield Factor(space.apply("hilbert", slope), COST)
            for start in (0.2, 0.4, 0.65, 0.85, 1.25, 1.75):
                power = Constant(start, 0.05, 2.0, scale=0.1, unit=0)
                yield Factor(space.apply("fractional_laplacian", Field(name), power), COST)


@dataclass(frozen=True)
class Convolutions:
    """Each field, or a sigmoid of it, averaged over a kernel whose width is fitted."""

    name: str = "convolutions"
    default: ClassVar[bool] = False

    def factors(self, survey: Survey) -> Iterator[Factor]:
        space = _space(survey, self.name)
        step = max(survey.steps[axis] for axis in space.axes)
        widths = _ladder(step, min(np.ptp(survey.ranges[axis]) for axis in space.axes) / 4, 4)
        for name, kernel in itertools.product(survey.domain.fields, KERNELS):
            yield from (Factor(space.apply(kernel, Field(name), w), COST) for w in widths)
            for rate, ladders in _firing_rates(survey, Field(name)):
                yield _started(survey, kernel, rate, Field(name), [*ladders, widths])


@dataclass(frozen=True)
class Memories:
    """Each field's fading integral. After a gap, seven times ``longest`` is given up.

    Args:
        longest: The longest lifetime; by default a fifteenth of the time that the data cover.
    """

    longest: float | None = None
    name: str = "memories"
    default: ClassVar[bool] = False

    def factors(self, survey: Survey) -> Iterator[Factor]:
        time = survey.domain.time
        if time is None:
            raise InputError("A memory needs a time axis. Name one with `time`.")
        step, longest = survey.steps[time], self.longest or np.ptp(survey.ranges[time]) / 15
        if not longest > step:
            raise InputError(f"A memory must outlast a step, {step:g}. Raise `longest`.")
        for name, lifetime in itertools.product(survey.domain.fields, _ladder(step, longest, 8)):
            yield Factor(Space(survey.domain).apply("memory", Field(name), lifetime), COST)


def _space(survey: Survey, gene: str) -> Space:
    if not survey.domain.space:
        raise InputError(f"The gene type {gene!r} needs a space axis.")
    return Space(survey.domain)


def _firing_rates(survey: Survey, field: Field) -> list[tuple[str, list[list[Constant]]]]:
    """Sigmoids, with starts for their slope k and their threshold c."""
    low, high = survey.ranges[field]
    if low == high:
        return []
    span = high - low
    slopes = _ladder(0.5 / span, 100 / span, 3)
    middles = np.linspace(low, high, 5)[1:-1].tolist()
    thresholds = [Constant(c, low - span, high + span, span / 4, unit=0) for c in middles]
    return [("tanh(k*f)", [slopes]), ("1/(1 + exp(k*(c - f)))", [slopes, thresholds])]


def _started(
    survey: Survey, kernel: str, rate: str, field: Field, ladders: Sequence[Sequence[Constant]]
) -> Factor:
    """With the constants that best explain some field's change, beside the fields themselves.

    A search cannot tell a rough convolution of a rough sigmoid from the many that are wrong.
    """
    from scipy.optimize import least_squares

    domain, frames = survey.domain, _Frames(survey.sample)
    plain = [frames.field(Field(name)).ravel() for name in domain.fields]
    changes = [frames.field(domain.derivative(name, domain.axes[0])) for name in domain.modelled]
    wanted = np.transpose([change.ravel() / (change.std() or 1.0) for change in changes])

    def factor(constants: Sequence[Constant]) -> Factor:
        inner = Space(domain).formula(
            rate, f=field, **dict(zip("kc", constants[:-1], strict=False))
        )
        return Factor(Space(domain).apply(kernel, inner, constants[-1]), COST)

    def residual(trial: Factor) -> Array:
        design = np.transpose([*plain, np.ones(len(wanted)), trial.values(frames).ravel()])
        return (wanted - design @ np.linalg.lstsq(design, wanted)[0]).ravel()

    best = min(map(factor, itertools.product(*ladders)), key=lambda f: np.square(residual(f)).sum())
    values, low, high, scales = np.transpose([astuple(c)[:4] for c in best.constants])
    found = least_squares(
        lambda trial: residual(best.with_constants(trial)),
        values,
        bounds=(low, high),
        x_scale=scales,
        max_nfev=20,
    )
    return best.with_constants(found.x)


@dataclass(frozen=True)
class _Frames:
    """A few frames of a sample, away from its ends."""

    sample: Sample

    def field(self, field: Field) -> Array:
        values = self.sample.field(field)
        return values[np.linspace(0.1 * len(values), 0.9 * len(values), FRAMES).astype(int)]

    def coordinate(self, name: str) -> Array:
        return self.sample.coordinate(name)


def _ladder(low: float, high: float, count: int) -> list[Constant]:
    """Starts for a constant that has a unit, and so is never rounded."""
    rungs = np.geomspace(low, high, 2 * count + 1)[1::2].tolist()
    return [Constant(rung, float(low), float(high), rung / 2, unit=0) for rung in rungs]
