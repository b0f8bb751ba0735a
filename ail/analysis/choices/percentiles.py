"""The study's statistics for a choice: what its values make possible, and how often they win."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ail.analysis import scores
from ail.analysis.choices.sample import Results, Sample

_HALVES = 20
_QUANTILES = (0.95, 0.9, 0.75, 0.5)
_LEAST_IN_A_TAIL = 2


def bearable(count: float) -> float:
    """Return the highest quantile, up to the 95th, with two of `count` runs above it; else 0.5."""
    return next((quantile for quantile in _QUANTILES if _bears(count, quantile)), 0.5)


def _bears(count: float, quantile: float) -> bool:
    return round(count * (1 - quantile), 6) >= _LEAST_IN_A_TAIL


def quantile_name(quantile: float) -> str:
    """Word a quantile."""
    return "median" if quantile == 0.5 else f"{quantile * 100:.0f}th percentile"


def choice_table(
    results: Results, choice: str, metric: str = "average_score", seed: int = 0
) -> pd.DataFrame:
    """Return a row for each panel and value of a choice, among the runs where it is in use.

    `level` is the `quantile` of the score among runs with that value: the 95th percentile, or
    the highest that the rarest value's runs can bear. `ratio` is P(value | top) / P(value), for
    the top 1 − `quantile` of configurations. A group of tasks has the mean of its tasks' figures.
    Each `…_error` is the standard deviation over 20 random halves of the configurations. It is
    drawn around the figure for them all, where the study draws it around the halves' mean.
    """
    sample = Sample.of(results, metric)
    values = sample.choice(choice)
    runs = sample.runs[["env", "score"]].assign(code=values.cat.codes, number=sample.configurations)
    runs = runs[runs["code"] >= 0]
    size, counts = len(values.cat.categories), runs.groupby(["env", "code"]).size()
    quantile = bearable(min(counts.min(), runs["number"].nunique()))

    generator, numbers = np.random.default_rng(seed), np.unique(runs["number"])
    kept = np.zeros((1 + _HALVES, numbers.max() + 1), bool)
    kept[0] = True
    for half in kept[1:]:
        half[generator.permutation(numbers)[: len(numbers) // 2]] = True
    by_task = {
        str(task): _statistics(group, kept, size, quantile) for task, group in runs.groupby("env")
    }

    tables = []
    for panel, tasks in scores.panels(runs).items():
        found = np.mean([by_task[task] for task in tasks], axis=0)  # [statistic, subset, value]
        by_value = runs[runs["env"].isin(tasks)].groupby("code")["number"]
        distinct = by_value.nunique().reindex(range(size), fill_value=0).to_numpy()
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            error = np.where(distinct >= 4, np.nanstd(found[:, 1:], axis=1), np.nan)
        columns = {
            "choice": choice,
            "panel": panel,
            "value": values.cat.categories,
            "runs": by_value.size().reindex(range(size), fill_value=0).to_numpy(),
            "quantile": quantile,
            "level": found[0, 0],
            "level_error": error[0],
            "ratio": found[1, 0],
            "ratio_error": error[1],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _statistics(runs: pd.DataFrame, kept: np.ndarray, size: int, quantile: float) -> np.ndarray:
    """Return one task's levels and ratios, for each subset of configurations and each value."""
    score, code, number = (runs[name].to_numpy() for name in ("score", "code", "number"))
    distinct, first, place = np.unique(number, return_index=True, return_inverse=True)
    mean = np.bincount(place, score) / np.bincount(place)
    found = np.full((2, len(kept), size), np.nan)
    for subset, keep in enumerate(kept):
        if not (inside := keep[distinct]).any():
            continue
        in_subset = keep[number]
        for value in range(size):
            if len(values := score[in_subset & (code == value)]):
                found[0, subset, value] = np.quantile(values, quantile)
        codes = code[first][inside]
        top = np.bincount(codes, _in_top(mean[inside], 1 - quantile), size)
        with np.errstate(invalid="ignore"):
            found[1, subset] = top / np.bincount(codes, minlength=size) / (1 - quantile)
    return found


def _in_top(score: np.ndarray, share: float) -> np.ndarray:
    """Return how far each score is in the top `share`. Those at its edge split what is left."""
    places = share * len(score)
    edge = np.sort(score)[::-1][min(int(places), len(score) - 1)]
    above, tied = score > edge, score == edge
    return above + tied * (places - above.sum()) / tied.sum()


def pair_table(
    results: Results, pair: Sequence[str], metric: str = "average_score"
) -> pd.DataFrame:
    """Return `choice_table`'s `level`, over all tasks, for each combination of two choices."""
    sample, names = Sample.of(results, metric), list(pair)
    runs = sample.runs[["env", "score"]].assign(**{name: sample.choice(name) for name in names})
    cells = runs.groupby([*names, "env"], observed=True)["score"]
    quantile = bearable(cells.size().min())
    table = cells.quantile(quantile).unstack("env").mean(axis=1, skipna=False).rename("level")
    counts = cells.size().groupby(names, observed=True).sum()
    return table.to_frame().assign(runs=counts, quantile=quantile).reset_index()


def quantile_table(results: pd.DataFrame) -> pd.DataFrame:
    """Return each task's quantiles of final and average score, where its runs can bear them."""
    rows = []
    for metric in ("final_score", "average_score"):
        for task, values in scores.scored(results, metric).groupby("env")["score"]:
            quantiles = {
                f"{q:.0%}": values.quantile(q) if _bears(len(values), q) else np.nan
                for q in (0.9, 0.95, 0.99)
            }
            start = {"task": task, "metric": metric, "runs": len(values), "median": values.median()}
            rows.append(start | quantiles | {"max": values.max()})
    return pd.DataFrame(rows)
