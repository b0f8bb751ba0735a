"""The process that trains, which a `Worker` starts with the cores to keep to as its arguments.

It reads a job from each line of its input, and answers in lines of JSON: its progress, then
`done` with any `error`. What it prints goes to the job's log.
"""

import contextlib
import ctypes
import functools
import json
import os
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ail.errors import BusyError, InputError, StorageError
from ail.files import writing
from ail.runs.sweep import PlannedRun, SweepDirectory
from ail.sweeps.job import Job, demos_name

_SET_PARENT_DEATH_SIGNAL = 1


def main() -> None:
    """Work until the input ends, or until told to stop."""
    with contextlib.suppress(KeyboardInterrupt):
        _serve(list(map(int, sys.argv[1:])))
    os._exit(128 + signal.SIGTERM)  # a normal exit would wait for the thread that reads the input


def _serve(cores: list[int]) -> None:
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # Slurm's warning is for the parent to act on
    if sys.platform == "linux":  # unlike the thread below, this also ends a process that is hung
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if cores:  # before JAX sizes its thread pools
            os.sched_setaffinity(0, cores)
    answers, jobs = os.fdopen(os.dup(1), "w", buffering=1), queue.SimpleQueue[Job]()

    def say(**message: Any) -> None:
        answers.write(json.dumps(message) + "\n")

    def listen() -> None:
        for line in sys.stdin:
            job = Job(*json.loads(line))
            jobs.put(job._replace(runs=[PlannedRun(*run) for run in job.runs]))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while job := jobs.get():
        try:
            _print_to(SweepDirectory(job.sweep).log_path(job.runs[0]))
            _train(job, say)
            say(done=True)
        except StorageError as error:
            say(done=True, storage=str(error))
        except Exception as error:
            traceback.print_exc()
            say(done=True, error=str(error) if isinstance(error, InputError) else repr(error))


def _print_to(path: Path) -> None:
    with writing(path):
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as log:
            for stream in (sys.stdout, sys.stderr):
                stream.flush()
                os.dup2(log.fileno(), stream.fileno())


@functools.cache
def _preparer() -> Any:
    from ail.training.setup import Preparer

    return Preparer()


def _train(job: Job, say: Callable[..., None]) -> None:
    started = time.monotonic()
    import jax

    from ail.config.run import Config
    from ail.identity import code
    from ail.settings import plugins
    from ail.settings.tree import apply
    from ail.training.launch import train
    from ail.training.loop import Progress, Run

    for folder in job.folders:
        plugins.search(Path(folder))
    configs = [apply(Config(), settings) for settings in job.settings]
    prepare, sweep = _preparer(), SweepDirectory(job.sweep)
    runs = [Run(prepare(c), sweep.run(run)) for c, run in zip(configs, job.runs, strict=True)]
    setup, said = runs[0].setup, 0.0
    now = setup.identity.loaded.hashes
    if edited := [key for key in now if job.sources.get(key, now[key]) != now[key]]:
        raise InputError(f"{code.describe(edited)} changed after the sweep's launch.")
    name = demos_name(setup.config.demos.source or "", setup.config.env)
    if setup.demos_sha256 != job.demos.get(name):
        raise InputError(f"the demonstrations at {name} have changed since the sweep's launch.")

    def show(now: Progress) -> None:
        nonlocal said
        if time.monotonic() > said + 0.5:
            said = time.monotonic()
            say(share=now.done / now.total if now.total and now.phase == "training" else 0)

    while True:
        with contextlib.suppress(BusyError), contextlib.ExitStack() as locks:
            for run in runs:
                locks.enter_context(run.directory.lock())
            if job.is_current():  # a launcher restamps the sweep before it moves any run
                # A rule can tell two seeds apart, by the demonstrations that each has selected.
                programs: list[Any] = [jax.tree.structure(run.setup.config.learner) for run in runs]
                for program in dict.fromkeys(programs):
                    train(
                        [r for r, p in zip(runs, programs, strict=True) if p == program],
                        show,
                        started,
                    )
            return
        say(share=0)  # an earlier launcher's job has them, and may yet end them
        time.sleep(1)
        started = time.monotonic()
