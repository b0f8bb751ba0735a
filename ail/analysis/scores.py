"""The runs behind a statistic, what was varied among them, and what does not compare."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from ail.analysis.tables import RUN_COLUMNS
from ail.errors import InputError, unknown
from ail.settings.values import word

log = logging.getLogger(__name__)

METRICS = ("average_score", "final_score", "final_return", "final_success")
ALL = "all tasks"
FAMILIES = {
    "locomotion": ("hopper", "halfcheetah", "walker2d", "ant", "humanoid"),
    "adroit": ("pen", "door", "hammer", "door-human", "hammer-human"),
}
_NOT_CHOICES = {"demos.seed", "demos.mirror", "protocol", "checkpoint.every", "log.every"}
_MOST_VALUES, _BINS = 10, 4


def scored(results: pd.DataFrame, metric: str = "average_score") -> pd.DataFrame:
    """Return the runs that finished or diverged, with `metric` as the column `score`.

    A diverged run gets the worst of its task, and no more than 0. Runs that failed or are
    unfinished have no score, and are left out.
    """
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    runs = results[results["status"].isin(["finished", "diverged"])]
    score, diverged = runs[metric].astype(float), runs["status"] == "diverged"
    worst = score.groupby(runs["env"]).transform("min").fillna(0).clip(upper=0)
    runs = pd.concat(
        [runs.drop(columns="score", errors="ignore"), score.mask(diverged, worst).rename("score")],
        axis=1,
    )
    runs = runs[runs["score"].notna()]
    if runs.empty:
        raise InputError(f"no run has ended with a {metric}. Wait for one, or use final_return.")
    for caveat in caveats(results, metric):
        log.warning("%s", caveat)
    return runs


def caveats(results: pd.DataFrame, metric: str) -> list[str]:
    """Return each reason why pooling these runs may mislead."""
    finished = results[results["status"] == "finished"]
    ended = results[results["status"].isin(["finished", "diverged"])]
    found = []
    if missing := finished[metric].isna().sum():
        found.append(f"{missing:,} finished runs have no {metric}, and are left out.")
    mixes = {
        "different demonstrations": ["demos_sha256"],
        "different protocols": ["protocol"],
        "different environments": ["env_kwargs", "time_limit", "action_limit"],
        "different experts' returns": ["demos.expert_return"],
        "different lengths or evaluations": ["config.steps", "eval.every", "eval.episodes"],
    }
    for what, columns in mixes.items():
        kinds = ended.reindex(columns=["env", *columns]).drop_duplicates()["env"].value_counts()
        if tasks := sorted(kinds.index[kinds > 1]):
            found.append(f"runs with {what} are pooled on {', '.join(tasks)}.")
    identity = [name for name in settings_of(ended) if name not in _NOT_CHOICES - {"demos.seed"}]
    if copies := ended.duplicated(["method", "env", "seed", "demos_sha256", *identity]).sum():
        found.append(
            f"{copies:,} runs repeat another's settings and seed, so intervals are too narrow."
        )
    return found


def settings_of(results: pd.DataFrame) -> list[str]:
    """Return the names of the columns that hold settings."""
    return [name for name in results.columns if name not in (*RUN_COLUMNS, "score")]


def panels(runs: pd.DataFrame) -> dict[str, list[str]]:
    """Return the tasks of each panel: all, each family that is only a part of those, and each."""
    tasks = sorted(runs["env"].unique())
    groups = {ALL: tasks} if len(tasks) > 1 else {}
    for family, members in FAMILIES.items():
        if 1 < len(own := [task for task in tasks if task in members]) < len(tasks):
            groups[family] = own
    return groups | {task: [task] for task in tasks}


def varied(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each setting that differs among one method's runs on one task, for those methods."""
    names = [name for name in settings_of(runs) if name not in _NOT_CHOICES]
    counts = runs.groupby(["method", "env"])[names].nunique()
    varies = (counts > 1).groupby("method").any()
    columns = {
        name: runs[name].where(runs["method"].isin(varies.index[varies[name]]))
        for name in names
        if varies[name].any()
    }
    return pd.DataFrame(columns, runs.index)


def configurations(runs: pd.DataFrame, settings: pd.DataFrame) -> np.ndarray:
    """Return a number for each run, the same for those that differ only in task and seed."""
    codes = [
        pd.factorize(column)[0] for column in (runs["method"], *(settings[n] for n in settings))
    ]
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()


def variants(runs: pd.DataFrame, settings: pd.DataFrame) -> pd.Series:
    """Label each run by its method and its varied settings, less those of a method's baseline.

    A value is the baseline's if all other values of its key occur in one configuration each.
    """
    numbers = configurations(runs, settings)
    firsts = np.unique(numbers, return_index=True)[1]
    distinct, methods = settings.iloc[firsts], runs["method"].iloc[firsts]
    labels = [[str(method)] for method in methods]
    for name in settings:
        for _, values in (
            distinct[name].reset_index(drop=True).dropna().groupby(methods.reset_index(drop=True))
        ):
            counts = values.value_counts()
            usual = counts.index[0] if counts.iloc[0] > 1 >= counts.iloc[1:].max() else None
            for place, value in values[values != usual].items():
                labels[place].append(f"{name}={value_text(value)}")
    return pd.Series(np.array([" ".join(label) for label in labels], object)[numbers], runs.index)


def choices(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a column of ordered labels for each choice, missing where it was not in use.

    Many distinct numbers are put in bins. A key that several learners draw from different values
    is a choice for each, since a value would otherwise stand in for its learner.
    """
    columns = {"method": runs["method"]} if runs["method"].nunique() > 1 else {}
    for name, values in varied(runs).items():
        parts = {str(name): values}
        if str(name).startswith("learner.") and name != "learner.name":
            by_learner = dict(list(values.dropna().groupby(runs["learner.name"])))
            if len({_reach(own) for own in by_learner.values()}) > 1:
                parts = {f"{name} ({learner})": own for learner, own in by_learner.items()}
        columns |= {key: own for key, own in parts.items() if own.nunique() > 1}
    return pd.DataFrame({name: _labelled(own) for name, own in columns.items()}, runs.index)


def value_text(value: Any) -> str:
    """Return a setting's value as it is typed, whatever type its column has made of it."""
    value = value.item() if isinstance(value, np.generic) else value
    return word(int(value) if isinstance(value, float) and value.is_integer() else value)


def _reach(values: pd.Series) -> frozenset[Any] | None:
    return frozenset(values) if values.nunique() <= _MOST_VALUES else None


def _labelled(values: pd.Series) -> pd.Series:
    distinct = sorted(values.dropna().unique(), key=lambda value: (isinstance(value, str), value))
    labels = {value: value_text(value) for value in distinct}
    numbers = [value for value in distinct if not isinstance(value, str)]
    if len(numbers) > _MOST_VALUES:
        for part in np.array_split(np.array(numbers), _BINS):
            labels |= dict.fromkeys(part, f"{part[0]:.3g} to {part[-1]:.3g}")
    kind = pd.CategoricalDtype(list(dict.fromkeys(labels.values())), ordered=True)
    return values.map(labels).astype(kind)
