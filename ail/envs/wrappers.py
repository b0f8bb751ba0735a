"""Look through the wrappers that an environment comes in."""

from typing import Any

import gymnasium
import numpy as np

from ail.tasks import TASKS

_NEVER_TERMINATE = (
    *("pendulum", "half_cheetah", "humanoidstandup", "pusher", "reacher", "swimmer"),
    *("adroit_hand", "fetch", "shadow_dexterous_hand"),
)
"""How the names of modules begin, in Gymnasium and in Gymnasium-Robotics."""


def layers(env: Any) -> list[Any]:
    """Return each wrapper from the outside in, and then the simulator."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def terminates(env: Any) -> bool | None:
    """Whether anything but the time limit ends an episode, or None if that is not known."""
    if env.name in TASKS:
        return TASKS[env.name].terminates
    *wrappers, simulator = (type(layer).__module__.split(".") for layer in layers(env)[1:])
    if any(module[0] != "gymnasium" for module in wrappers):  # those of others may add endings
        return None
    if simulator[0].startswith("gymnasium") and any(
        n.startswith(_NEVER_TERMINATE) for n in simulator
    ):
        return False
    return True if simulator[:2] == ["gymnasium", "envs"] else None


def acting_space(env: Any) -> Any:
    """Return the action space, with the bounds that a wrapper hides by clipping to them."""
    space = env.action_space
    for layer in layers(env)[:-1]:
        if layer.env.action_space != space:
            if not _only_clips(layer):
                break
            space = layer.env.action_space
    return space


def _only_clips(layer: Any) -> bool:
    outer, inner = layer.action_space, layer.env.action_space
    boxes = all(isinstance(space, gymnasium.spaces.Box) for space in (outer, inner))
    if not (isinstance(layer, gymnasium.ActionWrapper) and boxes and outer.shape == inner.shape):
        return False
    trials = [np.full(outer.shape, size, outer.dtype) for size in (-1e6, -0.3, 0.7, 1e6)]
    return all(
        outer.contains(action)
        and np.allclose(layer.action(action), np.clip(action, inner.low, inner.high))
        for action in trials
    )
