"""A method's entry in the benchmark: its sweep, its control, and whether it may be ranked."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ail.benchmark.sprint import Track
from ail.config.resolve import as_row
from ail.config.run import Config
from ail.errors import InputError, unknown, without_notices
from ail.files import safe_name
from ail.settings.files import REFERENCE, find_config, named, read_yaml
from ail.settings.tree import apply
from ail.sweeps.file import OPTIONS, Sweep, same_method, sweep_of
from ail.sweeps.job import demos_name
from ail.sweeps.launch import Proposal
from ail.sweeps.space import refuse_repeats

_FLAGS = {"methods": "the first argument", "tasks": "--tasks", "seeds": "--seeds"}
_OF_THE_MACHINE = (
    *OPTIONS,
    "device",
    "kernels",
    "log",
    "checkpoint",
    "demos.source",
    "demos.mirror",
)
"""How the keys begin that say where a comparison runs, and are no part of an idea."""


def imposed_on(preset: Config, track: Track, task: str) -> dict[str, Any]:
    """Return the changes that give a preset a task's demonstrations, budget and evaluation."""
    interacts = preset.steps > 0 or "steps" in preset.by_rule
    return track.imposed(task, interacts=interacts)


def entry(
    preset: str,
    track: Track,
    tasks: Sequence[str] | None,
    seeds: Sequence[str] | None,
    changes: Mapping[str, Any],
) -> Sweep:
    """Return the sweep of a preset on a track. `changes` come last, and may depart from it."""
    for key in sorted(changes.keys() & _FLAGS):
        raise InputError(f"a comparison takes its {key} from {_FLAGS[key]}, and not from --set.")
    if "method" in changes:
        raise InputError("a comparison names its method after the preset's file. Rename that.")
    names = task_names(track, tasks)
    envs = list(dict.fromkeys(track.tasks[name].env for name in names))
    resolved_on = read_yaml(find_config("preset", preset, Path())).get("env")
    if resolved_on and envs != [resolved_on]:
        raise InputError(
            f"{preset} holds the settings of a run on {resolved_on}, whose sizes and columns were "
            "worked out for that task alone. Give the preset that the run was made from."
        )
    lists = {"methods": [preset], "tasks": envs, "seeds": list(map(str, seeds or track.seeds))}
    sweep = sweep_of("", {**changes, **lists})
    ((label, method),) = sweep.methods.items()
    presets = {name: method.presets[track.tasks[name].env] for name in names}
    presets = {name: apply(p, imposed_on(p, track, name)) for name, p in presets.items()}
    title = f"{safe_name(label)}-{track.benchmark}-{track.name}"
    return sweep._replace(
        name=title, tasks=names, methods={label: method._replace(presets=presets)}
    )


def task_names(track: Track, given: Sequence[str] | None) -> list[str]:
    """Return the tasks that were asked for, or else all of a track's."""
    names = [task.lower() for task in given or track.tasks]
    for name in names:
        if name not in track.tasks:
            raise unknown(f"task of {track.benchmark}", name, track.tasks)
    refuse_repeats("tasks", names)
    return names


def of_the_machine(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the changes that a control gets too."""
    starts = tuple(f"{key}." for key in _OF_THE_MACHINE)
    return {key: value for key, value in changes.items() if f"{key}.".startswith(starts)}


def control_of(preset: str, changes: Mapping[str, Any]) -> str | None:
    """Return the preset that another extends. One of ours is its own control once it is changed."""
    path = find_config("preset", preset, Path())
    ours = named("preset").values()
    if path.resolve() in ours and changes != of_the_machine(changes):
        return preset
    if (parent := read_yaml(path).get("extends")) is None:
        return None
    above = find_config("preset", str(parent), path.parent)
    return str(parent) if above in ours else os.path.join(os.curdir, above)


def reference_like(sweep: Sweep, track: Track) -> str | None:
    """Return the name of a reference that has an entry's settings on all its tasks."""
    (ours,) = sweep.methods.values()
    for name in track.references:
        with without_notices():
            (row,) = entry(REFERENCE + name, track, sweep.tasks, None, {}).methods.values()
        if same_method(ours.presets, row.presets):
            return name
    return None


def departures(proposal: Proposal, track: Track) -> list[str]:
    """Return each way in which the runs of an entry will depart from the track."""
    (trial,), found = proposal.plan.trials, []
    for run in proposal.design.runs(0):
        config = proposal.design.config(trial, run)
        content = proposal.plan.demos.get(demos_name(config.demos.source or "", config.env))
        found += track.departures(as_row(config) | {"demos_sha256": content}, run.task)
    return list(dict.fromkeys(found))
