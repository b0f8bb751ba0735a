"""Rank methods on a track of the benchmark: the references, and a user's own among them."""

import dataclasses
import functools
from collections.abc import Sequence

import pandas as pd

from ail.analysis import labels, methods, scores
from ail.analysis.reference import load_reference, load_reference_curves
from ail.benchmark.sprint import HEADLINE, Track, find_track
from ail.errors import InputError, without_notices

METRIC = "final_score"


class Unranked(InputError):
    """Runs have no place in the benchmark. The message says why."""


@dataclasses.dataclass(frozen=True)
class Leaderboard:
    """The runs that are ranked on a track, scored by the benchmark's own returns."""

    track: Track
    tasks: list[str]
    runs: pd.DataFrame
    """As from `load_results`, but that `env` names the track's task."""
    curves: pd.DataFrame
    entrant: str | None = None
    """The name of the user's method among them."""

    def means(self) -> pd.DataFrame:
        """Return `interquartile_means` of the runs, with the best method first."""
        means = self._summarised
        overall = means[means["tasks"] == len(self.tasks)].set_index("method")["iqm"]
        means = means.assign(rank=means["method"].map(overall.rank(method="min", ascending=False)))
        return means.astype({"rank": int}).sort_values(["rank", "method"], kind="stable")

    def summary(self) -> pd.DataFrame:
        """Return a row for each method, the best first, with a column for each task's `iqm`."""
        means = self.means()
        overall = means[means["tasks"] == len(self.tasks)]
        by_task = means.pivot(index="method", columns="panel", values="iqm")[self.tasks]
        figures = ["rank", "method", "iqm", "low", "high", "interval", "runs", "diverged"]
        table = overall[figures].assign(seeds=overall["runs"] // len(self.tasks))
        table.insert(0, "track", self.track.name)
        table.insert(0, "benchmark", self.track.benchmark)
        return table.join(by_task, on="method").reset_index(drop=True)

    def improvement(self) -> pd.DataFrame:
        """Return the probability that a run of the entrant beats one of each reference."""
        return methods.compare(self._labelled(), self.entrant)

    def notes(self) -> list[str]:
        """Return what a reader of the ranking must know."""
        track, notes = self.track, []
        if left := [name for name in track.references if name not in set(self.runs["method"])]:
            notes.append(f"The references do not have {', '.join(left)} yet.")
        if len(self.tasks) < len(track.tasks):
            notes.append(
                f"This compares the methods on {', '.join(self.tasks)} alone, so it is not a place "
                f"in {track.benchmark}, which takes all {len(track.tasks)} tasks."
            )
        diverged = self.runs["method"][self.runs["status"] == "diverged"].value_counts()
        if counts := ", ".join(f"{count} of {method}" for method, count in diverged.items()):
            notes.append(f"Runs that diverged, and so score 0: {counts}.")
        ours = self.runs[self.runs["method"] == self.entrant]
        if len(ours) and (seeds := sorted({*map(int, ours["seed"])})) != track.seeds:
            notes.append(
                f"{self.entrant} has the seeds {_listed(seeds)}, while a place in "
                f"{track.benchmark} takes {_listed(track.seeds)}."
            )
        return notes + scores.tuning_caveats(ours)

    @functools.cached_property
    def _summarised(self) -> pd.DataFrame:
        return methods.summarise(self._labelled(), METRIC)

    def _labelled(self) -> pd.DataFrame:
        with without_notices():  # `bc` takes no steps, which is no fault here
            return methods.labelled(self.runs, METRIC, "method")


def rank(
    track: str = HEADLINE, results: pd.DataFrame | None = None, curves: pd.DataFrame | None = None
) -> Leaderboard:
    """Return a track's references, and one method's `results` among them on the tasks that it has.

    Raises `InputError` if a run departs from the benchmark, or has not ended.
    """
    found = find_track(track)
    runs, all_curves = load_reference(track), pd.concat([load_reference_curves(track), curves])
    tasks, entrant = list(found.tasks), None
    if results is not None:
        results = _checked(results, found)
        tasks = [task for task in tasks if task in set(results["env"])]
        entrant = str(results["method"].iloc[0])
        entrant += " (yours)" * (entrant in found.references)
    runs = _by_task(runs, found)
    runs = _whole_seeds(runs[runs["env"].isin(tasks)], tasks)
    if results is not None:
        runs = pd.concat([runs, results.assign(method=entrant)], ignore_index=True).infer_objects()
    if runs.empty:
        raise InputError(
            f"there are no reference runs on {track} yet. `make reference` makes them."
        )
    return Leaderboard(found, tasks, *_rescored(runs, all_curves, found), entrant)


def _by_task(runs: pd.DataFrame, track: Track) -> pd.DataFrame:
    """Name the runs' tasks in `env`, so that two on one environment are not pooled."""
    return runs.assign(env=[track.task_of(run) for run in runs.to_dict("records")])


def _checked(results: pd.DataFrame, track: Track) -> pd.DataFrame:
    if lost := (~results["status"].isin(["finished", "diverged"])).sum():
        raise Unranked(
            f"{lost} of its {len(results)} runs have failed or are unfinished, and leaving those "
            "out could flatter it."
        )
    found = (words for run in results.to_dict("records") for words in track.departures(run))
    if departures := list(dict.fromkeys(found)):
        raise departing(track, departures)
    results = _by_task(results, track)
    if results["method"].nunique() != 1 or results.duplicated(["env", "seed"]).any():
        raise Unranked("the runs must be of one method, with each task and seed once.")
    if labels.configurations(results).any():
        raise Unranked("the runs are of several configurations.")
    if len(_whole_seeds(results, list(set(results["env"])))) < len(results):
        raise Unranked("some seeds lack a task, so the other tasks would weigh more.")
    return results


def departing(track: Track, departures: Sequence[str]) -> Unranked:
    """Return the refusal to rank runs that depart from a track in these ways."""
    return Unranked(f"it departs from {track.benchmark}: {'; '.join(departures)}.")


def _whole_seeds(runs: pd.DataFrame, tasks: list[str]) -> pd.DataFrame:
    """Keep the seeds that a method has on every task, so that the tasks weigh the same."""
    return runs[runs.groupby(["method", "seed"])["env"].transform("nunique") == len(tasks)]


def _rescored(
    runs: pd.DataFrame, curves: pd.DataFrame, track: Track
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Score by the manifest, since each run measures the random return on its own machine."""
    low = runs["env"].map({name: task.random_return for name, task in track.tasks.items()})
    high = runs["env"].map({name: task.expert_return for name, task in track.tasks.items()})
    ends = pd.DataFrame({"low": low, "span": high - low}).set_axis(runs["run"])
    curves = curves.join(ends, on="run", how="inner")
    curves["score"] = (curves["return"] - curves.pop("low")) / curves.pop("span")
    average = runs["run"].map(curves.groupby("run")["score"].mean())
    return runs.assign(
        final_score=(runs["final_return"] - low) / (high - low),
        average_score=average.where(runs["status"] == "finished"),
        random_return=low,
        expert_return=high,
    ), curves


def _listed(seeds: Sequence[int]) -> str:
    return ", ".join(map(str, seeds))
