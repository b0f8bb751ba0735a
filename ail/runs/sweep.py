"""The files of a sweep: its plan, a run directory for each run, and what its workers leave."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ail.errors import InputError
from ail.files import locked, safe_name, write_text, writing
from ail.runs.directory import RunDirectory
from ail.runs.formats import read_versioned
from ail.runs.migrations import VERSIONS

BEAT_SECONDS = 2
_STALE_SECONDS = 120  # allows for a slow file system, and for clocks that differ a little


class Trial(NamedTuple):
    """One configuration: a method, and the values that it took from the space."""

    method: str
    drawn: dict[str, Any]


VACANT = Trial("", {})
"""Holds a number that no trial has at present, so that the later ones keep theirs."""


class PlannedRun(NamedTuple):
    """A trial on one task with one seed."""

    trial: int
    task: str
    seed: int

    @property
    def name(self) -> str:
        """Of its directory."""
        return f"{self.trial:05d}-{safe_name(self.task)}-seed{self.seed}"


class Plan(NamedTuple):
    """A sweep's current runs. Those that it has set aside are no part of it."""

    definition: dict[str, Any]
    """All in the sweep's file, its presets and the user's code that decides a result."""
    demos: dict[str, str]
    """The hash of each set of demonstrations."""
    trials: list[Trial]
    populations: list[list[PlannedRun]]
    """Every run, with those that it trains beside. A job is a number in this list."""

    def runs(self) -> list[PlannedRun]:
        """Return every run."""
        return [run for runs in self.populations for run in runs]


class Beat(NamedTuple):
    """A running job's sign of life."""

    share: float
    """Of its steps, taken so far."""
    seconds: float
    """That it has been running for."""
    host: str
    pid: int
    time: float


class SweepDirectory:
    """Reads and writes one sweep. No other class knows the names of its files."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(path)))
        self.plan_path = self.path / "sweep.json"
        self.slurm_path = self.path / "slurm"
        self._stamp = self.path / ".stamp"
        self._runs = self.path / "runs"
        self.superseded_path = self.path / "superseded"
        self._moving = self.path / ".moving"
        self._beats = self.path / ".running"

    def lock(self) -> contextlib.AbstractContextManager[None]:
        """Create the directory and keep other launchers out, or raise `BusyError`."""
        return locked(self.path)

    def read_plan(self) -> Plan | None:
        """Return the plan, or None if no sweep has been started here."""
        if not self.plan_path.exists():
            if self._runs.exists() or RunDirectory(self.path).config_path.exists():
                raise InputError(
                    f"{self.path} holds runs but no {self.plan_path.name}, so it is not a sweep. "
                    "Choose another directory."
                )
            return None
        content = read_versioned(self.plan_path, "sweep", json.loads)
        trials = [Trial(*trial) for trial in content["trials"]]
        populations = [[PlannedRun(*run) for run in runs] for runs in content["populations"]]
        return Plan(content["definition"], content["demos"], trials, populations)

    def plan(self) -> Plan:
        """Return the plan, which the directory must have."""
        if not (self.plan_path.exists() and (plan := self.read_plan())):
            raise InputError(f"{self.path} holds no sweep. Give the --out of `ail sweep`.")
        return plan

    def write_plan(self, plan: Plan) -> None:
        """Store the plan."""
        content = {"format_version": VERSIONS["sweep"], **plan._asdict()}
        write_text(self.plan_path, json.dumps(content, separators=(",", ":")) + "\n")

    def stamp(self, *, make: bool = False) -> str:
        """Return what tells this sweep's jobs from those of an earlier plan at the same path."""
        if make and not self._stamp.exists():
            self.restamp()
        with contextlib.suppress(FileNotFoundError):
            return self._stamp.read_text()
        return ""

    def restamp(self) -> None:
        """Disown every job that has been sent out. Each stops when it sees that."""
        write_text(self._stamp, uuid.uuid4().hex)

    def run(self, run: PlannedRun) -> RunDirectory:
        """Return a run's own directory."""
        return RunDirectory(self._runs / run.name)

    @staticmethod
    def planning(run: RunDirectory) -> "SweepDirectory | None":
        """Return the sweep whose plan has this run, if there is one."""
        path = run.path.resolve()
        sweep = SweepDirectory(path.parent.parent)
        is_inside = path.parent == sweep._runs and sweep.plan_path.exists()
        return sweep if is_inside and path.name in (r.name for r in sweep.plan().runs()) else None

    def started(self) -> set[str]:
        """Return the names of the runs that have a directory."""
        return set(os.listdir(self._runs)) if self._runs.is_dir() else set()

    @contextlib.contextmanager
    def moving(self) -> Iterator[None]:
        """Mark the sweep, until this ends well, as one whose runs may not be in their places."""
        write_text(self._moving, "")
        yield
        with writing(self._moving):
            self._moving.unlink()

    def was_moving(self) -> bool:
        """Whether a launcher was stopped inside `moving`."""
        return self._moving.exists()

    def superseded(self) -> list[RunDirectory]:
        """Return the runs that have been set aside."""
        return list(map(RunDirectory, sorted(self.superseded_path.glob("*/"))))

    def set_aside(self, run: PlannedRun) -> RunDirectory:
        """Move a run that has a directory to a new one, under `superseded/`."""
        names = (f"{run.name}.{number}" for number in itertools.count(1))
        target = next(p for p in map(self.superseded_path.joinpath, names) if not p.exists())
        with writing(target):
            source = self.run(run).path
            if set(os.listdir(source)) <= {".lock"}:
                shutil.rmtree(source)
            else:
                self.superseded_path.mkdir(exist_ok=True)
                source.rename(target)
        return RunDirectory(target)

    def bring_back(self, directory: RunDirectory, run: PlannedRun) -> None:
        """Move a run from `superseded/` to a place in the plan."""
        if (target := self.run(run).path).exists():
            self.set_aside(run)
        with writing(target):
            self._runs.mkdir(exist_ok=True)
            directory.path.rename(target)

    def log_path(self, first: PlannedRun) -> Path:
        """Return the file of what was printed while a run, or the population it heads, trained."""
        return self.path / "logs" / f"{first.name}.log"

    def beat(self, job: int, share: float, seconds: float) -> None:
        """Say that this process is at work on a job."""
        beat = Beat(share, seconds, socket.gethostname(), os.getpid(), time.time())
        partial = self._beats / f".{job}-{beat.host}-{beat.pid}"  # two launchers' jobs may overlap
        with writing(self._beats):
            self._beats.mkdir(exist_ok=True)
            partial.write_text(json.dumps(beat))
            partial.replace(self._beats / str(job))

    def end_beat(self, job: int) -> None:
        """Say that it no longer is."""
        (self._beats / str(job)).unlink(missing_ok=True)

    def read_beats(self) -> dict[int, Beat]:
        """Return the latest beat of each job that is running."""
        beats = {}
        for path in self._beats.glob("[0-9]*"):
            with contextlib.suppress(OSError, ValueError):  # ended meanwhile, or its process has
                beat = Beat(*json.loads(path.read_bytes()))
                if beat.host == socket.gethostname():
                    with contextlib.suppress(PermissionError):  # alive, but another user's
                        os.kill(beat.pid, 0)
                if time.time() - beat.time < _STALE_SECONDS:
                    beats[int(path.name)] = beat
        return beats
