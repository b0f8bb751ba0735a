"""The keys of a sweep file that take one value each."""

import re
from typing import Literal

from ail.errors import InputError
from ail.settings.fields import component, setting


@component
class SlurmOptions:
    """What each job asks of Slurm. A key left at none is up to the cluster."""

    partition: str | None = setting(None, "sbatch's --partition.")
    account: str | None = setting(None, "sbatch's --account.")
    qos: str | None = setting(None, "sbatch's --qos.")
    constraint: str | None = setting(None, "sbatch's --constraint.")
    time: str = setting("4:00:00", "sbatch's --time. A job that needs longer requeues itself.")
    memory: str | None = setting("4G", "sbatch's --mem.")
    cpus: int = setting(1, "Cores for each job.", least=1)
    gpus: int = setting(0, "GPUs for each job.", least=0, most=1)
    queue: int = setting(1000, "The most jobs pending or running at a time.", least=1)

    def check(self) -> None:
        """Refuse what would break the job's script, and a time that it would spend requeueing."""
        for name, value in vars(self).items():
            if not str(value).isprintable():
                raise InputError(f"slurm.{name} must be one line of plain text, not {value!r}.")
        if match := re.fullmatch(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?", self.time):
            days, first, second, _ = (int(part or 0) for part in match.groups())
            from_hours = match[1] or match[4]  # otherwise it is minutes, or minutes and seconds
            if (1440 * days + 60 * first + second if from_hours else first) >= 5:
                return
        raise InputError(
            f"slurm.time must be five minutes or more, as M, H:MM:SS or DAYS-H, not {self.time}."
        )

    def memory_bytes(self) -> int | None:
        """Return the memory that a job asks for, or None if that is up to the cluster."""
        match = re.fullmatch(r"(\d+)([KMGT]?)B?", (self.memory or "").upper())
        if not match:
            return None
        # To Slurm, a bare number is of megabytes, and 0 is all of a node's.
        return int(match[1]) * 1024 ** " KMGT".index(match[2] or "M") or None


@component
class DaskOptions:
    """Where Dask's scheduler is."""

    address: str | None = setting(None, "Such as tcp://HOST:8786. If none, a local cluster starts.")


@component
class Options:
    """How trials are picked and run."""

    design: Literal["grid", "random", "one_at_a_time"] = setting("grid", "How trials are picked.")
    trials: int | None = setting(None, "How many. If none, all that the design has.", least=1)
    seed: int = setting(0, "Of the random design.", least=0)
    population: int | None = setting(
        None, "The most runs in one program. If none, chosen for the device.", least=1
    )
    patience: int = setting(1800, "Seconds without a step before a run counts as hung.", least=1)
    slurm: SlurmOptions = SlurmOptions()
    dask: DaskOptions = DaskOptions()
