"""Stepping a solver, and noticing early that it will not reach the end."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from eqsmith.errors import SimulationError
from eqsmith.model import Array

if TYPE_CHECKING:
    import xarray as xr

LARGEST_VALUE = 1e100
BLOW_UP = "the solution blows up, or leaves the range in which its terms are defined"
UNRESOLVED = (
    "the solution blows up at the finest scales: a shock or spike forms, or the equation is "
    "ill-posed, as backward diffusion is"
)
STALLED = "the steps have become too short to reach the end, as they do near a blow-up or a jump"


class Breakdown(SimulationError):
    """The integration ended at ``time``. ``partial`` is the result so far, then NaN."""

    def __init__(self, time: float, cause: str) -> None:
        super().__init__(time, cause)
        self.time, self.cause = float(time), cause
        self.axis = "t"
        self.partial: xr.Dataset | None = None

    def __str__(self) -> str:
        return (
            f"The simulation stopped at {self.axis} = {self.time:.6g}: {self.cause}. "
            "Stop before then, or try another start or equation."
        )


class Watch:
    """Judges each ``window`` of steps by the time that it gained."""

    def __init__(self, start: float, end: float, window: int, most_steps: float) -> None:
        self._last, self._end, self._window, self._most = start, end, window, most_steps
        self._steps, self._peak = 0, 0.0
        self._gains: deque[float] = deque(maxlen=8)
        self._peaks: deque[float] = deque(maxlen=8)

    def step(self, time: float, state: Array) -> None:
        size = float(np.abs(state).max())
        if not size < LARGEST_VALUE:
            raise Breakdown(time, BLOW_UP)
        self._steps, self._peak = self._steps + 1, max(self._peak, size)
        if self._steps % self._window:
            return
        self._gains.append(time - self._last)
        self._peaks.append(self._peak)
        self._last, self._peak = time, 0.0
        gains, peaks, left = np.array(self._gains), np.array(self._peaks), self._end - time
        # Growth that speeds up its own oscillation would take for ever to overflow.
        steady = len(gains) == 8 and (np.diff(gains) < 0).all() and (np.diff(peaks) > 0).all()
        if (
            steady
            and gains[0] > 3 * gains[-1]
            and peaks[-1] > 3 * peaks[0]
            and left > 50 * gains[0]
        ):
            raise Breakdown(time, BLOW_UP)
        slow = len(gains) >= 3 and gains[-3:].max() * self._most < left * self._window
        if slow and gains[-1] <= 2 * gains[-3]:
            raise Breakdown(time, BLOW_UP if peaks[-1] > 1e3 * peaks[0] else STALLED)


def march(solver: Any, times: Array, watch: Watch) -> Iterator[Array]:
    """The states of a scipy solver at ``times``."""
    done = 0
    while done < len(times):
        try:
            solver.step()
        except RuntimeError as error:
            if "exactly singular" not in str(error):  # from a Jacobian that is not finite
                raise
            raise Breakdown(solver.t, BLOW_UP) from error
        if solver.status == "failed":
            raise Breakdown(solver.t, BLOW_UP)
        watch.step(solver.t, solver.y)
        if solver.t >= times[done]:
            reached = int(np.searchsorted(times, solver.t, side="right"))
            yield from solver.dense_output()(times[done:reached]).T
            done = reached
