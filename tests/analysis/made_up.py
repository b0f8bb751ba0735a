"""Made-up results with known effects."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from ail.runs.directory import RunDirectory
from ail.runs.result import Result
from ail.runs.sweep import SweepDirectory
from ail.settings.values import word

GRIDS = {
    "reward.function": ["gail", "airl", "log_d", "fairl"],
    "reward.shaping": [False, True],
    "reward.depth": [1, 2, 3],
    "reward.width": [16, 32, 64, 128, 256, 512],
    "reward.clip": [1.0, 10.0, "none"],
    "reward.activation": ["relu", "tanh", "elu"],
    "observations.absorbing": [False, True],
}


def table(rows):
    """Fill in the columns that `load_results` always has."""
    rows = pd.DataFrame(rows)
    defaults = {
        "run": [f"run{number}" for number in range(len(rows))],
        "method": "made-up",
        "env": "hopper",
        "seed": range(len(rows)),
        "status": "finished",
        "average_score": rows["final_score"],
        "final_return": 1000 * rows["final_score"],
        "demos_sha256": "abc",
    }
    return rows.assign(**{name: value for name, value in defaults.items() if name not in rows})


def sweep(count, seed=0, planted=1.0, tasks=("hopper", "halfcheetah")):
    """AIRL helps; shaping helps with the absorbing state and hurts without. Nothing else counts."""
    generator = np.random.default_rng(seed)
    drawn = pd.DataFrame(
        {
            key: [grid[i] for i in generator.integers(len(grid), size=count)]
            for key, grid in GRIDS.items()
        }
    )
    drawn["reward.learning_rate"] = 10 ** generator.uniform(-6, -3, count)
    drawn["sub"] = np.where(drawn["reward.depth"] == 3, generator.integers(3, size=count), np.nan)
    agree = drawn["reward.shaping"] == drawn["observations.absorbing"]
    effect = planted * (0.2 * (drawn["reward.function"] == "airl") + 0.15 * agree)
    shared = effect + generator.exponential(0.1, count)  # skewed, and shared by its tasks
    return table(
        pd.concat(
            drawn.assign(
                env=task,
                seed=range(count),
                final_score=shared + generator.normal(0.1 * i, 0.05, count),
            )
            for i, task in enumerate(tasks)
        ).reset_index(drop=True)
    )


def write_runs(results, folder):
    """Store a table as run directories, and return them."""
    stored = yaml.safe_load(
        (Path(__file__).parents[1] / "released/format_1/config.yaml").read_text()
    )
    runs = []
    for row in results.to_dict("records"):
        config = stored | {name: row[name] for name in ("method", "env", "seed")}
        for key in (key for key in row if "." in key):
            section, name = key.split(".")
            config[section] = config[section] | {
                name: None if word(row[key]) == "none" else row[key]
            }
        run = RunDirectory(folder / row["run"])
        run.path.mkdir(parents=True)
        run.write_config(config)
        for step in range(1, 4 if row["status"] == "finished" else 2):
            score = row["final_score"] * step / 3
            evaluation = {"step": 400 * step, "return": 1000 * score, "length": 9, "score": score}
            run.append("evaluations", evaluation | {"train_seconds": 5.0 * step})
        names = ("final_score", "average_score", "final_return") * (row["status"] == "finished")
        figures = {name: row[name] for name in (*names, "status", "demos_sha256")}
        if row["status"] != "unfinished":
            run.write_result(Result(directory=run.path, steps=1200, **figures))
        runs.append(run)
    return runs


@functools.cache
def _preparer():
    from ail.training.setup import Preparer

    return Preparer()


def ruled(config):
    return _preparer().ruled(config)


def write_sweep(folder, text, score):
    """Store the sweep of a file as if it had run, in `sweep`, and return each run's settings.

    `score` gives a planned run its score, the status of one that has none, or None if not started.
    """
    from ail.settings.tree import apply, dump
    from ail.sweeps.file import read_sweep
    from ail.sweeps.launch import propose
    from ail.sweeps.plan import group

    (folder / "made-up.yaml").write_text(text)
    directory, configs = SweepDirectory(folder / "sweep"), {}
    directory.path.mkdir()
    proposal = propose(read_sweep(str(folder / "made-up.yaml"), {}), directory, dry=True)
    design, trials = proposal.design, proposal.plan.trials
    runs = (run for number in range(len(trials)) for run in design.runs(number))
    directory.write_plan(plan := proposal.plan._replace(populations=group(runs, trials, design, 1)))
    for (planned,) in plan.populations:
        configs[planned] = config = proposal.design.config(plan.trials[planned.trial], planned)
        if (outcome := score(planned)) is None:
            continue
        resolved = {
            "eval.every": config.eval.every or max(1, -(-ruled(config).steps // 10)),
            "demos.trajectories": config.demos.trajectories or 11,
            "demos.stride": 20,
            "demos.seed": config.seed if config.demos.seed is None else config.demos.seed,
        }
        (run := directory.run(planned)).path.mkdir(parents=True)
        run.write_config(dump(apply(ruled(config), resolved)))
        figures = {"status": outcome}
        if not isinstance(outcome, str):
            figures = {"status": "finished", "final_score": outcome, "final_return": 1000 * outcome}
            figures["average_score"] = outcome / 2
        ends = {"random_return": 0, "expert_return": 1000}
        run.write_result(Result(directory=run.path, steps=config.steps, **figures, **ends))
    return configs
