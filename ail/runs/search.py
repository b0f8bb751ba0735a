"""Find the runs under a folder: those yet to start in a sweep, and those stored as a table too."""

import logging
import os
from collections.abc import Iterator, Set
from pathlib import Path
from typing import NamedTuple

from ail.errors import InputError
from ail.runs.directory import RunDirectory
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory

log = logging.getLogger(__name__)

RUNS_FILE, REPORT_FOLDER = "runs.csv", "report"
_NOT_CURRENT = ("superseded", REPORT_FOLDER)
"""A sweep's folders of the runs that it has set aside, and of copies of its results."""


class Found(NamedTuple):
    """A run's directory, which may not exist yet, and its place in a sweep if it has one."""

    directory: RunDirectory
    plan: Plan | None = None
    planned: PlannedRun | None = None


def search(folder: Path, passed: Set[str] = frozenset()) -> Iterator[Found | Path]:
    """Yield each run, and each folder with a stored table of runs, outside the folders `passed`."""
    run, sweep, plan = RunDirectory(folder), SweepDirectory(folder), None
    if sweep.plan_path.exists():
        passed = {*passed, *(str(sweep.path / name) for name in _NOT_CURRENT)}
        try:
            plan = sweep.read_plan()
        except InputError as error:
            log.warning("the sweep's runs are read on their own, since %s", error)
    if plan:
        current = [Found(sweep.run(run), plan, run) for run in sorted(plan.runs())]
        passed = {*passed, *(str(found.directory.path) for found in current)}
        yield from current
    if run.exists():
        yield Found(run)
    if (folder / RUNS_FILE).is_file():
        yield folder
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.is_dir() or os.path.abspath(entry) in passed:
            continue
        if not os.access(entry, os.R_OK | os.X_OK):
            log.warning("%s is skipped: you may not read it.", entry.path)
        elif not folder.resolve().is_relative_to(Path(entry).resolve()):  # a link back up
            yield from search(Path(entry), passed)
