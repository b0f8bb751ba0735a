"""What the launcher asks of an executor."""

import abc
import hashlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ail.runs.sweep import SweepDirectory
from ail.sweeps.job import Job

if TYPE_CHECKING:  # it loads JAX, which a cluster's job needs only in its child
    from ail.sweeps.options import Options


class Request(NamedTuple):
    """What the user has asked for."""

    options: "Options"
    workers: int | None
    devices: set[str]
    """Each value of `device` among the runs."""
    runs: int = 2**31
    """How many there are."""


class News(NamedTuple):
    """What an executor knows of its jobs."""

    out: set[int] | None
    """Those that are pending or running, an earlier launcher's included. None if it cannot tell."""
    cut: Mapping[int, str | None]
    """Why those that have come back since the last poll did so, where that is known."""
    note: str = ""


class Executor(abc.ABC):
    """Gives jobs to workers. It may lose or repeat one: what has ended is read from the disk."""

    capacity: int
    """The most jobs out at a time."""
    workers: int
    """How many of them are expected to run at a time."""

    @abc.abstractmethod
    def __init__(self, sweep: SweepDirectory, request: Request) -> None:
        """Get ready, or raise `InputError`. Nothing is written."""

    @abc.abstractmethod
    def gpu_memory(self) -> int | None:
        """Return the bytes that a job may take on a GPU, or None if jobs get none."""

    @abc.abstractmethod
    def submit(self, jobs: Sequence[Job]) -> set[int]:
        """Send out jobs, and return the numbers of those that were taken."""

    @abc.abstractmethod
    def poll(self) -> News:
        """Wait a little, and say where the jobs stand."""

    @abc.abstractmethod
    def close(self) -> None:
        """Stop the jobs that cannot go on without this process, and leave the others."""


def label(sweep: SweepDirectory) -> str:
    """Return the name by which a cluster knows a sweep's jobs."""
    return "ail-" + hashlib.sha256(bytes(sweep.path.resolve() / sweep.stamp())).hexdigest()[:10]
