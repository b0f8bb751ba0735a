"""The codec between a task's actions and the networks'. Nothing else knows the actions' bounds."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ail.settings.fields import component, static


@component
class ActionCodec:
    """Environments, replay and demonstrations hold a task's actions as flat vectors.

    Networks see what `encode` makes of those, which may have another size.
    """

    shape: tuple[int, ...] = static()
    """Of an action as the task's own space has it."""

    @property
    def task_size(self) -> int:
        """The length of a task's action."""
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        """The length of the networks' action."""
        return self.task_size

    def encode(self, action: jax.Array) -> jax.Array:
        """Return a task's action as networks see it."""
        raise NotImplementedError

    def decode(self, action: jax.Array) -> jax.Array:
        """Return the task's action for one that a policy has chosen."""
        raise NotImplementedError

    def clip(self, action: jax.Array) -> jax.Array:
        """Return what the simulator takes a task's action for."""
        return action

    def random(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """Draw a task's actions, on the host."""
        raise NotImplementedError

    def shaped(self, action: np.ndarray) -> np.ndarray:
        """Return a task's flat actions in its own shape."""
        return action.reshape((*action.shape[:-1], *self.shape))


@component
class BoxCodec(ActionCodec):
    """Maps each value between its bounds to [-1, 1]."""

    low: jax.Array
    high: jax.Array

    def __str__(self) -> str:
        return f"actions from {self.low} to {self.high}"

    def encode(self, action: jax.Array) -> jax.Array:
        """Clip an action that is out of bounds, as the simulator does."""
        span = jnp.where(self.high > self.low, self.high - self.low, jnp.inf)
        return jnp.clip((action - (self.high + self.low) / 2) * 2 / span, -1, 1)

    def decode(self, action: jax.Array) -> jax.Array:
        """Return an action within the bounds."""
        return self.clip((self.high + self.low) / 2 + action * (self.high - self.low) / 2)

    def clip(self, action: jax.Array) -> jax.Array:
        """Return the nearest action within the bounds."""
        return jnp.clip(action, self.low, self.high)

    def random(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """Draw uniformly."""
        return generator.uniform(self.low, self.high, (*batch, len(self.low)))


def codec_of(env: Any, bounds: np.ndarray | None = None) -> ActionCodec:
    """Return the codec for an environment's actions, within its own bounds or within others."""
    space = env.action_space
    low, high = np.array([space.low, space.high] if bounds is None else bounds, np.float32)
    return BoxCodec(shape=tuple(env.action_shape), low=low, high=high)
