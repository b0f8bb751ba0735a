"""Stop in good order on Ctrl-C and SIGTERM."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

_STOPS = signal.SIGINT, signal.SIGTERM
_REPEAT_SECONDS = 0.1


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.number = number


@contextlib.contextmanager
def deferred_signals(received: list[int]) -> Iterator[None]:
    """Collect the signals in `received`, instead of stopping on them.

    A repeat is held back too: launchers such as `make` pass on a signal that the terminal has
    already delivered.
    """
    with _handled(received.append, _STOPS):
        yield


@contextlib.contextmanager
def raised_signals(message: str, numbers: Sequence[signal.Signals] = _STOPS) -> Iterator[None]:
    """Raise `Interrupted` on the first signal, and ignore those that come while it unwinds.

    Python drops an exception that is raised in a finaliser or in JAX's callback from the garbage
    collector, and an import may swallow it or turn it into an `ImportError`. So the signal is
    repeated until the block has been left, and the block then ends in `Interrupted` whatever else
    came of it.
    """
    received: list[signal.Signals] = []
    left, outer, report = threading.Event(), sys.exception(), sys.unraisablehook

    def repeat() -> None:
        while not left.wait(_REPEAT_SECONDS):
            _thread.interrupt_main(received[0])

    def handle(number: int) -> None:
        received.append(signal.Signals(number))
        if left.is_set():
            return
        if first := len(received) == 1:
            repeater.start()
        if first or sys.exception() is outer:  # and otherwise, code is tidying up
            raise Interrupted(received[0], message)

    def report_others(dropped: Any) -> None:
        if not isinstance(dropped.exc_value, Interrupted):
            report(dropped)

    repeater = threading.Thread(target=repeat, daemon=True)
    with _handled(handle, numbers):
        sys.unraisablehook = report_others
        try:
            yield
        except Exception:
            if not received:
                raise
        finally:
            left.set()
            sys.unraisablehook = report
            if repeater.is_alive():
                repeater.join()
    if received:
        raise Interrupted(received[0], message)


@contextlib.contextmanager
def _handled(handle: Callable[[int], None], numbers: Sequence[signal.Signals]) -> Iterator[None]:
    on_main = threading.current_thread() is threading.main_thread()  # no other may set handlers
    before = {
        number: signal.signal(number, lambda number, _: handle(number))
        for number in (numbers if on_main else ())
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
