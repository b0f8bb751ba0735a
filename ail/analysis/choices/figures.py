"""Figures of what the choices do."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ail.analysis import style
from ail.analysis.cells import counted, metric_name
from ail.analysis.choices.effects import importance
from ail.analysis.choices.percentiles import choice_table, pair_table, quantile_name
from ail.analysis.choices.sample import Results
from ail.analysis.choices.values import value_effects
from ail.analysis.style import text

_MOST_BARS = 20
_LETTERS_ACROSS = 60


def plot_choice(results: Results, choice: str, metric: str = "average_score") -> Figure:
    """Draw `choice_table`: each value's high percentile above, and its share of the top below."""
    return draw_choice(choice_table(results, choice, metric), metric)


def draw_choice(table: pd.DataFrame, metric: str) -> Figure:
    """Draw a table from `choice_table`."""
    panels, values = list(table["panel"].unique()), list(table["value"].unique())
    quantile, counts = table["quantile"].iloc[0], table["runs"].iloc[: len(values)]
    colours = list(style.PALETTE[: len(values)])
    if table["choice"].iloc[0] == "method":
        colours = [look["color"] for look in style.looks(values).values()]
    elif len(values) > (2 if re.match(r"-?\d", values[0]) else len(colours)):  # ordered, or many
        colours = list(colormaps["viridis"](np.linspace(0, 0.92, len(values))))
    # Margins are fixed, since working them out would take most of a large report's time.
    figure = Figure(figsize=(style.WIDTH, 4.2))
    margins = {"left": 0.11, "right": 0.76, "top": 0.91, "bottom": 0.17, "hspace": 0.12}
    upper, lower = figure.subplots(2, gridspec_kw=margins)
    width = 0.8 / len(values)
    places = np.arange(len(panels))[:, None] - 0.4 + width * (np.arange(len(values)) + 0.5)
    for axes, column in (upper, "level"), (lower, "ratio"):
        axes.bar(places.ravel(), table[column], width * 0.92, color=colours)
        ends = (table[column] + sign * table[f"{column}_error"] for sign in (-1, 1))
        axes.vlines(places.ravel(), *ends, color="#333333", linewidth=1)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.set(xlim=(-0.5, len(panels) - 0.5), xticks=[])
        style.tidy(axes)
    lower.set_ylim(bottom=0)
    lower.axhline(1, color="#333333", linestyle="--", linewidth=0.8)
    is_crowded = len(panels) * min(16, max(map(len, panels))) > _LETTERS_ACROSS
    turned = {"rotation": 25, "ha": "right"} if is_crowded else {}
    lower.set_xticks(range(len(panels)), [text(panel, 16) for panel in panels], **turned)
    upper.set_ylabel(f"{metric_name(metric)},\n{quantile_name(quantile)}", fontsize=9)
    lower.set_ylabel(f"frequency in the\ntop {1 - quantile:.0%}, relative", fontsize=9)
    figure.suptitle(text(table["choice"].iloc[0], 70), x=0.11, ha="left", fontsize=11)
    labels = [f"{text(value, 20)}\n{counted(n)}" for value, n in zip(values, counts, strict=True)]
    handles = [Patch(color=colour) for colour in colours]
    figure.legend(
        handles, labels, loc="upper left", bbox_to_anchor=(0.77, 0.93), frameon=False, fontsize=8
    )
    return figure


