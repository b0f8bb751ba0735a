"""`ail resume`."""

import argparse
import functools
from typing import Any

from ail.cli import run, sweep
from ail.errors import InputError


def register(commands: Any) -> None:
    """Add the command."""
    summary = "finish a run or a sweep, by the settings that it has stored"
    parser = commands.add_parser("resume", help=summary, description=summary)
    add = parser.add_argument
    add("directory", metavar="DIR")
    add("--debug", action="store_true", help="a run: without jit, and stop where a NaN is made")
    add(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a sweep: slurm.* or dask.*"
    )
    sweep.add_executor_flags(parser)
    parser.set_defaults(command=command, overwrite=False)


def command(options: argparse.Namespace) -> int:
    """Do what the command that began it would. Exits 1 if a run has diverged or failed."""
    from ail.runs.directory import RunDirectory
    from ail.runs.sweep import SweepDirectory

    directory = SweepDirectory(options.directory)
    if directory.plan_path.exists():
        if options.debug:
            raise InputError("--debug is for one run. Give the folder of one of the sweep's runs.")
        from ail.agent.device import keep_to_cpu
        from ail.settings.files import parse_assignments
        from ail.sweeps.resuming import resume

        keep_to_cpu()  # accelerators are for the workers
        changes = parse_assignments(options.set)
        start = functools.partial(resume, directory, changes, any_code=options.keep_runs)
        return int(bool(sweep.follow(options, directory, start).failures))
    if options.set or options.workers or options.executor != "local":
        raise InputError(
            f"--set, --workers and --executor are for a sweep, and {options.directory} holds none."
        )
    from ail.training import launch

    return run.train(options, functools.partial(launch.resume, RunDirectory(options.directory)))
