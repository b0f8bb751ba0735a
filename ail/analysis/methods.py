"""Compare methods over tasks and seeds, with the statistics of Agarwal et al. (2021).

Intervals are 95%, from resampling runs within each task. They need two runs on every task.
"""

import itertools
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ail.analysis import scores
from ail.errors import InputError, unknown

log = logging.getLogger(__name__)

Strata = Sequence[np.ndarray]
"""Scores for each task, with the runs along the last axis."""

_RESAMPLES = 2000
_MOST_VARIANTS = 40


def labelled(results: pd.DataFrame, metric: str, by: str | None = None) -> pd.DataFrame:
    """Return the scored runs, with what they are compared by as the column `label`.

    That is the column `by` if one is given. Otherwise each configuration is told apart, or, in a
    sweep of more than 40 for a method, each method.
    """
    runs = scores.scored(results, metric)
    if by is not None:
        if by not in runs:
            raise unknown("column", by, runs.columns)
        return runs.assign(label=runs[by].map(scores.value_text, na_action="ignore")).dropna(
            subset="label"
        )
    settings = scores.varied(runs)
    counts = pd.Series(scores.configurations(runs, settings), runs.index).groupby(runs["method"])
    few = counts.transform("nunique") <= _MOST_VARIANTS
    label = runs["method"].astype(object).where(few, runs["method"].astype(str) + " (all trials)")
    if few.any():
        label[few] = scores.variants(runs[few], settings[few])
    return runs.assign(label=label)


def interquartile_mean(strata: Strata) -> np.ndarray:
    """Return the mean of the middle half of all the runs."""
    return stats.trim_mean(np.concatenate(strata, -1), 0.25, axis=-1)


def estimate(
    statistic: Callable[[Strata], np.ndarray], strata: Strata, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a statistic, and the two ends of its interval.

    With few runs a plain percentile interval is too narrow, so its tails are moved out as far as
    Student's t asks (Hesterberg, 2015).
    """
    strata = [np.sort(own) for own in strata]  # so that the order of the rows changes nothing
    value, sizes = statistic(strata), np.array([len(own) for own in strata])
    if sizes.min() < 2:
        return value, value * np.nan, value * np.nan
    generator, degrees = np.random.default_rng(seed), (sizes - 1).sum()
    batch = max(1, min(_RESAMPLES, 2_000_000 // sizes.sum()))  # bounds the memory
    draws = [
        statistic([generator.choice(own, (batch, len(own))) for own in strata])
        for _ in range(-(-_RESAMPLES // batch))
    ]
    tail = stats.norm.cdf(np.sqrt(sizes.sum() / degrees) * stats.t.ppf(0.025, degrees))
    low, high = np.quantile(np.concatenate(draws), [tail, 1 - tail], axis=0)
    return value, low, high


def interquartile_means(
    results: pd.DataFrame, metric: str = "final_score", by: str | None = None, seed: int = 0
) -> pd.DataFrame:
    """Return each method's `iqm` from `low` to `high`, on each panel whose tasks it has all of."""
    runs, rows = labelled(results, metric, by), []
    panels = scores.panels(runs)
    for label, own in runs.groupby("label", sort=False):
        strata = _strata(own)
        for panel, tasks in panels.items():
            if strata.keys() >= set(tasks):
                iqm, low, high = map(
                    float, estimate(interquartile_mean, [strata[t] for t in tasks], seed)
                )
                inside = own[own["env"].isin(tasks)]
                counts = {"runs": len(inside), "diverged": (inside["status"] == "diverged").sum()}
                mean_return = inside["final_return"].mean() if len(tasks) == 1 else np.nan
                figures = {"iqm": iqm, "low": low, "high": high, "mean_return": mean_return}
                rows.append({"method": label, "panel": panel, **figures, **counts})
        if len({len(own) for own in strata.values()}) > 1:
            log.warning("%s has more runs on some tasks, which then weigh more in its mean.", label)
    return pd.DataFrame(rows)


def paper_table(means: pd.DataFrame) -> pd.DataFrame:
    """Lay `interquartile_means` out with a row a method and a column a panel, in words."""

    def cell(row: Any) -> str:
        interval = "" if np.isnan(row.low) else f" [{row.low:z,.2f}, {row.high:z,.2f}]"
        return f"{row.iqm:z,.2f}{interval} ({row.runs:,})"

    cells = means.assign(cell=list(map(cell, means.itertuples())))
    table = cells.pivot(index="method", columns="panel", values="cell")
    table = table.reindex(index=means["method"].unique(), columns=means["panel"].unique())
    return table.rename_axis(index="method", columns=None).reset_index()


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
            [np.stack([(own > t).mean(-1) for t in thresholds], -1) for own in strata], 0
        )

    tables = []
    for label, own in runs.groupby("label", sort=False):
        share, low, high = estimate(shares, list(_strata(own).values()), seed)
        columns = {"threshold": thresholds, "share": share, "low": low, "high": high}
        tables.append(pd.DataFrame({"method": label, **columns, "runs": len(own)}))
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
    runs, rows = labelled(results, metric, by), []
    strata = {str(label): _strata(own) for label, own in runs.groupby("label", sort=False)}
    if method is not None and method not in strata:
        raise unknown("method", method, strata)
    for first, second in itertools.permutations(strata, 2):
        tasks = sorted(strata[first].keys() & strata[second].keys())
        if tasks and method in (None, first):
            both = [strata[label][task] for task in tasks for label in (first, second)]
            value, low, high = map(float, estimate(_wins, both, seed))
            figures = {"probability": value, "low": low, "high": high}
            rows.append({"method": first, "other": second, **figures, "runs": sum(map(len, both))})
    return pd.DataFrame(rows, columns=["method", "other", "probability", "low", "high", "runs"])


def _wins(both: Strata) -> np.ndarray:
    shares = []
    for first, second in zip(both[::2], both[1::2], strict=True):
        size, other = first.shape[-1], second.shape[-1]
        ranks = stats.rankdata(np.concatenate([first, second], -1), axis=-1)[..., :size]
        shares.append((ranks.sum(-1) - size * (size + 1) / 2) / (size * other))
    return np.mean(shares, axis=0)


def _strata(runs: pd.DataFrame) -> dict[str, np.ndarray]:
    return {str(task): own.to_numpy() for task, own in runs.groupby("env")["score"]}


def on_shared_tasks(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the labelled runs on those tasks that every label has."""
    return runs[runs.groupby("env")["label"].transform("nunique") == runs["label"].nunique()]
