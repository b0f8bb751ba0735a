"""A report's files: one HTML page that needs no other, and each figure and table on its own."""

import base64
import io
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from ail.analysis.cells import Estimate, Heading, cell_text
from ail.analysis.export import write_csv
from ail.analysis.latex import to_latex
from ail.files import replacing, write_text, writing

_MOST_ROWS = 60
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white; max-width: 70rem;
  margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
figure { margin: 1.5rem 0 }
p, ul, figcaption, img { max-width: 50rem }
img { width: 100% }
figcaption { color: #555; font-size: 0.9rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums }
th, td { padding: 0.2rem 0.6rem; text-align: right; white-space: nowrap;
  border-bottom: 1px solid #eee }
th:first-child, td:first-child { text-align: left; white-space: normal; min-width: 11rem;
  overflow-wrap: normal }
table:has(th:empty) :first-child { min-width: 0 }
.caveat { border-left: 4px solid #e69f00; padding-left: 0.7rem }
</style>
"""
# Text stays text in both formats, and nothing in them depends on when they were made.
_DRAWING = {"svg.fonttype": "none", "svg.hashsalt": "ail", "pdf.fonttype": 42}


class Page:
    """Gathers a page's parts, and writes each figure and table as it comes."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._parts, self._names = folder, list[str](), set[str]()
        with writing(folder):
            for kind in ("figures", "tables"):
                (folder / kind).mkdir(parents=True, exist_ok=True)

    def heading(self, words: str) -> None:
        """Start a section."""
        self._parts.append(f"<h2>{escape(words)}</h2>")

    def say(self, words: str) -> None:
        """Add a paragraph."""
        self._parts.append(f"<p>{escape(words)}</p>")

    def figure(self, name: str, figure: Figure, caption: str = "") -> None:
        """Add a figure, and store it as PDF."""
        path, drawn = self._path("figures", name, ".pdf"), io.BytesIO()
        with matplotlib.rc_context(_DRAWING), replacing(path) as file:  # type: ignore[arg-type]
            figure.savefig(file, format="pdf", metadata={"CreationDate": None})
            figure.set_layout_engine("none")
            figure.savefig(drawn, format="svg", metadata={"Date": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()
        self._add(f'<img alt="{escape(name)}" src="{source}">', caption, path.name)

    def table(
        self, name: str, shown: pd.DataFrame, caption: str, exact: pd.DataFrame | None = None
    ) -> None:
        """Add a table, and store it as LaTeX. The CSV holds `exact`, where `shown` is worded."""
        path = self.data(name, shown if exact is None else exact).with_suffix(".tex")
        write_text(path, to_latex(shown))
        rows = [_row("th", shown.columns)]
        rows += [_row("td", cells) for cells in shown.head(_MOST_ROWS).itertuples(index=False)]
        if len(shown) > _MOST_ROWS:
            caption += f" The first {_MOST_ROWS} of {len(shown):,} rows."
        self._add(f'<div class="scroll"><table>{"".join(rows)}</table></div>', caption, path.name)

    def data(self, name: str, table: pd.DataFrame) -> Path:
        """Store a table as CSV, without showing it."""
        write_csv(table, path := self._path("tables", name, ".csv"))
        return path

    def write(self, title: str, findings: list[str], counts: str, caveats: list[str]) -> Path:
        """Store the page, opening with its findings, and return its path."""
        opening = [
            f"<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>",
            f"<ul>{''.join(f'<li>{escape(finding)}</li>' for finding in findings)}</ul>",
            f"<p>{escape(counts)}</p>",
            *(f'<p class="caveat">Take care: {escape(caveat)}</p>' for caveat in caveats),
        ]
        write_text(
            path := self._folder / "report.html", "\n".join([_HEAD, *opening, *self._parts, ""])
        )
        return path

    def _add(self, content: str, caption: str, file: str) -> None:
        note = f"<figcaption>{escape(caption)} <code>{file}</code></figcaption>"
        self._parts.append(f"<figure>{content}{note}</figure>")

    def _path(self, kind: str, name: str, suffix: str) -> Path:
        stem = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:100]
        while f"{kind}/{stem}" in self._names:
            stem += "-2"
        self._names.add(f"{kind}/{stem}")
        return self._folder / kind / (stem + suffix)


def _row(tag: str, cells: Iterable[object]) -> str:
    def element(cell: object) -> str:
        name = "th" if isinstance(cell, Heading) else tag
        text = escape(cell_text(cell))
        if isinstance(cell, Estimate) and cell.best:
            text = f"<b>{text}</b>"
        return f"<{name}>{text}</{name}>"

    return f"<tr>{''.join(map(element, cells))}</tr>"
