"""A method's entry in the benchmark: the sweep that runs it, and whether that may be ranked."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ail.analysis.rows import settings_row
from ail.benchmark.sprint import LEARNS_FROM_REWARD, Track
from ail.config.run import Config
from ail.errors import InputError, unknown
from ail.rewards.fixed import TaskReward
from ail.settings.files import find_config, read_yaml
from ail.settings.tree import apply, dump
from ail.sweeps.file import Sweep, sweep_of
from ail.sweeps.trials import Design

_FLAGS = {"methods": "the first argument", "tasks": "--tasks", "seeds": "--seeds"}


def imposed_on(preset: Config, track: Track) -> dict[str, Any]:
    """Return the changes that give a preset the track's demonstrations, budget and evaluation."""
    return track.imposed(preset.env, interacts=preset.steps > 0 or "steps" in preset.by_rule)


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
    resolved_on = read_yaml(find_config("preset", preset, Path())).get("env")
    if resolved_on and [task.lower() for task in tasks or ()] != [resolved_on]:
        raise InputError(
            f"{preset} holds the settings of a run on {resolved_on}, whose sizes and columns were "
            "worked out for that task alone. Give the preset that the run was made from."
        )
    for task in tasks or ():
        if task.lower() not in track.tasks:
            raise unknown(f"task of {track.benchmark}", task, track.tasks)
    lists = {
        "methods": [preset],
        "tasks": list(tasks or track.tasks),
        "seeds": list(map(str, seeds or track.seeds)),
    }
    sweep = sweep_of(f"{Path(preset).stem}-{track.benchmark}-{track.name}", {**changes, **lists})
    ((name, method),) = sweep.methods.items()
    presets = {task: apply(p, imposed_on(p, track)) for task, p in method.presets.items()}
    return sweep._replace(methods={name: method._replace(presets=presets)}, first_methods=None)


def departures(design: Design, track: Track) -> list[str]:
    """Return each way in which the runs of an entry will depart from the track."""
    (trial,) = design.trials(None)
    found = []
    for config in (design.config(trial, run) for run in design.runs(0)):
        found += track.departures(settings_row(dump(config)))
        found += [LEARNS_FROM_REWARD] * isinstance(config.reward, TaskReward)
    return list(dict.fromkeys(found))
