"""Make a sweep's plan: what defines it, what it reads, and which runs train together."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ail.config.run import Config
from ail.demos.sources import canonical, may_download
from ail.identity.run import code_of
from ail.runs.sweep import Plan, PlannedRun, Trial
from ail.saved.trained import Trained
from ail.saved.warm_start import load_inheritance
from ail.settings import plugins
from ail.settings.tree import dump
from ail.sweeps import space as spaces
from ail.sweeps.job import demos_name
from ail.sweeps.trials import Design
from ail.tasks import BUNDLED, STUDY_TRAJECTORIES
from ail.training import wandb_run
from ail.training.setup import Preparer


def define(design: Design, sources: Mapping[str, str]) -> dict[str, Any]:
    """Return all that decides the results of a sweep, as JSON holds it."""
    sweep = design.sweep
    methods = {
        name: {
            "settings": fixed,
            "is_preset": is_preset,
            "preset": {task: dump(preset) for task, preset in presets.items()},
        }
        for name, (presets, fixed, is_preset) in sweep.methods.items()
    }
    definition = {
        "design": sweep.options.design,
        "seed": sweep.options.seed,
        "options": dump(sweep.options),
        "tasks": sweep.tasks,
        "seeds": sweep.seeds,
        "settings": sweep.settings,
        "space": spaces.describe(sweep.space),
        "methods": methods,
        "sources": sources,
        "folders": plugins.folders() if len(sources) > 1 else [],
    }
    return json.loads(json.dumps(definition))


def loaded_by(configs: Iterable[Config], preparer: Preparer) -> dict[str, str]:
    """Return the hashes of the code, the files and the other runs' weights that runs start with."""
    hashes: dict[str, str] = {}
    for config in configs:
        hashes |= code_of(config, preparer.environment(config)).hashes
        paths = config.named_runs().values()
        hashes |= {path: Trained.load(path).digest for path in paths if path not in hashes}
    return hashes


def check_inputs(config: Config, preparer: Preparer, *, dry: bool) -> None:
    """Refuse settings that do not suit their environment, demonstrations or warm start."""
    if config.log.wandb:
        wandb_run.check_installed()
    if skips_demonstrations(config, dry=dry):
        load_inheritance(preparer.ruled(config, unread=True))
        preparer.environment(config)
    else:
        preparer.inspect(config)


def read_demonstrations(
    configs: Sequence[Config], *, dry: bool, preparer: Preparer
) -> dict[str, str]:
    """Fetch and check each set that the runs use, and return the hashes."""
    digests = {}
    for config in {(c.demos.source, c.env_maker()): c for c in configs if c.demos.source}.values():
        if not skips_demonstrations(config, dry=dry):
            identity = preparer.identify(config)
            digests[demos_name(identity.config.demos.source or "", config.env)] = (
                identity.demos or ""
            )
    return digests


def skips_demonstrations(config: Config, *, dry: bool) -> bool:
    """A dry run reads none that it might download, and the bundled ones only if it may refuse."""
    source = canonical(config.demos.source) if config.demos.source else ""
    sure = source == BUNDLED and (config.demos.trajectories or 0) <= STUDY_TRAJECTORIES
    sure &= config.demos.actions
    return dry and (sure or may_download(source, config.env))


def ruled(config: Config, preparer: Preparer, *, dry: bool) -> Config:
    """Return the settings with the keys in `by_rule` worked out, as far as a dry run can."""
    source = canonical(config.demos.source) if config.demos.source else ""
    return preparer.ruled(config, unread=dry and may_download(source, config.env))


def unchanged(stored: Plan, new: Plan) -> set[tuple[str, str]]:
    """Return each method and task for which the same draws are sure to give the same runs."""
    was, now = stored.definition, new.definition
    if not (
        was["sources"].items() <= now["sources"].items()
        and stored.demos.items() <= new.demos.items()
        and _same(was["settings"], now["settings"])
    ):
        return set()
    return {
        (name, task)
        for name, method in now["methods"].items()
        if (old := was["methods"].get(name)) and _same(old["settings"], method["settings"])
        for task, preset in method["preset"].items()
        if task in old["preset"] and _same(old["preset"][task], preset)
    }


def _same(old: Any, new: Any) -> bool:
    """Compare as text: regularisers act in their order, and an environment may tell 1 from 1.0."""
    return json.dumps(old) == json.dumps(new)


def group(
    runs: Iterable[PlannedRun], trials: Sequence[Trial], design: Design, size: int
) -> list[list[PlannedRun]]:
    """Return runs in populations of up to `size`."""
    populations: list[list[PlannedRun]] = []
    filling: dict[tuple[Any, ...], list[PlannedRun]] = {}
    for number, of_trial in itertools.groupby(runs, lambda run: run.trial):
        trial = trials[number]
        program = design.methods[trial.method].program(trial) if size > 1 else ()
        for run in of_trial:
            kind = trial.method, run.task, program
            if kind not in filling or len(filling[kind]) == size:
                filling[kind] = []
                populations.append(filling[kind])
            filling[kind].append(run)
    return populations
