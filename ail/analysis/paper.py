"""The table of a paper: a row a method, and a column a task."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ail.analysis import labels, scores
from ail.analysis.cells import INTERVAL, RANGE, Estimate, Heading, counted, metric_name, spread
from ail.errors import unknown

STATISTICS = ("iqm", "mean")
_NOTATION = {
    INTERVAL: "Brackets hold a 95% interval.",
    RANGE: '"A to B" is only a range, where the runs are too few or too alike for a 95% interval.',
}


def paper_table(
    means: pd.DataFrame,
    *,
    statistic: str = "iqm",
    bold: bool = False,
    names: Mapping[str, str] | None = None,
    short: bool = False,
    by_demonstrations: bool = False,
) -> pd.DataFrame:
    """Lay `interquartile_means` out in words, with a row a method and a column a panel.

    `statistic` is `iqm`, with its interval, or `mean`, with the standard deviation. `bold` marks
    the best of each column, among the rows with as many demonstrations. `names` maps methods and
    tasks to what is shown for them. `short` gives the rows the figures' short names, as does
    `by_demonstrations`, which groups them. The table's `attrs["caption"]` says what a cell is.
    """
    if statistic not in STATISTICS:
        raise unknown("statistic", statistic, STATISTICS)
    if means["metric"].iloc[0] == "final_return":  # different tasks' returns do not add up
        means = means[means["tasks"] == 1]
    shown = names or {}
    check_names(shown, means[["family", "name", "method", "panel"]].to_numpy().ravel("F"))
    order = means.assign(last=means["panel"] == scores.ALL).sort_values(["last", "tasks", "panel"])
    panels = list(order["panel"].unique())
    each_task = means["runs"] / means["tasks"]
    means = means.assign(cell=_cells(means, statistic, bold, counts=each_task.nunique() > 1))

    rows: list[list[Any]] = []
    for title, group in labels.by_demonstrations(means) if by_demonstrations else [("", means)]:
        if title:
            rows.append([Heading(title), *[""] * len(panels)])
        for label, found in group.groupby("method", sort=False):
            cells = dict(zip(found["panel"], found["cell"], strict=True))
            name, family, count = found[["name", "family", "demonstrations"]].iloc[0]
            if not (short or by_demonstrations):
                name = label
            elif not by_demonstrations and pd.notna(count):
                name += f", {counted(count, 'demonstration')}"
            if family in shown and name.startswith(family):
                name = shown.get(name, shown[family] + name.removeprefix(family))
            rows.append([shown.get(label, shown.get(name, name)), *map(cells.get, panels)])
    columns = ["method", *(shown.get(panel, panel) for panel in panels)]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    table.attrs["caption"] = _caption(means, statistic, bold, each_task)
    return table


def check_names(names: Mapping[str, str], known: Iterable[str]) -> None:
    """Refuse a display name for something that is not among `known`."""
    known = dict.fromkeys(known)
    for name in sorted(names.keys() - known.keys()):
        raise unknown("name", name, known)


def _cells(means: pd.DataFrame, statistic: str, bold: bool, *, counts: bool) -> pd.Series:
    large = means[statistic].abs().groupby(means["panel"]).transform("max") >= 100
    digits = large.map({True: 0, False: 2})
    rounded = means[statistic].combine(digits, round)  # so that ties, as they are shown, share it
    highest = rounded.groupby([means["panel"], means["demonstrations"].fillna(0)]).transform("max")
    cells = []
    for row, places, best in zip(means.itertuples(), digits, rounded == highest, strict=True):
        value, runs = f"{getattr(row, statistic):z.{places}f}", f"({row.runs:,})"
        around = spread(row.low, row.high, row.interval, places)
        if statistic == "mean":
            around = f"± {row.sd:z.{places}f}" if pd.notna(row.sd) else ""
        text = " ".join(filter(None, [value, around, runs]))
        value += f" {runs}" * counts
        cells.append(Estimate.of(text, value, around.strip("()"), best=bold and best))
    return pd.Series(cells, means.index, object)


def _caption(means: pd.DataFrame, statistic: str, bold: bool, each_task: pd.Series) -> str:
    kind = "Mean and standard deviation" if statistic == "mean" else "Interquartile mean"
    runs = f"over {counted(each_task.iloc[0])} on each task"
    if each_task.nunique() > 1:
        runs = "with the number of runs in parentheses"
    said = [f"{kind} of the {metric_name(means['metric'].iloc[0])}, {runs}."]
    if statistic == "iqm":
        said += [words for name, words in _NOTATION.items() if name in set(means["interval"])]
    return " ".join(said + ["The highest of each column is in bold."] * bold)