def plot_pair(results: Results, pair: Sequence[str], metric: str = "average_score") -> Figure:
    """Draw `pair_table` as a heat map, with the number of runs in each cell."""
    table, (first, second) = pair_table(results, pair, metric), pair
    level, runs = (table.pivot(index=first, columns=second, values=n) for n in ("level", "runs"))
    figure = Figure(figsize=(style.WIDTH, 1.8 + 0.5 * len(level)), layout="constrained")
    axes = figure.subplots()
    mesh = axes.pcolormesh(level.to_numpy(float), cmap="cividis", edgecolors="white")
    for (row, column), value in np.ndenumerate(level.to_numpy(float)):
        if (count := runs.to_numpy(float)[row, column]) > 0:
            known = not np.isnan(value)  # else some task has no run there
            colour = "white" if value < np.mean(mesh.get_clim()) else "black"
            label = f"{f'{value:z.2f}' if known else '–'}\n{counted(int(count))}"
            axes.text(
                column + 0.5, row + 0.5, label, ha="center", va="center", color=colour, size=8
            )
    room = max(8, _LETTERS_ACROSS // len(level.columns))
    axes.set_xticks(
        np.arange(level.shape[1]) + 0.5,
        [text(str(v).replace("_", " ") if len(v) > room else v, room) for v in level.columns],
        size=9,
    )
    axes.set_yticks(np.arange(level.shape[0]) + 0.5, [text(v, 20) for v in level.index], size=9)
    axes.set(xlabel=text(second), ylabel=text(first, 28))
    name = f"{metric_name(metric)},\n{quantile_name(table['quantile'].iloc[0])}"
    figure.colorbar(mesh, label=name)
    return figure


def plot_importance(results: Results, metric: str = "average_score") -> Figure:
    """Draw the first 20 rows of `importance`."""
    table = importance(results, metric).head(_MOST_BARS)
    figure = Figure(figsize=(style.WIDTH, 1.2 + 0.27 * len(table)), layout="constrained")
    axes, places = figure.subplots(), -np.arange(len(table))
    kinds = {"beyond chance": style.PALETTE[0], "could be chance": style.GREY}
    bars = axes.barh(places, table["share"], color=np.where(table["matters"], *kinds.values()))
    axes.bar_label(bars, [counted(count) for count in table["runs"]], padding=3, size=8)
    axes.set_yticks(places, [text(name, 56) for name in table["choice"]])
    axes.set_xlim(0, 1.3 * max([0.01, *table["share"]]))
    axes.set_xlabel(f"share of the variance in {metric_name(metric)}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    style.tidy(axes, "x")
    style.legend(figure, [Patch(color=colour) for colour in kinds.values()], list(kinds))
    return figure


def plot_effects(results: pd.DataFrame, metric: str = "average_score") -> Figure:
    """Draw `value_effects`, with a panel for each task. A point without an interval is left out."""
    table = value_effects(results, metric)
    rows = table[["choice", "value"]].drop_duplicates()
    rows = rows.assign(group=pd.factorize(rows["choice"])[0]).sort_values("group", kind="stable")
    rows["place"] = np.arange(len(rows)) + 1.3 * rows["group"]
    tasks = table["task"].unique()
    last = max([0, *rows["place"]])
    size = max(style.WIDTH, 1.8 + 1.4 * len(tasks)), 1.5 + 0.155 * last
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, max(1, len(tasks)), sharex=True, sharey=True, squeeze=False)[0]
    strong, weak, idle = style.PALETTE[0], style.PALETTE[1], style.GREY
    kinds = {"beyond chance": strong, "beyond chance if taken alone": weak, "could be chance": idle}
    for axes, task in zip(panels, tasks, strict=False):
        shown = table[table["task"] == task].dropna().merge(rows)
        is_off_zero = shown["low"] * shown["high"] > 0
        colours = np.select([shown["clear"], is_off_zero], [strong, weak], idle)
        axes.axvline(0, color="#333333", linewidth=0.8)
        axes.hlines(shown["place"], shown["low"], shown["high"], colors=list(colours))
        axes.scatter(shown["effect"], shown["place"], s=14, c=colours, zorder=3)
        axes.set_title(text(task, 18), fontsize=10)
        axes.xaxis.set_major_locator(MaxNLocator(4, symmetric=True))
        style.tidy(axes, "both")
        axes.tick_params(labelsize=8, left=False)
    first, heads = panels[0], rows.groupby("choice", sort=False)["place"].min() - 1
    first.set_yticks(rows["place"], [text(value, 30) for value in rows["value"]])
    first.set_yticks(heads, [text(choice, 60) for choice in heads.index], minor=True, weight="bold")
    for axes in panels:
        axes.tick_params(which="minor", labelsize=8, left=False)
    first.set_ylim(last + 1, -2)
    title = f"What a value adds to the {metric_name(metric)}, with its 95% interval"
    figure.suptitle(title, fontsize=11)
    style.legend(figure, [Patch(color=colour) for colour in kinds.values()], list(kinds))
    return figure
