"""Give a sweep's directory its new plan, in an order that a kill at any point leaves sound.

Whatever is under `runs/` always belongs to the plan on disk: runs leave before the new plan is
written, and arrive after. One that is caught on its way waits under `superseded/`, where the next
launch finds it.
"""

import contextlib
import time

from ail.errors import BusyError
from ail.runs.directory import RunDirectory
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory
from ail.sweeps.growth import Growth
from ail.sweeps.plan import group
from ail.sweeps.trials import Design

_STOPPING_SECONDS = 60  # for a cluster's job to see that it has been disowned


def carry_out(growth: Growth, design: Design, size: int, directory: SweepDirectory) -> Plan:
    """Store the new plan in a locked directory, with its added runs in populations of `size`."""
    plan = growth.plan._replace(populations=_populations(growth, design, size))
    leaving = [run for run in growth.stored.runs() if run not in growth.untouched]
    if not (leaving or growth.recognised):
        if growth.stored._replace(trials=plan.trials) != plan:
            directory.write_plan(plan)
        return plan

    with directory.moving():
        if leaving:  # their jobs carry the old settings, and the others' numbers may change
            directory.restamp()
        started = directory.started()
        for run in (leaving := [run for run in leaving if run.name in started]):
            _wait_for(directory.run(run))
        # First, since a run that is kept across a change of code must still be so after a kill.
        for found, identity in growth.recognised.values():
            identity.adopt(found.directory, found.settings)
        staying = {run for run, (found, _) in growth.recognised.items() if found.place == run}
        folders = {run: directory.set_aside(run) for run in leaving if run not in staying}
        directory.write_plan(plan)
        for run, (found, _) in growth.recognised.items():
            if run not in staying:
                directory.bring_back(folders[found.place] if found.place else found.directory, run)
    return plan


def _populations(growth: Growth, design: Design, size: int) -> list[list[PlannedRun]]:
    """Leave together the runs that were, since other company would change their rounding."""
    moved = {found.place: run for run, (found, _) in growth.recognised.items() if found.place}
    stayed = (
        [moved.get(run, run) for run in runs if run in growth.untouched or run in moved]
        for runs in growth.stored.populations
    )
    back = [[run] for run, (found, _) in growth.recognised.items() if not found.place]
    return [*filter(None, stayed), *back, *group(growth.added, growth.plan.trials, design, size)]


def _wait_for(run: RunDirectory) -> None:
    for _ in range(_STOPPING_SECONDS):
        with contextlib.suppress(BusyError), run.lock():
            return
        time.sleep(1)
    raise BusyError(f"a job is still at work in {run.path}. Stop it, and launch again.")
