"""A leaderboard as people read it: a table, a verdict, a figure, and a page with them all."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ail.analysis import findings, method_figures
from ail.analysis.cells import INTERVAL, RANGE, spread
from ail.analysis.leaderboard import Leaderboard
from ail.analysis.page import Page
from ail.analysis.paper import paper_table
from ail.errors import without_notices
from ail.files import writing

_FILES = [
    "report.html",
    *(f"tables/{name}.csv" for name in ("standings", "scores", "improvement")),
    *(f"tables/{name}.tex" for name in ("standings", "scores")),
    *(f"figures/{name}.pdf" for name in ("means", "improvement", "curves")),
]


def standings(board: Leaderboard) -> pd.DataFrame:
    """Return a row for each method, the best first, with every cell as text."""
    chances = board.improvement().set_index("other") if board.entrant else None
    rows = []
    for row in board.summary().to_dict("records"):
        method = row["method"]
        cells = {"": str(row["rank"]), "Method": method, "IQM": _estimate(row, "iqm")}
        if chances is not None:
            beaten = method != board.entrant and _estimate(chances.loc[method], "probability")
            cells["P(yours is better)"] = beaten or ""
        cells |= {task: f"{row[task]:z.2f}" for task in board.tasks}
        rows.append(cells | {"Seeds": str(row["seeds"])})
    return pd.DataFrame(rows)


def key(board: Leaderboard) -> str:
    """Say what the cells of `standings` are."""
    kinds = set(board.summary()["interval"])
    said = ["IQM is the interquartile mean of the final scores, as is each task's figure."]
    said += ["Brackets hold a 95% interval."] * (INTERVAL in kinds or bool(board.entrant))
    said += ["Parentheses hold only a range: the runs are too few or too alike."] * (RANGE in kinds)
    return " ".join(said)


def in_words(board: Leaderboard) -> str:
    """Return the standings as lines of text, with their title and notes."""
    table = standings(board).to_string(index=False)
    return "\n".join([board.track.title, table, key(board), *board.notes()])


def verdict(board: Leaderboard) -> str:
    """Say where the entrant stands."""
    overall = board.summary().set_index("method")
    ours, track = overall.loc[board.entrant], board.track
    seeds = sorted({*board.runs["seed"][board.runs["method"] == board.entrant]})
    whole = len(board.tasks) == len(track.tasks) and seeds == track.seeds
    where = f"on {track.benchmark}'s {track.name} track" if whole else "on these runs"
    return (
        f"{board.entrant} is number {ours['rank']} of {len(overall)} {where}, with an "
        f"interquartile mean of {_estimate(ours, 'iqm')}."
    )


def plot_leaderboard(board: Leaderboard) -> Figure:
    """Draw every method's learning curves. Times would not compare, being of several machines."""
    with without_notices():
        return method_figures.plot_curves(board.runs, board.curves, by="method")


def write_comparison(board: Leaderboard, folder: Path) -> Path:
    """Write the page on an entrant, with its tables and figures beside it, and return the page."""
    page, means = Page(folder), board.means()
    page.heading("Scores")
    page.table("standings", standings(board), key(board))
    table = paper_table(means, bold=True)
    said = [f"{board.track.title}.", table.attrs["caption"], *board.notes()]
    table.attrs["caption"] = " ".join(said)
    page.table("scores", table, table.attrs["caption"], means)
    page.figure("means", method_figures.draw_means(means))
    if len(chances := board.improvement()):
        page.data("improvement", chances)
        with without_notices():
            figure = method_figures.plot_improvement(board.runs, str(board.entrant), by="method")
        page.figure("improvement", figure)
    page.heading("Learning curves")
    page.figure("curves", plot_leaderboard(board))
    counts = findings.of_counts(board.runs)
    return page.write(board.track.title, [verdict(board)], counts, board.notes())


def remove_comparison(folder: Path) -> None:
    """Remove what `write_comparison` wrote, and nothing else."""
    with writing(folder):
        for name in _FILES:
            (folder / name).unlink(missing_ok=True)


def _estimate(row: Any, name: str) -> str:
    return f"{row[name]:z.2f} {spread(row['low'], row['high'], row['interval'])}".rstrip()
