"""The runs behind a statistic, what was varied among them, and what does not compare."""

import logging
import os
import re
from typing import Any

import numpy as np
import pandas as pd

from ail.analysis.tables import ORIGIN, RUN_COLUMNS
from ail.errors import InputError, unknown
from ail.settings.values import word

log = logging.getLogger(__name__)

METRICS = ("average_score", "final_score", "final_return", "final_success")
ALL = "all tasks"
FAMILIES = {
    "locomotion": ("hopper", "halfcheetah", "walker2d", "ant", "humanoid"),
    "adroit": ("pen", "door", "hammer", "door-human", "hammer-human"),
}
_NOT_CHOICES = ("demos.seed", "demos.mirror", "protocol", "tuned_on", "checkpoint.", "log.")
"""How the keys begin that do not make one configuration another."""
_PATHS = {"demos.source": "demos_sha256", "start_from": "sources", "reward.frozen": "sources"}
"""Each with the column that hashes what it leads to, which stays the same when that is moved."""
_MOST_VALUES, _BINS = 10, 4


def scored(results: pd.DataFrame, metric: str = "average_score") -> pd.DataFrame:
    """Return the runs that finished or diverged, with `metric` as the column `score`.

    A diverged run counts as a random policy: a score of 0, or the random return. Runs that failed,
    are unfinished or have no such figure are left out.
    """
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    score = figures(results, metric).rename("score")
    runs = pd.concat([results.drop(columns="score", errors="ignore"), score], axis=1)[score.notna()]
    if runs.empty:
        raise InputError(f"no run has ended with a {metric}. Wait for one, or use final_return.")
    for caveat in caveats(results, metric):
        log.warning("%s", caveat)
    return runs


def figures(results: pd.DataFrame, metric: str) -> pd.Series:
    """Return what each run counts as in `metric`, which is missing where it does not count."""
    known = results.reindex(columns=[metric, "random_return", "expert_return"]).astype(float)
    value = known[metric].where((results["status"] == "finished") & np.isfinite(known[metric]))
    if metric == "final_return":
        return value.mask(results["status"] == "diverged", known["random_return"])
    # A diverged run records the score's ends if it has any. Where the finished runs of its task
    # record nothing to go by, as with a goal, their figures show that the task has such a metric.
    has_ends = known["expert_return"].notna() & (metric != "final_success")
    has_metric = has_ends | (value.notna() & ~has_ends).groupby(results["env"]).transform("any")
    return value.mask((results["status"] == "diverged") & has_metric, 0.0)


def caveats(results: pd.DataFrame, metric: str) -> list[str]:
    """Return each reason why pooling these runs may mislead."""
    counted = figures(results, metric).notna()
    ended = results[results["status"].isin(["finished", "diverged"])]
    found = []
    for status in ("finished", "diverged"):
        if len(tasks := results["env"][(results["status"] == status) & ~counted]):
            found.append(
                f"{len(tasks):,} {status} runs have no {metric}, and are left out. They are on "
                f"{', '.join(sorted(set(tasks)))}."
            )
    if absent := sorted(set(results["method"]) - set(results["method"][counted])):
        found.append(f"no run of {', '.join(absent)} has a {metric}, so no ranking includes it.")
    found += tuning_caveats(ended)
    mixes = {
        "different demonstrations": ["demos_sha256"],
        "different protocols": ["protocol"],
        "different environments": ["env_kwargs", "time_limit", "action_limit"],
        "different experts' returns": ["demos.expert_return"],
        "different lengths or evaluations": ["config.steps", "eval.every", "eval.episodes"],
    }
    for what, columns in mixes.items():
        kinds = ended.reindex(columns=["env", *columns]).drop_duplicates()["env"].value_counts()
        if mixed := sorted(kinds.index[kinds > 1]):
            found.append(f"runs with {what} are pooled on {', '.join(mixed)}.")
    # The demonstrations' hash leaves out their rewards, which may have been corrected meanwhile.
    alike = ["env", *(name for columns in mixes.values() for name in columns)]
    ends = ended.reindex(columns=[*alike, "expert_return"]).astype({"expert_return": float})
    least = ends.groupby(alike, dropna=False)["expert_return"].transform("min")
    stale = ~np.isclose(ends["expert_return"], least, rtol=1e-4, equal_nan=True)
    if metric.endswith("_score") and stale.any():
        found.append(
            f"runs on {', '.join(sorted(set(ends['env'][stale])))} have the same demonstrations, "
            "but were scored by different expert's returns. Compare them by final_return, or "
            "make the older ones again."
        )
    identity = ["method", "env", "seed", "demos_sha256", "demos.seed", *choosable(ended)]
    if copies := ended.reindex(columns=identity).duplicated().sum():
        found.append(
            f"{copies:,} runs repeat another's settings and seed, so intervals are too narrow."
        )
    return found


