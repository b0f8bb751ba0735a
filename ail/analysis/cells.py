"""Figures, their spreads and counts, as people read them."""

from typing import Any

import pandas as pd

from ail.settings.values import word

INTERVAL, RANGE = "95% interval", "range"
"""What the two ends around a figure can be."""


def spread(low: float, high: float, kind: str | None, digits: int = 2) -> str:
    """Word the ends around a figure, in a way that shows their kind."""
    ends = f"{low:z.{digits}f}", f"{high:z.{digits}f}"
    return {INTERVAL: "[{}, {}]", RANGE: "({} to {})"}.get(kind or "", "").format(*ends)


def counted(count: float, thing: str = "run") -> str:
    """Word how many there are of something."""
    return f"{count:,.10g} {thing}{'' if count == 1 else 's'}"


def metric_name(metric: str) -> str:
    """Word a metric."""
    return metric.replace("_", " ")


class Estimate(str):
    """A figure with its spread. It is text, and also keeps its parts for a layout to stack."""

    value: str
    spread: str
    best: bool

    @staticmethod
    def of(text: str, value: str, spread: str, *, best: bool) -> "Estimate":
        """Return the cell that reads as `text`."""
        cell = Estimate(text)
        cell.value, cell.spread, cell.best = value, spread, best
        return cell


class Heading(str):
    """The first cell of a row that only heads the rows after it."""


def cell_text(cell: Any) -> str:
    """Return a cell as people read it."""
    if pd.isna(cell):
        return "–"
    return f"{cell:z.2f}" if isinstance(cell, float) else word(cell)
