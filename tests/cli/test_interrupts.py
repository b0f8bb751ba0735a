"""Ctrl-C stops a command, whatever the code that it lands in does with the exception."""

import contextlib
import gc
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ail.cli.main import main
from tests.sweeps.harness import until


@pytest.fixture(autouse=True)
def _as_on_a_terminal():
    """A shell starts its background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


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


# The hook stands for the crash, at shutdown, of a thread on which XLA is still compiling.
MID_COMPILE = """
import atexit, os, runpy, signal, sys
import ail.cli.run
atexit.register(os._exit, 139)
ail.cli.run.command = lambda _: print("so far") or signal.raise_signal(signal.SIGINT)
sys.argv[1:] = ["--env", "hopper"]
runpy.run_path("experiments/run.py", run_name="__main__")
"""


def test_the_process_ends_at_once_and_loses_no_output():
    command, root = [sys.executable, "-c", MID_COMPILE], Path(__file__).parents[2]
    done = subprocess.run(command, capture_output=True, text=True, cwd=root)
    assert (done.returncode, done.stdout, done.stderr) == (130, "so far\n", "Stopped.\n")
