"""Compare methods over tasks and seeds, with the statistics of Agarwal et al. (2021)."""

import itertools
import logging
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ail.analysis import intervals, labels, scores
from ail.errors import InputError, unknown

log = logging.getLogger(__name__)


def labelled(results: pd.DataFrame, metric: str, by: str | None = None) -> pd.DataFrame:
    """Return the scored runs, with what they are compared by as the column `label`."""
    return labels.add_to(scores.scored(results, metric), by)


def interquartile_means(
    results: pd.DataFrame, metric: str = "final_score", by: str | None = None, seed: int = 0
) -> pd.DataFrame:
    """Return each method's `iqm` from `low` to `high`, on each panel whose tasks it has all of.

    `interval` says whether those ends are a 95% interval or a range. `mean` is the mean of the
    tasks' means, and `sd` the standard deviation that it would have with one run on each task.
    """
    return summarise(labelled(results, metric, by), metric, seed)


def summarise(runs: pd.DataFrame, metric: str, seed: int = 0) -> pd.DataFrame:
    """Return `interquartile_means` of runs that are labelled already."""
    runs, rows = runs.assign(final_return=scores.figures(runs, "final_return")), []
    panels, every_task = scores.panels(runs), set(runs["env"])
    for label, group in runs.groupby("label", sort=False):
        by_task = _strata(group)
        for panel, tasks in panels.items():
            if by_task.keys() >= set(tasks):
                inside, strata = group[group["env"].isin(tasks)], [by_task[t] for t in tasks]
                spread = inside.groupby("env")["score"].agg(["mean", "var"])
                row = {
                    **intervals.of_interquartile_mean(strata, seed),
                    "mean_return": inside["final_return"].mean() if len(tasks) == 1 else np.nan,
                    "runs": len(inside),
                    "diverged": (inside["status"] == "diverged").sum(),
                    "mean": spread["mean"].mean(),
                    "sd": np.sqrt(spread["var"].sum(skipna=False)) / len(tasks),
                    "tasks": len(tasks),
                    "metric": metric,
                }
                rows.append({"method": label, "panel": panel, **row, **_names(group)})
        if lacking := sorted(every_task - by_task.keys()):
            words = label, metric, ", ".join(lacking)
            log.warning("%s has no %s on %s, so it has no figure for all tasks.", *words)
        if len(set(map(len, by_task.values()))) > 1:
            log.warning("%s has more runs on some tasks, which then weigh more in its mean.", label)
    return pd.DataFrame(rows)


def overall(means: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `interquartile_means` for its widest panel, the best first."""
    widest = means["panel"].iloc[means["tasks"].argmax()]
    return means[means["panel"] == widest].sort_values("iqm", ascending=False, kind="stable")


def performance_profiles(
    results: pd.DataFrame, metric: str = "final_score", by: str | None = None, seed: int = 0
) -> pd.DataFrame:
    """Return the `share` of each method's runs above each `threshold`, on the tasks of them all.

    Its interval draws nothing at random, so `seed` has no effect, here or in `improvement`.
    """
    runs = on_shared_tasks(labelled(results, metric, by))
    if runs.empty:
        raise InputError("the methods have no task in common. Compare fewer of them.")
    thresholds = np.linspace(min(0, runs["score"].min()), max(1, runs["score"].max()), 51)
    tables = []
    for label, group in runs.groupby("label", sort=False):
        strata = _strata(group).values()
        share = np.mean([(stratum[:, None] > thresholds).mean(0) for stratum in strata], 0)
        ends = intervals.of_share(share, list(map(len, strata)))
        columns = {"threshold": thresholds, "share": share, **ends, "runs": len(group)}
        tables.append(pd.DataFrame({"method": label, **columns, **_names(group)}))
    return pd.concat(tables, ignore_index=True)


def improvement(
    results: pd.DataFrame,
    metric: str = "final_score",
    by: str | None = None,
    seed: int = 0,
    method: str | None = None,
) -> pd.DataFrame:
    """Return the `probability` that a run of `method` beats one of `other`, a tie counting half.

    It is the mean over the tasks that both have, for every pair or those of one `method`.
    """
    return compare(labelled(results, metric, by), method)


def compare(runs: pd.DataFrame, method: str | None) -> pd.DataFrame:
    """Return the `improvement` of runs that are labelled already."""
    rows = []
    strata = {str(label): _strata(group) for label, group in runs.groupby("label", sort=False)}
    if method is not None and method not in strata:
        raise unknown("method", method, strata)
    for first, second in itertools.permutations(strata, 2):
        tasks = sorted(strata[first].keys() & strata[second].keys())
        if tasks and method in (None, first):
            pairs = [(strata[first][task], strata[second][task]) for task in tasks]
            chance = np.mean([_wins(*pair) for pair in pairs])
            # At worst the side with fewer runs decides, as when each either learns or collapses.
            ends = intervals.of_share(chance, [min(map(len, pair)) for pair in pairs])
            figures = {"probability": chance, "runs": sum(len(a) + len(b) for a, b in pairs)}
            rows.append({"method": first, "other": second, **figures, **ends})
    columns = ["method", "other", "probability", "low", "high", "runs", "interval"]
    return pd.DataFrame(rows, columns=columns)


def _wins(first: np.ndarray, second: np.ndarray) -> float:
    ranks = stats.rankdata(np.concatenate([first, second]))[: len(first)]
    return (ranks.mean() - (len(first) + 1) / 2) / len(second)


def _strata(runs: pd.DataFrame) -> dict[str, np.ndarray]:
    return {str(task): group.to_numpy() for task, group in runs.groupby("env")["score"]}


def _names(runs: pd.DataFrame) -> dict[str, Any]:
    return runs[["name", "family", "demonstrations"]].iloc[0].to_dict()


def on_shared_tasks(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the labelled runs on those tasks that every label has."""
    return runs[runs.groupby("env")["label"].transform("nunique") == runs["label"].nunique()]
