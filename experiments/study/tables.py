"""The manual's tables of our study."""

import functools
from pathlib import Path

import pandas as pd
from scipy import stats

from ail import analysis
from ail.analysis.choices.effects import LEVEL
from ail.analysis.scores import figures
from ail.benchmark.protocols import value_text
from study import confirmation, design

METRIC = "average_score"
POWER = 0.8


@functools.cache
def panels() -> pd.DataFrame:
    """Return the runs, and as one more task the people's score less the policy's, by draw."""
    runs = analysis.load_results(design.TABLE)
    people, policy = (runs[runs["env"] == task].set_index("trial") for task in design.DEMONSTRATORS)
    gaps = {key: figures(people, key) - figures(policy, key) for key in (METRIC, "final_score")}
    paired = people.assign(env="pusht: difference", status="finished", **gaps)
    return pd.concat([runs, paired.dropna(subset=METRIC).reset_index()], ignore_index=True)


def study_ranking() -> pd.DataFrame:
    """Return the choices and the pairs of them that matter on a task beyond chance, by how much."""
    found = []
    for task, runs in panels().groupby("env"):
        singles, pairs = analysis.importance(runs), analysis.interactions(runs)
        pairs["choice"] = [f"{pair.first}` with `{pair.second}" for pair in pairs.itertuples()]
        found += [table[table["matters"]].assign(task=task) for table in (singles, pairs)]
    ranking = pd.concat(found).sort_values("share", ascending=False)
    return pd.DataFrame(
        {
            "Choice": ranking["choice"].map("`{}`".format),
            "Task": ranking["task"],
            "Variance explained": ranking["share"].map("{:.0%}".format),
        }
    )


def study_tasks() -> pd.DataFrame:
    """Return how well each task is learnt, and how small an effect would show on it."""
    effects = analysis.value_effects(panels())
    degrees = effects.groupby(["task", "choice"])["configurations"].transform("min") - 1
    error = (effects["high"] - effects["effect"]) / stats.t.isf(LEVEL / 2, degrees)
    level = LEVEL / effects.groupby("task")["value"].transform("size")  # Holm's strictest
    least = error * (stats.t.isf(level / 2, degrees) + stats.t.ppf(POWER, degrees))
    typical = least.groupby([effects["choice"], effects["task"]]).median()
    columns = {
        "Median score": figures(panels(), METRIC).groupby(panels()["env"]).median(),
        "Median final score": figures(panels(), "final_score").groupby(panels()["env"]).median(),
        "Least effect of a depth": typical["reward.depth"],
        "Of a function": typical["reward.function"],
        "Of a regulariser": typical["reward.regularisers"],
    }
    table = pd.DataFrame(columns).map("{:z.2f}".format)
    table.insert(0, "Runs", panels().groupby("env").size())
    return table.reset_index(names="Task")


def study_confirmation() -> pd.DataFrame:
    """Return each contrast's mean scores on the new draws, and the interval of their difference."""
    runs = analysis.load_results(confirmation.TABLE)
    score = figures(runs, METRIC).set_axis([Path(run).name for run in runs["run"]])
    rows = []
    for each in confirmation.CONTRASTS:
        first, second = (score[[job.name for job in each.jobs(value)]] for value in each.values)
        low, high = stats.ttest_rel(first, second).confidence_interval(1 - LEVEL)
        held = "".join(f", `{key}={value_text(value)}`" for key, value in each.held.items())
        means = zip(map(value_text, each.values), (first.mean(), second.mean()), strict=True)
        rows.append(
            {
                "Choice": f"`{each.choice}`",
                "Task": each.task + held,
                "Mean scores": ", ".join(f"`{value}` {mean:z.2f}" for value, mean in means),
                "Difference": f"{first.mean() - second.mean():z.2f} [{low:z.2f}, {high:z.2f}]",
            }
        )
    return pd.DataFrame(rows)
