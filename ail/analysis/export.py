"""Tables as CSV, in which any name stays text."""

from pathlib import Path
from typing import Any

import pandas as pd

from ail.errors import InputError
from ail.files import write_text
from ail.settings.values import plain

_FORMULA = tuple("=+-@\t\r'")
_TEXT_COLUMNS = ["run", "method", "env", "status", "reason", "demos_sha256", "device"]
_TEXT_COLUMNS += ["changed", "tuned_on", "commit"]


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Store a table. Text that a spreadsheet would run as a formula gets a ' before it."""

    def guard(cell: Any) -> Any:
        return "'" + cell if isinstance(cell, str) and cell.startswith(_FORMULA) else cell

    guarded = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        guarded[name] = pd.Series(
            [guard(cell) for cell in table[name].tolist()], table.index, object
        )
    write_text(path, guarded.rename(columns=guard).to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path) -> pd.DataFrame:
    """Return a table that `write_csv` has stored."""
    try:
        text = pd.read_csv(path, dtype=object, keep_default_na=False, na_values=[""])
        text = text.dropna(how="all").reset_index(drop=True)  # a spreadsheet leaves empty rows
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot read {path}: {error}. Write it again with `ail report`."
        ) from None
    if "run" not in text:
        raise InputError(
            f"{path} has no column `run`: its first line must name the columns as `ail report` "
            "did, with commas between them. Put that back, or write it again."
        )

    def value(cell: str, column: str) -> Any:
        if cell.startswith("'") or column in _TEXT_COLUMNS:
            return cell.removeprefix("'")
        return "none" if plain(cell) is None else plain(cell)

    columns = {
        name: text[name].map({cell: value(cell, name) for cell in text[name].dropna().unique()})
        for name in text.columns
    }
    return pd.DataFrame(columns).infer_objects()
