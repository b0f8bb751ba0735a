"""Demonstrations in a CSV file: a row a transition, and a column a number or an array."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ail.csv_files import layout
from ail.csv_files.read import cell_name, find_fields, read_fields
from ail.csv_files.sheet import Sheet, open_sheet
from ail.demos.formats import flat
from ail.demos.formats.guards import check_size
from ail.demos.recording import Recording
from ail.errors import InputError, UnsoundError

log = logging.getLogger(__name__)

_OF_A_STEP = ("actions", "rewards", *flat.FLAGS)


def read_csv(path: Path, types: Mapping[str, tuple[Any, Any]] | None = None) -> Recording:
    """Return the episodes of a table. `types` is as the `columns` of `read_table`."""
    with open_sheet(path) as sheet:
        check_size(path.stat().st_size // 2, path)
        fields = _fields(sheet, types)
        columns, numbers = read_fields(sheet, list(fields.values()), blanks=types is None)
    columns = {name: columns[field.name] for name, field in fields.items()}
    final = _final_rows(columns)
    for name, values in columns.items():
        bad = ~np.isfinite(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)
        bad[final] &= name not in _OF_A_STEP
        if bad.any():
            row, place = divmod(int(bad.argmax()), bad[0].size)
            places = fields[name].places
            where = cell_name(sheet, numbers[row], places[min(place, len(places) - 1)])
            raise UnsoundError(f"{path}, {where}: it is empty, NaN or infinite. Mend the cell.")
    return flat.split(_with_successors(columns, final) if final.any() else columns, path)


def is_other_table(path: Path, types: Mapping[str, tuple[Any, Any]] | None) -> bool:
    """Whether a CSV file has no observations, or has typed columns that episodes would drop."""
    with open_sheet(path) as sheet:
        typed = list(types or [field.name for field in layout.described(sheet) or []])
        try:
            known = flat.recognise(typed or layout.groups(sheet, numbered=True), path)
        except InputError:
            return True
    return len(known) < len(typed)


def _fields(sheet: Sheet, types: Mapping[str, tuple[Any, Any]] | None) -> dict[str, layout.Field]:
    if types is not None or not sheet.header or layout.described(sheet):
        by_name = {field.name: field for field in find_fields(sheet, types)}
        known = flat.recognise(by_name, sheet.path)
        _note_unused(sheet, by_name, known)
        return {name: by_name[own] for name, own in known.items()}
    groups: dict[str, list[tuple[layout.Shape, int]]] = {}
    for name, members in layout.groups(sheet, numbered=True).items():
        groups.setdefault(name.lower(), []).extend(members)
    try:
        known = flat.recognise(groups, sheet.path)
    except InputError:
        raise InputError(
            f"{sheet.path} has no columns of observations; it has {', '.join(groups)[:300]}. Name "
            "them obs_0, obs_1 and so on, beside action_0, reward, terminal and timeout."
        ) from None
    _note_unused(sheet, groups, known)
    return {
        name: layout.joined(sheet, own, groups[own])._replace(dtype=np.dtype(float))
        for name, own in known.items()
    }


def _note_unused(sheet: Sheet, names: Iterable[str], known: dict[str, str]) -> None:
    if unused := [name for name in names if name not in known.values()]:
        log.warning("%s: these columns are not used: %s.", sheet.path, ", ".join(unused)[:300])


def _final_rows(columns: flat.Columns) -> np.ndarray:
    """Return the rows with an observation and no action, where episodes end with such a row."""
    actions = columns.get("actions")
    if actions is None or "next_observations" in columns or not actions.size:
        return np.zeros(len(columns["observations"]), bool)
    blank = np.asarray(np.isnan(actions).reshape(len(actions), -1).all(axis=1))
    return blank & blank[-1]


def _with_successors(columns: flat.Columns, final: np.ndarray) -> flat.Columns:
    """Fold each episode's final row into the transition before it."""
    steps = np.flatnonzero(~final)
    folded = {name: values[steps] for name, values in columns.items()}
    folded["next_observations"] = columns["observations"][steps + 1]
    for name in columns.keys() & {"terminals", "timeouts", "dones"}:
        later = np.nan_to_num(columns[name][steps + 1]).reshape(-1) * final[steps + 1]
        folded[name] = np.maximum(folded[name].reshape(-1), later)
    return folded
