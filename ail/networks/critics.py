"""Action-value networks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from ail.networks.mlp import MLP, Params

_TWINS = ("q1", "q2")


class TwinCritic(NamedTuple):
    """Two independent estimates of Q(observation, action)."""

    depth: int
    width: int
    activation: str
    layer_norm: bool

    @property
    def _mlp(self) -> MLP:
        return MLP(self.depth, self.width, 1, self.activation, self.layer_norm)

    def init(self, key: jax.Array, observation: jax.Array, action: jax.Array) -> Params:
        """Return fresh weights."""
        x = jnp.concatenate([observation, action], -1)
        keys = dict(zip(_TWINS, jax.random.split(key), strict=True))
        return {twin: self._mlp.init(key, x)["params"] for twin, key in keys.items()}

    def __call__(self, params: Params, observation: jax.Array, action: jax.Array) -> jax.Array:
        """Return both estimates, shaped [2, ...]."""
        x = jnp.concatenate([observation, action], -1)
        values = [jnp.asarray(self._mlp.apply({"params": params[twin]}, x)) for twin in _TWINS]
        return jnp.stack(values)[..., 0]
