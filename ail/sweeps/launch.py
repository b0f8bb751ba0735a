"""Check a sweep against its inputs and its directory, store its plan, and launch it."""

import contextlib
import functools
import os
import random
from typing import NamedTuple

from ail.errors import BusyError
from ail.kernels import choose
from ail.runs.sweep import Plan, SweepDirectory
from ail.sweeps import cost
from ail.sweeps.dispatch import Dispatcher, How
from ail.sweeps.executors import find_executor, memory_limits
from ail.sweeps.executors.base import Request
from ail.sweeps.file import Sweep
from ail.sweeps.growth import Growth, plan_growth
from ail.sweeps.moving import carry_out
from ail.sweeps.plan import check_inputs, define, loaded_by, read_demonstrations, ruled
from ail.sweeps.recognising import EarlierRuns
from ail.sweeps.status import Status
from ail.sweeps.trials import Design
from ail.training.memory import largest
from ail.training.setup import Preparer

_SAMPLE = 200  # trials that the cost of a larger sweep is estimated from
_NO_PLAN = Plan({}, {}, [], [])


class Proposal(NamedTuple):
    """A sweep that has passed every check. Nothing of it has been written."""

    design: Design
    growth: Growth
    stamp: str
    """The directory's, when it was compared with the sweep."""
    trials: int
    runs: int
    cost: cost.Cost
    devices: set[str]
    native: bool
    """Whether some run takes the native kernels where it can have them."""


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
    stamp, stored, preparer = directory.stamp(), directory.read_plan() or _NO_PLAN, Preparer()
    settled = functools.partial(ruled, preparer=preparer, dry=dry)
    design = Design(sweep, settled)
    asked = sweep.options.trials  # fewer than before leave the others' runs in the plan
    planned = design.trials(asked and max(asked, len(stored.trials)))
    trials = planned[:asked]
    limits = memory_limits(executor, sweep.options)
    inputs = functools.partial(check_inputs, preparer=preparer, dry=dry)
    configs = design.check(planned, inputs)
    demos = read_demonstrations(configs, dry=dry, preparer=preparer)
    if dry:  # it has not read every named set, and those stay as they are
        demos = {name: sha for name, sha in stored.demos.items() if not os.path.isabs(name)} | demos
    plan = Plan(define(design, loaded_by(configs, preparer)), demos, planned, [])
    earlier = EarlierRuns(preparer, demos, any_code=any_code)
    growth = plan_growth(design, plan, stored, directory, earlier)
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
    needs = cost.total(sample, runs)
    return Proposal(design, growth, stamp, len(trials), runs, needs, devices, native)


def launch(proposal: Proposal, directory: SweepDirectory, how: How) -> Status:
    """Run all that has not ended, and return how the sweep then stands."""
    design, name, options = proposal.design, how.executor, proposal.design.sweep.options
    executor = find_executor(name)(directory, Request(options, how.workers, proposal.devices))
    with contextlib.closing(executor), directory.lock():
        now = directory.stamp(), directory.read_plan() or _NO_PLAN
        if now != (proposal.stamp, proposal.growth.stored):
            raise BusyError(f"another launcher has just changed {directory.path}. Launch again.")
        if proposal.native and name == "local" and executor.gpu_memory() is None:
            choose("auto", "auto", "cpu")  # a worker's notice that they are missing is only logged
        size = options.population or cost.population_size(
            proposal.cost, proposal.runs, executor.workers, executor.gpu_memory()
        )
        plan = carry_out(proposal.growth, design, size, directory)
        # The other jobs are emptied and not removed, since a job is known by its place.
        asked = [job if any(map(design.asks_for, job)) else [] for job in plan.populations]
        status = Status(directory, plan._replace(populations=asked))
        Dispatcher(status, lambda run: design.config(plan.trials[run.trial], run)).run(
            executor, how
        )
        return status
