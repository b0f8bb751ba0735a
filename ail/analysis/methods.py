"""Compare methods over tasks and seeds, with the statistics of Agarwal et al. (2021).

Intervals come from resampling runs within each task, and need two runs on every task. They are
95% intervals where the runs are enough for that, and otherwise only a range.
"""

import itertools
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ail.analysis import labels, scores
from ail.analysis.cells import INTERVAL, interval_kind
from ail.errors import InputError, unknown

log = logging.getLogger(__name__)

Strata = Sequence[np.ndarray]
"""Scores for each task, with the runs along the last axis."""

_RESAMPLES = 2000


def labelled(results: pd.DataFrame, metric: str, by: str | None = None) -> pd.DataFrame:
    """Return the scored runs, with what they are compared by as the column `label`."""
    return labels.add_to(scores.scored(results, metric), by)


def interquartile_mean(strata: Strata) -> np.ndarray:
    """Return the mean of the middle half of all the runs."""
    return stats.trim_mean(np.concatenate(strata, -1), 0.25, axis=-1)


def estimate(
    statistic: Callable[[Strata], np.ndarray], strata: Strata, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a statistic, and the two ends of its interval.

    With few runs a plain percentile interval is too narrow, so its tails are moved out as far as
    Student's t asks (Hesterberg, 2015). With too few even for that, the ends are the lowest and
    the highest resample.
    """
    strata = [np.sort(stratum) for stratum in strata]  # so that the rows' order changes nothing
    value, sizes = statistic(strata), np.array([len(stratum) for stratum in strata])
    if not (kind := interval_kind(sizes.tolist())):
        return value, value * np.nan, value * np.nan
    generator, degrees = np.random.default_rng(seed), (sizes - 1).sum()
    batch = max(1, min(_RESAMPLES, 2_000_000 // sizes.sum()))  # bounds the memory
    draws = [
        statistic([generator.choice(stratum, (batch, len(stratum))) for stratum in strata])
        for _ in range(-(-_RESAMPLES // batch))
    ]
    tail = stats.norm.cdf(np.sqrt(sizes.sum() / degrees) * stats.t.ppf(0.025, degrees))
    ends = [tail, 1 - tail] if kind == INTERVAL else [0, 1]
    low, high = np.quantile(np.concatenate(draws), ends, axis=0)
    return value, low, high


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
                iqm, low, high = map(float, estimate(interquartile_mean, strata, seed))
                spread = inside.groupby("env")["score"].agg(["mean", "var"])
                row = {
                    "iqm": iqm,
                    "low": low,
                    "high": high,
                    "mean_return": inside["final_return"].mean() if len(tasks) == 1 else np.nan,
                    "runs": len(inside),
                    "diverged": (inside["status"] == "diverged").sum(),
                    "interval": interval_kind(list(map(len, strata))),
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
    """Return the `share` of each method's runs above each `threshold`, on the tasks of them all."""
    runs = on_shared_tasks(labelled(results, metric, by))
    if runs.empty:
        raise InputError("the methods have no task in common. Compare fewer of them.")
    thresholds = np.linspace(min(0, runs["score"].min()), max(1, runs["score"].max()), 51)

    def shares(strata: Strata) -> np.ndarray:
        return np.mean(
            [np.stack([(stratum > t).mean(-1) for t in thresholds], -1) for stratum in strata], 0
        )

    tables = []
    for label, group in runs.groupby("label", sort=False):
        share, low, high = estimate(shares, strata := list(_strata(group).values()), seed)
        columns = {"threshold": thresholds, "share": share, "low": low, "high": high}
        facts = {
            "runs": len(group),
            "interval": interval_kind(list(map(len, strata))),
            **_names(group),
        }
        tables.append(pd.DataFrame({"method": label, **columns, **facts}))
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
    return compare(labelled(results, metric, by), method, seed)


def compare(runs: pd.DataFrame, method: str | None, seed: int = 0) -> pd.DataFrame:
    """Return the `improvement` of runs that are labelled already."""
    rows = []
    strata = {str(label): _strata(group) for label, group in runs.groupby("label", sort=False)}
    if method is not None and method not in strata:
        raise unknown("method", method, strata)
    for first, second in itertools.permutations(strata, 2):
        tasks = sorted(strata[first].keys() & strata[second].keys())
        if tasks and method in (None, first):
            both = [strata[label][task] for task in tasks for label in (first, second)]
            value, low, high = map(float, estimate(_wins, both, seed))
            figures = {"probability": value, "low": low, "high": high, "runs": sum(map(len, both))}
            kind = interval_kind(list(map(len, both)))
            rows.append({"method": first, "other": second, **figures, "interval": kind})
    columns = ["method", "other", "probability", "low", "high", "runs", "interval"]
    return pd.DataFrame(rows, columns=columns)


def _wins(both: Strata) -> np.ndarray:
    shares = []
    for first, second in zip(both[::2], both[1::2], strict=True):
        size, other = first.shape[-1], second.shape[-1]
        ranks = stats.rankdata(np.concatenate([first, second], -1), axis=-1)[..., :size]
        shares.append((ranks.sum(-1) - size * (size + 1) / 2) / (size * other))
    return np.mean(shares, axis=0)


def _strata(runs: pd.DataFrame) -> dict[str, np.ndarray]:
    return {str(task): group.to_numpy() for task, group in runs.groupby("env")["score"]}


def _names(runs: pd.DataFrame) -> dict[str, Any]:
    return runs[["name", "family", "demonstrations"]].iloc[0].to_dict()


def on_shared_tasks(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the labelled runs on those tasks that every label has."""
    return runs[runs.groupby("env")["label"].transform("nunique") == runs["label"].nunique()]
