"""Made-up runs of the benchmark."""

import pandas as pd

from ail.benchmark import sprint


def runs_of(method, mean_return, track="sparse"):
    """Return runs and their curves, with a score of their own that the benchmark must not use."""
    found, runs = sprint.find_track(track), []
    for task in found.tasks:
        settings = {k: "none" if v is None else v for k, v in found.imposed(task).items()}
        settings["config.steps"] = settings.pop("steps")
        runs += [
            {"run": f"{found.name}-{task}-{method}-seed{seed}", "method": method}
            | {"env": found.tasks[task].env, "seed": seed, "status": "finished"}
            | {"final_return": mean_return + 10 * (seed - 102)}
            | {"final_score": 5.0, "track": found.name, **settings, "demos.seed": seed}
            | {"demos_sha256": found.tasks[task].demos_sha256}
            for seed in found.seeds
        ]
    curves = [
        {"run": run["run"], "step": step, "return": run["final_return"] * step / 200, "score": 5.0}
        for run in runs
        for step in (100, 200)
    ]
    return pd.DataFrame(runs), pd.DataFrame(curves)
