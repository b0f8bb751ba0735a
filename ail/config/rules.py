"""The rules by which `fast` suits itself to a task. docs/methods/fast.md gives their reasons."""

from collections.abc import Callable
from typing import Any, TypeVar

from ail.config.steer_rules import STEER_RULES, Settings
from ail.config.traits import Traits
from ail.settings.tree import apply, walk

C = TypeVar("C")
_FEW_ACTIONS, _MANY_ACTIONS = 3, 12


def _width(task: Traits, settings: Settings) -> int:
    return 128 if task.actions > _FEW_ACTIONS else 64


def _spread_floor(task: Traits, settings: Settings) -> float | None:
    return None if settings["observations.normalisation"] == "fixed" else 0


def _clip(task: Traits, settings: Settings) -> float | None:
    is_raw = settings["observations.normalisation"] == "none"
    return None if is_raw else settings["observations.clip"]


def _absorbing_distance(task: Traits, settings: Settings) -> float:
    if not settings["observations.absorbing"]:
        return settings["observations.absorbing_distance"]
    return max(10, 10 * round((task.spread > 0).sum().item() / 15))


def _discount(task: Traits, settings: Settings) -> float:
    if task.actions >= _MANY_ACTIONS:
        return 0.97
    return (
        0.99 if task.actions <= _FEW_ACTIONS and task.terminates and not task.has_actions else 0.98
    )


def _n_step(task: Traits, settings: Settings) -> int:
    if not task.terminates:
        return 2
    return 3 if task.actions >= _MANY_ACTIONS else 4


def _target_entropy(task: Traits, settings: Settings) -> float:
    if task.nvec or not task.terminates:
        return -2
    return -0.5 if task.falls else -1


def _cloning_weight(task: Traits, settings: Settings) -> float:
    if not settings["replay"].expert_rows:
        return 0
    if task.actions >= _MANY_ACTIONS:
        return 5
    return 15 if task.terminates and (task.actions > _FEW_ACTIONS or not task.has_actions) else 3


def _inverse_model(task: Traits, settings: Settings) -> bool:
    expert_rows = settings["learner"].sampler.expert_rows(settings["replay"])
    return not task.has_actions and expert_rows is not None


RULES: dict[str, Callable[[Traits, Settings], Any]] = {
    "steps": lambda task, _: min(max(5_000 * task.actions**2, 45_000), 300_000),
    "envs": lambda task, _: 20 if task.actions > _FEW_ACTIONS else 5,
    "policy_lag": lambda task, _: 1 if task.actions > _FEW_ACTIONS else "auto",
    "observations.columns": lambda task, _: task.columns,
    "observations.spread_floor": _spread_floor,
    "observations.clip": _clip,
    "observations.absorbing_distance": _absorbing_distance,
    "learner.policy_width": _width,
    "learner.critic_width": _width,
    "learner.discount": _discount,
    "learner.n_step": _n_step,
    "learner.target_entropy": _target_entropy,
    "learner.cloning_weight": _cloning_weight,
    "reward.inputs": lambda task, settings: settings["reward.inputs"] if task.has_actions else "ss",
    "reward.learning_rate": lambda task, _: 3e-4 if task.actions >= _MANY_ACTIONS else 1e-3,
    "inverse_model.enabled": _inverse_model,
}
DISCRETE_EXPERT: Settings = {
    "steps": 200_000,
    "learner.policy_width": 64,
    "learner.critic_width": 128,
    "learner.discount": 0.995,
    "learner.n_step": 3,
    "learner.target_entropy": -0.5,
}
"""What `expert` takes in place of its own values where actions are discrete."""


def follow_rules(config: C, task: Traits) -> C:
    """Return the settings with a value for each key in `by_rule` that their components have."""
    settings = {key: value for key, _, value in walk(config)}
    task = task._replace(has_actions=task.has_actions and settings["demos.actions"])
    keys = [key for key in settings["by_rule"] if key in settings]
    untaught = settings["demos.source"] is None and settings["reward"].needs_task_reward
    if untaught and set(keys) <= DISCRETE_EXPERT.keys():
        values = {key: DISCRETE_EXPERT[key] for key in keys if task.nvec}
    else:
        clones = settings["learner"].needs_expert_actions
        rules = RULES | STEER_RULES if clones else STEER_RULES | RULES
        values = {key: rules[key](task, settings) for key in keys}
    return apply(config, {**values, "by_rule": []})
