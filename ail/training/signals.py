"""Hold Ctrl-C and SIGTERM back until the run has written a checkpoint."""

import contextlib
import signal
import threading
from collections.abc import Iterator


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
    on_main = threading.current_thread() is threading.main_thread()  # no other may set handlers
    before = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in ((signal.SIGINT, signal.SIGTERM) if on_main else ())
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
