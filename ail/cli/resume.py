"""`ail resume`."""

import argparse
import functools

from ail.agent.device import keep_to_cpu
from ail.cli import run, sweep
from ail.errors import InputError
from ail.runs.directory import RunDirectory
from ail.runs.sweep import SweepDirectory
from ail.settings.files import parse_assignments
from ail.sweeps.resuming import resume
from ail.training import launch


def command(options: argparse.Namespace) -> int:
    """Do what the command that began it would. Exits 1 if a run has diverged or failed."""
    directory = SweepDirectory(options.directory)
    if directory.plan_path.exists():
        if options.debug:
            raise InputError("--debug is for one run. Give the folder of one of the sweep's runs.")
        keep_to_cpu()  # accelerators are for the workers
        changes = parse_assignments(options.set)
        start = functools.partial(resume, directory, changes, any_code=options.keep_runs)
        return int(bool(sweep.follow(options, directory, start).failures))
    if options.set or options.workers or options.retry_failed or options.executor != "local":
        raise InputError(
            f"a run takes only --debug and --keep-runs, and {directory.path} is no sweep."
        )
    options.overwrite = False
    return run.train(options, functools.partial(launch.resuming, RunDirectory(options.directory)))
