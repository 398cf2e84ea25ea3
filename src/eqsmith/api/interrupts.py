"""Put off Ctrl-C until the search is in a state that can give an answer."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Interrupts:
    """Ctrl-C strikes at once if there is nothing to lose, or if it is pressed again."""

    def __init__(self, has_answer: Callable[[], bool]) -> None:
        self._has_answer = has_answer
        self._is_welcome = False
        self.pressed = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """A program that handles the signal itself keeps its handler."""
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, self._press)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextmanager
    def welcome(self) -> Iterator[None]:
        """For work that can be dropped halfway."""
        self._is_welcome = True
        try:
            if self.pressed:
                raise KeyboardInterrupt
            yield
        finally:
            self._is_welcome = False

    def _press(self, *_: object) -> None:
        again, self.pressed = self.pressed, True
        if again or self._is_welcome or not self._has_answer():
            raise KeyboardInterrupt
