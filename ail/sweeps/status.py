"""Where a sweep stands, read from its directory. Nothing here loads JAX."""

import collections
import operator
import statistics
from collections.abc import Iterable

import pandas as pd

from ail.analysis.scores import figures
from ail.errors import InputError
from ail.runs.result import Result
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory

_RANKED_BY = ["final_score", "average_score", "final_return"]


class Status:
    """Keeps the results of a plan's runs, so that each is read once."""

    def __init__(self, sweep: SweepDirectory, plan: Plan) -> None:
        self.sweep, self.plan = sweep, plan
        self.results: dict[PlannedRun, Result] = {}
        self._runs = {run.name: run for run in plan.runs()}
        started = sweep.started()
        self._read(run for name, run in self._runs.items() if name in started)

    def ended(self, job: int) -> bool:
        """Return whether every run of a job has a result, looking again at those that had none."""
        runs = self.plan.populations[job]
        self._read(run for run in runs if run not in self.results)
        return all(run in self.results for run in runs)

    def waiting(self) -> list[int]:
        """Return the jobs with a run that had not ended when last seen."""
        jobs = enumerate(self.plan.populations)
        return [job for job, runs in jobs if not all(run in self.results for run in runs)]

    def failures(self) -> dict[str, str | None]:
        """Return the reason for each failed run, by its name."""
        return {run.name: r.reason for run, r in self.results.items() if r.status == "failed"}

    def summary(self) -> str:
        """Word how many runs are in each state, and the time left with as many at work as now."""
        counts = collections.Counter(result.status for result in self.results.values())
        begun = len(self.sweep.started() & self._runs.keys()) - len(self.results)
        left = len(self._runs) - len(self.results)
        said = (
            f"{counts['finished']:,} of {len(self._runs):,} runs done, {begun:,} begun, "
            f"{counts['diverged']:,} diverged, {counts['failed']:,} failed"
        )
        times = [result.total_seconds for result in self.results.values() if result.total_seconds]
        if begun <= 0 or not times:
            return said
        hours, minutes = divmod(round(statistics.fmean(times) * left / begun / 60), 60)
        return f"{said}, about {hours:,} h {minutes} min left"

    def ranking(self) -> pd.DataFrame:
        """Return each trial's means, the best first. Those with runs still to end come last."""
        columns = ["status", "random_return", "expert_return", *_RANKED_BY]
        read = operator.attrgetter(*columns)
        rows = [(*run, *read(result)) for run, result in self.results.items()]
        runs = pd.DataFrame(rows, columns=["trial", "env", "seed", *columns])
        if (runs := runs[runs["status"] != "failed"]).empty:
            return runs
        trials = pd.DataFrame({name: figures(runs, name) for name in _RANKED_BY}).groupby(
            runs.trial
        )
        ended = trials.size()
        table = trials.mean().where(trials.count().eq(ended, axis=0)).assign(runs=ended)
        planned = pd.Series([run.trial for run in self._runs.values()]).value_counts()
        table["lacking"] = planned[ended.index] - ended
        figure = "final_score" if table["final_score"].notna().all() else "final_return"
        table = table.sort_values(figure, ascending=False, kind="stable")
        return table.sort_values("lacking", key=lambda lacking: lacking > 0, kind="stable")

    def _read(self, runs: Iterable[PlannedRun]) -> None:
        for run in runs:
            directory = self.sweep.run(run)
            try:
                result = directory.read_result()
            except InputError as error:
                result = Result(
                    directory=directory.path, status="failed", reason=str(error), steps=0
                )
            if result:
                self.results[run] = result
