"""`ail sweep`."""

import argparse
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ail import analysis
from ail.agent.device import keep_to_cpu
from ail.cli.standings import Display, describe_cost, print_status
from ail.machine.signals import raised_signals
from ail.runs.sweep import SweepDirectory
from ail.settings.files import parse_assignments
from ail.sweeps import launch
from ail.sweeps.dispatch import How
from ail.sweeps.file import Sweep, read_sweep
from ail.sweeps.status import Status


def command(options: argparse.Namespace) -> int:
    """Run a sweep, and print its best trials. Exits 1 if a run has failed."""
    changes = parse_assignments(options.set)
    changes |= {} if options.trials is None else {"trials": options.trials}
    sweep = read_sweep(options.sweep, changes)
    ended = carry_out(options, *propose(options, sweep, changes, options.out))
    return int(bool(ended and ended.failures))


def propose(
    options: argparse.Namespace, sweep: Sweep, changes: dict[str, Any], out: str | None
) -> tuple[launch.Proposal, SweepDirectory]:
    """Find the directory of a sweep that `--set` has made `changes` to, and check the sweep."""
    keep_to_cpu()  # accelerators are for the workers, and only one process can hold a TPU
    directory = SweepDirectory(out or _default_directory(sweep.name, changes))
    proposal = launch.propose(
        sweep, directory, dry=options.dry_run, executor=options.executor, any_code=options.keep_runs
    )
    return proposal, directory


def carry_out(
    options: argparse.Namespace, proposal: launch.Proposal, directory: SweepDirectory
) -> Status | None:
    """Say what a sweep will take. Unless the run is dry, launch it and write its report."""
    size = describe_cost(len(proposal.plan.trials), proposal.runs, proposal.cost)
    print(f"{proposal.design.sweep.name}: {size}")
    if proposal.growth:
        print(proposal.growth.describe(), flush=True)
    if options.dry_run:
        return None
    return follow(options, directory, functools.partial(launch.launch, proposal, directory))


def follow(
    options: argparse.Namespace, directory: SweepDirectory, start: Callable[[How], Status]
) -> Status:
    """Show the progress of `start`, print how its sweep ended, and write the report."""
    left = "its jobs are left to Slurm" if options.executor == "slurm" else "no ended run is lost"
    with Display() as display, raised_signals(left):
        ended = start(How(options.executor, options.workers, options.retry_failed, display.show))
    print_status(ended, directory)
    print(f"Report: {os.path.relpath(analysis.write_report(directory.path))}")
    return ended


def _default_directory(name: str, changes: dict[str, Any]) -> Path:
    """Name a sweep so that the same command finds it again, and one with other results does not."""
    idle = ("trials", "population", "patience", "slurm", "dask", "log", "checkpoint", "tuned_on")
    deciding = sorted(item for item in changes.items() if item[0].split(".")[0] not in idle)
    suffix = "-" + hashlib.sha256(repr(deciding).encode()).hexdigest()[:6] if deciding else ""
    return Path("runs") / (name + suffix)
