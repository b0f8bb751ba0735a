"""Ctrl-C stops a command, whatever the code that it lands in does with the exception."""

import contextlib
import gc
import signal
import time

import pytest

from ail.cli.main import main
from tests.sweeps.harness import until


def ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)


def swallowed():
    with contextlib.suppress(BaseException):
        ctrl_c()


def in_a_finaliser():
    type("Litter", (), {"__del__": ctrl_c})()


def in_the_collector():
    gc.callbacks.append(lambda *_: (gc.callbacks.pop(), ctrl_c()))
    gc.collect(0)


def as_a_missing_package():
    with contextlib.suppress(ImportError):
        as_an_import_error()


def as_an_import_error():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


@pytest.mark.parametrize(
    "start", [swallowed, in_a_finaliser, in_the_collector, as_a_missing_package, as_an_import_error]
)
def test_a_lost_ctrl_c_still_stops_the_command(start, monkeypatch, capsys):
    gave_up = []

    def command(_):
        start()
        with contextlib.suppress(TimeoutError):
            until(lambda: False)
        gave_up.append(True)

    monkeypatch.setattr("ail.cli.run.command", command)
    assert main(["run", "--env", "hopper"]) == 130
    assert (capsys.readouterr().err, gave_up) == ("Stopped.\n", [])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_tidying_up_is_left_to_finish(monkeypatch):
    tidied = []

    def command(_):
        try:
            ctrl_c()
        finally:
            ctrl_c()
            time.sleep(0.3)
            tidied.append(True)

    monkeypatch.setattr("ail.cli.run.command", command)
    assert (main(["run", "--env", "hopper"]), tidied) == (130, [True])
