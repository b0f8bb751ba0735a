"""Read a sweep file, with the changes made to it on the command line."""

import dataclasses
import logging
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ail.config.presets import build_config
from ail.config.recipes import AUTO, FAST
from ail.config.run import Config
from ail.demos.sources import canonical
from ail.envs.names import env_name
from ail.errors import InputError, unknown
from ail.runs.formats import check_version
from ail.settings import plugins
from ail.settings.files import REFERENCE, find_config, named, preset_name, read_yaml
from ail.settings.spelling import refuse_twice, whole_key
from ail.settings.tree import apply, walk
from ail.settings.values import is_none
from ail.sweeps import space as spaces
from ail.sweeps.options import Options
from ail.training.auto import pick_recipe
from ail.training.setup import Preparer

log = logging.getLogger(__name__)

T = TypeVar("T")

OPTIONS = [field.name for field in dataclasses.fields(Options)]
_LISTS = ["methods", "tasks", "seeds"]
_KEYS = ["extends", *_LISTS, "settings", "space", *OPTIONS]
_OWN_KEYS = {"env": "tasks", "seed": "seeds", "method": "methods"}
_MOST_RUNS = 10_000_000
_MEMBER_LISTS = [key for key, field, _ in walk(Config()) if "any_of" in field.metadata]


class Method(NamedTuple):
    """A preset on each task, and the settings that no draw changes."""

    presets: dict[str, Config]
    fixed: dict[str, Any]
    is_preset: bool
    """Whether it goes by its preset's own name."""


class Sweep(NamedTuple):
    """A sweep file's content. A run's settings are its preset's, `settings`, drawn, then fixed."""

    name: str
    methods: dict[str, Method]
    tasks: list[str]
    seeds: list[int] | None
    settings: dict[str, Any]
    space: spaces.Space
    options: Options


class _Layer(NamedTuple):
    """A file's content over that of those it extends. Each list has the folder that it is from."""

    lists: dict[str, tuple[Any, Path]]
    settings: dict[str, Any]
    space: spaces.Space
    options: Options


_EMPTY = _Layer({}, {}, (), Options())


def read_sweep(name: str, changes: Mapping[str, Any]) -> Sweep:
    """Return a shipped sweep or a file. `changes` are to its own keys, or else to every run's."""
    path = find_config("sweep", name, Path())
    return sweep_of(path.stem, changes, _load(path, ()))


def sweep_of(name: str, changes: Mapping[str, Any], layer: _Layer = _EMPTY) -> Sweep:
    """Return the sweep that `changes` make of a file, by default an empty one."""
    of_options = {key: value for key, value in changes.items() if _first(key) in OPTIONS}
    lists = {key: (value, Path()) for key, value in changes.items() if key in _LISTS}
    of_runs = _flatten({k: v for k, v in changes.items() if k not in of_options | lists})
    given = layer.lists | lists
    tasks = _listed("tasks", given.get("tasks", [None])[0], env_name)
    seeds = _seeds(given["seeds"][0]) if "seeds" in given else None
    methods = _methods(*given.get("methods", (FAST, Path())), tasks, layer.settings, of_runs)
    options = apply(layer.options, of_options)
    sweep = Sweep(name, methods, tasks, seeds, layer.settings, layer.space, options)
    _check_size(sweep)
    return sweep


def _check_size(sweep: Sweep) -> None:
    """Refuse too many trials or runs by counting them, since listing them would take minutes."""
    trials = sweep.options.trials or 0
    if (design := sweep.options.design) != "random":
        left = (spaces.pinned(sweep.space, method.fixed) for method in sweep.methods.values())
        points = sum(spaces.size(space, math.prod if design == "grid" else sum) for space in left)
        trials = min(trials or points, points)
    runs = trials * len(sweep.tasks) * len(sweep.seeds or [0])
    if trials > spaces.MOST_TRIALS or runs > _MOST_RUNS:
        raise InputError(
            f"the sweep has over {spaces.MOST_TRIALS:,} trials or {_MOST_RUNS:,} runs. Give it "
            "fewer --trials, values or seeds."
        )


