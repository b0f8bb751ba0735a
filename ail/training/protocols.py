"""Protocols: the data, length and evaluation that runs must share for their figures to compare."""

import dataclasses
import logging
import operator
from typing import Any, TypeVar, cast

log = logging.getLogger(__name__)

T = TypeVar("T")

PROTOCOLS = {
    "study-1": {
        "demos.trajectories": 11,
        "demos.stride": 20,
        "steps": 1_000_000,
        "eval.every": 100_000,
        "eval.episodes": 50,
        "time_limit": None,
        "demos.expert_return": None,
    },
}
"""Never change one: add its next version."""


def keep_or_drop(config: T) -> T:
    """Return a run's resolved settings, claiming a protocol only if they follow it."""
    name = cast(Any, config).protocol
    departures = [
        f"{key} is {found}, not {wanted}"
        for key, wanted in PROTOCOLS.get(name, {}).items()
        if (found := operator.attrgetter(key)(config)) != wanted
    ]
    if not departures:
        return config
    log.warning("this run is not under protocol %s: %s.", name, "; ".join(departures))
    return dataclasses.replace(cast(Any, config), protocol=None)
