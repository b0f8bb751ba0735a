"""Time contestants in turn, so that a drift in the machine's speed touches them all."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ail.errors import InputError
from ail.machine.host import ONE_XLA_THREAD

_THREADS = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"


class Entry(NamedTuple):
    """A contestant's command, with what sets it apart from the others."""

    command: Sequence[str]
    cores: int = 1
    clone: Path = Path(__file__).parents[2]
    """The one whose ail and `experiments` it runs."""

    def start(self, **streams: Any) -> "subprocess.Popen[str]":
        """Start it. A compilation cache would hide most of the time to the first update."""
        variables = {**os.environ, "JAX_ENABLE_COMPILATION_CACHE": "false"}
        variables |= dict.fromkeys(_THREADS, str(self.cores)) | {"PYTHONPATH": str(self.clone)}
        for name in (*ONE_XLA_THREAD, "AIL_THREADS"):  # a peer must have every core
            variables.pop(name, None)
        with on_cores(self.cores):
            folder = self.clone / "experiments"
            return subprocess.Popen(self.command, text=True, cwd=folder, env=variables, **streams)


def command(module: str, *arguments: object, python: str | Path = sys.executable) -> list[str]:
    """Return what starts one of this package's contestants."""
    return [str(python), "-m", f"{__package__}.{module}", *map(str, arguments)]


def contest(entries: Mapping[str, Entry], rounds: int, seconds: float) -> pd.DataFrame:
    """Return a row for each contestant in each round. Only one of them works at any time."""
    with contextlib.ExitStack() as stack:
        field = {name: _Contestant(name, entry, stack) for name, entry in entries.items()}
        for contestant in field.values():
            contestant.lap(seconds / 4)  # some compile more after their first update
        return pd.DataFrame(
            {"contestant": name, "round": number, **contestant.lap(seconds), **contestant.facts}
            for number in range(1, rounds + 1)
            for name, contestant in field.items()
        )


def rates_of(laps: pd.DataFrame) -> pd.DataFrame:
    """Return a row a round and a column a contestant, in the order of their turns."""
    wide = laps.pivot(index="round", columns="contestant", values="rate")
    return wide[laps["contestant"].unique()]


def spread(values: pd.Series, digits: int = 0) -> str:
    """Return the median and the range."""
    low, middle, high = (f"{value:,.{digits}f}" for value in values.quantile([0, 0.5, 1]))
    return f"{middle} ({low} to {high})"


class _Contestant:
    def __init__(self, name: str, entry: Entry, stack: contextlib.ExitStack) -> None:
        self._name, started = name, time.perf_counter()
        self._log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipe = subprocess.PIPE
        self._process = entry.start(stdin=pipe, stdout=pipe, stderr=self._log)
        stack.enter_context(self._process)
        stack.callback(self._process.kill)
        self.facts = {**self._answer(), "start_seconds": time.perf_counter() - started}

    def lap(self, seconds: float) -> dict[str, Any]:
        print(seconds, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> dict[str, Any]:
        assert self._process.stdout
        for line in self._process.stdout:
            if line.startswith("{"):  # libraries greet as they are imported
                return json.loads(line)
        self._log.seek(0)
        raise InputError(f"the contestant {self._name} stopped:\n{self._log.read()[-2000:]}")


@contextlib.contextmanager
def on_cores(count: int, first: int = 0) -> Iterator[None]:
    """Keep new processes to so many cores from their start, before any sizes its thread pool."""
    if not hasattr(os, "sched_setaffinity"):
        print("note: this system cannot keep a process to one core.", file=sys.stderr)
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [core for core in sorted(cores) if core >= first][:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
