"""`ail status`."""

import argparse

from ail.runs.sweep import SweepDirectory
from ail.settings.values import word
from ail.sweeps.executors import slurm
from ail.sweeps.status import Status

_RANKED, _REASONS = 20, 5


def command(options: argparse.Namespace) -> int:
    """Print where a sweep stands. Nothing is written."""
    directory = SweepDirectory(options.directory)
    print_status(status := Status(directory, directory.plan()))
    if directory.slurm_path.exists() and status.waiting():
        print(slurm.pending(slurm.queued(directory) or []))
    return 0


def print_status(status: Status) -> None:
    """Print the best trials, the commonest reasons for failures, and the counts."""
    if len(best := status.ranking().head(_RANKED)):
        heading, *rows = best.reset_index().round(2).to_string(index=False, na_rep="").split("\n")
        print(f"{heading}  method and choices")
        for row, number in zip(rows, best.index, strict=True):
            method, drawn = status.plan.trials[number]
            print(f"{row}  {method}", *(f"{key}={word(value)}" for key, value in drawn.items()))
    names: dict[str | None, list[str]] = {}
    for name, reason in sorted(status.failures().items()):
        names.setdefault(reason, []).append(name)
    for reason, (first, *others) in sorted(names.items(), key=lambda i: -len(i[1]))[:_REASONS]:
        print(f"{first}{f' and {len(others):,} more' if others else ''} failed: {reason}")
    if names:
        print("What they printed is in logs/. Launch with --retry-failed to try them again.")
    print(f"{status.sweep.path}: {status.summary()}")
