"""Make runs from a commit's code, and add each to a stored table as it ends."""

import concurrent.futures
import queue
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ail import analysis
from ail.analysis.export import read_csv
from ail.benchmark.sprint import Track
from ail.config.presets import build_config
from ail.errors import InputError
from ail.files import write_text
from ail.machine.host import cores
from ail.runs.directory import RunDirectory
from ail.runs.search import RUNS_FILE
from ail.settings.values import word
from ail.sweeps.entry import imposed_on
from reference import commits, stored
from speed.contest import on_cores
from speed.machine import processor


class Job(NamedTuple):
    """One run, and the table that it belongs in."""

    table: Path
    method: str
    preset: str
    task: str
    seed: int
    track: Track | None
    """None for a run at its preset's own length."""
    candidate: str = ""
    """Which of several like it this is, such as a search's candidates."""
    changes: Mapping[str, Any] = {}
    start: "Job | None" = None
    """The run that it starts from."""
    on: str = ""
    """The environment, if no track has the task and its name is another."""
    labels: Mapping[str, Any] = {}
    """Further columns of its row."""

    @property
    def name(self) -> str:
        """Of its row and of its directory."""
        track = self.track.name if self.track else ""
        parts = track, self.task, self.method, self.candidate, f"seed{self.seed}"
        return "-".join(filter(None, parts))

    @property
    def env(self) -> str:
        """Of its task, whose name may be another."""
        return self.track.tasks[self.task].env if self.track else self.on or self.task

    def settings(self, out: Path = Path()) -> dict[str, Any]:
        """Return what it changes in its preset, where the runs' directories are in `out`."""
        preset = build_config(self.env, self.preset)
        imposed = imposed_on(preset, self.track, self.task) if self.track else {}
        start = {"start_from": str(out / self.start.name)} if self.start else {}
        return {**imposed, **self.changes, **start, "seed": self.seed, "method": self.method}


def lacking(jobs: Sequence[Job]) -> list[Job]:
    """Return the jobs whose tables have no row for them."""
    paths = {job.table / RUNS_FILE for job in jobs}
    stored_runs = {path.parent: set(read_csv(path)["run"]) for path in paths if path.exists()}
    return [job for job in jobs if job.name not in stored_runs.get(job.table, ())]


def run_all(jobs: Sequence[Job], out: Path, workers: int | None, commit: str) -> int:
    """Run jobs in their order, each on a core of its own. Return how many have failed."""
    # Only their rows are stored, so they are made again wherever their directories are missing.
    starts = list({job.start.name: job.start for job in jobs if job.start}.values())
    if starts and (failed := run_all(starts, out, workers, commit)):
        return failed
    usable, free = cores(), queue.SimpleQueue[int]()
    for worker in range(workers or len(usable)):
        free.put(usable[worker % len(usable)])

    def work(job: Job) -> bool:
        core = free.get()
        try:
            return run(job, out, core, commit)
        finally:
            free.put(core)

    pool = concurrent.futures.ThreadPoolExecutor(free.qsize())
    try:
        return sum(not ended for ended in pool.map(work, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def run(job: Job, out: Path, core: int, commit: str) -> bool:
    """Make or resume a run, and store it. Return whether it has ended."""
    directory, log = out / job.name, out / f"{job.name}.log"
    commit = _commit_of(directory, commit)
    code = commits.checkout(out / "code", commit)
    command = ["env", f"PYTHONPATH={code}", sys.executable, "-P", "-m", "ail", "run"]
    command += [f"--env={job.env}", f"--preset={job.preset}", f"--out={directory}"]
    command += [f"--set={key}={word(value)}" for key, value in job.settings(out).items()]
    with log.open("a") as file, on_cores(1, core):
        exit_code = subprocess.run(command, stdout=file, stderr=file, check=False).returncode
    result = RunDirectory(directory).read_result()
    # A refusal leaves the result of a run with other settings in its place.
    if not result or (exit_code, result.status) not in ((0, "finished"), (1, "diverged")):
        print(f"{job.name} has not ended. See {log}.", file=sys.stderr)
        return False
    store(job, directory, commit)
    print(
        f"{job.name}: {result.status}, with a mean score of {result.average_score or 0:z.2f} and a "
        f"final one of {result.final_score or 0:z.2f}",
        flush=True,
    )
    return True


def store(job: Job, directory: Path, commit: str) -> None:
    """Add a run that has ended to its table, with what made it."""
    runs, curves = analysis.load_results(directory), analysis.load_curves(directory)
    if job.track and (departures := job.track.departures(runs.iloc[0], job.task)):
        raise InputError(f"{directory} departs from its track: {'; '.join(departures)}.")
    result = RunDirectory(directory).read_result()
    assert result
    origin = {"track": job.track.name} if job.track else {}
    origin["commit"] = commit
    origin["versions"] = " ".join(f"{name}={number}" for name, number in result.versions.items())
    origin["processor"] = processor()
    for key in runs.columns.intersection(["demos.source", "start_from"]):
        runs[key] = Path(runs[key].item()).name
    if not job.track:
        runs["env"] = job.task
    runs = runs.drop(columns=["trial", "changed"]).assign(run=job.name, **origin, **job.labels)
    stored.add(job.table, runs, curves.assign(run=job.name))


def _commit_of(directory: Path, otherwise: str) -> str:
    """Return the commit noted for a run, or `otherwise` if it has none or nothing to go on from."""
    note = directory.with_name(f"{directory.name}.commit")
    result = (begun := RunDirectory(directory)).read_result()
    if not (note.exists() and (begun.checkpoint_time() or (result and result.status != "failed"))):
        note.parent.mkdir(parents=True, exist_ok=True)
        write_text(note, commits.git("rev-parse", "--short", otherwise).decode().strip())
    return note.read_text()
