"""A leaderboard as people read it: a table, a verdict, and a page with them and the figures."""

from pathlib import Path
from typing import Any

import pandas as pd

from ail.analysis import findings, intervals, leaderboard_figures
from ail.analysis.cells import INTERVAL, RANGE, spread
from ail.analysis.leaderboard import Leaderboard
from ail.analysis.page import Page
from ail.analysis.paper import paper_table
from ail.files import writing

_FILES = [
    "report.html",
    *(f"tables/{name}.csv" for name in ("standings", "scores", "improvement")),
    *(f"tables/{name}.tex" for name in ("standings", "scores")),
    *(f"figures/{name}.pdf" for name in ("means", "improvement", "curves")),
]


def standings(board: Leaderboard) -> pd.DataFrame:
    """Return a row for each method, the best first, with every cell as text."""
    chances = board.improvement().set_index(["method", "other"]) if board.entrants else None
    table, rows = board.summary().set_index("method", drop=False).loc[board.listed()], []
    for row in table.to_dict("records"):
        cells = {"": str(row["rank"]), "Method": row["label"], "Mean score": _estimate(row, "iqm")}
        for entrant in board.entrants:
            assert chances is not None
            pair, who = (entrant, row["method"]), entrant if board.entrants[1:] else "yours"
            beaten = pair in chances.index and _estimate(chances.loc[pair], "probability")
            cells[f"P({who} is better)"] = beaten or ""
        cells["Final"] = f"{row['final']:z.2f}"
        if table["success"].notna().any():
            cells["Success"] = _number(row["success"], ".0%")
        cells |= {board.track.tasks[task].label: f"{row[task]:z.2f}" for task in board.tasks}
        cells["Core-minutes"] = _number(row["core_minutes"], ".1f")
        rows.append(cells | {"Seeds": str(row["seeds"])})
    return pd.DataFrame(rows)


def key(board: Leaderboard) -> str:
    """Say what the cells of `standings` are."""
    kinds = set(board.summary()["interval"])
    said = ["The mean score is over a run's curve, as is each task's figure."]
    said += ["Scores are interquartile means over the runs, and core-minutes are those of a seed."]
    said += ["Brackets hold a 95% interval."] * (INTERVAL in kinds or bool(board.entrants))
    said += ["Parentheses hold only a range: the runs are too few or too alike."] * (RANGE in kinds)
    return " ".join(said)


def in_words(board: Leaderboard) -> str:
    """Return the standings as lines of text, with their title and notes."""
    table = standings(board).to_string(index=False)
    return "\n".join([board.track.title, table, key(board), *board.notes()])


def verdicts(board: Leaderboard) -> list[str]:
    """Say of each entrant whether it beat its control, and then where it stands."""
    overall, track, said = board.summary().set_index("method"), board.track, []
    for name in board.entrants:
        ours = overall.loc[name]
        whole = len(board.tasks) == len(track.tasks) and board.seeds_of(name) == track.seeds
        where = f"on {track.benchmark}'s {track.name} track" if whole else "on these runs"
        first = f"{name} has no control to be measured against."
        if control := board.controls.get(name):
            first = _against(name, ours, overall.loc[control])
        said.append(
            f"{first} It is number {ours['rank']} of {len(overall)} {where}, with a mean score of "
            f"{_estimate(ours, 'iqm')}."
        )
    return said


def write_comparison(board: Leaderboard, folder: Path) -> Path:
    """Write the page on the entrants, with its tables and figures beside it, and return it."""
    page, means = Page(folder), board.means()
    means = means[means["method"].isin(board.listed())]
    page.heading("Scores")
    page.table("standings", standings(board), key(board))
    names = {task: board.track.tasks[task].label for task in board.tasks}
    table = paper_table(means, bold=True, names=names)
    table["method"] = table["method"].map(board.label)
    said = [f"{board.track.title}.", table.attrs["caption"], *board.notes()]
    table.attrs["caption"] = " ".join(said)
    page.table("scores", table, table.attrs["caption"], means)
    page.figure("means", leaderboard_figures.plot_ranking(board))
    page.data("improvement", board.improvement())
    page.heading("Learning curves")
    page.figure("curves", leaderboard_figures.plot_leaderboard(board))
    counts = findings.of_counts(board.runs)
    return page.write(board.track.title, verdicts(board), counts, board.notes())


def remove_comparison(folder: Path) -> None:
    """Remove what `write_comparison` wrote, and nothing else."""
    with writing(folder):
        for name in _FILES:
            (folder / name).unlink(missing_ok=True)


def _against(name: str, ours: Any, theirs: Any) -> str:
    control, gain = f"its control, {theirs['label']}", ours["iqm"] - theirs["iqm"]
    difference = f"the difference in mean score is {gain:+z.2f}"
    if not all(intervals.is_enough(side["seeds"], side["runs"]) for side in (ours, theirs)):
        return f"There are too few runs to say whether {name} beats {control}: {difference}."
    low, high = intervals.of_difference(ours, theirs)
    outcome = "beats" if low > 0 else "does worse than" if high < 0 else "does not clearly beat"
    ends = f"{low:+z.2f} to {high:+z.2f}"
    return f"{name} {outcome} {control}: {difference}, with a {INTERVAL} of {ends}."


def _estimate(row: Any, name: str) -> str:
    return f"{row[name]:z.2f} {spread(row['low'], row['high'], row['interval'])}".rstrip()


def _number(value: float, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)
