"""The stochastic policy: tanh of a normal distribution."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from ail.networks.mlp import MLP, Params

MIN_SCALE = 1e-3


class TanhNormal(NamedTuple):
    """A distribution over actions in [-1, 1], with independent dimensions on the last axis."""

    loc: jax.Array
    scale: jax.Array

    def mode(self) -> jax.Array:
        """Return tanh of the normal's mode."""
        return jnp.tanh(self.loc)

    def sample(self, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Return a reparameterised action and its log-probability.

        Both come from the value before tanh, so nothing is inverted and both stay finite where
        the action rounds to ±1.
        """
        noise = jax.random.normal(key, self.loc.shape)
        raw = self.loc + self.scale * noise
        log_normal = -(noise**2) / 2 - jnp.log(self.scale) - jnp.log(2 * jnp.pi) / 2
        log_slope = 2 * (jnp.log(2) - raw - jax.nn.softplus(-2 * raw))
        return jnp.tanh(raw), (log_normal - log_slope).sum(-1)


class GaussianPolicy(NamedTuple):
    """An MLP whose outputs are a `TanhNormal`'s locations, then its scales before softplus."""

    action_size: int
    depth: int
    width: int
    activation: str

    @property
    def _mlp(self) -> MLP:
        return MLP(self.depth, self.width, 2 * self.action_size, self.activation, output_scale=0.1)

    def init(self, key: jax.Array, observation: jax.Array) -> Params:
        """Return fresh weights."""
        return self._mlp.init(key, observation)["params"]

    def __call__(self, params: Params, observation: jax.Array) -> TanhNormal:
        """Return the distribution over actions at an encoded observation."""
        loc, rho = jnp.split(jnp.asarray(self._mlp.apply({"params": params}, observation)), 2, -1)
        return TanhNormal(loc, jax.nn.softplus(rho) + MIN_SCALE)
