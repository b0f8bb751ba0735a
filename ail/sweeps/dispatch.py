"""Keep an executor supplied with jobs until every run of a plan has a result."""

import collections
import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from ail.config.run import Config
from ail.demos.sources import canonical
from ail.errors import BusyError, InputError
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory
from ail.settings import plugins
from ail.settings.tree import apply, dump
from ail.sweeps.executors.base import Executor
from ail.sweeps.job import Job
from ail.sweeps.status import Status, Tracker

_TRIES = 10
_HOPELESS = 5  # jobs given up, with none ended, before the fault is taken to be in them all
_CUT_SHORT = f"cut short {_TRIES} times without reaching a checkpoint"


class How(NamedTuple):
    """Where a sweep's runs are made, and who is told of them."""

    executor: str
    workers: int | None
    retry_failed: bool
    show: Callable[[Status, str], None]


class Dispatcher:
    """Hands out a locked sweep's jobs, and again any that comes back before its runs have ended."""

    def __init__(
        self, plan: Plan, directory: SweepDirectory, config_of: Callable[[PlannedRun], Config]
    ) -> None:
        self._plan, self._directory, self._config_of = plan, directory, config_of
        self._tracker, self._waiting = Tracker(directory, plan), collections.deque[int]()
        self._tries: collections.Counter[tuple[int, tuple[int | None, ...]]] = collections.Counter()
        self._given_up, self._any_ended = 0, False
        self._stamp = directory.stamp(make=True)

    def run(self, executor: Executor, how: How) -> Status:
        """Run all that has not ended, and return how the sweep then stands."""
        results = self._tracker.results
        for run, result in list(results.items()):
            # A kill says nothing of the run, so those are tried again without being asked.
            again = how.retry_failed or (result.reason or "").startswith(_CUT_SHORT)
            if result.status == "failed" and again:
                with contextlib.suppress(InputError):  # a damaged result is the user's to look at
                    self._directory.run(run).forget_failure()
                    del results[run]
        self._waiting.extend(self._tracker.waiting())
        self._supply(executor, how.show)
        for run, result in results.items():
            if result.status == "finished":  # a kill can come between the result and this
                self._directory.run(run).drop_checkpoint()
        return self._tracker.status()

    def _supply(self, executor: Executor, show: Callable[[Status, str], None]) -> None:
        out: set[int] = set()
        while self._waiting or out:
            news = executor.poll()
            if self._directory.stamp() != self._stamp:
                raise InputError(f"{self._directory.path} has been moved or deleted. Launch again.")
            if news.out is not None:
                ours = {job for job in news.out if job < len(self._plan.populations)}
                for number in sorted(out - ours):
                    self._take_back(number, news.cut.get(number) or "its worker was lost")
                jobs = self._next(ours, executor.capacity - len(news.out))
                out = ours | (executor.submit(jobs) if jobs else set())
                self._waiting.extendleft(job.number for job in jobs[::-1] if job.number not in out)
            show(self._tracker.status(), news.note)

    def _next(self, out: set[int], room: int) -> list[Job]:
        jobs: dict[int, Job] = {}
        while self._waiting and len(jobs) < room:
            number = self._waiting.popleft()
            if number not in out and not self._tracker.ended(number):
                jobs[number] = self._job(number)
        return list(jobs.values())

    def _take_back(self, number: int, why: str) -> None:
        if self._tracker.ended(number):
            self._any_ended = True
            return
        runs = map(self._directory.run, self._plan.populations[number])
        self._tries[stage := (number, tuple(run.checkpoint_time() for run in runs))] += 1
        if self._tries[stage] >= _TRIES:
            with contextlib.suppress(BusyError):
                self._job(number).fail(f"{_CUT_SHORT}: {why}")
                self._given_up += 1
            if self._given_up >= _HOPELESS and not self._any_ended:
                raise InputError(f"every job is {_CUT_SHORT}: {why}. Put that right, and repeat.")
        self._waiting.appendleft(number)

    def _job(self, number: int) -> Job:
        plan, runs = self._plan, self._plan.populations[number]
        return Job(
            sweep=str(self._directory.path),
            stamp=self._stamp,
            number=number,
            runs=runs,
            settings=[_portable(self._config_of(run)) for run in runs],
            sources=plan.definition["sources"],
            demos=plan.demos,
            folders=plugins.folders(),
            patience=plan.definition["options"]["patience"],
        )


def _portable(config: Config) -> dict[str, Any]:
    """Return settings that mean the same from any folder."""
    source = config.demos.source
    return dump(apply(config, {"demos.source": source and canonical(source)}))
