"""What a comparison of methods comes to, in sentences."""

import pandas as pd

from ail.analysis import labels
from ail.analysis.cells import INTERVAL, counted, metric_name
from ail.analysis.methods import overall
from ail.benchmark.score import return_text


def of_methods(means: pd.DataFrame, metric: str, shared: pd.DataFrame | None = None) -> list[str]:
    """Word `interquartile_means`, for each number of demonstrations.

    `shared` is the same on the tasks that every method has, where those are not all.
    """
    said, tasks = [], set(means["panel"][means["tasks"] == 1])
    for title, group in labels.by_demonstrations(means):
        start, ranked = f"With {title}, " * bool(title), overall(group)
        outside = group[~group["method"].isin(ranked["method"])]
        said += _ranking(ranked, metric, start)
        for name, rows in outside.groupby("name", sort=False):
            lacking = ", ".join(sorted(tasks - set(rows["panel"])))
            said.append(f"That leaves out {name}, which has no {metric_name(metric)} on {lacking}.")
        if len(outside) and shared is not None:
            everyone = overall(shared[shared["method"].isin(group["method"])])
            said += _ranking(everyone, metric, "On the tasks that every method has, ")
    return said


def _ranking(ranked: pd.DataFrame, metric: str, start: str) -> list[str]:
    best, name = ranked.iloc[0], metric_name(metric)
    figure = f"{best['iqm']:z,.2f} on {best['panel']} ({counted(best['runs'])}"
    if pd.notna(best["interval"]):
        figure += f"; {best['interval']} {best['low']:z,.2f} to {best['high']:z,.2f}"
    if pd.notna(best["mean_return"]) and metric != "final_return":
        figure += f"; mean return {return_text(best['mean_return'])}"
    kind = name if best["runs"] == 1 else f"interquartile mean of the {name}"
    if len(ranked) == 1:
        return [f"{start + 'for' if start else 'For'} {best['name']}, the {kind} was {figure})."]
    said = f"{start}{best['name']} had the highest {kind}: {figure})."
    if best["interval"] != INTERVAL:
        return [f"{said} With so few runs, this order may be chance."]
    others = ranked[1:]
    apart = (others["interval"] == INTERVAL) & (others["high"] < best["low"])
    if apart.any():
        said += f" Its interval lies wholly above that of {_some(others['name'][apart])}."
    if not apart.all():
        said += f" The runs do not set it apart from {_some(others['name'][~apart])}."
    return [said]


def of_counts(results: pd.DataFrame) -> str:
    """Word how many runs are in each state, and what is done with them."""
    fates = {
        "finished": "finished",
        "diverged": "diverged (counted as a random policy)",
        "failed": "failed (left out)",
        "unfinished": "unfinished (left out)",
    }
    counts = results["status"].value_counts()
    parts = [f"{counts[status]:,} {fate}" for status, fate in fates.items() if status in counts]
    return f"{counted(len(results))}: {', '.join(parts)}."


def _some(names: pd.Series) -> str:
    return "; ".join(names) if len(names) <= 3 else f"{len(names)} others"
