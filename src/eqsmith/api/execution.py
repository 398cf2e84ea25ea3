"""Run work in this process or on the user's executor."""

import itertools
import sys
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, wait
from typing import Any

from eqsmith.deadline import heed_deadline
from eqsmith.errors import EqsmithError, InputError

GLANCE = 0.1  # seconds between looks at the deadline, while workers are busy


class Runner:
    """Works like ``map``, and gives the same list wherever the work is done."""

    def __init__(self, executor: Any = None) -> None:
        if hasattr(executor, "get_executor"):  # a Dask client
            executor = executor.get_executor(pure=False)
        if isinstance(executor, type) or not (executor is None or hasattr(executor, "submit")):
            raise InputError(
                f"`executor` must be a concurrent.futures executor or a Dask client, not "
                f"{executor!r}. For four processes, pass ProcessPoolExecutor(4)."
            )
        self._executor = executor

    def __call__(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        try:
            return self._mapped(function, items)
        except MemoryError as failure:
            raise EqsmithError(
                "Memory ran out. Use fewer workers, or a part of the data with the option ranges."
            ) from failure

    def _mapped(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        if self._executor is None:
            return [function(item) for item in items]
        if isinstance(self._executor, ThreadPoolExecutor):
            return _gathered(self._executor.submit(function, item) for item in items)
        import cloudpickle  # unlike pickle, it carries what a script or notebook defined

        # One parcel per worker, so that an array shared by items travels to each worker once.
        items = list(items)
        count = min(self._workers() or len(items), len(items))
        # Dealt there and back, since long and short items often alternate.
        turns = itertools.cycle([*range(count), *reversed(range(count))])
        owners = list(itertools.islice(turns, len(items)))
        shares: list[list[Any]] = [[] for _ in range(count)]
        for owner, item in zip(owners, items, strict=True):
            shares[owner].append(item)
        parcels = _gathered(self._send(function, share) for share in shares)
        answers = [iter(cloudpickle.loads(parcel)) for parcel in parcels]
        return [next(answers[owner]) for owner in owners]

    def _workers(self) -> int | None:
        """Executors have no public way to tell."""
        if client := getattr(self._executor, "_client", None):
            return sum(client.nthreads().values())
        return getattr(self._executor, "_max_workers", None)

    def _send(self, function: Callable[[Any], Any], items: list[Any]) -> Future[bytes]:
        import cloudpickle

        try:
            parcel = cloudpickle.dumps((function, items))
        except Exception as failure:
            raise InputError(
                f"The work cannot be sent to other processes: {failure}. Keep locks, open files "
                "and the like out of plugins, or use a ThreadPoolExecutor."
            ) from failure
        if "distributed" not in sys.modules:
            return self._executor.submit(run_parcel, parcel)
        with warnings.catch_warnings():
            # Dask advises scattering, but scattered data are lost with the worker that has them.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._executor.submit(run_parcel, parcel)


def run_parcel(parcel: bytes) -> bytes:
    import cloudpickle

    function, items = cloudpickle.loads(parcel)
    return cloudpickle.dumps([function(item) for item in items])


def _gathered(submissions: Iterable[Future[Any]]) -> list[Any]:
    """The results in order. After a failure or Ctrl-C, work that has not begun is withdrawn."""
    futures = []
    killed = getattr(sys.modules.get("distributed"), "KilledWorker", BrokenExecutor)
    try:
        for future in submissions:
            futures.append(future)
        for future in futures:
            while not wait([future], GLANCE).done:
                heed_deadline()
            future.result()
        return [future.result() for future in futures]
    except (BrokenExecutor, killed) as failure:
        raise EqsmithError(
            "A worker process died or could not start. If memory ran out, use fewer workers. "
            'A script must start its workers under `if __name__ == "__main__":`.'
        ) from failure
    finally:
        for future in futures:
            future.cancel()
