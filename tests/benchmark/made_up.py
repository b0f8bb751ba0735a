"""Made-up runs of the benchmark."""

import pandas as pd

from ail.benchmark import sprint


def runs_of(method, mean_return, track="sparse"):
    """Return runs and their curves, with a score of their own that the benchmark must not use.

    A curve is at 0, then at the mean return, and last at twice that.
    """
    found, runs = sprint.find_track(track), []
    for task in found.tasks:
        settings = {k: "none" if v is None else v for k, v in found.imposed(task).items()}
        settings["config.steps"] = settings.pop("steps")
        runs += [
            {"run": f"{found.name}-{task}-{method}-seed{seed}", "method": method}
            | {"env": found.tasks[task].env, "seed": seed, "status": "finished"}
            | {"final_return": 2 * (mean_return + 10 * (seed - 102))}
            | {"core_seconds": 90, "population": 3}
            | {"final_score": 5.0, "track": found.name, **settings, "demos.seed": seed}
            | {"demos_sha256": found.tasks[task].demos_sha256}
            for seed in found.seeds
        ]
    curves = [
        {"run": run["run"], "step": step, "return": run["final_return"] * share, "score": 5.0}
        for run in runs
        for step, share in zip(range(20, 201, 20), [0, *[0.5] * 8, 1], strict=True)
    ]
    return pd.DataFrame(runs), pd.DataFrame(curves)
