"""Which runs are of one configuration, and what each configuration is called."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ail.analysis import scores
from ail.errors import unknown

DEMONSTRATIONS = "demos.trajectories"
POOLED = " (all trials)"
NUMBERED = r": (?:trial|variant) \d+$"
"""How a name ends that does not say its settings."""
_BY_TASK = "by task"
_MOST_VARIANTS, _LONGEST = 40, 44
_SELF_EVIDENT = ("name", "function", "regularisers", "env_kwargs")
"""How the keys end whose values say enough alone."""


def distinguishing(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the settings that tell a method's configurations apart, the same on every task.

    In one sweep they are what each trial changed. Among other runs they are all that vary, and a
    setting that differs from task to task, as a preset's may, counts as one value.
    """
    index, runs = runs.index, runs.reset_index(drop=True)
    told = scores.from_one_sweep(runs)
    parts = [(_drawn, runs[told]), (_inferred, runs[~told])]
    settings = pd.concat([find(part).astype(object) for find, part in parts if len(part)])
    order = [name for name in runs if name in settings]
    return settings.reindex(index=runs.index, columns=order).set_axis(index)


def _drawn(runs: pd.DataFrame) -> pd.DataFrame:
    """Return what each run's trial changed, less what all of a method's trials have in common."""
    codes, changed = pd.factorize(runs["changed"])
    keys, columns = [text.split() for text in changed], {}
    for name in set().union(*keys).intersection(scores.choosable(runs)):
        values = runs[name].where(np.array([name in drawn for drawn in keys])[codes])
        differs = values.groupby(runs["method"]).nunique(dropna=False) > 1
        if differs.any():
            columns[name] = values.where(runs["method"].map(differs))
    return pd.DataFrame(columns, runs.index)


def _inferred(runs: pd.DataFrame) -> pd.DataFrame:
    settings = scores.varied(runs).astype(object)
    methods, tasks = (pd.factorize(runs[name])[0] for name in ("method", "env"))
    by_trial = runs.reindex(columns=["trial"]).groupby([scores.sweeps_of(runs), "trial"])
    trials = by_trial.ngroup().fillna(-1).to_numpy(int)
    for name in settings:
        values, by_task = pd.factorize(settings[name])[0], np.zeros(len(runs), bool)
        for method in np.unique(methods[values >= 0]):
            rows = (methods == method) & (values >= 0)
            by_task[rows] = _set_by_task(values[rows], tasks[rows], trials[rows])
        settings[name] = settings[name].mask(by_task, _BY_TASK)
    return settings


def _set_by_task(values: np.ndarray, tasks: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Return which of a method's runs have the value that a preset gives their task.

    Each argument has a whole number for each run, and `trials` has -1 outside a sweep.
    """

    def distinct(things: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return for each run how many different `things` its group has."""
        width = things.max() + 1
        return np.bincount(np.unique(groups * width + things) // width)[groups]

    count = len(np.unique(tasks))
    differs_in_a_trial = (trials >= 0) & (distinct(values, trials + 1) > 1)
    for rows in (differs_in_a_trial, distinct(tasks, values) < count):
        # Any second value on a task is of another configuration, and must not be pooled.
        if len(np.unique(tasks[rows])) == count and distinct(values[rows], tasks[rows]).max() == 1:
            return rows
    return np.zeros(len(values), bool)


def add_to(runs: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Return the runs, with what they are compared by as the column `label`.

    That is the column `by` if one is given. Otherwise each configuration is told apart, or, in a
    sweep of more than 40 for a method, each method. `name` and `demonstrations` say it in short.
    """
    if by is None:
        return _by_configuration(runs)
    if by not in runs:
        raise unknown("column", by, runs.columns)
    label = runs[by].map(scores.value_text, na_action="ignore")
    runs = runs.assign(label=label, name=label, family=label, demonstrations=np.nan)
    return runs.dropna(subset="label")


def _by_configuration(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the runs with a full `label`, a short `name`, and their `demonstrations`.

    Both label and name begin with the `family`, which is the method. The number of demonstrations
    is missing unless it was varied, and is no part of the name.
    """
    index, runs = runs.index, runs.reset_index(drop=True)
    settings = distinguishing(runs)
    numbers = pd.Series(scores.configurations(runs, settings))
    few = numbers.groupby(runs["method"]).transform("nunique") <= _MOST_VARIANTS
    label = (runs["method"].astype(str) + POOLED).astype(object)
    name, count = label.copy(), pd.Series(np.nan, runs.index)
    if few.any():
        label[few] = scores.variants(runs[few], settings[few])
        others = settings[few].drop(columns=DEMONSTRATIONS, errors="ignore")
        name[few] = _short_names(runs[few], others)
    if DEMONSTRATIONS in settings:
        given = pd.to_numeric(runs[DEMONSTRATIONS], errors="coerce")
        count = given.where(given.groupby(label).transform("nunique") == 1)
    names = {"label": label, "name": name, "family": runs["method"], "demonstrations": count}
    return runs.assign(**names).set_axis(index)


def by_demonstrations(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield a title and the rows for each number of demonstrations; with no title if not varied."""
    for count, rows in table.groupby("demonstrations", dropna=False):
        if pd.notna(count):
            yield demonstrations_text(count), rows
        else:
            yield "other demonstrations" * (len(rows) < len(table)), rows


def demonstrations_text(count: float) -> str:
    """Word a number of demonstrations."""
    return f"{count:,.0f} demonstration{'' if count == 1 else 's'}"


def _short_names(runs: pd.DataFrame, settings: pd.DataFrame) -> np.ndarray:
    """Name each run by its changes in brief, or by a number where they are too many for that."""
    numbers, found = scores.changes(runs, settings)
    endings = collections.Counter(key.rpartition(".")[2] for key in scores.settings_of(runs))
    briefs = [
        ", ".join(_brief(key, value, endings) for key, value in made.items()) for _, made in found
    ]
    uses = collections.Counter(zip((method for method, _ in found), briefs, strict=True))
    trials = runs.reindex(columns=["trial"])["trial"].groupby(numbers).agg(["min", "max"])
    told, counts = scores.from_one_sweep(runs).groupby(numbers).first(), collections.Counter[str]()
    names = []
    for number, ((method, _), brief) in enumerate(zip(found, briefs, strict=True)):
        counts[method] += 1
        first, last = trials.loc[number]
        if len(brief) <= _LONGEST and uses[method, brief] == 1:
            names.append(f"{method}: {brief}" if brief else method)
        elif told[number] and first == last:
            names.append(f"{method}: trial {first:.0f}")
        else:
            names.append(f"{method}: variant {counts[method]}")
    return np.array(names, object)[numbers]


def _brief(key: str, value: Any, endings: Mapping[str, int]) -> str:
    *sections, ending = key.split(".")
    if ending in _SELF_EVIDENT and value != "none":
        return f"{value} reward" if ending == "function" else value
    # `decay` could be the learner's or the reward's, while `discount` needs no section.
    needs_section = (endings[ending] > 1 and sections != ["config"]) or sections == ["eval"]
    words = " ".join([*sections[-1:] * needs_section, ending]).replace("_", " ")
    if value in ("true", "false", "none"):
        return words if value == "true" else f"no {words}"
    return f"{words} {value}"
