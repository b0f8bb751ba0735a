"""The rules by which `steer` suits itself to a task. docs/methods/steer.md gives their reasons."""

from collections.abc import Callable
from typing import Any

from ail.config.traits import Traits
from ail.errors import InputError

Settings = dict[str, Any]
"""A run's settings and sections, by their dotted keys."""
_LONGEST = 300  # a longer time limit counts as this
_ROUND = 50  # episodes


def _horizon(task: Traits) -> int:
    return min(task.time_limit, _LONGEST)


def _chunk(task: Traits, settings: Settings) -> int:
    if "chunk" not in settings["by_rule"]:
        return settings["chunk"]
    return 1 if task.thinned or task.nvec else max(2, round(_horizon(task) / 37))


def _steps(task: Traits) -> int:
    """A wide observation stands for a slow simulator, since timing one would not repeat."""
    rounds = min(max(640 // (task.columns or len(task.spread)), 10), 60)
    return rounds * _ROUND * _horizon(task)


def _policy_per_expert(task: Traits, settings: Settings) -> int | None:
    try:
        settings["reward"].check_batches(with_expert_rows=False)
    except InputError:
        return 3
    return None


STEER_RULES: dict[str, Callable[[Traits, Settings], Any]] = {
    "steps": lambda task, _: _steps(task),
    "chunk": _chunk,
    "pretrain.steps": lambda task, _: min(max(round(task.rows * 4, -3), 6_000), 30_000),
    "replay.start": lambda task, _: 2 * _ROUND * task.time_limit,
    "replay.capacity": lambda task, _: max(_steps(task) // 5, 2 * _ROUND * task.time_limit),
    "replay.ratio": lambda task, settings: 32 / _chunk(task, settings),
    "replay.policy_per_expert": _policy_per_expert,
    "learner.noise": lambda task, _: _horizon(task) / 1000,
    "learner.discount": lambda task, _: round(max(1 - 2 / _horizon(task), 0.5), 4),
}
