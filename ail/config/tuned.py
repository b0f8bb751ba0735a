"""Write the settings of some finished runs as a preset: the least change to another one."""

import contextlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ail.config.presets import build_config
from ail.config.run import Config
from ail.errors import InputError, without_notices
from ail.settings.files import shipped
from ail.settings.tree import apply, dump, walk
from ail.tasks import source_of

Settings = dict[str, Any]

_MEMBER_LISTS = [key for key, field, _ in walk(Config()) if "any_of" in field.metadata]
_RUN_KEYS = ("env", "seed", "method", "tuned_on", "by_rule")
"""They say which run it was. A preset has its own, or leaves them to the command."""
_READ_BY_RULES = ("env_kwargs", "time_limit", "action_limit", "demos", "observations", "replay")
_LIMITS = {"time_limit", "action_limit"}
"""Unless a sweep sets them, they come from one task's demonstrations, and suit no other."""


def preset_of(
    runs: list[Settings],
    asked: Collection[str],
    extends: str | None,
    method: str,
    rules: Callable[[Config], Config] | None = None,
) -> Settings:
    """Return a preset that gives each task the settings in its `runs`, stored as `config.yaml`.

    What the tasks share is set for every task, tuned on or not, as are the keys that the sweep
    `asked` for. The parent is `extends`, or else the shipped preset that takes the fewest changes.
    A key in the parent's `by_rule` is left to its rule if `rules` gives it the runs' value.
    """
    wanted = {
        task: _unresolved([run for run in runs if run["env"] == task], asked)
        for task in dict.fromkeys(run["env"] for run in runs)
    }
    candidates = {
        name: {task: _changes(build_config(task, name), wanted[task], rules) for task in wanted}
        for name in ([extends] if extends else shipped("preset"))
    }
    parent = min(candidates, key=lambda n: (n != method, sum(map(len, candidates[n].values()))))
    changes, first = candidates[parent], next(iter(wanted.values()))

    def is_shared(key: str) -> bool:
        # A component's setting is shared only if the component is.
        return all(
            other in settings and settings[other] == first[other]
            for other in _path_to(key, first)
            for settings in wanted.values()
        )

    needed = {key for made in changes.values() for key in made} - _LIMITS | set(asked)
    shared = {key: value for key, value in first.items() if key in needed and is_shared(key)}
    tasks = {
        task: {k: v for k, v in made.items() if k not in shared} for task, made in changes.items()
    }
    return {"extends": parent, **shared} | ({"tasks": tasks} if any(tasks.values()) else {})


def _unresolved(runs: list[Settings], asked: Collection[str]) -> Settings:
    """Return one task's settings, with those left open again that each run worked out itself."""
    known = dump(Config()).keys() - set(_RUN_KEYS)
    flat = [_flat({key: value for key, value in run.items() if key in known}) for run in runs]
    settings = flat[0]
    by_default = {"eval.every": max(1, -(-settings["steps"] // 10))}
    if (usual := source_of(runs[0]["env"], settings["demos.source"])).trajectories:
        by_default |= {"demos.trajectories": usual.trajectories, "demos.stride": usual.stride}
    if all(each["demos.seed"] == run["seed"] for each, run in zip(flat, runs, strict=True)):
        by_default["demos.seed"] = settings["demos.seed"]
    reopened = [key for key, value in by_default.items() if settings[key] == value]
    return settings | dict.fromkeys(set(reopened) - set(asked))


def _by_rule(
    config: Config, wanted: Settings, rules: Callable[[Config], Config] | None
) -> Settings:
    """Return what the rules give the open keys. Where they cannot say, it equals no value."""
    read = {
        key: value
        for key, value in wanted.items()
        if key.partition(".")[0] in _READ_BY_RULES and key not in config.by_rule
    }
    values: Settings = {}
    with without_notices(), contextlib.suppress(InputError):  # the demonstrations may have moved
        if rules and config.by_rule:
            values = _flat(dump(rules(apply(config, read))))
    return {key: values.get(key, ...) for key in config.by_rule}


def _changes(
    config: Config, wanted: Settings, rules: Callable[[Config], Config] | None
) -> Settings:
    """Return what turns `config` into `wanted`, in which a component precedes its settings."""
    ruled = _by_rule(config, wanted, rules)
    changes, present = {}, _flat(dump(config))
    for key, value in wanted.items():
        if key in present and ruled.get(key, present[key]) == value:
            continue
        changes[key] = value
        if not any(other.startswith(key + ".") for other in (*wanted, *present)):
            continue
        present = {k: v for k, v in present.items() if not k.startswith(key + ".")}
        # A user's module is not imported on a stored run's word, so all its settings are written.
        if not any(":" in str(wanted[above]) for above in _path_to(key, wanted)):
            config = apply(config, {key: value})
            present |= {k: v for k, v in _flat(dump(config)).items() if k.startswith(key + ".")}
    return changes


def _path_to(key: str, settings: Settings) -> list[str]:
    """Return a key, and those that choose the components which it is a setting of."""
    return [other for other in settings if f"{key}.".startswith(f"{other}.")]


def _flat(section: Mapping[str, Any], prefix: str = "") -> Settings:
    """Return nested settings under the keys that `--set` takes."""
    flat = {}
    for name, value in sorted(section.items(), key=lambda item: item[0] != "name"):
        key = (prefix + name).removesuffix(".name")
        if key in _MEMBER_LISTS:
            flat[key] = list(value)
        if isinstance(value, dict) and key != "env_kwargs":
            flat |= _flat(value, key + ".")
        else:
            flat[key] = value
    return flat
