"""`ail sweep` and `ail status`."""

import argparse
import contextlib
import functools
import gc
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ail import analysis
from ail.cli.options import add_keep_flag
from ail.errors import InputError

if TYPE_CHECKING:
    from ail.runs.sweep import SweepDirectory
    from ail.sweeps.dispatch import How
    from ail.sweeps.file import Sweep
    from ail.sweeps.launch import Proposal
    from ail.sweeps.status import Status


def register(commands: Any) -> None:
    """Add both commands."""
    summary = "run many trials, or what a changed sweep still lacks"
    parser = commands.add_parser("sweep", help=summary, description=summary)
    add = parser.add_argument
    add("sweep", metavar="NAME|FILE", help="quick, compare, ablation, wide, main, tradeoffs")
    add("--trials", metavar="N", help="how many; more than before extends the sweep")
    add_launch_flags(parser)
    parser.set_defaults(command=sweep)

    summary = "show where a sweep stands"
    parser = commands.add_parser("status", help=summary, description=summary)
    parser.add_argument("directory", metavar="DIR")
    parser.set_defaults(command=status)


def add_launch_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `propose` and `carry_out` read."""
    add = parser.add_argument
    add("--out", metavar="DIR", help="default: under runs/; the same command resumes there")
    add("--dry-run", action="store_true", help="check every trial, and say what would run")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="of the sweep, or of runs")
    add_executor_flags(parser)


def add_executor_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say where and how a sweep's runs are made."""
    add = parser.add_argument
    add("--workers", type=_count, metavar="N", help="default: one for each core, or each GPU")
    add("--executor", choices=("local", "slurm", "dask"), default="local")
    add("--retry-failed", action="store_true", help="also try the failed runs again")
    add_keep_flag(parser)


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"--workers must be at least 1, not {text}")
    return int(text)


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """A large plan is a great many small objects, which Python would search again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def sweep(options: argparse.Namespace) -> int:
    """Run a sweep, and print its best trials. Exits 1 if a run has failed."""

    def read(changes: dict[str, Any]) -> "Sweep":
        from ail.sweeps.file import read_sweep

        trials = {} if options.trials is None else {"trials": options.trials}
        return read_sweep(options.sweep, changes | trials)

    ended = carry_out(options, *propose(options, read))
    return int(bool(ended and ended.failures))


def carry_out(
    options: argparse.Namespace, proposal: "Proposal", directory: "SweepDirectory"
) -> "Status | None":
    """Say what a sweep will take. Unless the run is dry, launch it and write its report."""
    from ail.cli.standings import describe_cost
    from ail.sweeps.launch import launch

    size = describe_cost(len(proposal.plan.trials), proposal.runs, proposal.cost)
    print(f"{proposal.design.sweep.name}: {size}")
    if proposal.growth:
        print(proposal.growth.describe(), flush=True)
    if options.dry_run:
        return None
    return follow(options, directory, functools.partial(launch, proposal, directory))


def follow(
    options: argparse.Namespace, directory: "SweepDirectory", start: Callable[["How"], "Status"]
) -> "Status":
    """Show the progress of `start`, print how its sweep ended, and write the report."""
    from ail.cli.standings import Display, print_status
    from ail.sweeps.dispatch import How
    from ail.training.signals import raised_signals

    left = "its jobs are left to Slurm" if options.executor == "slurm" else "no ended run is lost"
    with Display() as display, raised_signals(left):
        ended = start(How(options.executor, options.workers, options.retry_failed, display.show))
    print_status(ended, directory)
    print(f"Report: {os.path.relpath(analysis.write_report(directory.path))}")
    return ended


@_without_collecting()
def propose(
    options: argparse.Namespace, read: Callable[[dict[str, Any]], "Sweep"]
) -> tuple["Proposal", "SweepDirectory"]:
    """Check the sweep that `read` makes of the changes in `--set`, and find its directory."""
    from ail.agent.device import keep_to_cpu
    from ail.runs.sweep import SweepDirectory
    from ail.settings.files import parse_assignments
    from ail.sweeps import launch

    keep_to_cpu()  # accelerators are for the workers, and only one process can hold a TPU
    found = read(changes := parse_assignments(options.set))
    directory = SweepDirectory(options.out or _default_directory(found.name, changes))
    proposal = launch.propose(
        found, directory, dry=options.dry_run, executor=options.executor, any_code=options.keep_runs
    )
    return proposal, directory


@_without_collecting()
def status(options: argparse.Namespace) -> int:
    """Print where a sweep stands. Nothing is written."""
    from ail.cli.standings import print_status
    from ail.runs.sweep import SweepDirectory
    from ail.sweeps.executors import slurm
    from ail.sweeps.status import Tracker

    directory = SweepDirectory(options.directory)
    if not (directory.plan_path.exists() and (plan := directory.read_plan())):
        raise InputError(f"{options.directory} holds no sweep. Give the --out of `ail sweep`.")
    tracker, note = Tracker(directory, plan), ""
    if directory.slurm_path.exists() and tracker.waiting():
        note = slurm.pending(slurm.queued(directory) or [])
    print_status(tracker.status(), directory, note)
    return 0


def _default_directory(name: str, changes: dict[str, Any]) -> Path:
    """Name a sweep so that the same command finds it again, and one with other results does not."""
    idle = ("trials", "population", "patience", "slurm", "dask", "log", "checkpoint", "tuned_on")
    deciding = sorted(item for item in changes.items() if item[0].split(".")[0] not in idle)
    suffix = "-" + hashlib.sha256(repr(deciding).encode()).hexdigest()[:6] if deciding else ""
    return Path("runs") / (name + suffix)
