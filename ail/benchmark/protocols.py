"""Protocols: the data, length and evaluation that runs must share for their figures to compare."""

import dataclasses
import functools
import logging
from typing import Any, TypeVar, cast

from ail.settings.keywords import Keywords

log = logging.getLogger(__name__)

T = TypeVar("T")

PROTOCOLS: dict[str, dict[str, Any]] = {
    "study-1": {
        "demos.trajectories": 11,
        "demos.stride": 20,
        "steps": 1_000_000,
        "planned_steps": 0,
        "eval.every": 100_000,
        "eval.episodes": 50,
        "eval.action": "mode",
        "time_limit": None,
        "demos.expert_return": None,
        "env_kwargs": {},
        "start_from": None,
        "reward.frozen": None,
    },
}
"""The settings that each fixes. Never change one: add its next version."""

_ADROIT = ("door", "hammer", "pen", "door-human", "hammer-human")
_SHORTEST_ADROIT = 99


def keep_or_drop(config: T) -> T:
    """Return a run's resolved settings, claiming a protocol only if they follow it."""
    run = cast(Any, config)
    if run.protocol not in PROTOCOLS:
        return config
    departures = [
        f"{key} is {found}, not {wanted}"
        for key, wanted in PROTOCOLS[run.protocol].items()
        if (found := _read(run, key)) != wanted
    ]
    # The class is known by its name, since importing it would load JAX.
    if any(kind.__name__ == "TaskReward" for kind in type(run.reward).__mro__):
        departures.append("it learns from the task's reward")
    return drop(config, departures) if departures else config


def drop(config: T, departures: list[str]) -> T:
    """Return a run's settings without their protocol, and give notice of why."""
    run = cast(Any, config)
    log.warning("this run is not under protocol %s: %s.", run.protocol, "; ".join(departures))
    return dataclasses.replace(run, protocol=None)


def _read(config: Any, key: str) -> Any:
    """Return a setting, or its default where it is not in use or changes nothing."""
    value = functools.reduce(lambda part, name: getattr(part, name, None), key.split("."), config)
    if key == "planned_steps" and value <= config.steps:
        return 0
    # A hand's own time limit is its longest demonstration, which resolving has written here.
    if key == "time_limit" and config.env in _ADROIT and (value or 0) >= _SHORTEST_ADROIT:
        return None
    return value.values() if isinstance(value, Keywords) else value
