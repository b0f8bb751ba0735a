"""Work out which runs a launch keeps, brings back, adds and sets aside. Nothing here writes.

Building a run's settings is slow. So a run is kept unseen where its number stands for the same
settings as it did and no file that it has loaded has changed. Only the others are compared with
what earlier runs have recorded.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ail.analysis.cells import counted
from ail.identity.run import Identity, is_current
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory
from ail.sweeps.recognising import Earlier, EarlierRuns
from ail.sweeps.trials import Design


class Growth(NamedTuple):
    """How the stored plan, which is empty in a new sweep, becomes the new one."""

    stored: Plan
    plan: Plan
    """Still without populations."""
    untouched: set[PlannedRun]
    recognised: dict[PlannedRun, tuple[Earlier, Identity]]
    added: list[PlannedRun]
    superseded: list[PlannedRun]
    """The stored plan's runs that have been started, and that the new one has no use for."""

    def describe(self) -> str:
        """Say what it comes to."""
        back = [run for run, (earlier, _) in self.recognised.items() if earlier.place is None]
        kept = len(self.untouched) + len(self.recognised) - len(back)
        returning = f"brings back {_count(back, self.plan)}, " if back else ""
        return (
            f"Keeps {counted(kept)}, {returning}adds {_count(self.added, self.plan)} and sets "
            f"aside {_count(self.superseded, self.stored)}."
        )


def _count(runs: Sequence[PlannedRun], plan: Plan) -> str:
    methods = dict.fromkeys(plan.trials[run.trial].method for run in runs)
    return f"{len(runs):,} ({', '.join(methods)})" if runs else "none"


def plan_growth(
    design: Design, new: Plan, stored: Plan, directory: SweepDirectory, earlier: EarlierRuns
) -> Growth:
    """Compare a plan with what a directory holds. Trials beyond those asked for gain no runs."""
    names = directory.started()
    wanted = [run for number in range(len(new.trials)) for run in design.runs(number)]
    sure = set() if directory.was_moving() else _unchanged(stored, new)
    untouched = {run for run in sure if run.name not in names or is_current(directory.run(run))}
    untouched &= set(wanted)
    unsure = [run for run in wanted if run not in untouched]
    leaving = sorted(run for run in stored.runs() if run not in untouched and run.name in names)
    if unsure:
        for run in leaving:
            earlier.add(directory.run(run), run, stored.demos)
        for folder in directory.superseded():
            earlier.add(folder, None, {})
    found = earlier.match(unsure, lambda run: design.config(new.trials[run.trial], run))
    added = [run for run in unsure if run not in found and design.asks_for(run)]
    used = {run.place for run, _ in found.values()}
    return Growth(stored, new, untouched, found, added, [run for run in leaving if run not in used])


def _unchanged(stored: Plan, new: Plan) -> set[PlannedRun]:
    """Return the stored runs to which the new plan would give the same settings and inputs."""
    was, now = stored.definition, new.definition
    if not (
        stored.trials
        and was["sources"].items() <= now["sources"].items()
        and stored.demos.items() <= new.demos.items()
        and _same(was["settings"], now["settings"])
    ):
        return set()
    kinds = {
        (name, task)
        for name, method in now["methods"].items()
        if (old := was["methods"].get(name)) and _same(old["settings"], method["settings"])
        for task, preset in method["preset"].items()
        if _same(old["preset"].get(task), preset)
    }
    pairs = enumerate(zip(stored.trials, new.trials, strict=False))
    methods = {number: trial.method for number, (old, trial) in pairs if _same(old, trial)}
    return {run for run in stored.runs() if (methods.get(run.trial), run.task) in kinds}


def _same(old: Any, new: Any) -> bool:
    """Compare as text: regularisers act in their order, and an environment may tell 1 from 1.0."""
    return json.dumps(old) == json.dumps(new)
