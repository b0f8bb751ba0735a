"""Where a sweep stands, read from its directory. Nothing here loads JAX."""

import collections
import statistics
import time
from collections.abc import Iterable
from typing import NamedTuple

from ail.errors import InputError
from ail.runs.result import Result
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory, Trial

_TELLING_SHARE = 0.05  # of a run, before its pace says something of the rest
_BETWEEN_JOBS = 60  # seconds that a worker without a job still counts as one


class Standing(NamedTuple):
    """A trial's means over its runs that have finished or diverged."""

    number: int
    trial: Trial
    ended: int
    planned: int
    diverged: int
    final_score: float | None
    average_score: float | None
    final_return: float | None


class Status(NamedTuple):
    """How many runs are in each state, and what more there is to say of them."""

    counts: dict[str, int]
    failures: dict[str, str]
    """The reason for each failed run, by its name."""
    seconds_left: float | None
    ranking: list[Standing]
    """The best first. Trials with runs still to end come after the others."""


class Tracker:
    """Keeps the results of a plan's runs, so that each is read once."""

    def __init__(self, sweep: SweepDirectory, plan: Plan) -> None:
        self._sweep, self._plan = sweep, plan
        self._runs = plan.runs()
        self._planned = collections.Counter(run.trial for run in self._runs)
        self.results: dict[PlannedRun, Result] = {}
        self._ranking: list[Standing] | None = None
        self._busy: dict[int, float] = {}
        """When each number of jobs was last seen running."""
        started = sweep.started()
        self._read(run for run in self._runs if run.name in started)

    def ended(self, job: int) -> bool:
        """Return whether every run of a job has a result, looking again at those that had none."""
        runs = self._plan.populations[job]
        self._read(run for run in runs if run not in self.results)
        return all(run in self.results for run in runs)

    def waiting(self) -> list[int]:
        """Return the jobs with a run that had not ended when last seen."""
        jobs = enumerate(self._plan.populations)
        return [job for job, runs in jobs if not all(run in self.results for run in runs)]

    def status(self) -> Status:
        """Return where the sweep stands."""
        results, jobs = self.results, self._plan.populations
        beats = {j: beat for j, beat in self._sweep.read_beats().items() if any(jobs[j : j + 1])}
        shares = [
            beat.share for job, beat in beats.items() for run in jobs[job] if run not in results
        ]
        counts = dict.fromkeys(("finished", "diverged", "failed"), 0)
        counts |= collections.Counter[str](result.status for result in results.values())
        counts |= {"running": len(shares), "waiting": len(self._runs) - len(results) - len(shares)}
        failures = {run.name: r.reason or "" for run, r in results.items() if r.status == "failed"}

        paces = [r.total_seconds / r.population for r in results.values() if r.total_seconds]
        paces = paces or [
            beat.seconds / beat.share / len(jobs[job])
            for job, beat in beats.items()
            if beat.share > _TELLING_SHARE
        ]
        left = None
        if paces and shares:
            runs = len(self._runs) - len(results) - sum(shares)
            self._busy[len(beats)] = now = time.monotonic()
            workers = max(count for count, seen in self._busy.items() if now - seen < _BETWEEN_JOBS)
            left = runs * statistics.fmean(paces) / min(workers, len(beats) + counts["waiting"])
        if self._ranking is None:
            self._ranking = self._rank()
        return Status(counts, failures, left, self._ranking)

    def _read(self, runs: Iterable[PlannedRun]) -> None:
        for run in runs:
            directory = self._sweep.run(run)
            try:
                result = directory.read_result()
            except InputError as error:
                result = Result(
                    directory=directory.path, status="failed", reason=str(error), steps=0
                )
            if result:
                self.results[run], self._ranking = result, None

    def _rank(self) -> list[Standing]:
        """A diverged run counts as a random policy, as it does in the report."""
        by_trial = collections.defaultdict(list)
        for run, result in self.results.items():
            if result.status == "finished":
                figures = result.final_score, result.average_score, result.final_return
                by_trial[run.trial].append((False, figures))
            elif result.status == "diverged":
                score = None if result.expert_return is None else 0.0
                by_trial[run.trial].append((True, (score, score, result.random_return)))

        ranking = []
        for number, runs in by_trial.items():
            diverged, rows = zip(*runs, strict=True)
            means = [None if None in x else sum(x) / len(x) for x in zip(*rows, strict=True)]
            counts = len(runs), self._planned[number], sum(diverged)
            ranking.append(Standing(number, self._plan.trials[number], *counts, *means))
        scored = all(standing.final_score is not None for standing in ranking)
        return sorted(
            ranking,
            key=lambda s: (
                s.ended < s.planned,
                (s.final_score if scored else s.final_return) is None,
                -((s.final_score if scored else s.final_return) or 0),
                s.number,
            ),
        )