def _load(path: Path, children: tuple[Path, ...]) -> _Layer:
    if path.resolve() in children:
        raise InputError(f"{path} extends itself. Remove one `extends` from the circle.")
    content, old = read_yaml(path), _EMPTY
    if "format_version" in content:
        check_version("sweep", content.pop("format_version"), path)
    if "extends" in content:
        parent = find_config("sweep", str(content["extends"]) or "none", path.parent)
        old = _load(parent, (*children, path.resolve()))
    plugins.search(path.parent)
    for key in content:
        if key not in _KEYS and _first(key) not in OPTIONS:
            raise unknown("key", key, _KEYS)
    space, settings = spaces.parse(content.get("space")), _flatten(content.get("settings"))
    for choice in spaces.every(space):
        _refuse_own(choice.key)
    return _Layer(
        old.lists | {key: (content[key], path.parent) for key in _LISTS if key in content},
        old.settings | settings,
        spaces.overlaid(spaces.pinned(old.space, settings), space),
        apply(old.options, {k: v for k, v in content.items() if _first(k) in OPTIONS}),
    )


def _first(key: str) -> str:
    return key.partition(".")[0]


def _seeds(given: Any) -> list[int]:
    if not isinstance(given, list):
        raise InputError("seeds must be a list of the seeds themselves, such as [0, 1, 2].")
    return _listed("seeds", given, lambda seed: apply(Config(), {"seed": seed}).seed)


def _methods(
    given: Any, folder: Path, tasks: list[str], under: dict[str, Any], over: dict[str, Any]
) -> dict[str, Method]:
    if isinstance(given, list) and any(isinstance(item, dict) for item in given):
        raise InputError(
            "methods with settings are a mapping, `NAME: {preset: …}`. Drop each `- `."
        )
    if not (given and isinstance(given, dict)):
        names = _listed("methods", given, preset_name)
        given = dict(zip(names, _listed("methods", given, str), strict=True))
    methods, others = {}, {}
    for name, entry in given.items():
        entry = {"preset": name if is_none(entry) else entry} if isinstance(entry, str) else entry
        fixed = _flatten(entry, f"the method {name}")
        fixed.pop("preset", None)
        path = str(entry.get("preset", name))
        paths = dict.fromkeys(tasks, path)
        if path.lower() == AUTO:
            paths = {
                task: pick_recipe(task, [under | fixed | over], Preparer())[0] for task in tasks
            }
        presets = {task: build_config(task, paths[task], [], folder) for task in tasks}
        presets = {task: apply(preset, {"method": name}) for task, preset in presets.items()}
        methods[name] = Method(presets, fixed | over, preset_name(path) == name)
        row = REFERENCE + path.lower()
        on_the_board = {task: build_config(task, row) for task in tasks if row in named("preset")}
        if not same_method(on_the_board, presets):
            others[path] = row
    if others:
        log.warning(
            "the leaderboard's rows have other settings than %s. For those rows, give %s.",
            *(", ".join(others), ", ".join(others.values())),
        )
    return methods


def same_method(first: Mapping[str, Config], second: Mapping[str, Config]) -> bool:
    """Whether two methods have the same settings on each task, apart from their labels."""
    unlabelled = {"method": "any", "tuned_on": None}
    return all(apply(first[t], unlabelled) == apply(second[t], unlabelled) for t in first)


def _listed(key: str, given: Any, convert: Callable[[str], T]) -> list[T]:
    names = [given] if isinstance(given, str) else given
    if not (given and isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InputError(f"{key} must be a list with something in it, such as `{key}: [A, B]`.")
    values = list(map(convert, names))
    spaces.refuse_repeats(key, values)
    return values


def _flatten(changes: Any, where: str = "settings", prefix: str = "") -> dict[str, Any]:
    """Give each value its whole dotted key, so that it can be set after any component is drawn."""
    if is_none(changes):
        return {}
    if not isinstance(changes, Mapping):
        raise InputError(f"{where} must map keys to values, not {changes!r}.")
    if not prefix:
        refuse_twice(changes)
    flat: dict[str, Any] = {}
    for name, value in changes.items():
        key = whole_key(prefix + name)
        _refuse_own(key)
        if isinstance(value, Mapping):
            if key in _MEMBER_LISTS:
                flat[key] = tuple(value)
            flat |= _flatten(value, key, key + ".")
        else:  # nothing is left as it is, for the setting or the section to take or refuse
            flat[key] = value if value == "" else spaces.value_of(key, value)
    if isinstance(source := flat.get("demos.source"), str):
        flat["demos.source"] = canonical(source)
    return flat


def _refuse_own(key: str) -> None:
    if key in _OWN_KEYS:
        raise InputError(f"a sweep sets {key} itself. Use its `{_OWN_KEYS[key]}`.")
