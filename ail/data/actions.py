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

    def random(self, generator: np.random.Generator, *batch: int, reach: float = 1) -> np.ndarray:
        """Draw a task's actions, on the host. With a `reach` of 0 they do nothing."""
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

    def random(self, generator: np.random.Generator, *batch: int, reach: float = 1) -> np.ndarray:
        """Draw uniformly around the middle. A missing bound is taken to be ±1."""
        low, high = np.nan_to_num([self.low, self.high], neginf=-1, posinf=1)
        unit = generator.uniform(-1, 1, (*batch, len(low)))
        return (high + low + reach * (high - low) * unit) / 2


def codec_of(env: Any) -> ActionCodec:
    """Return the codec for an environment's actions."""
    space = env.action_space
    return BoxCodec(shape=tuple(env.action_shape), low=space.low, high=space.high)
