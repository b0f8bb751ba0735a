"""Tables as CSV and LaTeX, in which any name stays text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from ail.errors import InputError
from ail.files import write_text
from ail.settings.values import plain, word

_FORMULA = tuple("=+-@\t\r'")
_TEXT_COLUMNS = ["run", "method", "env", "status", "reason", "demos_sha256", "device"]
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the end of a row, LaTeX would take it for an argument
    "*": "{*}",
    "–": "--",
    "\n": " ",
}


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
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot read {path}: {error}. Write it again with `ail report`."
        ) from None
    if "run" not in text:
        raise InputError(f"{path} has no column `run`. Write it again with `ail report`.")

    def value(cell: str, column: str) -> Any:
        if cell.startswith("'") or column in _TEXT_COLUMNS:
            return cell.removeprefix("'")
        return "none" if plain(cell) is None else plain(cell)

    columns = {
        name: text[name].map({cell: value(cell, name) for cell in text[name].dropna().unique()})
        for name in text.columns
    }
    return pd.DataFrame(columns).infer_objects()


def cell_text(cell: Any) -> str:
    """Return a cell as people read it."""
    if pd.isna(cell):
        return "–"
    return f"{cell:z.2f}" if isinstance(cell, float) else word(cell)


def to_latex(table: pd.DataFrame) -> str:
    """Return a `tabular` for the booktabs package."""

    def row(cells: Any) -> str:
        texts = (
            re.sub(".", lambda m: _LATEX.get(m[0], m[0]), cell_text(c), flags=re.S) for c in cells
        )
        return " & ".join(texts) + r" \\"

    alignment = "l" + "r" * (len(table.columns) - 1)
    body = map(row, table.itertuples(index=False))
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        row(table.columns),
        r"\midrule",
        *body,
    ]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
