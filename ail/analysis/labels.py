"""Which runs are of one configuration, and what each configuration is called."""

import collections
import os
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ail.analysis.cells import counted
from ail.analysis.scores import choosable, settings_of
from ail.benchmark.protocols import value_text
from ail.errors import unknown

DEMONSTRATIONS = "demos.trajectories"
POOLED = " (all trials)"
NUMBERED = r": (?:trial|variant) \d+$"
"""How a name ends that does not say its settings."""
_MOST_VARIANTS, _LONGEST = 40, 44
_SELF_EVIDENT = ("name", "function", "regularisers", "env_kwargs")
"""How the keys end whose values say enough alone."""
_PATHS = {"demos.source": "demos_sha256", "start_from": "sources", "reward.frozen": "sources"}
"""Each with the column that hashes what it leads to, which stays the same when that is moved."""


def varied(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each setting that differs among one method's runs on one task, for those methods."""
    for path, content in _PATHS.items():
        if path in runs and content in runs:
            first = runs.groupby(["method", content])[path].transform("first")
            runs = runs.assign(**{path: first.where(first.notna(), runs[path])})
    differs = runs.groupby(["method", "env"])[choosable(runs)].nunique() > 1
    varies = differs.groupby("method").any().loc[runs["method"], differs.any()]
    return runs[varies.columns].where(varies.to_numpy(bool))


def chosen(runs: pd.DataFrame) -> pd.DataFrame:
    """Return `varied`, less any setting of one sweep that only follows from those that it drew."""
    settings = varied(runs)
    if not _is_one_sweep(runs):
        return settings
    return settings.loc[:, settings.columns.isin(runs["changed"].str.split().explode())]


def configurations(runs: pd.DataFrame) -> np.ndarray:
    """Return a number for each run, the same for those that differ only in task and seed."""
    runs = runs.reset_index(drop=True)
    settings = pd.concat(_distinguishing(rows) for _, rows in runs.groupby("method"))
    order = [name for name in runs if name in settings]
    return _numbered(runs[["method"]].join(settings[order]))


def add_to(runs: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Return the runs, with what they are compared by as the column `label`.

    That is the column `by` if one is given. Otherwise each configuration is told apart, or, in a
    sweep of more than 40 for a method, each method. Both the label and the short `name` begin with
    the `family`. The number of `demonstrations` is missing unless it was varied.
    """
    runs = runs.reset_index(drop=True)
    if by is None:
        methods = [(rows, _distinguishing(rows)) for _, rows in runs.groupby("method")]
        names = pd.concat(_names(rows, settings) for rows, settings in methods)
        runs = runs.assign(**names, family=runs["method"], demonstrations=np.nan)
        if any(DEMONSTRATIONS in settings for _, settings in methods):
            count = pd.to_numeric(runs[DEMONSTRATIONS], errors="coerce")
            is_one = count.groupby(runs["label"]).transform("nunique") == 1
            runs["demonstrations"] = count.where(is_one)
        return runs
    if by not in runs:
        raise unknown("column", by, runs.columns)
    label = runs[by].map(value_text, na_action="ignore")
    runs = runs.assign(label=label, name=label, family=label, demonstrations=np.nan)
    return runs.dropna(subset="label")


def by_demonstrations(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield a title and the rows for each number of demonstrations; with no title if not varied."""
    for count, rows in table.groupby("demonstrations", dropna=False):
        if pd.notna(count):
            yield counted(count, "demonstration"), rows
        else:
            yield "other demonstrations" * (len(rows) < len(table)), rows


def _distinguishing(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the settings that tell one method's configurations apart, the same on every task."""
    if not _is_one_sweep(runs):
        own = {key: _with_tasks_own(values, runs) for key, values in varied(runs).items()}
        return pd.DataFrame(own, runs.index, dtype=object)
    drawn = runs["changed"].str.get_dummies(" ").astype(bool)
    settings = runs[[name for name in choosable(runs) if name in drawn]].astype(object).where(drawn)
    return settings.loc[:, settings.nunique(dropna=False) > 1]


def _is_one_sweep(runs: pd.DataFrame) -> bool:
    """Whether the runs differ only in what their trials drew, which the sweep has stored."""
    if "changed" not in runs or runs["changed"].isna().any():
        return False
    # A trial repeats an environment where two of a track's tasks give it different data.
    is_repeated = runs.duplicated(["trial", "env", "seed"]).any()
    return not is_repeated and runs["run"].map(os.path.dirname).nunique() == 1


def _with_tasks_own(values: pd.Series, runs: pd.DataFrame) -> pd.Series:
    """Count the values that a preset gives each task as one value."""
    runs = runs[values.notna()].reindex(columns=["run", "trial", "env"]).assign(value=values)
    by_trial = runs.groupby([runs["run"].map(os.path.dirname), runs["trial"].fillna(-1)])
    differs_in_a_trial = runs["trial"].notna() & (by_trial["value"].transform("nunique") > 1)
    tasks = runs["env"].nunique()
    lacks_a_task = runs.groupby("value", sort=False)["env"].transform("nunique") < tasks
    for own in (runs[differs_in_a_trial], runs[lacks_a_task]):
        # Any second value on a task is of another configuration, and must not be pooled.
        if own.groupby("env")["value"].nunique().tolist() == [1] * tasks:
            return values.astype(object).mask(values.index.isin(own.index), "by task")
    return values


def _numbered(settings: pd.DataFrame) -> np.ndarray:
    """Return a number for each row, the same for rows that are equal."""
    codes = [np.zeros(len(settings)), *(pd.factorize(settings[name])[0] for name in settings)]
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()


def _names(runs: pd.DataFrame, settings: pd.DataFrame) -> pd.DataFrame:
    """Return the `label` and the `name` of one method's runs."""
    method = str(runs["method"].iloc[0])
    if _numbered(settings).max() >= _MOST_VARIANTS:
        return pd.DataFrame(method + POOLED, runs.index, ["label", "name"])
    endings = collections.Counter(key.rpartition(".")[2] for key in settings_of(runs))
    labels = [" ".join([method, *map("=".join, made)]) for made in _changes(runs, settings)]
    others = settings.drop(columns=DEMONSTRATIONS, errors="ignore")
    briefs = [", ".join(_brief(*pair, endings) for pair in made) for made in _changes(runs, others)]
    names, numbers = [], _numbered(others)
    for number, brief in enumerate(briefs):
        if len(brief) <= _LONGEST and briefs.count(brief) == 1:
            names.append(f"{method}: {brief}" if brief else method)
        elif _is_one_sweep(runs) and len(trials := set(runs["trial"][numbers == number])) == 1:
            names.append(f"{method}: trial {trials.pop():.0f}")
        else:
            names.append(f"{method}: variant {number + 1}")
    # Values that differ past the digits that are shown must still not be pooled.
    labels = [text + f" ({n + 1})" * (labels.count(text) > 1) for n, text in enumerate(labels)]
    columns = {"label": np.take(labels, _numbered(settings)), "name": np.take(names, numbers)}
    return pd.DataFrame(columns, runs.index)


def _changes(runs: pd.DataFrame, settings: pd.DataFrame) -> list[list[tuple[str, str]]]:
    """Return the keys and values of each of one method's configurations, less a baseline's."""
    distinct = settings.iloc[np.unique(_numbered(settings), return_index=True)[1]].copy()
    for key in [] if _is_one_sweep(runs) else distinct:
        # As in an ablation, every other value occurs in one configuration.
        if (counts := distinct[key].value_counts()).iloc[0] > 1 >= counts.iloc[1:].max():
            distinct[key] = distinct[key].mask(distinct[key] == counts.index[0])
    return [
        [(str(key), value_text(value)) for key, value in row.dropna().items()]
        for _, row in distinct.iterrows()
    ]


def _brief(key: str, value: str, endings: Mapping[str, int]) -> str:
    *sections, ending = key.split(".")
    if ending in _SELF_EVIDENT and value != "none":
        return f"{value} reward" if ending == "function" else value
    # `decay` could be the learner's or the reward's, while `discount` needs no section.
    needs_section = (endings[ending] > 1 and sections != ["config"]) or sections == ["eval"]
    words = " ".join([*sections[-1:] * needs_section, ending]).replace("_", " ")
    if value in ("true", "false", "none"):
        return words if value == "true" else f"no {words}"
    return f"{words} {value}"
