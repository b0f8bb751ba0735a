"""Launch a sweep, or carry it on: keep an executor supplied until every run has a result."""

import collections
import contextlib
import functools
import os
import random
from collections.abc import Callable
from typing import Any, NamedTuple

from ail.config.run import Config
from ail.demos.sources import canonical
from ail.errors import BusyError, InputError
from ail.kernels import choose
from ail.runs.sweep import Plan, SweepDirectory
from ail.settings import plugins
from ail.settings.tree import apply, dump
from ail.sweeps import cost
from ail.sweeps.executors import find_executor, memory_limits
from ail.sweeps.executors.base import Executor, Request
from ail.sweeps.file import Sweep
from ail.sweeps.growth import Growth, further_trials, plan_growth
from ail.sweeps.job import Job
from ail.sweeps.moving import carry_out
from ail.sweeps.plan import (
    check_inputs,
    define,
    group,
    read_demonstrations,
    ruled,
)
from ail.sweeps.status import Status, Tracker
from ail.sweeps.trials import Design
from ail.training.setup import Preparer

_TRIES = 10
_HOPELESS = 5  # jobs given up, with none ended, before the fault is taken to be in them all
_CUT_SHORT = f"cut short {_TRIES} times without reaching a checkpoint"
_SAMPLE = 200  # trials that the cost of a larger sweep is estimated from


class Proposal(NamedTuple):
    """A sweep that has passed every check. Nothing of it has been written."""

    design: Design
    plan: Plan
    """Still without populations."""
    runs: int
    cost: cost.Cost
    devices: set[str]
    growth: Growth | None = None
    """What launching it does to the stored plan, if there is one."""
    native: bool = False
    """Whether some run takes the native kernels where it can have them."""


def propose(
    sweep: Sweep, directory: SweepDirectory, *, dry: bool, executor: str = "local"
) -> Proposal:
    """Check a sweep's trials, also against `directory`. Unless `dry`, fetch its demonstrations."""
    sweep.options.slurm.check()
    stored, preparer = directory.read_plan(), Preparer()
    settled = functools.partial(ruled, preparer=preparer, dry=dry)
    design = Design(sweep, settled)
    trials = design.trials(sweep.options.trials)
    further = further_trials(design, trials, stored) if stored else {}
    limits = memory_limits(executor, sweep.options)
    inputs = functools.partial(check_inputs, preparer=preparer, dry=dry)
    configs = design.check([*trials, *further.values()], [*preparer.memory_checks(limits), inputs])
    demos = read_demonstrations(configs, dry=dry, preparer=preparer)
    if dry and stored:  # it has not read every named set, and those stay as they are
        demos = {name: sha for name, sha in stored.demos.items() if not os.path.isabs(name)} | demos
    plan = Plan(define(design, configs), demos, trials, [])
    growth = plan_growth(design, plan, further, stored, directory, preparer) if stored else None
    numbers = random.Random(0).sample(range(len(trials)), min(len(trials), _SAMPLE))
    sample = [
        settled(design.config(trials[number], run))
        for number in numbers
        for run in {run.task: run for run in design.runs(number)}.values()
    ]
    for config in sample:  # its parts may fit one by one, and not together
        preparer.check_memory(config, limits)
    runs = len(trials) * len(design.runs(0))
    devices: set[str] = {config.device for config in configs}
    native = any(config.kernels == "auto" for config in sample)
    return Proposal(design, plan, runs, cost.total(sample, runs), devices, growth, native)


def launch(
    proposal: Proposal,
    directory: SweepDirectory,
    executor_name: str,
    workers: int | None,
    retry_failed: bool,
    show: Callable[[Status, str], None],
) -> Status:
    """Run all that has not ended, and return how the sweep then stands."""
    request = Request(proposal.design.sweep.options, workers, proposal.devices)
    executor = find_executor(executor_name)(directory, request)
    with contextlib.closing(executor), directory.lock():
        compared = proposal.growth.stored if proposal.growth else None
        if directory.read_plan() != compared or directory.was_moving():  # by another launcher
            proposal = propose(proposal.design.sweep, directory, dry=False, executor=executor_name)
        if proposal.native and executor_name == "local" and executor.gpu_memory() is None:
            choose("auto", "auto", "cpu")  # a worker's notice that they are missing is only logged
        plan = _store(proposal, directory, executor)
        tracker = Tracker(directory, plan)
        for run, result in list(tracker.results.items()):
            # A kill says nothing of the run, so those are tried again without being asked.
            again = retry_failed or (result.reason or "").startswith(_CUT_SHORT)
            if result.status == "failed" and again:
                with contextlib.suppress(InputError):  # a damaged result is the user's to look at
                    directory.run(run).forget_failure()
                    del tracker.results[run]
        _Dispatcher(proposal.design, plan, directory, tracker).run(executor, show)
        for run, result in tracker.results.items():
            if result.status == "finished":  # a kill can come between the result and this
                directory.run(run).drop_checkpoint()
        return tracker.status()


def _store(proposal: Proposal, directory: SweepDirectory, executor: Executor) -> Plan:
    """Store the plan, and return it with only the jobs of the trials that are asked for."""
    design, growth = proposal.design, proposal.growth
    size = design.sweep.options.population or cost.population_size(
        proposal.cost, proposal.runs, executor.workers, executor.gpu_memory()
    )
    if growth is None:
        trials = proposal.plan.trials
        runs = (run for number in range(len(trials)) for run in design.runs(number))
        plan = proposal.plan._replace(populations=group(runs, trials, design, size))
        directory.write_plan(plan)
        return plan
    plan = carry_out(growth, design, size, directory)
    # The other jobs are emptied and not removed, since a job is known by its place.
    asked = [job * any(run.trial not in growth.further for run in job) for job in plan.populations]
    return plan._replace(populations=asked)


class _Dispatcher:
    """Hands out jobs, and again any that comes back before all its runs have ended."""

    def __init__(
        self, design: Design, plan: Plan, directory: SweepDirectory, tracker: Tracker
    ) -> None:
        self._design, self._plan, self._directory, self._tracker = design, plan, directory, tracker
        self._waiting = collections.deque(tracker.waiting())
        self._tries: collections.Counter[tuple[int, tuple[int | None, ...]]] = collections.Counter()
        self._given_up, self._any_ended = 0, False
        self._stamp = directory.stamp(make=True)

    def run(self, executor: Executor, show: Callable[[Status, str], None]) -> None:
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
            settings=[_portable(self._design.config(plan.trials[run.trial], run)) for run in runs],
            sources=plan.definition["sources"],
            demos=plan.demos,
            folders=plugins.folders(),
            patience=self._design.sweep.options.patience,
        )


def _portable(config: Config) -> dict[str, Any]:
    """Return settings that mean the same from any folder."""
    source = config.demos.source
    return dump(apply(config, {"demos.source": source and canonical(source)}))
