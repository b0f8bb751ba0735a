"""Figures that compare methods. Each number of demonstrations has its own panels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from ail.analysis import labels, methods, scores, style
from ail.analysis.cells import INTERVAL, RANGE, metric_name
from ail.analysis.style import Look, text
from ail.errors import InputError, unknown

_AXES = {"step": "steps", "train_seconds": "seconds"}
_MOST_BANDS = 10  # any more would hide the lines


def plot_means(results: pd.DataFrame, metric: str = "final_score", by: str | None = None) -> Figure:
    """Draw each method's interquartile mean over all tasks, with its interval."""
    return draw_means(methods.interquartile_means(results, metric, by))


def draw_means(means: pd.DataFrame) -> Figure:
    """Draw a table from `interquartile_means`."""
    ranked, looks = methods.overall(means), _looks(means)
    lacking = means[~means["method"].isin(ranked["method"])].drop_duplicates("method")
    table = pd.concat([ranked, lacking[["name", "demonstrations"]]])
    order = table.groupby("name")["iqm"].mean().sort_values(ascending=False).index
    figure, _ = _intervals(table, "iqm", {name: looks[name] for name in order})
    meaning = f"{metric_name(means['metric'].iloc[0])} on {ranked['panel'].iloc[0]}"
    figure.supxlabel(f"{text(meaning, 70)},\ninterquartile mean{_spread(table)}", fontsize=10)
    return figure


def plot_improvement(
    results: pd.DataFrame, method: str, metric: str = "final_score", by: str | None = None
) -> Figure:
    """Draw the probability that a run of `method` beats one of each other method.

    A method's short name compares it with those that had as many demonstrations, and the label of
    one configuration compares that with all others.
    """
    runs = methods.labelled(results, metric, by)
    known = runs.drop_duplicates("label").set_index("label")[["name", "demonstrations"]]
    tables = [
        methods.compare(group, group["label"][group["name"] == method].iloc[0])
        for _, group in labels.by_demonstrations(runs)
        if method in set(group["name"])
    ]
    table = pd.concat(tables or [methods.compare(runs, method)]).join(known, on="other")
    order, looks = table.groupby("name")["probability"].mean().sort_values().index, _looks(runs)
    figure, grid = _intervals(table, "probability", {name: looks[name] for name in order})
    for axes in grid:
        axes.axvline(0.5, color=style.GREY, linestyle="--")
        axes.set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1])
    figure.supxlabel(f"probability that a run is beaten by one of\n{text(method, 70)}", fontsize=10)
    return figure


def plot_profiles(
    results: pd.DataFrame, metric: str = "final_score", by: str | None = None
) -> Figure:
    """Draw the share of each method's runs above each score."""
    table = methods.performance_profiles(results, metric, by)
    groups, looks = dict(labels.by_demonstrations(table)), _looks(table)
    figure, grid = _lines(list(groups), looks)
    for axes, group in zip(grid, groups.values(), strict=True):
        for (_, name), rows in group.groupby(["method", "name"]):
            band = [rows["low"], rows["high"]] * (len(looks) <= _MOST_BANDS)
            _line(axes, rows["threshold"], [rows["share"], *band], looks[name] | {"markevery": 7})
        axes.set(xlabel=metric_name(metric), ylim=(-0.02, 1.02))
    spread = _spread(table) * (len(looks) <= _MOST_BANDS)
    grid[0].set_ylabel("share of runs above it" + spread.replace(" and ", ",\nwith ", 1))
    return figure


def plot_demonstrations(results: pd.DataFrame, metric: str = "final_score") -> Figure:
    """Draw each method's interquartile mean against the number of demonstrations."""
    runs = methods.labelled(results, metric)
    counts = pd.to_numeric(runs[labels.DEMONSTRATIONS], errors="coerce")
    tables = [
        methods.summarise(group.assign(demonstrations=count), metric)
        for count, group in runs.groupby(counts)
    ]
    return draw_demonstrations(pd.concat(tables))


