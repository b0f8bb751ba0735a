"""Stop in good order on Ctrl-C and SIGTERM."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect the signals in the list that this yields, instead of stopping on them.

    A repeat is held back too: launchers such as `make` pass on a signal that the terminal has
    already delivered.
    """
    received: list[int] = []
    with _handled(received.append):
        yield received


@contextlib.contextmanager
def raised_signals(message: str) -> Iterator[None]:
    """Raise `Interrupted` on the first signal, and ignore those that come while it unwinds."""
    received: list[int] = []

    def handle(number: int) -> None:
        received.append(number)
        if len(received) == 1:
            raise Interrupted(number, message)

    with _handled(handle):
        yield


@contextlib.contextmanager
def _handled(handle: Callable[[int], None]) -> Iterator[None]:
    on_main = threading.current_thread() is threading.main_thread()  # no other may set handlers
    before = {
        number: signal.signal(number, lambda number, _: handle(number))
        for number in ((signal.SIGINT, signal.SIGTERM) if on_main else ())
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
