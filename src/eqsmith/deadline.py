"""Lets work deep inside a search notice that its time is over."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_over: ContextVar[Callable[[], bool]] = ContextVar("is_over", default=lambda: False)


class OutOfTime(BaseException):
    """Unwinds a step. Like Ctrl-C it is no failure, so nothing that catches those may stop it."""


@contextmanager
def watched(is_over: Callable[[], bool]) -> Iterator[None]:
    token = _is_over.set(is_over)
    try:
        yield
    finally:
        _is_over.reset(token)


def heed_deadline() -> None:
    """For places where the work can be dropped. On a worker it does nothing."""
    if _is_over.get()():
        raise OutOfTime
