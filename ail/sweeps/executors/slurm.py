"""Job arrays on Slurm, through submitit. The sweep's directory must be on a shared file system.

Each array has a list of its jobs on disk, written once Slurm has taken it. An array with the
sweep's name and no list is left over from a submission that timed out or was killed, and could
never start, so it is cancelled.
"""

import collections
import contextlib
import dataclasses
import io
import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ail.errors import InputError
from ail.files import write_text, writing
from ail.runs.sweep import SweepDirectory
from ail.sweeps.executors.base import Executor, News, Request, label
from ail.sweeps.job import Job
from ail.sweeps.worker import Worker

_WARNING_SECONDS = 120  # before the time limit, to write a checkpoint in
_LONGEST_PAUSE = 30
_GPU_BYTES = 12 * 2**30  # a login node cannot see the GPUs, so a small one is assumed
_PASSING = re.compile(r"timed out|unable to contact|temporarily|try again|(max|grp)\w*submit", re.I)
_OF_THE_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
_FROM_PROFILE = ("partition", "account", "qos", "constraint")


class Queued(NamedTuple):
    """One of a sweep's jobs, as squeue lists it."""

    array: str
    place: int
    state: str
    reason: str


class Slurm(Executor):
    """Its jobs outlive the launcher, and the next one finds them by their name."""

    def __init__(self, sweep: SweepDirectory, request: Request) -> None:
        if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
            raise InputError("Slurm's commands are not on the PATH. Launch from a login node.")
        if not str(sweep.path).isprintable():  # it stands in the job's script
            raise InputError(f"{str(sweep.path)!r} is not one line of plain text. Change --out.")
        if "%" in str(sweep.path):
            raise InputError(f"Slurm reads the % in {sweep.path} as a pattern. Change --out.")
        self._sweep, self._options = sweep, request.options.slurm
        if "SLURM_JOB_ID" not in os.environ:  # so the variables are the user's, and not a job's
            given: dict[str, Any] = {
                name: getattr(self._options, name)
                or os.environ.get(f"SBATCH_{name.upper()}")
                or None
                for name in _FROM_PROFILE
            }
            self._options = dataclasses.replace(self._options, **given)
            self._options.check()
        self.capacity = self.workers = min(self._options.queue, request.workers or 2**31)
        limit = re.search(r"MaxArraySize\s*= (\d+)", _call("scontrol", "show", "config") or "")
        self._array_size = max(1, int(limit[1])) if limit else 1000
        self._lists: dict[str, list[int]] = {}
        self._names: dict[int, str] = {}
        self._refusal, self._pause = "", 0.0

    def gpu_memory(self) -> int | None:
        """Return a guess, since the nodes cannot be asked."""
        return _GPU_BYTES if self._options.gpus else None

    def submit(self, jobs: Sequence[Job]) -> set[int]:
        """Submit arrays until one is turned down for a reason that will pass."""
        taken: set[int] = set()
        self._refusal = ""
        while len(taken) < len(jobs) and not self._refusal:
            taken |= self._submit_array(jobs[len(taken) : len(taken) + self._array_size])
        return taken

    def poll(self) -> News:
        """Ask squeue, less often while nothing changes."""
        time.sleep(self._pause)
        self._pause = min(_LONGEST_PAUSE, 1 + 1.1 * self._pause)
        listed = queued(self._sweep)
        if listed is None:
            return News(None, {}, "Slurm does not answer")
        for array in {job.array for job in listed} - self._lists.keys():
            if (path := self._sweep.slurm_path / f"{array}.json").exists():
                self._lists[array] = json.loads(path.read_bytes())
            else:
                _call("scancel", array)
        ours = [job for job in listed if job.array in self._lists]
        names = {self._lists[job.array][job.place]: _name(job) for job in ours}
        cut = {
            number: f"Slurm's job {name} ended; its log is in {self._sweep.slurm_path}"
            for number, name in self._names.items()
            if number not in names
        }
        if cut:
            self._pause = max(1, self._pause / 2)
        self._names = names
        return News(set(names), cut, "; ".join(filter(None, [pending(ours), self._refusal])))

    def close(self) -> None:
        """Leave the jobs running."""

    def _submit_array(self, jobs: Sequence[Job]) -> set[int]:
        import submitit

        options = self._options
        with writing(self._sweep.slurm_path):
            executor = submitit.SlurmExecutor(self._sweep.slurm_path)
            executor.update_parameters(
                job_name=label(self._sweep),
                partition=options.partition,
                account=options.account,
                qos=options.qos,
                constraint=options.constraint,
                mem=options.memory,
                cpus_per_task=options.cpus,
                gres=f"gpu:{options.gpus}" if options.gpus else None,
                array_parallelism=len(jobs),
                signal_delay_s=_WARNING_SECONDS,
                stderr_to_stdout=True,
                additional_parameters={"time": options.time, "requeue": True},
            )
            try:
                # The error repeats what submitit prints.
                with _outside_any_job(), contextlib.redirect_stderr(io.StringIO()):
                    array = executor.map_array(_work, jobs)[0].job_id.partition("_")[0]
            except submitit.core.utils.FailedJobError as error:
                said = "; ".join(str(error).replace("sbatch: error: ", "").strip().splitlines())
                if not _PASSING.search(said):
                    raise InputError(f"Slurm refused the jobs: {said}. Check `slurm`.") from None
                if "submit" in said.lower():  # a limit on queued jobs, which fewer may be under
                    self._array_size = max(1, len(jobs) // 2)
                self._refusal = f"Slurm takes no jobs just now: {said}"
                return set()
        self._lists[array] = [job.number for job in jobs]
        write_text(self._sweep.slurm_path / f"{array}.json", json.dumps(self._lists[array]))
        self._names |= dict.fromkeys(self._lists[array], array)
        return set(self._lists[array])


def queued(sweep: SweepDirectory) -> list[Queued] | None:
    """Return the sweep's jobs that Slurm holds, or None if it does not answer."""
    flags = "--noheader", "--all", "--array", f"--name={label(sweep)}", "--format=%F|%K|%T|%r"
    if (output := _call("squeue", *flags)) is None:
        return None
    rows = [line.split("|", 3) for line in output.splitlines()]
    return [Queued(array, int(i) if i.isdigit() else 0, *rest) for array, i, *rest in rows]


def pending(jobs: Sequence[Queued]) -> str:
    """Word how many jobs are pending, for each of Slurm's reasons."""
    reasons = collections.Counter(job.reason for job in jobs if job.state == "PENDING")
    return ", ".join(f"{count:,} pending ({reason})" for reason, count in reasons.most_common())


@contextlib.contextmanager
def _outside_any_job() -> Iterator[None]:
    """Hide the launcher's Slurm variables, which would override the options or make srun fail."""
    import submitit

    kept = {name: os.environ[name] for name in _OF_THE_CLUSTER if name in os.environ}
    allotted = ["CUDA_VISIBLE_DEVICES"] if "SLURM_JOB_ID" in os.environ else []
    with submitit.helpers.clean_env(allotted):
        os.environ.update(kept)
        yield


def _name(job: Queued) -> str:
    return f"{job.array}_{job.place}"


def _call(*command: str) -> str | None:
    # Variables such as SQUEUE_STATES would hide jobs, which would then be submitted again.
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=120, env=variables
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def _work(job: Job) -> None:
    """Run on a node. submitit's own handlers would exit before a checkpoint could be written."""
    import submitit

    worker, signals = Worker(), []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        worker.stop()
        print(f"Stopping at a checkpoint, on {signal.Signals(number).name}")

    for number in (signal.SIGUSR2, signal.SIGTERM):
        signal.signal(number, stop)
    cut = worker.run(job)
    worker.close()
    # SIGTERM is a cancellation, or a pre-emption that Slurm itself requeues.
    if cut and signals and signal.SIGTERM not in signals:
        _call("scontrol", "requeue", submitit.JobEnvironment().job_id)
    print(cut or "ended")
