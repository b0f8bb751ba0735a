"""One run's files as rows of a table."""

from collections.abc import Iterator, Mapping
from typing import Any

from ail.runs.directory import Log
from ail.runs.formats import check_types, damaged
from ail.runs.result import Result
from ail.runs.search import Found
from ail.settings.values import word

Row = dict[str, Any]

RESULT_COLUMNS = [name for name in Result.__annotations__ if name not in ("directory", "versions")]
_KINDS = {"method": str, "env": str, "seed": int, "sources": dict[str, str], "env_kwargs": dict}


def result_row(found: Found, drawn: dict[tuple[int, str], set[str]]) -> Row:
    """Return a run's result and settings. `drawn` remembers the keys that each method draws."""
    directory, plan, planned = found
    row: Row = {"status": "unfinished"}
    if result := directory.read_result():
        row = {name: getattr(result, name) for name in RESULT_COLUMNS}
    if plan and planned and not directory.config_path.exists():
        number, task, seed = planned
        method = plan.trials[number].method
        return row | {"method": method, "env": task, "seed": seed, "trial": number}

    config = directory.read_config()
    if not config or not config.keys() >= {"method", "env", "seed"}:
        raise damaged(directory.config_path)
    check_types(config, _KINDS, directory.config_path)
    settings = settings_row(config)
    if plan and planned:
        row["trial"], trial = planned.trial, plan.trials[planned.trial]
        row["changed"] = " ".join(_column(key, settings) for key in trial.drawn) or "none"
        if (key := (id(plan), trial.method)) not in drawn:
            of_method = (other.drawn for other in plan.trials if other.method == trial.method)
            drawn[key] = set().union(*of_method)
        if plan.definition["design"] != "one_at_a_time":  # where a key not drawn is the preset's
            for name in drawn[key] - trial.drawn.keys():
                settings.pop(column_of(name), None)
    return row | settings


def settings_row(config: Mapping[str, Any]) -> Row:
    """Return nested settings under the names of their columns."""
    return {column_of(key): value for key, value in _flatten(config)}


def column_of(setting: str) -> str:
    """Return a setting's column, which has a prefix if a field of the result has its name."""
    return f"config.{setting}" if setting in RESULT_COLUMNS else setting


def log_rows(found: Found, name: Log) -> list[Row]:
    """Return the rows of one of a run's logs, all of whose values are numbers."""
    rows, path = found.directory.read_log(name), found.directory.path / f"{name}.jsonl"
    for row in rows:
        check_types({"step": None, **row}, dict.fromkeys(row, float | None) | {"step": float}, path)
    return rows


def _column(key: str, settings: Row) -> str:
    """Return the column that holds what a trial drew for `key`."""
    if key.startswith("env_kwargs."):
        return "env_kwargs"
    return f"{key}.name" if f"{key}.name" in settings else column_of(key)


def _flatten(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting under its `--set` key."""
    for name, value in section.items():
        key = f"{prefix}{name}"
        if key == "sources":
            yield key, " ".join(f"{name}@{digest[:8]}" for name, digest in value.items())
        elif key == "env_kwargs":  # one value, so that leaving an argument out shows
            yield key, " ".join(f"{name}={word(given)}" for name, given in value.items()) or "none"
        elif isinstance(value, dict):
            if key == "reward.regularisers":
                yield key, "+".join(map(str, value)) or "none"
            yield from _flatten(value, key + ".")
        else:  # a user's function is a section only if it has settings
            column = key.removesuffix(".name") if key == "reward.function.name" else key
            yield column, value if isinstance(value, str | int | float) else word(value)