def draw_demonstrations(means: pd.DataFrame) -> Figure:
    """Draw a table from `interquartile_means` in which the number of demonstrations varies."""
    looks, table = _looks(means), means.dropna(subset="demonstrations")
    panels = list(table.sort_values(["tasks", "panel"])["panel"].unique())
    figure, grid = _lines(panels, looks)
    for axes, panel in zip(grid, panels, strict=True):
        for name, rows in table[table["panel"] == panel].groupby("name"):
            rows = rows.sort_values("demonstrations")
            band = [rows["low"], rows["high"]] * (len(looks) <= _MOST_BANDS)
            _line(axes, rows["demonstrations"], [rows["iqm"], *band], looks[name])
        axes.set(xticks=table["demonstrations"].unique(), xlabel="demonstrations")
    grid[0].set_ylabel(f"{metric_name(means['metric'].iloc[0])},\ninterquartile mean")
    return figure


def plot_curves(
    results: pd.DataFrame,
    curves: pd.DataFrame,
    against: str = "step",
    metric: str = "final_score",
    by: str | None = None,
) -> Figure:
    """Draw the median run and the quartiles against `step` or `train_seconds`.

    A diverged run counts as a random policy from where it diverged. A method that never steps the
    environment, such as behaviour cloning, is a horizontal line.
    """
    if against not in _AXES:
        raise unknown("axis", against, _AXES)
    height = {"final_return": "return", **scores.SUCCESSES}.get(metric, "score")
    if height not in curves:
        raise InputError(f"these curves have no {height}. Choose another metric.")

    def draw(axes: Axes, runs: pd.DataFrame, look: Look, quantiles: list[float]) -> None:
        if height != "return":  # or a wobble of a hundredth would fill the panel
            axes.update_datalim([(0, 0), (0, 1)], updatex=False)
        rows = curves[curves["run"].isin(runs["run"])]
        wide = _by_step(rows, height).reindex(columns=runs["run"])
        diverged = runs[runs["status"] == "diverged"].set_index("run")["score"]
        heights = wide.fillna(diverged.to_dict()).quantile(quantiles, axis=1).to_numpy()
        if list(wide.index) == [0]:
            axes.axhline(heights[0, 0], color=look["color"], linestyle=look["linestyle"])
            axes.axhspan(heights.min(), heights.max(), color=look["color"], alpha=0.08, linewidth=0)
        elif len(wide):  # an empty line that is not clipped would wreck the layout
            _line(axes, rows.groupby("step")[against].median()[wide.index], list(heights), look)

    runs = methods.labelled(results, metric, by)
    return _over_training(runs, draw, _AXES[against], metric_name(height), _looks(runs))


