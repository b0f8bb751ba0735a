"""Rank methods on a track of the benchmark: the references, and a user's own among them."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ail.analysis import entrants, intervals, methods, scores
from ail.analysis.reference import load_reference, load_reference_curves
from ail.benchmark.sprint import HEADLINE, Track, find_track, tracks
from ail.errors import InputError, without_notices
from ail.settings.files import REFERENCE

METRIC = "average_score"
_STRONGEST = 3


@dataclasses.dataclass(frozen=True)
class Leaderboard:
    """The runs that are ranked on a track, scored by the benchmark's own returns."""

    track: Track
    tasks: list[str]
    runs: pd.DataFrame
    """As from `load_results`, but that `env` names the track's task."""
    points: np.ndarray
    """The score of each of them at each point of the curve."""
    entrants: list[str]
    """The user's methods among them."""
    controls: dict[str, str]
    """The method that each entrant builds on, where that is known."""
    against: list[str]
    """The references that were asked for, if not all."""

    def label(self, name: str) -> str:
        """Return what people read for a method."""
        return self.track.references.get(name, name)

    def means(self) -> pd.DataFrame:
        """Return `interquartile_means` of the runs, with the best method first."""
        means = self._summarised
        overall = means[means["tasks"] == len(self.tasks)].set_index("method")["iqm"]
        means = means.assign(rank=means["method"].map(overall.rank(method="min", ascending=False)))
        return means.astype({"rank": int}).sort_values(["rank", "method"], kind="stable")

    def summary(self) -> pd.DataFrame:
        """Return a row for each method, the best first, with a column for each task's `iqm`."""
        means, track = self.means(), self.track
        overall = means[means["tasks"] == len(self.tasks)]
        by_task = means.pivot(index="method", columns="panel", values="iqm")[self.tasks]
        figures = ["rank", "method", "iqm", "low", "high", "interval", "runs", "diverged"]
        table = overall[figures].assign(
            seeds=overall["runs"] // len(self.tasks),
            label=overall["method"].map(self.label),
            preset=overall["method"].map({name: REFERENCE + name for name in track.references}),
        )
        table.insert(0, "track", track.name)
        table.insert(0, "benchmark", track.benchmark)
        return (
            table.join(self._beside(), on="method")
            .join(by_task, on="method")
            .reset_index(drop=True)
        )

    def listed(self) -> list[str]:
        """Return the methods that a table shows, the best first."""
        wanted = {*self.entrants, *self.controls.values(), *self.against}
        return [m for m in self.means()["method"].unique() if m in wanted or not self.against]

    def drawn(self) -> list[str]:
        """Return those that a figure shows. Unless others are named, it takes the strongest few."""
        ours = list(dict.fromkeys([*self.entrants, *self.controls.values()]))
        others = [method for method in self.listed() if method not in ours]
        return ours + (others if self.against else others[: _STRONGEST if ours else 2 * _STRONGEST])

    def improvement(self) -> pd.DataFrame:
        """Return the probability that a run of each entrant beats one of each other method."""
        table = methods.compare(self._labelled(), None)
        return table[table["method"].isin(self.entrants)]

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
        for name in self.entrants:
            if (seeds := self.seeds_of(name)) != track.seeds:
                notes.append(
                    f"{name} has the seeds {_listed(seeds)}, while a place in "
                    f"{track.benchmark} takes {_listed(track.seeds)}."
                )
        return notes + scores.tuning_caveats(self.runs[self.runs["method"].isin(self.entrants)])

    def seeds_of(self, method: str) -> list[int]:
        """Return the seeds that a method is ranked on."""
        return sorted({*map(int, self.runs["seed"][self.runs["method"] == method])})

    def _beside(self) -> pd.DataFrame:
        """Return each method's final score, its success, and the core-minutes of one seed."""
        runs, method = self.runs, self.runs["method"]
        known = runs.reindex(columns=["core_seconds", "population"]).astype(float)
        minutes = known["core_seconds"] / known["population"] / 60 * len(self.tasks)
        final = scores.figures(runs, "final_score")
        return pd.DataFrame(
            {
                "final": final.groupby(method).agg(intervals.interquartile_mean),
                "success": scores.figures(runs, "final_success").groupby(method).mean(),
                "core_minutes": minutes.groupby(method).agg(lambda all_: all_.mean(skipna=False)),
            }
        )

    @functools.cached_property
    def _summarised(self) -> pd.DataFrame:
        return methods.summarise(self._labelled(), METRIC)

    def _labelled(self) -> pd.DataFrame:
        with without_notices():  # `bc` takes no steps, which is no fault here
            return methods.labelled(self.runs, METRIC, "method")


def rank(
    track: str = HEADLINE,
    results: pd.DataFrame | None = None,
    curves: pd.DataFrame | None = None,
    *,
    controls: Mapping[str, str | None] | None = None,
    against: Sequence[str] = (),
) -> Leaderboard:
    """Return a track's references, and the methods of `results` among them on the tasks they share.

    `controls` maps an entrant to another method of `results`, or to a `reference/NAME`. `against`
    names the references to show, and its first is the control of any entrant that has none.
    Raises `InputError` if a run departs from the benchmark, or has not ended.
    """
    found = find_track(track)
    all_curves = pd.concat([load_reference_curves(track), curves])
    tasks, against = list(found.tasks), found.named(against)
    names: dict[str, str] = {}
    if results is not None:
        results = entrants.checked(results, all_curves, found)
        sets = results.groupby("method", sort=False)["env"].agg(set)
        if not (tasks := [task for task in tasks if all(task in each for each in sets)]):
            raise entrants.Unranked("the methods have no task in common.")
        for name in map(str, sets.index):
            names[name] = name + " (yours)" * (name.removeprefix(REFERENCE) in found.references)
        results = results[results["env"].isin(tasks)].assign(
            method=lambda r: r["method"].map(names)
        )
    runs = reference_runs(track, tasks)
    if (runs := pd.concat([runs, results], ignore_index=True).infer_objects()).empty:
        raise InputError(
            f"there are no reference runs on {track} yet. `make reference` makes them."
        )
    # A stored row comes first, since an entrant may have its name.
    known = names | {REFERENCE + name: name for name in {*runs["method"]} & found.references.keys()}
    given = {names[name]: known.get(control or "") for name, control in (controls or {}).items()}
    entered = [name for name in names.values() if name in given or name not in given.values()]
    given = {name: given.get(name) or next(iter(against), None) for name in entered}
    present = {name: str(c) for name, c in given.items() if c in set(runs["method"])}
    scored = entrants.rescored(runs, all_curves, found)
    return Leaderboard(found, tasks, *scored, entered, present, against)


def ranked_tracks() -> list[str]:
    """Return the tracks on which some reference has a seed of every task."""
    return [
        name for name, track in tracks().items() if len(reference_runs(name, list(track.tasks)))
    ]


def reference_runs(track: str, tasks: list[str]) -> pd.DataFrame:
    """Return the references' runs on some tasks, of the seeds for which they have them all."""
    runs = entrants.by_task(load_reference(track), find_track(track))
    return entrants.whole_seeds(runs[runs["env"].isin(tasks)], tasks)


def _listed(seeds: Sequence[int]) -> str:
    return ", ".join(map(str, seeds))
