"""Demonstrations in a CSV file: a row a transition, and a column a number or an array."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ail.csv_files import layout
from ail.csv_files.cells import is_packed, is_value
from ail.csv_files.read import cell_name, read_fields
from ail.csv_files.sheet import open_sheet
from ail.demos.formats import marks, names
from ail.demos.formats.guards import check_size
from ail.demos.recording import Recording
from ail.errors import UnsoundError

_OF_A_STEP = ("actions", "rewards", *names.FLAGS)


def read_csv(path: Path, types: Mapping[str, tuple[Any, Any]] | None = None) -> Recording:
    """Return the episodes of a table. `types` is as the `columns` of `read_table`."""
    check_size(path.stat().st_size // 2 if path.is_file() else 0, path)
    with open_sheet(path) as sheet:
        if types is None and sheet.header and not layout.described(sheet):
            fields = numbered_fields(sheet.header, sheet.first, path)
        else:
            by_name = {field.name: field for field in layout.find_fields(sheet, types)}
            fields = {name: by_name[key] for name, key in names.pick(by_name, path).items()}
        columns, numbers = read_fields(sheet, list(fields.values()), blanks=types is None)
    columns = {name: columns[field.name] for name, field in fields.items()}
    final = _final_rows(columns)
    for name, values in columns.items():
        bad = ~np.isfinite(values)
        bad[final] &= name not in _OF_A_STEP
        if bad.any() and name not in names.MARKS:
            places = fields[name].places
            where = cell_name(
                sheet, numbers, places, int(bad.argmax()) * len(places) // bad[0].size
            )
            raise UnsoundError(f"{path}, {where}: it is empty, NaN or infinite. Mend the cell.")
    if final.any():
        columns = marks.with_successors(columns, final)
        if "is_last" in columns:
            columns["is_last"] = np.r_[final[1:], False][~final]
    return marks.read_rows(columns, path)


def is_other_table(path: Path, types: Mapping[str, tuple[Any, Any]] | None) -> bool:
    """Whether a CSV file has no observations, or has typed columns that episodes would drop."""
    with open_sheet(path) as sheet:
        typed = list(types or [field.name for field in layout.described(sheet) or []])
    known = names.spelt(typed or layout.groups(sheet.header, numbered=True))
    return "observations" not in known or len(known) < len(typed)


def numbered_fields(header: list[str], first: list[str], source: Path) -> dict[str, layout.Field]:
    """Return the columns and marks in a header that numbers the parts of each, as `obs_0` does."""
    groups: layout.Groups = {}
    for name, members in layout.groups(header, numbered=True).items():
        groups.setdefault(name.lower(), []).extend(members)

    def can_mark(key: str) -> bool:
        cell = first[groups[key][0][1]] if first else "0"
        return len(groups[key]) == 1 and is_value(cell) and not is_packed(cell)

    known = names.recognise(groups, source)
    known = {name: key for name, key in known.items() if name in names.COLUMNS or can_mark(key)}
    names.note_unused(groups, known.values(), source)
    return {
        name: layout.joined(source, key, groups[key])._replace(dtype=np.dtype(float))
        for name, key in known.items()
    }


def _final_rows(columns: dict[str, np.ndarray]) -> np.ndarray:
    """Return the rows with an observation and no action, where episodes end with such a row."""
    actions = columns.get("actions")
    if actions is None or "next_observations" in columns or not actions.size:
        return np.zeros(len(columns["observations"]), bool)
    blank = np.asarray(np.isnan(actions).reshape(len(actions), -1).all(axis=1))
    return blank & blank[-1]
