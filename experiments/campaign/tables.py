"""The manual's tables of the benchmark."""

import pandas as pd

from ail import analysis
from ail.analysis.scores import figures
from ail.benchmark.sprint import find_track, tracks
from ail.settings.values import word
from campaign import search


def leaderboard(track: str) -> pd.DataFrame:
    """Return a track's standings, and a last row for the references that it still lacks."""
    table = analysis.standings(analysis.rank(track))
    left = [name for name in find_track(track).references if name not in set(table["Method"])]
    table["Method"] = table["Method"].map("`{}`".format)
    if left:
        table.loc[len(table), ["Method", "IQM"]] = ", ".join(f"`{n}`" for n in left), "not run yet"
    return table.fillna("")


def every_seed(method: str) -> pd.DataFrame:
    """Return each of a method's final scores, in the order of the seeds."""
    runs = analysis.load_reference().sort_values("seed")
    runs = runs[runs["method"] == method]
    cells = figures(runs, "final_score").map("{:z.2f}".format)
    table = cells.groupby([runs["track"], runs["env"]]).agg(", ".join).unstack()
    table = table.reindex(index=list(tracks()), columns=list(find_track("sparse").tasks))
    return table.fillna("").rename("`{}`".format).rename_axis("Track").reset_index()


def candidates() -> pd.DataFrame:
    """Return each candidate of each search that has ended, with its scores."""
    rows = []
    for method in search.methods():
        if (scores := search.scores(method)) is None:
            rows.append({"Method": f"`{method}`", "Candidate": "not run yet"})
            continue
        for number, point in enumerate(search.points(method)):
            mean, each = scores.loc[number].mean(), scores.loc[number].map("{:z.2f}".format)
            settings = ", ".join(f"`{key}` {word(value)}" for key, value in point.items())
            bold = "**" * (number == search.chosen(method))
            cells = {"Method": "" if number else f"`{method}`", "Candidate": settings}
            rows.append({**cells, **each, "Mean": f"{bold}{mean:z.2f}{bold}"})
    return pd.DataFrame(rows).fillna("")
