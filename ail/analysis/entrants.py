"""Whether runs may be ranked on a track, and their scores by the benchmark's own returns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ail.analysis import labels
from ail.benchmark.sprint import POINTS, Track
from ail.errors import InputError


class Unranked(InputError):
    """Runs have no place in the benchmark. The message says why."""


def departing(track: Track, departures: Sequence[str]) -> Unranked:
    """Return the refusal to rank runs that depart from a track in these ways."""
    return Unranked(f"it departs from {track.benchmark}: {'; '.join(departures)}.")


def checked(results: pd.DataFrame, curves: pd.DataFrame, track: Track) -> pd.DataFrame:
    """Return the runs of one method or several with their tasks' names, or raise `Unranked`."""
    if lost := (~results["status"].isin(["finished", "diverged"])).sum():
        raise Unranked(
            f"{lost} of its {len(results)} runs have failed or are unfinished, and leaving those "
            "out could flatter it."
        )
    found = (words for run in results.to_dict("records") for words in track.departures(run))
    if departures := list(dict.fromkeys(found)):
        raise departing(track, departures)
    results = by_task(results, track)
    for method, runs in results.groupby("method"):
        if runs.duplicated(["env", "seed"]).any():
            raise Unranked(f"{method} must have each task and seed once.")
        if labels.configurations(runs).any():
            raise Unranked(f"the runs of {method} are of several configurations.")
        if len(whole_seeds(runs, list(set(runs["env"])))) < len(runs):
            raise Unranked(f"some seeds of {method} lack a task, so the others would weigh more.")
    trained = results[(results["status"] == "finished") & (results["config.steps"] > 0)]
    counts = trained["run"].map(_of_training(curves)["run"].value_counts()).fillna(0)
    if (counts != POINTS).any():
        run = counts.index[counts != POINTS][0]
        raise Unranked(
            f"the curve of {trained['run'][run]} has {counts[run]:.0f} points, and not {POINTS}."
        )
    if results["final_return"][results["status"] == "finished"].isna().any():
        raise Unranked("a run that has finished has no final_return.")
    return results


def by_task(runs: pd.DataFrame, track: Track) -> pd.DataFrame:
    """Name the runs' tasks in `env`, so that two on one environment are not pooled."""
    return runs.assign(env=[track.task_of(run) for run in runs.to_dict("records")])


def whole_seeds(runs: pd.DataFrame, tasks: list[str]) -> pd.DataFrame:
    """Keep the seeds that a method has on every task, so that the tasks weigh the same."""
    return runs[runs.groupby(["method", "seed"])["env"].transform("nunique") == len(tasks)]


def rescored(
    runs: pd.DataFrame, curves: pd.DataFrame, track: Track
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the runs, and their scores at each point of the curve as [run, point].

    The manifest has the scale, since each run measures the random return on its own machine. A run
    that takes no steps has its final score at every point, and one that diverged has 0.
    """
    low = runs["env"].map({name: task.random_return for name, task in track.tasks.items()})
    high = runs["env"].map({name: task.expert_return for name, task in track.tasks.items()})
    rows = _of_training(curves).sort_values("step")
    rows["point"] = rows.groupby("run").cumcount()
    returns = rows.pivot(index="run", columns="point", values="return")
    returns = returns.reindex(index=runs["run"], columns=range(POINTS)).set_axis(runs.index)
    returns = returns.mask(runs["config.steps"] == 0, runs["final_return"], axis=0)
    points = returns.sub(low, axis=0).div(high - low, axis=0)
    points = points.mask(runs["status"] == "diverged", 0.0, axis=0)
    return runs.assign(
        final_score=(runs["final_return"] - low) / (high - low),
        average_score=points.mean(axis=1),
        random_return=low,
        expert_return=high,
    ), points.to_numpy(float)


def _of_training(curves: pd.DataFrame) -> pd.DataFrame:
    return curves[(curves["step"] > 0) & np.isfinite(curves["return"].astype(float))]
