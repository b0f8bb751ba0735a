"""`ail status`."""

import argparse

from ail.cli.standings import print_status
from ail.runs.sweep import SweepDirectory
from ail.sweeps.executors import slurm
from ail.sweeps.status import Tracker


def command(options: argparse.Namespace) -> int:
    """Print where a sweep stands. Nothing is written."""
    directory = SweepDirectory(options.directory)
    tracker, note = Tracker(directory, directory.plan()), ""
    if directory.slurm_path.exists() and tracker.waiting():
        note = slurm.pending(slurm.queued(directory) or [])
    print_status(tracker.status(), directory, note)
    return 0
