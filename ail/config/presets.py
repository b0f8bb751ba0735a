"""Build a run's settings from a preset and the changes made on top of it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ail.config.recipes import AUTO, FAST, STEER
from ail.config.run import Config
from ail.config.tables import LEARNERS, REWARDS
from ail.envs.names import body_of, env_name
from ail.errors import InputError
from ail.runs.formats import check_version
from ail.settings import plugins
from ail.settings.files import find_config, preset_name, read_yaml
from ail.settings.tree import apply, name_of


def build_config(
    env: str,
    preset: str,
    changes: Iterable[Mapping[str, Any]] = (),
    folder: Path = Path(),
) -> Config:
    """Return the defaults, overlaid with `preset`, its section for `env`, and each change.

    A preset's path starts from `folder`. Hopper-v5, say, falls back on the section for hopper.
    """
    env = env_name(env)
    loaded = _load(find_config("preset", preset, folder), env, ())
    config = plain = apply(loaded, {"env": env})
    for change in changes:
        config = apply(config, change)
    if config.method == plain.method:
        config = with_swaps_named(config, plain)
    if config.env != env:
        raise InputError("the task is not a setting to change. Name it with --env.")
    return config


def with_swaps_named(config: Config, preset: Config) -> Config:
    """Label any other learner, reward or start: a control must not pass for the method."""
    swapped = [
        new
        for old, new in zip(_parts(preset), _parts(config), strict=True)
        if new not in (old, "", config.method)
    ]
    return apply(config, {"method": "+".join([config.method, *swapped])})


def _parts(config: Config) -> list[str]:
    reward = name_of(config.reward, REWARDS) if config.learner.needs_reward else ""
    names = name_of(config.learner, LEARNERS), reward
    frozen = "frozen" if config.reward.frozen else ""
    warm = "warm_start" if config.start_from else ""
    return [*(name.rpartition(":")[2] for name in names), frozen, warm]


def _load(path: Path, env: str, children: tuple[Path, ...]) -> Config:
    if path.resolve() in children:
        raise InputError(f"{path} extends itself. Remove one `extends` from the circle.")
    changes = read_yaml(path)
    if "format_version" in changes:
        check_version("config", changes.pop("format_version"), path)
    changes.pop("sources", None)  # a run's record of the code that it was made by
    config = Config()
    if (parent := changes.pop("extends", None)) == "":
        raise InputError(f"{path}: `extends` is empty. Name a preset, or remove the line.")
    if parent is not None:
        if str(parent).lower() == AUTO:
            raise InputError(f"{path}: {AUTO} is no one recipe. Extend {FAST} or {STEER}.")
        above = find_config("preset", str(parent), path.parent)
        config = _load(above, env, (*children, path.resolve()))
    tasks = changes.pop("tasks", None) or {}
    plugins.search(path.parent)
    try:
        config = apply(config, {"method": preset_name(path), **changes})
        if not isinstance(tasks, dict):
            raise InputError("`tasks` must map the names of tasks to their settings.")
        by_task: dict[str, Config] = {}
        for name, section in tasks.items():  # each is checked, whichever is in use
            if (task := env_name(name)) in by_task:
                raise InputError(f"`tasks` gives {task} twice, once as {name}. Keep one.")
            by_task[task] = apply(config, section)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return by_task.get(env) or by_task.get(body_of(env), config)
