"""What all figures share."""

import re
import textwrap
import zlib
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
    "drail": "#aa3377",
    "plain": "#6699cc",
    "amp": "#994455",
    "steer": "#004488",
    "steer+drail": "#cc6677",
    "steer+pwil": "#997700",
    "steer+constant": "#777777",
    "flow": "#44aa99",
    "nearest": "#663333",
}
_OTHERS = ("#ee3377", "#cc3311", "#44bb99", "#aa4499", "#225555", "#ee8866", "#88cc22", "#9988ee")
_COLOURS = (*_PRESETS.values(), *_OTHERS)
_MARKERS, _DASHES = "osD^vP*X<>p", ("-", "--", ":", "-.")


def looks(names: Iterable[str]) -> dict[str, Look]:
    """Return a look of its own for each method, which depends on its name and not on its rank.

    A preset in `_PRESETS` always has the same. Any other name picks its colour by a hash, and
    moves on to the next only if a name before it in the alphabet has taken that one.
    """
    names, presets = list(dict.fromkeys(names)), list(_PRESETS)
    places: dict[int, str] = {}
    for name in sorted(names, key=lambda name: (name.lower() not in _PRESETS, name)):
        start = zlib.crc32(name.encode(errors="replace"))
        wanted = [presets.index(name.lower())] if name.lower() in _PRESETS else []
        wanted += [len(presets) + (start + i) % len(_OTHERS) for i in range(len(_OTHERS))]
        places[next(place for place in [*wanted, *range(len(names))] if place not in places)] = name
    found = {
        name: {
            "color": _COLOURS[place % len(_COLOURS)],
            "marker": _MARKERS[place % len(_MARKERS)],
            "linestyle": _DASHES[place // len(_COLOURS) % len(_DASHES)],
            "markersize": 4,
        }
        for place, name in places.items()
    }
    return {name: found[name] for name in names}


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


def panel_grid(
    titles: Sequence[str], extra: float = 0, columns: int | None = None, height: float = 2.3
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a titled panel for each title, and `extra` inches for a legend."""
    columns = columns or min(len(titles), 2 if len(titles) == 4 else 3)
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(WIDTH, 0.6 + height * rows + extra), layout="constrained")
    panels = [figure.add_subplot(rows, columns, 1 + i) for i in range(len(titles))]
    for axes, title in zip(panels, titles, strict=True):
        tidy(axes, "both")
        axes.set_title(text(title, 70 // columns), fontsize=10)
    return figure, panels


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Put a legend under the panels, in as many columns as fit."""
    wrapped = [text(label, 100) for label in labels]
    figure.legend(
        handles,
        wrapped,
        loc="outside lower center",
        ncols=_legend_columns(labels),
        frameon=False,
        fontsize=8,
    )


def legend_height(labels: Sequence[str]) -> float:
    """Return the inches that `legend` takes."""
    return 0.17 * -(-len(labels) // _legend_columns(labels))


def _legend_columns(labels: Sequence[str]) -> int:
    return max(1, 100 // (9 + max(map(len, labels), default=0)))
