"""A method's entry in the benchmark: the sweep that runs it, and whether that may be ranked."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ail.benchmark.sprint import Track
from ail.config.resolve import as_row
from ail.config.run import Config
from ail.errors import InputError, unknown
from ail.settings.files import find_config, read_yaml
from ail.settings.tree import apply
from ail.sweeps.file import Sweep, sweep_of
from ail.sweeps.space import refuse_repeats
from ail.sweeps.trials import Design

_FLAGS = {"methods": "the first argument", "tasks": "--tasks", "seeds": "--seeds"}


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
    names = [task.lower() for task in tasks or track.tasks]
    for name in names:
        if name not in track.tasks:
            raise unknown(f"task of {track.benchmark}", name, track.tasks)
    refuse_repeats("tasks", names)
    envs = list(dict.fromkeys(track.tasks[name].env for name in names))
    resolved_on = read_yaml(find_config("preset", preset, Path())).get("env")
    if resolved_on and envs != [resolved_on]:
        raise InputError(
            f"{preset} holds the settings of a run on {resolved_on}, whose sizes and columns were "
            "worked out for that task alone. Give the preset that the run was made from."
        )
    lists = {"methods": [preset], "tasks": envs, "seeds": list(map(str, seeds or track.seeds))}
    sweep = sweep_of(f"{Path(preset).stem}-{track.benchmark}-{track.name}", {**changes, **lists})
    ((label, method),) = sweep.methods.items()
    presets = {name: method.presets[track.tasks[name].env] for name in names}
    presets = {name: apply(p, imposed_on(p, track, name)) for name, p in presets.items()}
    methods = {label: method._replace(presets=presets)}
    return sweep._replace(tasks=names, methods=methods)


def departures(design: Design, track: Track) -> list[str]:
    """Return each way in which the runs of an entry will depart from the track."""
    (trial,) = design.trials(None)
    rows = ((as_row(design.config(trial, run)), run.task) for run in design.runs(0))
    return list(dict.fromkeys(words for row, task in rows for words in track.departures(row, task)))
