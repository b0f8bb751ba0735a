"""What all figures share."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
"""Okabe and Ito's, which the colour-blind can tell apart."""
GREY = "#999999"
WIDTH = 7.0


def colours(count: int, *, ordered: bool = False) -> list[Any]:
    """Return distinct colours: along a scale where the things have an order, or are many."""
    if count > len(PALETTE) or (ordered and count > 2):
        return list(colormaps["viridis"](np.linspace(0, 0.92, count)))
    return list(PALETTE[:count])


def text(name: Any, width: int = 48) -> str:
    """Return a name wrapped, and so that Matplotlib neither typesets it nor drops it as private."""
    wrapped = "\n".join(textwrap.wrap(str(name), width, max_lines=4, placeholder=" …"))
    return re.sub("^_", " _", wrapped).replace("$", r"\$")


def metric_name(metric: str) -> str:
    """Word a metric."""
    return metric.replace("_", " ")


def tidy(axes: Axes, grid: Any = "y") -> None:
    """Take away all but two sides of the frame, and put a faint grid behind the data."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=grid, alpha=0.3)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9)


def panel_grid(titles: Sequence[str], extra: float = 0) -> tuple[Figure, list[Axes]]:
    """Return a figure with a titled panel for each title, and `extra` inches for a legend."""
    columns = min(len(titles), 2 if len(titles) == 4 else 3)
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(WIDTH, 0.6 + 2.3 * rows + extra), layout="constrained")
    panels = [figure.add_subplot(rows, columns, 1 + i) for i in range(len(titles))]
    for axes, title in zip(panels, titles, strict=True):
        tidy(axes, "both")
        axes.set_title(text(title, 70 // columns), fontsize=10)
    return figure, panels


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Put a legend under the panels, in as many columns as fit."""
    columns = max(1, 84 // (8 + max(map(len, labels), default=0)))
    wrapped = [text(label, 100) for label in labels]
    figure.legend(
        handles, wrapped, loc="outside lower center", ncols=columns, frameon=False, fontsize=8
    )


def runs_text(count: int) -> str:
    """Word how many runs stand behind something."""
    return f"{count:,} run{'' if count == 1 else 's'}"
