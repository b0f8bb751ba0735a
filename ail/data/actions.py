"""The codec between a task's actions and the networks'. Nothing else knows the actions' bounds."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.action_range import range_of
from ail.errors import Divergence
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

    @property
    def nvec(self) -> tuple[int, ...]:
        """How many values each column of a discrete action has. Empty for a continuous one."""
        return ()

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

    def holds(self, actions: np.ndarray) -> bool:
        """Whether `encode` can make sense of all these."""
        return True

    def average(self, actions: np.ndarray) -> np.ndarray:
        """Return the task's action that stands for several, which lie along the first axis."""
        return np.asarray(actions.mean(0))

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


@component
class DiscreteCodec(ActionCodec):
    """Gives networks a one-hot vector for each column, side by side."""

    starts: tuple[int, ...] = static()
    counts: tuple[int, ...] = static()

    def __str__(self) -> str:
        return f"discrete actions with {list(self.counts)} values from {list(self.starts)}"

    @property
    def size(self) -> int:
        """The length of the networks' action."""
        return sum(self.counts)

    @property
    def nvec(self) -> tuple[int, ...]:
        """How many values each column has."""
        return self.counts

    def encode(self, action: jax.Array) -> jax.Array:
        """Return the one-hot vectors."""
        hot = [action[..., n, None] == values for n, values in enumerate(self._values)]
        return jnp.concatenate(hot, -1).astype(jnp.float32)

    def decode(self, action: jax.Array) -> jax.Array:
        """Return whole numbers, as floats like any other task's actions."""
        pairs = zip(columns_of(action, self.counts), self._values, strict=True)
        return jnp.stack([(hot * values).sum(-1) for hot, values in pairs], -1)

    def random(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """Draw uniformly."""
        return np.add(self.starts, generator.integers(self.counts, size=(*batch, self.task_size)))

    def holds(self, actions: np.ndarray) -> bool:
        """Whether every value is one of its column's."""
        return all(np.isin(actions[..., n], values).all() for n, values in enumerate(self._values))

    def average(self, actions: np.ndarray) -> np.ndarray:
        """Return each column's commonest value, and of several the one that came first."""
        votes = (actions[:, None] == actions).sum(1)
        return np.take_along_axis(actions, votes.argmax(0)[None], 0)[0]

    def shaped(self, action: np.ndarray) -> Any:
        """Return integers. One `Discrete` action is a scalar, which can index a dictionary."""
        if not np.isfinite(action).all():
            raise Divergence("action is not finite")
        return super().shaped(action).astype(np.int64)[()]

    @property
    def _values(self) -> list[np.ndarray]:
        pairs = zip(self.starts, self.counts, strict=True)
        return [np.arange(start, start + count).astype(np.float32) for start, count in pairs]


CODECS: dict[str, type[ActionCodec]] = {"box": BoxCodec, "discrete": DiscreteCodec}
"""By the name that a stored policy gives."""


def columns_of(joined: jax.Array, nvec: tuple[int, ...]) -> list[jax.Array]:
    """Split the last axis, which has an entry for each value of each column of an action."""
    ends = itertools.pairwise([0, *itertools.accumulate(nvec)])
    return [joined[..., start:stop] for start, stop in ends]


def describe_codec(codec: ActionCodec) -> dict[str, Any]:
    """Return, as JSON values, all of a codec but its arrays."""
    name = next(name for name, kind in CODECS.items() if type(codec) is kind)
    fixed = (field.name for field in dataclasses.fields(codec) if field.metadata.get("static"))
    return {"name": name, **{field: getattr(codec, field) for field in fixed}}


def rebuild_codec(description: Mapping[str, Any], arrays: Mapping[str, Any]) -> ActionCodec:
    """Return the codec that `describe_codec` was given."""
    fixed = {field: tuple(value) for field, value in description.items() if field != "name"}
    return CODECS[description["name"]](**fixed, **arrays)


def codec_of(env: Any, bounds: np.ndarray | None = None) -> ActionCodec:
    """Return the codec for an environment's actions, within its own bounds or within others."""
    space = range_of(env.action_space)
    if space.discrete:
        starts = tuple(space.low.tolist())
        return DiscreteCodec(shape=tuple(env.action_shape), starts=starts, counts=space.nvec)
    low, high = np.array([space.low, space.high] if bounds is None else bounds, np.float32)
    return BoxCodec(shape=tuple(env.action_shape), low=low, high=high)
