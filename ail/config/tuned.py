"""Write the settings of some finished runs as a preset: the least change to another one."""

from collections.abc import Collection, Mapping
from typing import Any

from ail.config.presets import build_config
from ail.config.run import Config
from ail.settings.tree import apply, dump, walk

Settings = dict[str, Any]

_MEMBER_LISTS = [key for key, field, _ in walk(Config()) if "any_of" in field.metadata]
_RUN_KEYS = ("env", "seed", "method", "tuned_on", "by_rule", "sources")
"""They say which run it was. A preset has its own, or leaves them to the command."""
_RULED = object()
"""The value of a key that is left to its rule."""


def preset_of(
    runs: Mapping[str, Settings],
    presets: Mapping[str, Settings],
    asked: Settings,
    parents: Collection[str],
) -> Settings:
    """Return a preset that gives each task the settings of its run, stored as `config.yaml`.

    What the run's preset and the keys that the sweep `asked` for left open is open again. What the
    tasks share is set for every task. The parent is the one that takes the fewest changes.
    """
    wanted = {}
    for task, run in runs.items():
        settings, given = _settings(run), _settings(presets[task]) | asked
        left = (key for key in settings if key in given and given[key] in (None, _RULED))
        wanted[task] = settings | {key: given[key] for key in left if key not in _MEMBER_LISTS}
    candidates = {
        name: {task: _changes(build_config(task, name), wanted[task]) for task in wanted}
        for name in parents
    }
    parent = min(candidates, key=lambda name: sum(map(len, candidates[name].values())))
    changes, first = candidates[parent], next(iter(wanted.values()))

    def is_shared(key: str) -> bool:
        # A component's setting is shared only if the component is.
        return first[key] is not _RULED and all(
            other in settings and settings[other] == first[other]
            for other in _path_to(key, first)
            for settings in wanted.values()
        )

    needed = {key for made in changes.values() for key in made} | set(asked)
    shared = {key: value for key, value in first.items() if key in needed and is_shared(key)}
    tasks = {}
    for task, made in changes.items():
        tasks[task] = {k: v for k, v in made.items() if k not in shared and v is not _RULED}
        if _RULED in made.values():
            tasks[task]["by_rule"] = [key for key, v in wanted[task].items() if v is _RULED]
    return {"extends": parent, **shared} | ({"tasks": tasks} if any(tasks.values()) else {})


def _settings(stored: Settings) -> Settings:
    flat = _flat({key: value for key, value in stored.items() if key not in _RUN_KEYS})
    return flat | {key: _RULED for key in stored.get("by_rule", ()) if key in flat}


def _changes(config: Config, wanted: Settings) -> Settings:
    """Return what turns `config` into `wanted`, in which a component precedes its settings."""
    changes, present = {}, _settings(dump(config))
    for key, value in wanted.items():
        if key in present and present[key] == value:
            continue
        changes[key] = value
        if not any(other.startswith(key + ".") for other in (*wanted, *present)):
            continue
        present = {k: v for k, v in present.items() if not k.startswith(key + ".")}
        # A user's module is not imported on a stored run's word, so all its settings are written.
        if not any(":" in str(wanted[above]) for above in _path_to(key, wanted)):
            config = apply(config, {key: value})
            present |= {k: v for k, v in _settings(dump(config)).items() if k.startswith(key + ".")}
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
