"""The Adroit hands of Gymnasium-Robotics, with the endings that D4RL's files record."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from ail.envs.names import body_of
from ail.envs.registry import make_registered, register_robotics

_PEN_HEIGHT, _DROPPED = 26, 0.075  # its column, and where the reward counts the pen as dropped


def make(name: str, /, **keywords: Any) -> "Hand":
    """Return the simulator of a task, without a time limit."""
    register_robotics(name)
    env, _ = make_registered(f"AdroitHand{body_of(name).title()}-v1", keywords)
    return Hand(env, holds_pen=body_of(name) == "pen")


class Hand(gymnasium.Wrapper[np.ndarray, np.ndarray, np.ndarray, np.ndarray]):
    """A hand, whose observations hide its velocities."""

    def __init__(self, env: Any, *, holds_pen: bool) -> None:
        super().__init__(env)
        self._holds_pen = holds_pen

    def step(self, action: np.ndarray) -> tuple[np.ndarray, Any, bool, bool, dict[str, Any]]:
        """Apply `action`."""
        observation, reward, _, truncated, info = self.env.step(action)
        return observation, reward, self.terminates_at(observation), truncated, info

    def terminates_at(self, observation: np.ndarray) -> bool:
        """Whether the pen has dropped, as in D4RL's task. Gymnasium-Robotics' own goes on."""
        return self._holds_pen and bool(observation[_PEN_HEIGHT] < _DROPPED)

    def set_stored_state(self, state: Mapping[str, np.ndarray]) -> bool:
        """Go to a state that a file holds beside its observations, and return whether it fits."""
        simulator: Any = self.unwrapped
        wanted = {key: now for key, now in simulator.get_env_state().items() if key != "target_pos"}
        if any(np.shape(state.get(key, ())) != now.shape for key, now in wanted.items()):
            return False
        simulator.set_env_state({key: np.array(state[key], np.float64) for key in wanted})
        return True
