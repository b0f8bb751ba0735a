"""What the rest of ail may ask of an environment."""

from collections.abc import Mapping
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from ail.envs.bodies import Body


@runtime_checkable
class Environment(Protocol):
    """A Gymnasium environment with flat observations and actions, whose state can be saved."""

    name: str
    own_limit: int | None
    """The time limit that it declares, if any."""
    time_limit: int | None
    """The limit in force, which a run's settings may have changed."""
    observation_space: Any
    action_space: Any
    """A flat `Box`, or a discrete space in its own shape. `range_of` reads either."""
    observation_parts: Mapping[str, Any]
    """The space of each array in an observation by its name, in the order that they are joined."""
    action_shape: tuple[int, ...]
    """Of an action, before it is flattened."""
    keeps_key_order: bool
    """Whether an observation's parts are joined in the order that Gymnasium would join them."""
    positions: int | None
    """How many leading columns of an observation are positions, if that is known."""
    body: Body | None
    """Its definition, if it is one of the five locomotion tasks."""

    @property
    def unwrapped(self) -> Any:
        """The simulator underneath."""

    def reset(self, *, seed: int | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode."""

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Return the observation, the reward, `terminated`, `truncated` and an `info`."""

    def terminates_at(self, observation: np.ndarray) -> bool | None:
        """Whether an episode terminates at this observation, or None if it cannot tell."""

    def snapshot(self) -> dict[str, Any]:
        """Return, as JSON values, all that the coming steps and resets depend on."""

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Return to a `snapshot`, and return whether that succeeded."""

    def close(self) -> None:
        """Free the simulator."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *exception: Any) -> bool: ...
