"""Finish a sweep from what its directory holds, without its file and without today's presets."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ail.config.run import Config
from ail.errors import InputError, without_notices
from ail.identity.folders import stored_run
from ail.identity.run import settings_to_resume
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory, Trial
from ail.settings import plugins
from ail.settings.tree import apply, walk
from ail.sweeps.dispatch import Dispatcher, How
from ail.sweeps.executors import find_executor
from ail.sweeps.executors.base import Request
from ail.sweeps.file import Method, Sweep
from ail.sweeps.options import Options
from ail.sweeps.plan import loaded_by, read_demonstrations
from ail.sweeps.status import Status
from ail.sweeps.trials import Trials
from ail.training.setup import Preparer

_OF_THE_EXECUTOR = ("slurm", "dask", "patience")


def resume(
    directory: SweepDirectory, changes: Mapping[str, Any], how: How, *, any_code: bool
) -> Status:
    """Run all of the stored plan that has not ended. `changes` are to the executor's options."""
    for key in (key for key in changes if key.partition(".")[0] not in _OF_THE_EXECUTOR):
        raise InputError(f"a resumed sweep keeps its {key}. To change that, use `ail sweep`.")
    with directory.lock():
        plan, preparer = directory.plan(), Preparer()
        if directory.was_moving():
            raise InputError(f"{directory.path} was stopped as it changed. Repeat its `ail sweep`.")
        options = apply(apply(Options(), plan.definition["options"]), changes)
        options.slurm.check()
        settings = _StoredSettings(plan, directory, preparer)
        kinds = {(plan.trials[run.trial].method, run.task): run for run in plan.runs()}
        configs = [*map(settings.of, kinds.values()), *settings.begun.values()]
        for name, digest in read_demonstrations(configs, dry=False, preparer=preparer).items():
            if digest != plan.demos.get(name, digest):
                raise InputError(
                    f"the demonstrations at {name} have changed. Put the old ones back."
                )
        with without_notices():
            identities = {run: preparer.identify(config) for run, config in settings.begun.items()}
        stored = {
            run: stored_run(directory.run(run), identity, any_code=any_code)
            for run, identity in identities.items()
        }
        for run, identity in identities.items():
            identity.adopt(directory.run(run), stored[run] or {})
        now: dict[str, Any] = {
            "sources": loaded_by(configs, preparer),
            "options": {"patience": options.patience},
        }
        for path in {path for config in configs for path in config.named_runs().values()}:
            if plan.definition["sources"].get(path) not in (None, now["sources"][path]):
                raise InputError(f"the weights in {path} have changed. Put the old ones back.")
        devices: set[str] = {config.device for config in configs}
        request = Request(options, how.workers, devices, len(list(plan.runs())))
        with contextlib.closing(find_executor(how.executor)(directory, request)) as executor:
            plan = plan._replace(definition=plan.definition | now)
            return Dispatcher(plan, directory, settings.of).run(executor, how)


class _StoredSettings:
    """Each run's settings: its own if it has begun, and otherwise the plan's."""

    def __init__(self, plan: Plan, directory: SweepDirectory, preparer: Preparer) -> None:
        self._plan, self._rules, definition = plan, preparer.ruled, plan.definition
        found = {run: settings_to_resume(directory.run(run)) for run in plan.runs()}
        self.begun = {run: config for run, config in found.items() if config}
        self._alike: dict[tuple[int | str, str], PlannedRun] = {
            (kind, run.task): run
            for run in self.begun
            for kind in (run.trial, plan.trials[run.trial].method)
        }
        for folder in (*definition["folders"], "."):
            plugins.search(Path(folder))
        methods = {
            name: Method(
                {task: apply(Config(), preset) for task, preset in method["preset"].items()},
                _hashable(method["settings"]),
                method["is_preset"],
            )
            for name, method in definition["methods"].items()
        }
        tasks, shared = definition["tasks"], _hashable(definition["settings"])
        sweep = Sweep("", methods, tasks, None, shared, (), Options())
        self._trials = {name: Trials(sweep, name, preparer.ruled) for name in methods}

    def of(self, run: PlannedRun) -> Config:
        """Return a run's settings."""
        if run in self.begun:
            return self.begun[run]
        config, method = self._planned(run), self._plan.trials[run.trial].method
        like = self._alike.get((run.trial, run.task), self._alike.get((method, run.task)))
        if not like:
            return config
        # The rules may have changed since. Where they give two runs one value, the stored holds.
        then, theirs, ours = (
            {key: value for key, _, value in walk(each)}
            for each in (self.begun[like], *map(self._rules, (self._planned(like), config)))
        )
        shared = (key for key in config.by_rule if key in then and key in ours and key in theirs)
        kept = {key: then[key] for key in shared if ours[key] == theirs[key]}
        return apply(config, kept | ({"method": then["method"]} if like.trial == run.trial else {}))

    def _planned(self, run: PlannedRun) -> Config:
        method, drawn = self._plan.trials[run.trial]
        return self._trials[method].config(Trial(method, _hashable(drawn)), run.task, run.seed)


def _hashable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Undo JSON's turning of tuples into lists."""

    def tupled(value: Any) -> Any:
        return tuple(map(tupled, value)) if isinstance(value, list) else value

    return {key: tupled(value) for key, value in settings.items()}
