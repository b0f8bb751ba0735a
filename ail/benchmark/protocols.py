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
        "eval.every": 100_000,
        "eval.episodes": 50,
        "time_limit": None,
        "demos.expert_return": None,
        "env_kwargs": {},
        "start_from": None,
        "reward.frozen": None,
    },
}
"""Never change one: add its next version."""


def keep_or_drop(config: T) -> T:
    """Return a run's resolved settings, claiming a protocol only if they follow it."""
    name = cast(Any, config).protocol
    departures = [
        f"{key} is {found}, not {wanted}"
        for key, wanted in PROTOCOLS.get(name, {}).items()
        if (found := _read(config, key)) != wanted
    ]
    if not departures:
        return config
    log.warning("this run is not under protocol %s: %s.", name, "; ".join(departures))
    return dataclasses.replace(cast(Any, config), protocol=None)


def _read(config: Any, key: str) -> Any:
    """Return a setting, or None where its component is not in use."""
    value = functools.reduce(lambda part, name: getattr(part, name, None), key.split("."), config)
    return value.values() if isinstance(value, Keywords) else value