def tuning_caveats(runs: pd.DataFrame) -> list[str]:
    """Name each method that has runs on the seeds that it was tuned on."""
    found = []
    for (method, tuned_on), group in (
        runs.groupby(["method", "tuned_on"]) if "tuned_on" in runs else ()
    ):
        chosen_on = set(map(int, re.findall(r"\d+", value_text(tuned_on))))
        if seeds := sorted(chosen_on & set(group["seed"])):
            found.append(
                f"{method} is reported on seeds that it was tuned on "
                f"({', '.join(map(value_text, seeds))}), which flatters it. Run it on other seeds."
            )
    return found


def settings_of(results: pd.DataFrame) -> list[str]:
    """Return the names of the columns that hold settings."""
    return [name for name in results.columns if name not in (*RUN_COLUMNS, *ORIGIN, "score")]


def choosable(results: pd.DataFrame) -> list[str]:
    """Return the names of the settings that can tell two configurations apart."""
    return [name for name in settings_of(results) if not name.startswith(_NOT_CHOICES)]


def panels(runs: pd.DataFrame) -> dict[str, list[str]]:
    """Return the tasks of each panel: all, each family that is only a part of those, and each."""
    tasks = sorted(runs["env"].unique())
    groups = {ALL: tasks} if len(tasks) > 1 else {}
    for family, members in FAMILIES.items():
        if 1 < len(present := [task for task in tasks if task in members]) < len(tasks):
            groups[family] = present
    return groups | {task: [task] for task in tasks}


def varied(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each setting that differs among one method's runs on one task, for those methods."""
    names = choosable(runs)
    for path, content in _PATHS.items():
        if path in runs and content in runs:
            first = runs.groupby(["method", content])[path].transform("first")
            runs = runs.assign(**{path: first.where(first.notna(), runs[path])})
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
    """Label each run by its method and its `changes`."""
    numbers, found = changes(runs, settings)
    labels = [" ".join([method, *(f"{k}={v}" for k, v in made.items())]) for method, made in found]
    return pd.Series(np.array(labels, object)[numbers], runs.index)


def changes(
    runs: pd.DataFrame, settings: pd.DataFrame
) -> tuple[np.ndarray, list[tuple[str, dict[str, str]]]]:
    """Return `configurations`, and each one's method and settings, less those of a baseline.

    Unless a sweep says what each trial changed, a value is taken for the baseline's if all other
    values of its key occur in one configuration each.
    """
    numbers = configurations(runs, settings)
    firsts = np.unique(numbers, return_index=True)[1]
    distinct, methods, told = (
        table.iloc[firsts].reset_index(drop=True)
        for table in (settings, runs["method"], from_one_sweep(runs))
    )
    found = [(str(method), dict[str, str]()) for method in methods]
    for name in settings:
        for _, values in distinct[name].dropna().groupby(methods):
            counts = values.value_counts()
            if not told[values.index[0]] and counts.iloc[0] > 1 >= counts.iloc[1:].max():
                values = values[values != counts.index[0]]
            for place, value in values.items():
                found[place][1][name] = value_text(value)
    return numbers, found


def from_one_sweep(runs: pd.DataFrame) -> pd.Series:
    """Return whether each run's method comes from one sweep, which says what its trials changed."""
    if "changed" not in runs:
        return pd.Series(False, runs.index)
    sweep = sweeps_of(runs).where(runs["changed"].notna(), "")
    return runs["changed"].notna() & (sweep.groupby(runs["method"]).transform("nunique") == 1)


def sweeps_of(runs: pd.DataFrame) -> pd.Series:
    """Return what tells the runs of one sweep from another's: the folder that they are in."""
    return runs["run"].map(lambda run: os.path.dirname(run) + os.sep)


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
            if len(set(map(_reach, by_learner.values()))) > 1:
                parts = {f"{name} ({learner})": part for learner, part in by_learner.items()}
        columns |= {key: part for key, part in parts.items() if part.nunique() > 1}
    return pd.DataFrame({name: _labelled(part) for name, part in columns.items()}, runs.index)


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
