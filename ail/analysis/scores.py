"""The runs behind a statistic, what was varied among them, and what does not compare."""

import logging
import re

import numpy as np
import pandas as pd

from ail.analysis.tables import ORIGIN, RUN_COLUMNS
from ail.benchmark.protocols import value_text
from ail.errors import InputError, unknown
from ail.tasks import families

log = logging.getLogger(__name__)

SUCCESSES = {"final_success": "success", "final_success_at_end": "success_at_end"}
"""The metrics of tasks with a goal, and the column that each has in the curves."""
METRICS = ("average_score", "final_score", "final_return", *SUCCESSES)
ALL = "all tasks"
FAMILIES = families()
_NOT_CHOICES = ("demos.seed", "demos.mirror", "protocol", "tuned_on", "checkpoint.", "log.")
"""How the keys begin that do not make one configuration another."""


def scored(results: pd.DataFrame, metric: str = "average_score") -> pd.DataFrame:
    """Return the runs that finished or diverged, with `metric` as the column `score`.

    A diverged run counts as a random policy: a score of 0, or the random return. Runs that failed,
    are unfinished or have no such figure are left out.
    """
    score = figures(results, metric).rename("score")
    runs = pd.concat([results.drop(columns="score", errors="ignore"), score], axis=1)[score.notna()]
    if runs.empty:
        raise InputError(f"no run has ended with a {metric}. Wait for one, or use final_return.")
    for caveat in caveats(results, metric):
        log.warning("%s", caveat)
    return runs


def figures(results: pd.DataFrame, metric: str) -> pd.Series:
    """Return what each run counts as in `metric`, which is missing where it does not count."""
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    known = results.reindex(columns=[metric, "random_return", "expert_return"]).astype(float)
    value = known[metric].where((results["status"] == "finished") & np.isfinite(known[metric]))
    if metric == "final_return":
        return value.mask(results["status"] == "diverged", known["random_return"])
    # A diverged run records the score's ends if it has any. Where the finished runs of its task
    # record nothing to go by, as with a goal, their figures show that the task has such a metric.
    has_ends = known["expert_return"].notna() & (metric not in SUCCESSES)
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
    told = ended.reindex(columns=["reward.name", "used_task_reward"]).isin(["task", True])
    if 0 < len(given := set(ended["method"][told.any(axis=1)])) < ended["method"].nunique():
        found.append(f"{', '.join(sorted(given))} had the task's reward, so it is no imitation.")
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
