"""Find the runs under a folder, those that a sweep has yet to start included."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ail.errors import InputError
from ail.runs.directory import RunDirectory
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory

log = logging.getLogger(__name__)


class Found(NamedTuple):
    """A run's directory, which may not exist yet, and its place in a sweep if it has one."""

    directory: RunDirectory
    plan: Plan | None = None
    planned: PlannedRun | None = None


def find_runs(folder: Path) -> Iterator[Found]:
    """Yield each run at any depth, in a fixed order."""
    run, sweep, plan = RunDirectory(folder), SweepDirectory(folder), None
    if sweep.plan_path.exists():
        try:
            plan = sweep.read_plan()
        except InputError as error:
            log.warning("the sweep's runs are read on their own, since %s", error)
    if plan:
        for planned in sorted(run for runs in plan.populations for run in runs):
            yield Found(sweep.run(planned), plan, planned)
    elif run.exists():
        yield Found(run)
    else:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            # A link is followed unless it leads back up.
            if entry.is_dir() and not folder.resolve().is_relative_to(Path(entry).resolve()):
                yield from find_runs(Path(entry))
