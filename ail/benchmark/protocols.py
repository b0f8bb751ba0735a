"""The settings that runs must share for their figures to compare, and how a run departs from them.

A run's `protocol` and a track of the benchmark are both judged by `departures`.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ail.settings.values import word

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
        "env_kwargs": None,
        "start_from": None,
        "reward.frozen": None,
    },
}
"""The settings that each fixes. Never change one: add its next version."""


def departures(run: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """Return each way in which a row of `load_results` departs from the `wanted` settings."""
    steps = run.get("config.steps") or 0
    given = {key: run.get(key) for key in wanted} | {"steps": steps}
    if (run.get("planned_steps") or 0) <= steps:  # which changes nothing
        given["planned_steps"] = 0
    # What a run makes of the settings that are left open.
    tenth = max(1, math.ceil(wanted["steps"] / 10))
    made = {"demos.seed": run["seed"], "eval.every": tenth}
    found = []
    for key, value in wanted.items():
        if key == "eval.every" and steps != wanted["steps"]:
            continue  # it follows from the steps, which are named already
        resolved = made.get(key) if value is None else value
        if (text := value_text(given[key])) not in map(value_text, (value, resolved)):
            found.append(f"{key} is {text}, not {value_text(resolved)}")
    if run.get("reward.name") == "task" or value_text(run.get("used_task_reward")) == "true":
        found.append("it learns from the task's reward")
    return found


def value_text(value: Any) -> str:
    """Return a setting's value as it is typed, whatever a table's column has made of it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    return word(value)
