"""Replay from the simulator's states that a file holds, where observations do not give those."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.envs.protocol import Environment

_ALIKE, _DRIFTED = 0.01, 0.1  # errors in any column, of a first step and of a whole replay


class Repeated(NamedTuple):
    """An episode that was played again."""

    starts_alike: bool
    """Errors grow once anything touches, so only the first step can be held to the recording."""
    rewards: list[tuple[float, float]]
    """As recorded and as replayed, wherever the replay was at the recording's state."""


def stores_states(env: Environment) -> bool:
    """Whether a task's simulator has the method `set_stored_state`."""
    return hasattr(getattr(env, "env", env), "set_stored_state")


def set_stored_state(env: Environment, state: Mapping[str, np.ndarray] | None) -> bool:
    """Put the simulator in a stored state, and return whether that could be done."""
    simulator: Any = getattr(env, "env", env)
    return bool(state and stores_states(env) and simulator.set_stored_state(state))


def repeat(env: Environment, episode: Episode) -> Repeated | None:
    """Play each step from its own state or, if the file has only the first, all from that."""
    env.reset(seed=0)
    if episode.actions is None or not set_stored_state(env, episode.start):
        return None
    errors, rewards = [], []
    for time, action in enumerate(episode.actions):
        held = set_stored_state(
            env, {key: rows[time] for key, rows in (episode.states or {}).items()}
        )
        observation, reward = env.step(action)[:2]
        errors.append(np.abs(observation - episode.observations[time + 1]).max())
        if episode.rewards is not None and (held or errors[-1] < _DRIFTED):
            rewards.append((float(episode.rewards[time]), reward))
    return Repeated(errors[0] < _ALIKE, rewards)
