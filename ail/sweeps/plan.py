"""Make a sweep's plan, check it against the one that is stored, and extend that."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ail.config.earlier import as_begun
from ail.config.run import Config
from ail.demos.selection import STUDY_TRAJECTORIES
from ail.demos.sources import BUNDLED, canonical, may_download
from ail.errors import InputError
from ail.runs.sweep import Plan, PlannedRun, SweepDirectory
from ail.saved.trained import Trained
from ail.saved.warm_start import load_inheritance
from ail.settings import plugins
from ail.settings.tree import apply, differences, dump, sources
from ail.sweeps import space as spaces
from ail.sweeps.job import demos_name
from ail.sweeps.trials import Design
from ail.training.setup import Preparer


def define(design: Design, configs: Sequence[Config]) -> dict[str, Any]:
    """Return all that decides the results of a sweep, as JSON holds it."""
    sweep = design.sweep
    methods = {
        name: {
            "settings": fixed,
            "preset": {task: dump(preset) for task, preset in presets.items()},
        }
        for name, (presets, fixed, _) in sweep.methods.items()
    }
    definition = {
        "design": sweep.options.design,
        "seed": sweep.options.seed,
        "tasks": sweep.tasks,
        "seeds": sweep.seeds,
        "settings": sweep.settings,
        "space": spaces.describe(sweep.space),
        "methods": methods,
        "sources": {name: sha for config in configs for name, sha in _hashes(config).items()},
    }
    return json.loads(json.dumps(definition))


def _hashes(config: Config) -> dict[str, str]:
    """Return the hashes of the user's code, and of the weights that other runs give."""
    return sources(config) | {
        path: Trained.load(path).digest for path in config.named_runs().values()
    }


def check_inputs(config: Config, preparer: Preparer, *, dry: bool) -> None:
    """Refuse settings that do not suit their environment, demonstrations or warm start."""
    if _skips_demonstrations(config, dry=dry):
        load_inheritance(config)
        preparer.environment(config)
    else:
        preparer.inspect(config)


def read_demonstrations(
    configs: Sequence[Config], *, dry: bool, preparer: Preparer | None = None
) -> dict[str, str]:
    """Fetch and check each set that the runs use, and return the hashes."""
    preparer, digests = preparer or Preparer(), {}
    for config in configs:
        if not _skips_demonstrations(config, dry=dry):
            resolved, _, digest = preparer.resolve(config, load_inheritance(config))
            if digest and resolved.demos.source:
                digests[demos_name(resolved.demos.source, config.env)] = digest
    return digests


def _skips_demonstrations(config: Config, *, dry: bool) -> bool:
    """A dry run reads none that it might download, and the bundled ones only if it may refuse."""
    source = canonical(config.demos.source) if config.demos.source else ""
    sure = source == BUNDLED and (config.demos.trajectories or 0) <= STUDY_TRAJECTORIES
    return dry and (sure or may_download(source))


def refuse_changes(stored: Plan, new: Plan, directory: SweepDirectory) -> None:
    """Refuse to mix the runs of two different sweeps."""
    old = dict(stored.definition)
    # Code or data that only one of them uses belongs to trials that only one of them has.
    old["sources"] = _shared(old["sources"], new.definition["sources"])
    changed = differences(old | {"methods": _upgraded(old["methods"], new)}, new.definition)
    if not changed:
        changed = [
            f"the hash of {line}"
            for line in differences(_shared(stored.demos, new.demos), new.demos)
        ]
    if not changed:
        count = min(len(stored.trials), len(new.trials))
        if json.dumps(stored.trials[:count]) != json.dumps(new.trials[:count]):
            changed = ["its trials come in another order, since lines have been moved"]
    if changed:
        more = f"; and {len(changed) - 5} more" if len(changed) > 5 else ""
        raise InputError(
            f"{directory.path} holds another sweep: {'; '.join(changed[:5])}{more}. Undo that to "
            "carry it on, or choose another --out."
        )


def extend(stored: Plan | None, new: Plan, design: Design, size: int) -> Plan:
    """Return the stored plan with the trials that it lacks, in populations of up to `size`."""
    stored = stored or new._replace(trials=[])
    added, populations = new.trials[len(stored.trials) :], list(stored.populations)
    filling: dict[tuple[Any, ...], list[PlannedRun]] = {}
    for number, trial in enumerate(added, len(stored.trials)):
        program = design.methods[trial.method].program(trial) if size > 1 else ()
        for run in design.runs(number):
            kind = trial.method, run.task, program
            if kind not in filling or len(filling[kind]) == size:
                filling[kind] = []
                populations.append(filling[kind])
            filling[kind].append(run)
    hashes = stored.definition["sources"] | new.definition["sources"]
    definition = new.definition | {"sources": hashes}
    return Plan(definition, stored.demos | new.demos, stored.trials + added, populations)


def _shared(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    return {name: old.get(name, digest) for name, digest in new.items()}


def _upgraded(methods: dict[str, Any], new: Plan) -> dict[str, Any]:
    """Give stored presets the defaults of any settings that have been added since."""

    def preset(name: str, task: str, stored: dict[str, Any]) -> dict[str, Any]:
        today = new.definition["methods"].get(name, {}).get("preset", {}).get(task, stored)
        try:
            with plugins.only_loaded():
                config = apply(Config(), stored)
                return today if config == as_begun(apply(Config(), today), stored) else dump(config)
        except InputError:  # it names a component that the sweep no longer has
            return stored

    return {
        name: method
        | {"preset": {task: preset(name, task, old) for task, old in method["preset"].items()}}
        for name, method in methods.items()
    }
