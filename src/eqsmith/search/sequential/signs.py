"""Quick tests of whether a series is white noise, comes from a map, or is driven by noise."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from eqsmith.likelihood.sequential.basis import basis, orthonormal
from eqsmith.likelihood.sequential.chain import Chain
from eqsmith.likelihood.sequential.increments import Increments, States
from eqsmith.likelihood.sequential.innovations import Innovations
from eqsmith.likelihood.sequential.successors import Windows
from eqsmith.model import Array
from eqsmith.model.maps import earlier

FEWEST_FOR_MAP, FEWEST_FOR_NOISE = 16, 150  # samples
FEWEST_FOR_WHITE = 1000  # in fewer, a faint law may escape these tests
TRIED_ROWS = 800
DEEPEST = 6  # samples that a map may read, unless the user names earlier ones
# The error of interpolating a sample from its neighbours, over the spread. A wave of under four
# samples a period has this much.
ROUGH = 0.3
NONLINEAR = 0.7  # the most that a map may leave of the error of a linear prediction
PREDICTABLE = 0.4  # of that error: a sensor's noise leaves at least 0.65 of it in a prediction
# By order, in standard errors of the kicks' power. A curve's own bends can pass for weak kicks.
LEAST_SUPPORT = {1: 6.0, 2: 10.0}
MOST_BURSTINESS = 0.4  # normal kicks have under 0.1
MOST_COLOUR = 3.5  # standard errors
BORROWED = 3.0  # kicks must have so many times the power that other noise passes on
MOST_FORCED = 0.7  # a field that is more of a wave is one, seen by a sensor with a memory
JAGGED_SUPPORT = 4.0
ENDLESS_WANDERING = 200.0
PLAIN_SUPPORT = 21.0  # beyond it, kicks are plain to see
# The variance that the kicks add up to over the record, over the state's: if plain, and if not.
LEAST_WANDERING = {True: 0.5, False: 3.0}


@dataclass(frozen=True)
class Predictability:
    """How well any function of the last ``depth`` samples gives the next."""

    depth: int
    deepest: int  # that the runs are long enough to try
    errors: Mapping[str, float]  # by field, on samples that were left out
    linear_errors: Mapping[str, float]

    @property
    def ceilings(self) -> dict[str, float]:
        """No noise can be larger than the error of a prediction, luck aside."""
        return {name: 1.1 * error for name, error in self.errors.items()}


def predictability(chain: Chain) -> Predictability:
    fields, usual = chain.domain.modelled, np.median(np.bincount(chain.stretches))
    windows = Windows(chain, int(np.clip(usual // 8, 1, DEEPEST)), TRIED_ROWS)
    spreads = np.array([chain.values[name].std() or 1.0 for name in fields])
    following = np.array([windows.points.field(earlier(name, -1)) for name in fields])

    def errors(depth: int, room: float) -> Array:
        if len(windows.rows) < 2:
            return spreads
        rows = orthonormal(basis(windows.past(depth), room))
        left_out = (following - following @ rows.T @ rows) / (1 - (rows**2).sum(0)).clip(1e-9)
        return np.sqrt(np.mean(left_out**2, axis=1)) + 1e-9 * spreads

    depths = range(1, windows.depth + 1)
    linear = np.array([errors(depth, 0) for depth in depths])
    least = np.minimum(linear, [errors(d, min(len(windows.rows) / 5, 60)) for d in depths])
    depth = 1 + int(np.argmin(np.log(least).mean(axis=1) + 0.02 * np.array(depths)))
    named = (dict(zip(fields, own.min(axis=0).tolist(), strict=True)) for own in (least, linear))
    return Predictability(depth, windows.depth, *named)


def roughness(chain: Chain, name: str) -> float:
    """The typical error of interpolating from three samples on either side, over the spread."""
    values = chain.values[name]
    bends = np.diff(values, 6)[chain.stretches[6:] == chain.stretches[:-6]] / 20
    if not len(bends):  # short runs: the next best
        bends = np.diff(values, 2)[chain.stretches[2:] == chain.stretches[:-2]] / 4
    return float(1.48 * np.median(np.abs(bends)) / (values.std() or 1.0)) if len(bends) else 0.0


def signs_of_a_map(chain: Chain) -> Predictability | None:
    """The samples do not lie on a smooth curve, and yet the earlier ones tell the next."""
    if len(chain) < FEWEST_FOR_MAP or not chain.is_even:
        return None
    has_rough_input = any(roughness(chain, name) > 2 * ROUGH for name in chain.domain.inputs)
    rough = {name: roughness(chain, name) for name in chain.domain.modelled}
    if max(rough.values()) < ROUGH and not has_rough_input:
        return None
    found = predictability(chain)
    errors = {name: error / chain.values[name].std() for name, error in found.errors.items()}
    is_told = any(
        rough[name] > ROUGH
        and errors[name] < min(PREDICTABLE * rough[name], 0.7)
        and _is_nonlinear(chain.values[name], found.errors[name], found.linear_errors[name])
        for name in rough
    )
    if has_rough_input and not is_told:  # it has no values between its samples, and may matter
        alone = replace(chain.domain, fields=chain.domain.modelled, inputs=())
        without = predictability(replace(chain, domain=alone)).errors
        is_told = any(error < 0.7 * without[name] for name, error in found.errors.items())
    is_forgetful = len(chain) >= FEWEST_FOR_NOISE and all(
        _is_forgetful(chain.values[name]) and errors[name] < 1 - 8 / min(len(chain), TRIED_ROWS)
        for name in rough
    )
    return found if is_told or is_forgetful else None


def _is_nonlinear(values: Array, error: float, linear_error: float) -> bool:
    """A linear rule tells coarse samples of a wave well. One that flips at each step is none."""
    is_wave = linear_error < 0.1 * values.std() and _autocorrelation(values)[1] > -0.8
    return error < NONLINEAR * linear_error and not is_wave


def is_no_curve(chain: Chain, told: Predictability) -> bool:
    """Whether the samples leap about as coarse ones of a curve cannot."""
    return all(
        error > 0.5 * chain.values[name].std() and _autocorrelation(chain.values[name])[1] < 0.2
        for name, error in told.linear_errors.items()
    )


def _is_forgetful(values: Array) -> bool:
    """Whether it loses most of its memory in one step and the rest soon, as no noisy curve does."""
    correlations = _autocorrelation(values)
    late = np.sqrt(np.mean(correlations[5:25] ** 2))
    early = np.abs(correlations[1:4]).max()
    return bool(correlations[1] < 0.5 and late < min(early / 4, 2 / math.sqrt(len(values)) + 0.03))


def _autocorrelation(values: Array) -> Array:
    products = fft.irfft(np.abs(fft.rfft(values - values.mean(), 2 * len(values))) ** 2)
    return products[: len(values)] / (products[0] or 1.0)


def is_white(chain: Chain) -> bool:
    """Whether no field has a line or a band in its spectrum, and nothing else tells it."""
    if len(chain) < FEWEST_FOR_WHITE:
        return False
    for name in chain.domain.modelled:
        values = chain.values[name] - chain.values[name].mean()
        power = np.abs(fft.rfft(values)[1:]) ** 2 / (values @ values or 1.0)
        if power.max() > math.log(len(power)) + 6 or _colour(values) > MOST_COLOUR:
            return False
    errors = predictability(chain).errors
    return all(error > 0.9 * chain.values[name].std() for name, error in errors.items())


def _colour(values: Array) -> float:
    return float(np.abs(_autocorrelation(values)[1:10]).max() * math.sqrt(len(values)))


def kicks_in(chain: Chain, orders: Mapping[str, int]) -> list[Innovations]:
    """What is left of each field's increments beyond any smooth drift."""

    def left(states: States) -> list[Innovations]:
        increments = [Increments(states, name) for name in orders]
        return [Innovations.of(own, own.flexible_drift()) for own in increments]

    found = left(States(chain, orders))
    lines = [line for own in found for line in own.lines if _share(own, line) < MOST_FORCED]
    return left(States(chain, orders, lines[:1])) if lines else found


