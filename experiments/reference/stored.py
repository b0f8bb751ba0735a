"""Each sweep's runs and curves, kept as two tables in a folder of its name."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ail import analysis
from ail.analysis.export import read_csv, write_csv
from ail.analysis.tables import CURVES_FILE
from ail.errors import InputError, unknown
from ail.files import safe_name
from ail.runs.search import RUNS_FILE
from speed.machine import processor

SWEEPS = Path(__file__).with_name("scores")
FOLDER = Path(__file__).parents[1] / "results" / "scores"


def store(name: str, directory: str | Path) -> None:
    """Add the runs that have ended under `directory`, on this machine, to the sweep's tables.

    A run replaces the one of its method, task and seed, so a sweep can be run in pieces. A
    method that had other demonstrations than the bundled ones is named for them.
    """
    if name not in (names := [path.stem for path in SWEEPS.glob("*.yaml")]):
        raise unknown("sweep", name, names)
    runs, curves = analysis.load_results(directory), analysis.load_curves(directory)
    runs = runs[runs["status"].isin(["finished", "diverged"])].drop(columns=["trial", "changed"])
    if runs.empty:
        raise InputError(f"no run under {directory} has ended. Wait for one.")
    runs["demos.source"] = source = runs["demos.source"].map(lambda path: Path(path).name)
    is_plain = source.isin(["bundled", "none"])
    runs["method"] = runs["method"].where(is_plain, runs["method"] + " from " + source)
    short = {
        run.run: safe_name(f"{run.env}-{run.method}-seed{run.seed}") for run in runs.itertuples()
    }
    if len(set(short.values())) < len(runs):
        raise InputError(f"runs under {directory} share a method, task and seed. Name each method.")
    runs["device"] = runs["device"].replace("cpu", processor())

    tables = (table[table["run"].isin(short)] for table in (runs, curves))
    add(FOLDER / name, *(table.assign(run=table["run"].map(short)) for table in tables))


def add(folder: Path, runs: pd.DataFrame, curves: pd.DataFrame) -> None:
    """Add runs to the tables in a folder, in place of any of their names."""
    with turn_in(folder):
        # The curves come first, so that a kill leaves no run without its own.
        for path, new in ((folder / CURVES_FILE, curves), (folder / RUNS_FILE, runs)):
            old = read_csv(path) if path.exists() else new
            table = pd.concat([new, old[~old["run"].isin(runs["run"])]])
            write_csv(table.sort_values("run", kind="stable"), path)


@contextlib.contextmanager
def turn_in(folder: Path) -> Iterator[None]:
    """Create a folder, and wait until no other process is writing there."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)  # a file of its own would end up in the wheel
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def runs_of(*names: str) -> pd.DataFrame:
    """Return some sweeps' stored runs."""
    return analysis.load_results([FOLDER / name for name in names])
