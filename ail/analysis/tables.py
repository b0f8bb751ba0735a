"""Runs as tidy tables: a row a run, a row an evaluation, and a row of training metrics."""

import functools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ail.analysis.export import read_csv
from ail.analysis.rows import RESULT_COLUMNS, Row, column_of, log_rows, result_row
from ail.errors import InputError
from ail.runs.directory import RunDirectory
from ail.runs.formats import damaged
from ail.runs.migrations import upgrade_table
from ail.runs.result import Result
from ail.runs.search import REPORT_FOLDER, RUNS_FILE, Found, search

log = logging.getLogger(__name__)

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

RUN_COLUMNS = ["run", "method", "env", "seed", "trial", "changed", *RESULT_COLUMNS]
"""The columns that are not settings. `config.steps` and `config.device` are the settings."""
ORIGIN = ["track", "commit", "versions", "processor"]
"""The further columns of the benchmark's reference runs."""
CURVE_COLUMNS = ["run", "step", "return", "length", "score", "train_seconds"]
_WITH_A_GOAL = ["success", "success_at_end"]
"""The further columns of curves, if some task has one."""
CURVES_FILE = "curves.csv"
_NUMBERS = [name for name, kind in Result.__annotations__.items() if kind == float | None]
_NUMBERS += ["seed", "trial", *CURVE_COLUMNS[1:], *_WITH_A_GOAL]
_PLACE = ["method", "env", "seed"]


def load_results(paths: Paths) -> pd.DataFrame:
    """Return a row for each run under `paths`, with its result and every setting.

    A path is a run, a sweep, a folder with a report's `runs.csv`, or a folder of those. A run with
    no result has the status `unfinished`. A setting is missing where the run has no use for it,
    and the text `none` where that is its value. A damaged run is named in a warning and skipped.
    """
    return Sources(paths).results


def load_curves(paths: Paths) -> pd.DataFrame:
    """Return a row for each evaluation. Its `run` is that of `load_results`."""
    return Sources(paths).curves()


def load_metrics(paths: Paths) -> pd.DataFrame:
    """Return each row of each run's `metrics.jsonl`. Its `run` is that of `load_results`.

    A report's tables do not hold the metrics, so those take the runs' own directories.
    """
    rows = _rows(Sources(paths).runs, lambda found: log_rows(found, "metrics"))
    table = _led_by(pd.DataFrame(rows), ["run", "step"])
    return table.astype(dict.fromkeys(table.columns[1:], float))


