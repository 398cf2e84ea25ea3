"""The executor that the options ask for."""

import importlib.util
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from eqsmith.cli.options import WorkOptions
from eqsmith.errors import InputError

MOST_WORKERS = 256
MOST_ON_WINDOWS = 61  # it can wait on no more
CONNECTION_SECONDS = 10


def check_workers(options: WorkOptions) -> None:
    if options.workers is not None and options.scheduler is not None:
        raise InputError("Give --workers or --scheduler, not both: a cluster has its own workers.")
    if options.workers is not None and not 1 <= options.workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}, not {options.workers}.")
    if options.scheduler is not None and not importlib.util.find_spec("distributed"):
        raise InputError('--scheduler needs an extra. In the eqsmith clone: pip install ".[dask]"')


@contextmanager
def executor_for(options: WorkOptions) -> Iterator[Any]:
    if options.scheduler is not None:
        with _connect(options.scheduler) as client:
            yield client
    elif (workers := options.workers or 1) > 1:
        with _pool(min(workers, MOST_ON_WINDOWS) if sys.platform == "win32" else workers) as pool:
            yield pool
    else:
        yield None


@contextmanager
def _pool(workers: int) -> Iterator[Any]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")  # a fork would copy the display's locks
    with ProcessPoolExecutor(workers, context, _prepare_worker) as pool:
        try:
            yield pool
        finally:  # work that was given up must not hold back the answer
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()


def _prepare_worker() -> None:
    """Ctrl-C is the parent's to handle, and a worker must not outlive it."""
    import multiprocessing

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as failure:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {failure}. Give the address that "
            "`dask scheduler` printed."
        ) from None
    if not client.nthreads():
        warnings.warn(f"The cluster at {address} has no workers yet; waiting.", stacklevel=1)
    return client
