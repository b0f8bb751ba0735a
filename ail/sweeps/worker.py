"""Run jobs in a process apart, so that a crash or a hang ends that job and nothing else.

Every executor runs its jobs through this.
"""

import contextlib
import json
import os
import selectors
import signal
import subprocess
import sys
import time
from typing import Any, NamedTuple

from ail.errors import BusyError, StorageError
from ail.machine.host import ONE_XLA_THREAD
from ail.runs.sweep import BEAT_SECONDS, SweepDirectory
from ail.sweeps.job import Job

_JOBS_A_PROCESS = 20  # each job leaves its compiled programs in memory
_GRACE_SECONDS = 60  # for a silent process to write its checkpoint in
_GONE = "the sweep's directory is gone"
_KILLED = -9  # by SIGKILL, a name that Windows lacks
_FROM_OUTSIDE = {_KILLED, -signal.SIGTERM, -signal.SIGINT, 128 + signal.SIGTERM}

NO_GPU = ""
"""In the place of a GPU, it keeps JAX from those that it would find and fail on."""


class Place(NamedTuple):
    """Where a worker runs. By default, wherever its parent may."""

    cores: tuple[int, ...] = ()
    gpu: str | None = None


class Worker:
    """Keeps one training process, which never outlives the thread that calls `run`."""

    def __init__(self, place: Place = Place()) -> None:
        self._place, self._jobs, self._stopping = place, 0, False
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: object = None

    def run(self, job: Job) -> str | None:
        """Carry a job to its end, or return what cut it short through no fault of its own."""
        sweep = SweepDirectory(job.sweep)
        if sweep.stamp() != job.stamp:
            return _GONE
        # A process keeps the code and the demonstrations that it has loaded, and its device.
        kept = job.sweep, job.stamp, job.sources, job.demos, job.settings[0]["device"]
        loaded, self._loaded = self._loaded, kept
        worn = self._jobs >= _JOBS_A_PROCESS or loaded != self._loaded
        if self._process and (worn or self._process.poll() is not None):
            self.close()
        if self._process is None:
            self._process, self._jobs = self._start(), 0
        process, self._jobs = self._process, self._jobs + 1
        if self._stopping:
            return "stopped"
        try:
            answer = self._watch(process, job, sweep)
        finally:
            sweep.end_beat(job.number)
        if "storage" in answer:
            raise StorageError(answer["storage"])
        if answer.keys() & {"error", "cut"}:
            self.close()
        if "error" in answer:
            with contextlib.suppress(BusyError):
                job.fail(answer["error"])
        return answer.get("cut")

    def stop(self) -> None:
        """Have the job in hand write a checkpoint and return. Safe in a signal handler."""
        self._stopping = True
        if process := self._process:
            process.terminate()

    def close(self) -> None:
        """End the process."""
        if process := self._process:
            self._process = None
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        cores = len(self._place.cores) or os.environ.get("SLURM_CPUS_PER_TASK", 1)
        variables = {"AIL_THREADS": str(cores), **ONE_XLA_THREAD, **os.environ}
        if self._place.gpu is not None:
            variables["CUDA_VISIBLE_DEVICES"] = self._place.gpu
        if self._place.gpu == NO_GPU:
            variables["JAX_PLATFORMS"] = "cpu"
        # Until it trains, Ctrl-C kills the child outright, where an import could take it for an
        # error of the run's. It finds this very package, wherever that was imported from.
        start = (
            "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); "
            f"sys.path[:] = {sys.path!r}; import ail.sweeps.process as p; p.main()"
        )
        command = [sys.executable, "-c", start, *map(str, self._place.cores)]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=variables, bufsize=0)

    def _watch(
        self, process: subprocess.Popen[bytes], job: Job, sweep: SweepDirectory
    ) -> dict[str, Any]:
        """Hand over a job, and return the last answer, or one made up for a process that died."""
        assert process.stdin
        assert process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(job).encode() + b"\n")
        answer: dict[str, Any] = {"share": 0}
        silence, beaten = 0, -float("inf")  # counted, not timed, so that Ctrl-Z is not a hang
        started = time.monotonic()
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            while "done" not in answer:
                if time.monotonic() > beaten + BEAT_SECONDS:
                    if sweep.stamp() != job.stamp:
                        return {"cut": _GONE}
                    sweep.beat(job.number, answer["share"], time.monotonic() - started)
                    beaten = time.monotonic()
                if not selector.select(1):
                    silence += 1
                    if self._stopping and silence >= _GRACE_SECONDS:
                        return {"cut": "stopped"}
                    if silence >= job.patience:
                        return {"error": f"hung: no step in {job.patience} s, the `patience`"}
                elif (line := process.stdout.readline()).endswith(b"\n"):
                    answer, silence = json.loads(line), 0
                else:
                    return _death(process.wait())
        return answer


def _death(code: int) -> dict[str, str]:
    how = f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"
    if code in _FROM_OUTSIDE:
        hint = ", perhaps for want of memory" if code == _KILLED else ""
        return {"cut": f"its process was killed{hint}"}
    return {"error": f"its process crashed: {how}"}
