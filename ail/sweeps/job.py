"""A job, as an executor carries it to a worker. Nothing here loads JAX."""

from typing import Any, NamedTuple

from ail.runs.result import Result
from ail.runs.sweep import PlannedRun, SweepDirectory


class Job(NamedTuple):
    """A run or a population, with all that a worker needs for it, in values that JSON holds."""

    sweep: str
    stamp: str
    """The directory's, when the job was sent."""
    number: int
    runs: list[PlannedRun]
    settings: list[dict[str, Any]]
    sources: dict[str, str]
    demos: dict[str, str]
    """The hashes of the user's code, and of the demonstrations, when the sweep was planned."""
    folders: list[str]
    """Where that code is."""
    patience: int

    def is_current(self) -> bool:
        """Whether its runs' directories are still meant for them, and not for a later plan's."""
        return SweepDirectory(self.sweep).stamp() == self.stamp

    def fail(self, reason: str) -> None:
        """Record as failed those of its runs that have not ended. Their checkpoints stay."""
        for run in map(SweepDirectory(self.sweep).run, self.runs):
            with run.lock():
                if self.is_current() and run.read_result() is None:
                    rows = run.read_log("metrics")
                    steps = rows[-1]["step"] if rows else 0
                    run.write_result(
                        Result(directory=run.path, status="failed", reason=reason, steps=steps)
                    )


def demos_name(source: str, task: str) -> str:
    """Return the name that a set of demonstrations has its hash under."""
    return f"{source} for {task}"
