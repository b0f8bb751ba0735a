"""Demonstrations in a CSV file: a row a transition, and a column a number or an array."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ail.csv_files import layout
from ail.csv_files.numbers import is_number
from ail.csv_files.read import cell_name, find_fields, read_fields
from ail.csv_files.sheet import Sheet, open_sheet
from ail.demos.formats import flat, marks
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
        if name in marks.MARKS:
            continue
        bad = ~np.isfinite(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)
        bad[final] &= name not in _OF_A_STEP
        if bad.any():
            row, place = divmod(int(bad.argmax()), bad[0].size)
            places = fields[name].places
            where = cell_name(sheet, numbers[row], places[min(place, len(places) - 1)])
            raise UnsoundError(f"{path}, {where}: it is empty, NaN or infinite. Mend the cell.")
    if final.any():
        log.info("%s: %d rows without an action are final observations.", path, final.sum())
        columns = marks.with_successors(columns, final)
        if "is_last" in columns:
            columns["is_last"] = np.r_[final[1:], False][~final]
    return flat.split(marks.as_rows(columns, path), path)


def is_other_table(path: Path, types: Mapping[str, tuple[Any, Any]] | None) -> bool:
    """Whether a CSV file has no observations, or has typed columns that episodes would drop."""
    with open_sheet(path) as sheet:
        typed = list(types or [field.name for field in layout.described(sheet) or []])
        try:
            known = flat.recognise(typed or layout.groups(sheet, numbered=True), path)
        except InputError:
            return True
    return len(known) < len(typed)


def numbered_fields(sheet: Sheet) -> dict[str, layout.Field]:
    """Return the columns and marks in a header that numbers the parts of each, as `obs_0` does."""
    groups: dict[str, list[tuple[layout.Shape, int]]] = {}
    for name, members in layout.groups(sheet, numbered=True).items():
        groups.setdefault(name.lower(), []).extend(members)
    try:
        known = marks.recognise(groups, sheet.path)
    except InputError:
        raise InputError(
            f"{sheet.path} has no columns of observations; it has {', '.join(groups)[:300]}. Name "
            "them obs_0, obs_1 and so on, beside action_0, reward, terminal and timeout."
        ) from None

    def can_mark(places: list[tuple[layout.Shape, int]]) -> bool:
        return len(places) == 1 and (
            not sheet.first or is_number(sheet.first[places[0][1]].strip())
        )

    known = {k: key for k, key in known.items() if k not in marks.MARKS or can_mark(groups[key])}
    marks.note_unused(groups, known.values(), sheet.path)
    return {
        name: layout.joined(sheet, key, groups[key])._replace(dtype=np.dtype(float))
        for name, key in known.items()
    }


def _fields(sheet: Sheet, types: Mapping[str, tuple[Any, Any]] | None) -> dict[str, layout.Field]:
    if types is None and sheet.header and not layout.described(sheet):
        return numbered_fields(sheet)
    by_name = {field.name: field for field in find_fields(sheet, types)}
    known = marks.recognise(by_name, sheet.path)
    marks.note_unused(by_name, known.values(), sheet.path)
    return {name: by_name[key] for name, key in known.items()}


def _final_rows(columns: flat.Columns) -> np.ndarray:
    """Return the rows with an observation and no action, where episodes end with such a row."""
    actions = columns.get("actions")
    if actions is None or "next_observations" in columns or not actions.size:
        return np.zeros(len(columns["observations"]), bool)
    blank = np.asarray(np.isnan(actions).reshape(len(actions), -1).all(axis=1))
    return blank & blank[-1]
