"""Figures that compare methods."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from ail.analysis import methods, scores, style
from ail.analysis.style import metric_name, runs_text, text
from ail.errors import unknown

_AXES = {"step": "steps", "train_seconds": "seconds of training"}
_MARKERS = "osD^vP*X"
_DEMONSTRATIONS = "demos.trajectories"


def plot_means(results: pd.DataFrame, metric: str = "final_score", by: str | None = None) -> Figure:
    """Draw each method's interquartile mean over all tasks, with its interval."""
    table = overall(methods.interquartile_means(results, metric, by))
    panel = " and ".join(table["panel"].unique())
    name = f"{metric_name(metric)} on {panel},\ninterquartile mean and 95% interval"
    return _intervals(table, "method", "iqm", name)[0]


def overall(means: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `interquartile_means` for its widest panel, the best first."""
    widest = scores.ALL if scores.ALL in set(means["panel"]) else means["panel"].iloc[0]
    return means[means["panel"] == widest].sort_values("iqm", ascending=False, kind="stable")


def plot_improvement(
    results: pd.DataFrame, method: str, metric: str = "final_score", by: str | None = None
) -> Figure:
    """Draw the probability that a run of `method` beats one of each other method."""
    table = methods.improvement(results, metric, by, method=method).sort_values("probability")
    name = f"probability that a run is beaten by one of\n{text(method, 44)}"
    figure, axes = _intervals(table, "other", "probability", name)
    axes.axvline(0.5, color=style.GREY, linestyle="--")
    axes.set_xlim(-0.03, 1.03)
    return figure


def plot_profiles(
    results: pd.DataFrame, metric: str = "final_score", by: str | None = None
) -> Figure:
    """Draw the share of runs above each score, for the eight methods with the largest."""
    table = methods.performance_profiles(results, metric, by)
    best = table.groupby("method")["share"].mean().astype(float).nlargest(len(style.PALETTE))
    counts = table.groupby("method")["runs"].first()[best.index]
    figure, (axes,), looks = _lines([""], counts)
    for label, look in looks.items():
        own = table[table["method"] == label]
        _band(
            axes, own["threshold"], own["share"], own["low"], own["high"], look | {"markevery": 7}
        )
    axes.set(xlabel=metric_name(metric), ylabel="share of runs above it", ylim=(-0.02, 1.02))
    return figure


def plot_demonstrations(results: pd.DataFrame, metric: str = "final_score") -> Figure:
    """Draw each method's interquartile mean against the number of demonstrations."""
    tables = [
        methods.interquartile_means(own, metric).assign(count=count)
        for count, own in scores.scored(results, metric).groupby(_DEMONSTRATIONS)
        if count != "none"
    ]
    table = pd.concat(tables).astype({"count": int}).sort_values("count", kind="stable")
    widest = overall(table).groupby("method")
    best = widest["iqm"].mean().nlargest(len(style.PALETTE))
    panels = list(table["panel"].unique())
    figure, grid, looks = _lines(panels, widest["runs"].sum()[best.index])
    for axes, panel in zip(grid, panels, strict=True):
        for label, look in looks.items():
            own = table[(table["method"] == label) & (table["panel"] == panel)]
            _band(axes, own["count"], own["iqm"], own["low"], own["high"], look)
        axes.set(xticks=table["count"].unique(), xlabel="demonstrations")
    grid[0].set_ylabel(f"{metric_name(metric)},\ninterquartile mean")
    return figure


def plot_curves(
    results: pd.DataFrame,
    curves: pd.DataFrame,
    against: str = "step",
    metric: str = "final_score",
    by: str | None = None,
) -> Figure:
    """Draw the median run and the quartiles against `step` or `train_seconds`, for the best eight.

    A diverged run stays in, at the worst of its task, from where it diverged.
    """
    if against not in _AXES:
        raise unknown("axis", against, _AXES)
    runs = methods.labelled(results, metric, by)
    height = "return" if metric == "final_return" else "score"
    best = runs.groupby("label")["score"].mean().nlargest(len(style.PALETTE))
    tasks = sorted(runs["env"].unique())
    figure, grid, looks = _lines(tasks, runs["label"].value_counts()[best.index])
    for axes, task in zip(grid, tasks, strict=True):
        for label, look in looks.items():
            own = runs[(runs["label"] == label) & (runs["env"] == task)].set_index("run")
            rows = curves[curves["run"].isin(own.index)]
            wide = rows.pivot(index="step", columns="run", values=height).reindex(columns=own.index)
            wide = wide.fillna(own.loc[own["status"] == "diverged", "score"].to_dict())
            if len(wide):
                middle, low, high = np.nanquantile(wide.to_numpy(float), [0.5, 0.25, 0.75], axis=1)
                _band(axes, rows.groupby("step")[against].median(), middle, low, high, look)
        axes.set(xlabel=_AXES[against], xlim=(0, None))
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10])
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=ticks)
    grid[0].set_ylabel(f"{height}, median\nand quartiles")
    return figure


def _intervals(table: pd.DataFrame, names: str, values: str, meaning: str) -> tuple[Figure, Axes]:
    labels = [text(name, 44) for name in table[names]]
    lines = max([1, *(label.count("\n") + 1 for label in labels)])
    height = 1.1 + (0.15 + 0.14 * lines) * len(table)
    figure = Figure(figsize=(style.WIDTH, height), layout="constrained")
    axes, places = figure.subplots(), -np.arange(len(table))
    axes.hlines(places, table["low"], table["high"], color=style.PALETTE[4], linewidth=6)
    axes.plot(table[values], places, "o", color=style.PALETTE[0], clip_on=False)
    axes.set_yticks(places, labels)
    axes.set(xlabel=meaning, ylim=(0.4 - max(1, len(table)), 0.6))
    style.tidy(axes, "x")
    counts = axes.secondary_yaxis("right")
    counts.set_ticks(places, [runs_text(count) for count in table["runs"]], size=8)
    counts.tick_params(length=0)
    counts.spines["right"].set_visible(False)
    return figure, axes


def _lines(
    titles: list[str], counts: pd.Series
) -> tuple[Figure, list[Axes], dict[Any, dict[str, Any]]]:
    """Return panels with a legend for the methods in `counts`, and how to draw each."""
    figure, grid = style.panel_grid(titles, extra=0.17 * len(counts))
    looks = {
        label: {"color": colour, "marker": marker, "markersize": 4}
        for label, colour, marker in zip(counts.index, style.PALETTE, _MARKERS, strict=False)
    }
    labels = [f"{label} ({runs_text(count)})" for label, count in counts.items()]
    style.legend(figure, [Line2D([], [], **look) for look in looks.values()], labels)  # type: ignore[arg-type]
    return figure, grid, looks


def _band(axes: Axes, x: Any, middle: Any, low: Any, high: Any, look: dict[str, Any]) -> None:
    x, middle, low, high = (np.asarray(column, float) for column in (x, middle, low, high))
    if len(x) == 1:  # a method that never steps, such as cloning
        axes.vlines(x, low, high, color=look["color"], alpha=0.4, linewidth=4)
    axes.fill_between(x, low, high, color=look["color"], alpha=0.13, linewidth=0)
    axes.plot(x, middle, clip_on=False, **look)
