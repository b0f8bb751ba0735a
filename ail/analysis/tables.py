"""Runs as tidy tables: a row a run, and a row an evaluation."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ail.analysis.export import read_csv
from ail.errors import InputError
from ail.runs.formats import damaged
from ail.runs.result import Result
from ail.runs.search import Found, find_runs
from ail.settings.values import word

log = logging.getLogger(__name__)

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Row = dict[str, Any]

RESULT_COLUMNS = [name for name in Result.__annotations__ if name not in ("directory", "versions")]
RUN_COLUMNS = ["run", "method", "env", "seed", "trial", *RESULT_COLUMNS]
"""The columns that are not settings. `config.steps` and `config.device` are the settings."""
CURVE_COLUMNS = ["run", "step", "return", "length", "score", "train_seconds"]
RUNS_FILE, CURVES_FILE = "runs.csv", "curves.csv"


def load_results(paths: Paths) -> pd.DataFrame:
    """Return a row for each run under `paths`, with its result and every setting.

    A path is a run, a sweep, a folder of those, or a folder with a report's `runs.csv`. A run with
    no result has the status `unfinished`. A setting is missing where the run has no use for it,
    and the text `none` where that is its value. A damaged run is named in a warning and skipped.
    """
    drawn: dict[tuple[int, str], set[str]] = {}
    table = _load(paths, RUNS_FILE, lambda found: [_result_row(found, drawn)])
    return table.reindex(columns=[*RUN_COLUMNS, *table.columns.difference(RUN_COLUMNS, sort=False)])


def load_curves(paths: Paths) -> pd.DataFrame:
    """Return a row for each evaluation. Its `run` is that of `load_results`."""
    table = _load(paths, CURVES_FILE, _curve_rows).reindex(columns=CURVE_COLUMNS)
    return table.astype(dict.fromkeys(CURVE_COLUMNS[1:], float))


def listed(paths: Paths) -> list[Path]:
    """Return one path or several as a list."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise InputError("no folder is given. Give a run, a sweep or a folder of them.")
    return [Path(path).expanduser() for path in given]


def _load(paths: Paths, stored: str, rows_of: Callable[[Found], list[Row]]) -> pd.DataFrame:
    seen: set[str] = set()
    tables = []
    for path in listed(paths):
        if not path.is_dir():
            raise InputError(f"{path} is not a folder. Give a run, a sweep or a folder of them.")
        runs = list(find_runs(path))
        if not runs and (path / RUNS_FILE).exists():
            table = read_csv(path / stored) if (path / stored).exists() else pd.DataFrame()
            tables.append(table.assign(run=os.path.abspath(path) + os.sep + table.get("run", "")))
        elif not runs:
            raise InputError(f"there are no runs under {path}. Check the path.")
        else:
            tables.append(pd.DataFrame(_rows(runs, rows_of, seen)))
    return pd.concat(tables, ignore_index=True)


def _rows(
    runs: list[Found], rows_of: Callable[[Found], list[Row]], seen: set[str]
) -> Iterator[Row]:
    for found in runs:
        path = found.directory.path
        if (real := os.path.realpath(path)) in seen:
            continue
        seen.add(real)
        try:
            yield from [{"run": os.path.abspath(path), **row} for row in rows_of(found)]
        except InputError as error:
            log.warning("%s is skipped: %s", path, error)


def _result_row(found: Found, drawn: dict[tuple[int, str], set[str]]) -> Row:
    directory, plan, planned = found
    row: Row = {"status": "unfinished"}
    if result := directory.read_result():
        row = {name: getattr(result, name) for name in RESULT_COLUMNS}
    if plan and planned and not directory.config_path.exists():
        method = plan.trials[planned.trial].method
        return row | {
            "method": method,
            "env": planned.task,
            "seed": planned.seed,
            "trial": planned.trial,
        }

    config = directory.read_config()
    if not config or not config.keys() >= {"method", "env", "seed"}:
        raise damaged(directory.config_path)
    settings = dict(_flatten(config))
    if plan and planned:
        row["trial"], trial = planned.trial, plan.trials[planned.trial]
        if (key := (id(plan), trial.method)) not in drawn:
            own = (other.drawn for other in plan.trials if other.method == trial.method)
            drawn[key] = set().union(*own)
        if plan.definition["design"] != "one_at_a_time":  # where a key not drawn is the preset's
            for name in drawn[key] - trial.drawn.keys():
                settings.pop(name, None)
    return row | {f"config.{k}" if k in RESULT_COLUMNS else k: v for k, v in settings.items()}


def _flatten(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting under its `--set` key."""
    for name, value in section.items():
        key = f"{prefix}{name}"
        if key == "sources":
            yield key, " ".join(f"{name}@{digest[:8]}" for name, digest in value.items())
        elif key == "env_kwargs":  # one value, so that leaving an argument out shows
            yield key, " ".join(f"{name}={word(own)}" for name, own in value.items()) or "none"
        elif isinstance(value, dict):
            if key == "reward.regularisers":
                yield key, "+".join(value) or "none"
            yield from _flatten(value, key + ".")
        else:  # a user's function is a section only if it has settings
            own = key.removesuffix(".name") if key == "reward.function.name" else key
            yield own, word(value) if value is None or isinstance(value, list) else value


def _curve_rows(found: Found) -> list[Row]:
    return found.directory.read_log("evaluations")
