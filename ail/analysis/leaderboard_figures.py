"""A leaderboard's figures, in which an entrant stands out."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from ail.analysis import intervals, style
from ail.analysis.leaderboard import Leaderboard
from ail.analysis.style import Look
from ail.benchmark.sprint import POINTS

_SHARES = np.arange(1, POINTS + 1) / POINTS
_ENTRANTS = ("#000000", "#d55e00", "#ee3377", "#009e73", "#332288", "#e69f00")
_MOST_BANDS = 6


def plot_leaderboard(board: Leaderboard) -> Figure:
    """Draw the entrants' curves, with those of their controls and of the strongest references.

    A task's panel has the median run and the quartiles. The last has the interquartile mean of all.
    """
    looks, ours = _looks(board), {*board.entrants, *board.controls.values()}
    titles = [board.track.tasks[task].label for task in board.tasks]
    titles += ["all tasks (IQM)"] * (len(titles) > 1)
    labels = [_legend_label(board, method) for method in looks]
    figure, grid = style.panel_grid(titles, style.legend_height(labels), height=2.0)
    for axes, task in zip(grid, board.tasks, strict=False):
        steps = _SHARES * board.track.tasks[task].steps
        for method, look in looks.items():
            rows = (board.runs["method"] == method) & (board.runs["env"] == task)
            middle, low, high = np.quantile(board.points[rows], [0.5, 0.25, 0.75], axis=0)
            axes.plot(steps, middle, **look)
            if method in ours or len(looks) <= _MOST_BANDS:
                alpha = 0.3 if method in board.entrants else 0.12
                axes.fill_between(steps, low, high, color=look["color"], alpha=alpha, linewidth=0)
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10], integer=True)
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=ticks)
        axes.set(xlim=(0, 1.03 * steps[-1]), xlabel="steps")
    if len(board.tasks) > 1:
        draw_overall(grid[-1], board)
    figure.supylabel("score, median and quartiles", size=10)
    style.legend(figure, [Line2D([], [], **look) for look in looks.values()], labels)
    return figure


def plot_tracks(boards: Sequence[Leaderboard]) -> Figure:
    """Draw a panel for each track, with the interquartile mean over its tasks."""
    figure, grid = style.panel_grid([board.track.name for board in boards], height=3.9)
    for axes, board in zip(grid, boards, strict=True):
        draw_overall(axes, board)
        axes.sharey(grid[0])
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), frameon=False, fontsize=8)
    grid[0].set_ylim(min(0, grid[0].get_ylim()[0]), 1.05 * max(a.dataLim.ymax for a in grid))
    grid[0].set_ylabel("score, interquartile mean")
    return figure


def draw_overall(axes: Axes, board: Leaderboard) -> None:
    """Draw each method's interquartile mean over all the tasks, point by point."""
    for method, look in _looks(board).items():
        mean = intervals.interquartile_mean(board.points[board.runs["method"] == method], axis=0)
        axes.plot(_SHARES, mean, label=style.text(board.label(method)), **look)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1.03), xticks=[0, 0.5, 1], xlabel="share of the steps")


def plot_ranking(board: Leaderboard) -> Figure:
    """Draw what each method is ranked by, with its interval."""
    table = board.summary().set_index("method").loc[board.listed()]
    figure, (axes,) = style.panel_grid([board.track.title], height=0.3 + 0.22 * len(table))
    looks = _looks(board)
    for place, (method, row) in enumerate(table.iterrows()):
        colour = looks[str(method)]["color"] if method in board.entrants else "#555555"
        axes.hlines(-place, row["low"], row["high"], colour, linewidth=6, alpha=0.35)
        axes.plot(row["iqm"], -place, "o", color=colour)
    names = [style.text(_legend_label(board, method), 44) for method in table.index]
    axes.set_yticks(-np.arange(len(table)), names)
    axes.set(ylim=(0.4 - len(table), 0.6), xlabel="mean score over the curve")
    axes.grid(visible=False, axis="y")
    return figure


def _looks(board: Leaderboard) -> dict[str, Look]:
    """A reference has the same colour in every figure, and an entrant one that is not in use."""
    drawn = board.drawn()
    others = style.looks([*board.track.references, *(m for m in drawn if m not in board.entrants)])
    taken = {others[method]["color"] for method in drawn if method not in board.entrants}
    free = [colour for colour in _ENTRANTS if colour not in taken] or _ENTRANTS
    looks = {}
    for number, method in enumerate(drawn):
        if method in board.entrants:
            look = {"color": free[number % len(free)], "marker": "osD^v"[number % 5]}
            looks[method] = look | {"linewidth": 2.4, "markersize": 4, "zorder": 5}
        else:
            dashes = "--" if method in board.controls.values() else "-"
            looks[method] = others[method] | {
                "linestyle": dashes,
                "linewidth": 1.2,
                "markersize": 2.5,
            }
    return looks


def _legend_label(board: Leaderboard, method: str) -> str:
    is_control = method in board.controls.values() and method not in board.entrants
    return board.label(method) + " (control)" * is_control