def listed(paths: Paths) -> list[Path]:
    """Return one path or several as a list."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise InputError("no folder is given. Give a run, a sweep or a folder of them.")
    return [Path(path).expanduser() for path in given]


class Sources:
    """The run directories and the stored tables under some paths. Each run counts once.

    A table in the folder `replaced` is an old report, and is read only if nothing else is there.
    """

    def __init__(self, paths: Paths, replaced: Path | None = None) -> None:
        runs: dict[str, Found] = {}
        self._named: dict[Path, Path] = {}
        self._beside: dict[Path, Path] = {}
        for path in listed(paths):
            if not path.is_dir():
                raise InputError(
                    f"{path} is not a folder. Give a run, a sweep or a folder of them."
                )
            if not (found := list(search(path))):
                raise InputError(f"there are no runs under {path}. Check the path.")
            only_tables = not any(isinstance(source, Found) for source in found)
            for source in found:
                if isinstance(source, Found):
                    runs.setdefault(os.path.realpath(source.directory.path), source)
                elif only_tables and (source == path or len(found) == 1):
                    self._named.setdefault(source.resolve(), source)
                elif replaced is None or source.resolve() != replaced.resolve():
                    self._beside.setdefault(source.resolve(), source)
        self.runs = list(runs.values())

    @functools.cached_property
    def results(self) -> pd.DataFrame:
        """The table of `load_results`."""
        return _led_by(
            pd.concat([self._live, *self._stored.values()], ignore_index=True), RUN_COLUMNS
        )

    def results_of(self, runs: Iterable[RunDirectory]) -> pd.DataFrame:
        """Return the rows of some runs, none of which may be missing."""
        wanted = {str(run.path) for run in runs}
        if lost := wanted - set(self.results["run"]):
            raise InputError(f"{min(lost)} is damaged. Remove it, and launch its sweep again.")
        return self.results[self.results["run"].isin(wanted)]

    def curves(self) -> pd.DataFrame:
        """Return the table of `load_curves`."""
        tables = [pd.DataFrame(_rows(self.runs, lambda found: log_rows(found, "evaluations")))]
        for folder, runs in self._stored.items():
            if (folder / CURVES_FILE).exists():
                stored = _read_stored(folder / CURVES_FILE, ["step"], "score")
                tables.append(stored[stored["run"].isin(runs["run"])])
        table = pd.concat(tables, ignore_index=True)
        columns = [*CURVE_COLUMNS, *(name for name in _WITH_A_GOAL if name in table)]
        return table.reindex(columns=columns).astype(dict.fromkeys(columns[1:], float))

    @functools.cached_property
    def _live(self) -> pd.DataFrame:
        drawn: dict[tuple[int, str], set[str]] = {}
        return pd.DataFrame(_rows(self.runs, lambda found: [result_row(found, drawn)]))

    @functools.cached_property
    def _stored(self) -> dict[Path, pd.DataFrame]:
        """Each table's rows, less those of runs that a directory or an earlier table has given."""
        kept: dict[Path, pd.DataFrame] = {}
        # A report's copies come last, so that they give way to the tables that they were made from.
        beside = sorted(self._beside.items(), key=lambda item: item[1].name == REPORT_FOLDER)
        for real, folder in (self._named | dict(beside)).items():
            try:
                table = _read_stored(folder / RUNS_FILE, [*_PLACE, "status"], "final_score")
            except InputError as error:
                if real in self._named:
                    raise
                log.warning("%s is skipped: %s", folder, error)
                continue
            table = upgrade_table(table, column_of)
            new = table[~_repeated(table, [self._live, *kept.values()])]
            if real in self._named or not self._is_report(folder, table):
                kept[folder] = new
            elif len(new):
                log.warning(
                    "%s is left out as a report on the runs beside it, though %d of its runs are "
                    "not among them. Name that folder too if they should count.",
                    *(folder, len(new)),
                )
        return kept

    def _is_report(self, folder: Path, table: pd.DataFrame) -> bool:
        """Whether a table was made from runs beside it, which may since have been replaced."""
        if _repeated(table[table["status"] == "finished"], [self._live]).any():
            return True
        others = [found.directory.path for found in self.runs]
        others += [*self._named.values(), *self._beside.values()]
        return folder.name == REPORT_FOLDER and any(
            other != folder and other.absolute().is_relative_to(folder.parent.absolute())
            for other in others
        )


def _rows(runs: list[Found], rows_of: Callable[[Found], list[Row]]) -> Iterator[Row]:
    for found in runs:
        path = found.directory.path
        try:
            yield from [{**row, "run": os.path.abspath(path)} for row in rows_of(found)]
        except InputError as error:
            log.warning("%s is skipped: %s", path, error)


def _read_stored(path: Path, filled: list[str], figure: str) -> pd.DataFrame:
    """Return a table that has a value in each of the columns `filled`, and a column `figure`."""
    table = read_csv(path)
    for name in ("run", *filled, figure):
        if name not in table:
            raise damaged(path, f"it has no column `{name}`")
        if name != figure and table[name].isna().any():
            raise damaged(path, f"a row has no {name}")
    for name in table.select_dtypes(exclude="number").columns.intersection(_NUMBERS):
        try:
            table[name] = table[name].astype(float)
        except ValueError as error:
            raise damaged(path, f"in the column {name}, {error}") from None
    return table.assign(run=os.path.abspath(path.parent) + os.sep + table["run"].astype(str))


def _repeated(table: pd.DataFrame, others: list[pd.DataFrame]) -> Any:
    """Return which rows have the settings and the result of a row in the other tables.

    A run that had not ended when its row was stored is known by its method, task and seed.
    """
    both = pd.concat([*others, table], ignore_index=True)
    start = len(both) - len(table)

    def among_others(columns: Iterable[str]) -> Any:
        groups = both.groupby(list(columns), dropna=False, sort=False).ngroup()
        return groups[start:].isin(groups[:start]).to_numpy()

    same = among_others(both.columns.difference(["run", "trial", "changed"]))
    return same | ((table["status"] == "unfinished").to_numpy() & among_others(_PLACE))


def _led_by(table: pd.DataFrame, first: list[str]) -> pd.DataFrame:
    return table.reindex(columns=[*first, *table.columns.difference(first, sort=False)])
