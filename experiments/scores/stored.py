"""Each sweep's runs and curves, kept as two tables in a folder of its name."""

from pathlib import Path

import pandas as pd

from ail import analysis
from ail.analysis.export import read_csv, write_csv
from ail.analysis.tables import CURVES_FILE, RUNS_FILE
from ail.errors import InputError, unknown
from ail.files import safe_name
from speed.machine import processor

SWEEPS = Path(__file__).parent
FOLDER = SWEEPS.parent / "results" / "scores"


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
    runs["method"] = runs["method"].where(source == "bundled", runs["method"] + " from " + source)
    short = {
        run.run: safe_name(f"{run.env}-{run.method}-seed{run.seed}") for run in runs.itertuples()
    }
    if len(set(short.values())) < len(runs):
        raise InputError(f"runs under {directory} share a method, task and seed. Name each method.")
    runs["device"] = runs["device"].replace("cpu", processor())

    (FOLDER / name).mkdir(parents=True, exist_ok=True)
    for file, new in ((RUNS_FILE, runs), (CURVES_FILE, curves[curves["run"].isin(short)])):
        path, tables = FOLDER / name / file, [new.assign(run=new["run"].map(short))]
        if path.exists():
            old = read_csv(path)
            tables.append(old[~old["run"].isin(short.values())])
        write_csv(pd.concat(tables).sort_values("run", kind="stable"), path)


def runs_of(*names: str) -> pd.DataFrame:
    """Return some sweeps' stored runs."""
    return analysis.load_results([FOLDER / name for name in names])


def curves_of(*names: str) -> pd.DataFrame:
    """Return their evaluations."""
    return analysis.load_curves([FOLDER / name for name in names])