def _share(own: Innovations, line: float) -> float:
    """Of the field's variance, at that frequency."""
    chain = own.increments.states.chain
    kept = chain.stretches == np.bincount(chain.stretches).argmax()
    values = chain.values[own.increments.field][kept]
    size = abs(np.mean((values - values.mean()) * np.exp(1j * line * chain.times[kept])))
    return float(2 * size**2 / values.var())


def sharpened(found: list[Innovations]) -> list[Innovations]:
    return [own.sharpened() for own in found]


def orders_of_kicks(chain: Chain, given: Mapping[str, int]) -> list[Innovations]:
    """Each field has the first order if its residual is then white, or else the second."""
    orders = {name: given.get(name, 1) for name in chain.domain.modelled}
    first = kicks_in(chain, orders)
    coloured = [own.increments.field for own in first if is_coloured(own)]
    raised = orders | dict.fromkeys(set(coloured) - set(given), 2)
    if raised == orders:
        return first
    return min(first, kicks_in(chain, raised), key=lambda all_: max(map(_tint, all_)))


def are_driven(found: list[Innovations]) -> bool:
    """Whether the residuals are white, and hold kicks that shape the course of some field.

    A missing term or state, or a sensor with a memory, leaves a coloured residual.
    """
    return not any(map(is_coloured, found)) and any(_is_driven(own, found) for own in found)


def is_coloured(own: Innovations) -> bool:
    """A few bursts make up a whole spectrum, which then tells nothing."""
    return own.burstiness < MOST_BURSTINESS and (_tint(own) > MOST_COLOUR or bool(own.lines))


def _tint(own: Innovations) -> float:
    return max(own.colour, own.memory)


def _is_driven(own: Innovations, everyone: list[Innovations]) -> bool:
    support = min(own.support[0], own.steady_support + 1)
    least = JAGGED_SUPPORT if is_jagged(own) else LEAST_SUPPORT[own.increments.order]
    if support < least or own.burstiness > MOST_BURSTINESS:
        return False
    is_plain = support > PLAIN_SUPPORT
    matters = wandering(own) > LEAST_WANDERING[is_plain]
    return matters and own.powers[0] > BORROWED * own.borrowed(everyone)


def is_jagged(own: Innovations) -> bool:
    """Whether the kicks make up most of a field's increments, so that it is no smooth curve."""
    change = own.increments.change
    power = own.powers[0] * own.increments.spans.sum()
    return own.increments.order == 1 and bool(power > change @ change / 2)


def is_all_kicks(own: Innovations) -> bool:
    """Whether kicks have moved the field across its range so often that no curve lies under it."""
    return is_jagged(own) and wandering(own) > ENDLESS_WANDERING


def wandering(innovations: Innovations) -> float:
    own = innovations.increments
    values, step = own.states.chain.values[own.field], own.states.chain.step
    variance = values.var()
    if own.order > 1:  # that of the rate, from changes over two steps less the sensor's share
        change = own.states.chain.ahead(values, 2) - values
        variance = abs(np.nanvar(change) - 2 * innovations.powers[1]) / (2 * step) ** 2
    return float(innovations.powers[0] * own.spans.sum() / variance)
