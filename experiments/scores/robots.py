"""The five tasks as plain Gymnasium environments, under names that ail does not know."""

from typing import Any

import gymnasium

import ail

BODIES = ("hopper", "halfcheetah", "walker2d", "ant", "humanoid")


class Robot(gymnasium.Env[Any, Any]):
    """Shows nothing of a task but its spaces, its resets and its steps."""

    def __init__(self, body: str) -> None:
        self._env = ail.make_env(body)
        self.observation_space = self._env.observation_space
        self.action_space = self._env.action_space

    def reset(self, **arguments: Any) -> Any:
        """Start an episode."""
        return self._env.reset(**arguments)

    def step(self, action: Any) -> Any:
        """Apply an action."""
        return self._env.step(action)


for number, name in enumerate(BODIES, 1):
    gymnasium.register(
        f"Robot{number}-v0", f"{__name__}:Robot", max_episode_steps=1000, kwargs={"body": name}
    )