def plot_metric(
    results: pd.DataFrame, metrics: pd.DataFrame, name: str, by: str | None = None
) -> Figure:
    """Draw a column of `load_metrics` against steps: the median run and the quartiles.

    A run counts for as long as it logged the metric, whether it has ended or not.
    """
    if metrics.empty:
        raise InputError("these runs have no metrics. Load them from the runs' own directories.")
    if name not in (names := metrics.columns.difference(["run", "step"])):
        raise unknown("training metric", name, names)
    metrics, named = metrics.dropna(subset=name), labels.add_to(results, by)
    if (logged := named[named["run"].isin(metrics["run"])]).empty:
        raise InputError(f"none of these runs has logged {name}. Choose another metric.")

    def draw(axes: Axes, runs: pd.DataFrame, look: Look, quantiles: list[float]) -> None:
        wide = _by_step(metrics[metrics["run"].isin(runs["run"])], name)
        heights = wide.quantile(quantiles, axis=1).to_numpy()
        _line(axes, wide.index, list(heights), look | {"markevery": max(1, len(wide) // 8)})

    looks = _looks(named)  # of all the methods, so that each has the colour that it has elsewhere
    return _over_training(logged, draw, "steps", name, {n: looks[n] for n in logged["name"]})


def _over_training(
    runs: pd.DataFrame,
    draw: Callable[[Axes, pd.DataFrame, Look, list[float]], None],
    along: str,
    height: str,
    looks: dict[str, Look],
) -> Figure:
    """Return a panel for each task and number of demonstrations, with each method drawn in it."""
    groups, tasks = dict(labels.by_demonstrations(runs)), sorted(runs["env"].unique())
    panels = [(title, task) for title in groups for task in tasks]
    in_rows = len(groups) > 1 and 1 < len(tasks) <= 5  # a row for each number of demonstrations
    titles = [task if in_rows or not title else f"{task}, {title}" for title, task in panels]
    figure, grid = _lines(titles, looks, len(tasks) if in_rows else None)
    quantiles = [0.5, 0.25, 0.75] if len(looks) <= _MOST_BANDS else [0.5]
    for axes, (title, task) in zip(grid, panels, strict=True):
        axes.sharey(grid[tasks.index(task)])
        if in_rows and task == tasks[0]:
            axes.set_ylabel(title, fontsize=9)
        group = groups[title]
        for (_, name), rows in group[group["env"] == task].groupby(["label", "name"]):
            draw(axes, rows, looks[name] | {"markersize": 2.5 if in_rows else 4}, quantiles)
        ticks = MaxNLocator(3 if in_rows else 4, steps=[1, 2, 5, 10], integer=True)
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=ticks)
        axes.set(xlim=(0, max(1, 1.04 * axes.dataLim.x1)), xlabel=along)
    summary = ", median" + " and quartiles" * (len(quantiles) > 1)
    is_summary = runs.duplicated(["label", "env", "name"]).any()
    figure.supylabel(text(height) + summary * bool(is_summary), size=10)
    return figure


def _by_step(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.groupby(["step", "run"])[column].last().unstack("run")


def _looks(table: pd.DataFrame) -> dict[str, Look]:
    """Return the look of each name. A method keeps its own where all its trials are pooled."""
    plain = {name: name.removesuffix(labels.POOLED) for name in table["name"].unique()}
    looks = style.looks(plain.values())
    return {name: looks[method] for name, method in plain.items()}


def _spread(table: pd.DataFrame) -> str:
    """Word what the ends around a table's figures are."""
    kinds = set(table["interval"].dropna())
    if len(kinds) > 1:
        return f" and {INTERVAL} ({RANGE} for few runs)"
    return "".join(f" and {kind}" for kind in kinds)


def _intervals(
    table: pd.DataFrame, values: str, looks: dict[str, Look]
) -> tuple[Figure, list[Axes]]:
    """Return panels with a row for each of `looks`, which says so where it has no value."""
    groups = dict(labels.by_demonstrations(table)) or {"": table}
    names, places = [text(name, 44) for name in looks], {name: -i for i, name in enumerate(looks)}
    lines = max([1, *(name.count("\n") + 1 for name in names)])
    height = 0.5 + (0.12 + 0.14 * lines) * len(names)
    figure, grid = style.panel_grid(list(groups), height=height)
    for axes, group in zip(grid, groups.values(), strict=True):
        for row in group.to_dict("records"):
            place, look = places[row["name"]], {**looks[row["name"]], "markersize": 6}
            if pd.isna(row[values]):
                along = axes.get_yaxis_transform()
                axes.text(0.02, place, "lacks a task", transform=along, va="center", size=8)
                continue
            axes.hlines(place, row["low"], row["high"], look["color"], linewidth=6, alpha=0.35)
            axes.plot(row[values], place, clip_on=False, **look)
        is_first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        axes.set_yticks(list(places.values()), names if is_first else [""] * len(names))
        axes.set_ylim(0.4 - max(1, len(names)), 0.6)
        axes.grid(visible=False, axis="y")
        if axes is not grid[0]:
            axes.sharex(grid[0])
    grid[0].autoscale(axis="x")
    return figure, grid


def _lines(
    titles: list[str], looks: dict[str, Look], columns: int | None = None
) -> tuple[Figure, list[Axes]]:
    """Return panels with a legend of `looks`."""
    names = list(looks)
    height = 1.9 if (columns or 0) > 3 else 2.3
    figure, grid = style.panel_grid(titles, style.legend_height(names), columns, height)
    style.legend(figure, [Line2D([], [], **look) for look in looks.values()], names)
    return figure, grid


def _line(axes: Axes, x: Any, heights: list[Any], look: Look) -> None:
    """Draw the first of `heights`, and a band between the other two if they are given."""
    x, middle, *band = (np.asarray(column, float) for column in (x, *heights))
    if band and len(x) == 1:
        axes.vlines(x, band[0], band[1], color=look["color"], alpha=0.4, linewidth=4)
    elif band:
        axes.fill_between(x, band[0], band[1], color=look["color"], alpha=0.13, linewidth=0)
    axes.plot(x, middle, clip_on=False, **look)
