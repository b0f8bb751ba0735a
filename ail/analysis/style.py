"""What all figures share."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
"""Okabe and Ito's, which the colour-blind can tell apart."""
GREY = "#999999"
WIDTH = 7.0

Look = dict[str, Any]
"""How a method's line is drawn."""
_PRESETS = {
    "fast": "#0072b2",
    "best": "#d55e00",
    "dac": "#009e73",
    "gail": "#e69f00",
    "airl": "#cc79a7",
    "sqil": "#56b4e9",
    "pwil": "#999933",
    "fairl": "#8c510a",
    "bc": "#000000",
    "constant": GREY,
    "iq_learn": "#882255",
    "ls_iq": "#332288",
    "csil": "#ddcc44",
    "gaifo": "#117733",
}
_OTHERS = ("#ee3377", "#225555", "#88cc22", "#9988ee", "#ee8866", "#aa4499", "#44bb99", "#cc3311")
_MARKERS, _DASHES = "osD^vP*X<>p", ("-", "--", ":", "-.")


def looks(names: Iterable[str]) -> dict[str, Look]:
    """Return a look for each method. A preset always has the same; the rest go by the alphabet."""
    names = list(names)
    others, found = sorted(set(names) - _PRESETS.keys()), {}
    for name in names:
        place = [*_PRESETS, *others].index(name)
        rounds, colour = divmod(max(0, place - len(_PRESETS)), len(_OTHERS))
        found[name] = {
            "color": _PRESETS.get(name, _OTHERS[colour]),
            "marker": _MARKERS[place % len(_MARKERS)],
            "linestyle": _DASHES[rounds % len(_DASHES)],
            "markersize": 4,
        }
    return found


def text(name: Any, width: int = 48) -> str:
    """Return a name wrapped, and so that Matplotlib neither typesets it nor drops it as private."""
    printable = "".join(character if character.isprintable() else " " for character in str(name))
    wrapped = "\n".join(textwrap.wrap(printable, width, max_lines=4, placeholder=" …"))
    return re.sub("^_", " _", wrapped).replace("$", r"\$")


def tidy(axes: Axes, grid: Any = "y") -> None:
    """Take away all but two sides of the frame, and put a faint grid behind the data."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=grid, alpha=0.3)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9)


def panel_grid(titles: Sequence[str], height: float = 2) -> tuple[Figure, list[Axes]]:
    """Return a figure with a titled panel for each title."""
    columns = min(len(titles), 2 if len(titles) == 4 else 3)
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(WIDTH, 0.7 + height * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, 1 + i) for i in range(len(titles))]
    for axes, title in zip(panels, titles, strict=True):
        tidy(axes, "both")
        axes.set_title(text(title, 90 // columns), fontsize=9)
    return figure, panels


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Make room for a legend under the panels, and put it there in as many columns as fit."""
    columns = max(1, 100 // (9 + max(map(len, labels), default=0)))
    figure.set_figheight(figure.get_figheight() + 0.17 * -(-len(labels) // columns))
    names = [text(label, 110) for label in labels]
    figure.legend(
        handles, names, loc="outside lower center", ncols=columns, frameon=False, fontsize=8
    )
