"""Check a sweep against its inputs and its directory, store its plan, and launch it."""

import contextlib
import functools
import os
import random
from typing import NamedTuple

from ail.kernels import choose
from ail.runs.sweep import Plan, SweepDirectory
from ail.sweeps import cost
from ail.sweeps.dispatch import Dispatcher, How
from ail.sweeps.executors import find_executor, memory_limits
from ail.sweeps.executors.base import Executor, Request
from ail.sweeps.file import Sweep
from ail.sweeps.growth import Growth, further_trials, plan_growth
from ail.sweeps.moving import carry_out
from ail.sweeps.plan import (
    check_inputs,
    define,
    group,
    loaded_by,
    read_demonstrations,
    ruled,
)
from ail.sweeps.recognising import EarlierRuns
from ail.sweeps.status import Status
from ail.sweeps.trials import Design
from ail.training.memory import largest
from ail.training.setup import Preparer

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
    any_code: bool = False
    """Whether runs are kept although their code has changed."""


def propose(
    sweep: Sweep,
    directory: SweepDirectory,
    *,
    dry: bool,
    executor: str = "local",
    any_code: bool = False,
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
    configs = design.check([*trials, *further.values()], inputs)
    demos = read_demonstrations(configs, dry=dry, preparer=preparer)
    if dry and stored:  # it has not read every named set, and those stay as they are
        demos = {name: sha for name, sha in stored.demos.items() if not os.path.isabs(name)} | demos
    plan = Plan(define(design, loaded_by(configs, preparer)), demos, trials, [])
    earlier = EarlierRuns(preparer, demos, any_code=any_code)
    growth = plan_growth(design, plan, further, stored, directory, earlier) if stored else None
    numbers = random.Random(0).sample(range(len(trials)), min(len(trials), _SAMPLE))
    sample = [
        settled(design.config(trials[number], run))
        for number in numbers
        for run in {run.task: run for run in design.runs(number)}.values()
    ]
    for config in largest(configs):
        preparer.check_memory(settled(config), limits)
    runs = len(trials) * len(design.runs(0))
    devices: set[str] = {config.device for config in configs}
    native = any(config.kernels == "auto" for config in sample)
    return Proposal(design, plan, runs, cost.total(sample, runs), devices, growth, native, any_code)


def launch(proposal: Proposal, directory: SweepDirectory, how: How) -> Status:
    """Run all that has not ended, and return how the sweep then stands."""
    sweep, name = proposal.design.sweep, how.executor
    request = Request(sweep.options, how.workers, proposal.devices, proposal.runs)
    executor = find_executor(name)(directory, request)
    with contextlib.closing(executor), directory.lock():
        compared = proposal.growth.stored if proposal.growth else None
        if directory.read_plan() != compared or directory.was_moving():  # by another launcher
            proposal = propose(
                sweep, directory, dry=False, executor=name, any_code=proposal.any_code
            )
        if proposal.native and name == "local" and executor.gpu_memory() is None:
            choose("auto", "auto", "cpu")  # a worker's notice that they are missing is only logged
        design, plan = proposal.design, _store(proposal, directory, executor)
        dispatcher = Dispatcher(
            plan, directory, lambda run: design.config(plan.trials[run.trial], run)
        )
        return dispatcher.run(executor, how)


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
