"""Value networks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from ail.kernels.mlp import native_mlps
from ail.networks.mlp import MLP, Params

_TWINS = ("q1", "q2")


class Critic(NamedTuple):
    """An MLP with `outputs` outputs, on its inputs side by side."""

    depth: int
    width: int
    activation: str
    layer_norm: bool
    outputs: int = 1
    output_scale: float = 1.0

    @property
    def _mlp(self) -> MLP:
        return MLP(**self._asdict())

    def init(self, key: jax.Array, *inputs: jax.Array) -> Params:
        """Return fresh weights."""
        return self._mlp.init(key, jnp.concatenate(inputs, -1))["params"]

    def __call__(self, params: Params, *inputs: jax.Array) -> jax.Array:
        """Return the outputs, shaped [..., outputs]."""
        return jnp.asarray(self._mlp.apply({"params": params}, jnp.concatenate(inputs, -1)))


class TwinCritic(NamedTuple):
    """Two independent estimates of Q(observation, action)."""

    depth: int
    width: int
    activation: str
    layer_norm: bool

    def init(self, key: jax.Array, observation: jax.Array, action: jax.Array) -> Params:
        """Return fresh weights."""
        keys = dict(zip(_TWINS, jax.random.split(key), strict=True))
        return {twin: Critic(*self).init(key, observation, action) for twin, key in keys.items()}

    def __call__(self, params: Params, observation: jax.Array, action: jax.Array) -> jax.Array:
        """Return both estimates, shaped [2, ...]."""
        x, twins = jnp.concatenate([observation, action], -1), [params[twin] for twin in _TWINS]
        shape = self.depth, self.width, 1, self.activation, self.layer_norm
        both = native_mlps(twins, x, None, *shape) or [Critic(*self)(twin, x) for twin in twins]
        return jnp.stack(both)[..., 0]

    def first(self, params: Params, observation: jax.Array, action: jax.Array) -> jax.Array:
        """Return the first estimate alone."""
        return Critic(*self)(params[_TWINS[0]], observation, action)[..., 0]


class DuelingCritic(NamedTuple):
    """Q(s, a) = V(s) + A(s) · a for one-hot actions, from an MLP on the observation alone.

    It is linear in the action, so given a policy's probabilities it returns the exact mean of Q.
    Each column of a `MultiDiscrete` adds a term, and the absorbing state's zeros add none.
    """

    depth: int
    width: int
    activation: str
    layer_norm: bool

    def init(self, key: jax.Array, observation: jax.Array, action: jax.Array) -> Params:
        """Return fresh weights."""
        return Critic(*self, 1 + action.shape[-1]).init(key, observation)

    def __call__(self, params: Params, observation: jax.Array, action: jax.Array) -> jax.Array:
        """Return Q, shaped [..., 1]."""
        outputs = Critic(*self, 1 + action.shape[-1])(params, observation)
        return outputs[..., :1] + (outputs[..., 1:] * action).sum(-1, keepdims=True)


class DuelingTwinCritic(NamedTuple):
    """Two independent `DuelingCritic`s."""

    depth: int
    width: int
    activation: str
    layer_norm: bool

    def init(self, key: jax.Array, observation: jax.Array, action: jax.Array) -> Params:
        """Return fresh weights."""
        critic, keys = DuelingCritic(*self), zip(_TWINS, jax.random.split(key), strict=True)
        return {twin: critic.init(key, observation, action) for twin, key in keys}

    def __call__(self, params: Params, observation: jax.Array, action: jax.Array) -> jax.Array:
        """Return both estimates, shaped [2, ...]."""
        critic = DuelingCritic(*self)
        return jnp.stack([critic(params[twin], observation, action) for twin in _TWINS])[..., 0]
