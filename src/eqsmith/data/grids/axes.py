"""How positions move along an axis."""

import numpy as np

MOST_DIGITS = 12


def is_monotonic(values: np.ndarray) -> bool:
    """Whether the known values only rise or only fall."""
    if values.ndim != 1 or values.dtype.kind not in "iufMm":
        return False
    known = values[np.isfinite(values)]
    return len(known) > 1 and bool((known[1:] > known[:-1]).all() or (known[1:] < known[:-1]).all())


def is_regular(values: np.ndarray) -> bool:
    """Whether the values move one way in mostly equal steps."""
    return is_monotonic(values) and ticks(values, 1)


def ticks(values: np.ndarray, fewest: int = 4) -> bool:
    """Whether most steps are equal, as a clock's are and a measurement's are not."""
    usual = np.median(own) if len(own := known_steps(values)) >= fewest else 0
    return bool(usual and np.mean(np.abs(own / usual - 1) < 0.02) > 0.7)


def known_steps(values: np.ndarray) -> np.ndarray:
    return np.diff(values[np.isfinite(values)].real.astype(float))


def snapped(positions: np.ndarray) -> np.ndarray:
    """Even positions if rounding explains all that is uneven, else ``positions`` itself."""
    if len(positions) < 4:
        return positions
    steps = np.diff(positions)
    step = float(np.median(steps))
    if np.ptp(steps) <= 1e-9 * step:
        return positions
    rounding = _rounding(positions)
    # A few coarse positions can lie near a line by chance; many cannot.
    if rounding.max() > step * (0.51 if len(positions) >= 30 else 0.11):
        return positions
    rounding = np.maximum(rounding, 1e-3 * rounding.max())
    with_gaps = np.concatenate([[0], np.cumsum(np.maximum(np.rint(steps / step), 1))])
    for counts in (np.arange(len(positions), dtype=float), with_gaps):
        offsets = positions - positions[0]
        slope, start = np.polyfit(counts, offsets, 1, w=rounding.min() / rounding)
        if (np.abs(start + slope * counts - offsets) <= 0.75 * rounding).all():
            if abs(start) <= 0.1 * rounding[0]:  # most axes start on a round number
                start, slope = 0.0, slope + start / counts[-1]
            even = positions[0] + start + slope * counts
            return even if np.abs(even - positions).max() > 1e-9 * step else positions
    return positions


def _rounding(positions: np.ndarray) -> np.ndarray:
    """The size of the last digit that each position was stored or printed with."""
    sizes = np.abs(positions)
    with np.errstate(over="ignore"):
        single = np.array_equal(positions.astype(np.float32), positions)
    rounding = np.full(
        len(sizes), 2 * float(np.spacing((np.float32 if single else float)(sizes.max())))
    )
    decades = np.floor(np.log10(np.where(sizes > 0, sizes, sizes[sizes > 0].min())))
    for leading in (np.full(len(sizes), decades.max()), decades):  # fixed places, then fixed digits
        for digits in range(MOST_DIGITS):
            if _are_multiples(sizes[-50:], leading[-50:] - digits) and _are_multiples(
                sizes, leading - digits
            ):
                rounding = np.maximum(rounding, 10.0 ** (leading - digits))
                break
    return rounding


def _are_multiples(values: np.ndarray, exponents: np.ndarray) -> bool:
    multiples = values / 10.0**exponents
    return bool((np.abs(multiples - np.rint(multiples)) <= 1e-15 * multiples + 1e-9).all())
