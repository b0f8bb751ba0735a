"""A distribution over discrete actions, which networks see as one-hot vectors side by side."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from ail.data.actions import columns_of


class Categorical(NamedTuple):
    """Independent choices. The last axis has `nvec[0]` logits for the first, and so on."""

    logits: jax.Array
    nvec: tuple[int, ...]

    @property
    def log_probs(self) -> jax.Array:
        """The log-probability of each value of each column."""
        parts = columns_of(self.logits, self.nvec)
        return jnp.concatenate([jax.nn.log_softmax(part) for part in parts], -1)

    @property
    def probs(self) -> jax.Array:
        """Their probabilities, which are also the mean of the one-hot actions."""
        return jnp.exp(self.log_probs)

    def mode(self) -> jax.Array:
        """Return the likeliest action."""
        return self._best(self.logits)

    def draw(self, key: jax.Array) -> jax.Array:
        """Return an action to explore with."""
        return self._best(self.logits + jax.random.gumbel(key, self.logits.shape))

    def sample(self, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Return an action and its log-probability."""
        action = self.draw(key)
        return action, self.log_prob(action)

    def expectation(self, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Return the exact mean of what `sample` returns: `probs`, and minus the entropy."""
        return self.probs, self.log_prob(self.probs)

    def log_prob(self, action: jax.Array) -> jax.Array:
        """Return an action's log-probability, or its mean if given probabilities of actions."""
        return (action * self.log_probs).sum(-1)

    def _best(self, scores: jax.Array) -> jax.Array:
        """Return an action that has the gradient of `probs`, and any NaN of theirs."""
        parts, probs = columns_of(scores, self.nvec), self.probs
        chosen = [jax.nn.one_hot(part.argmax(-1), part.shape[-1]) for part in parts]
        return jnp.concatenate(chosen, -1) + (probs - jax.lax.stop_gradient(probs))
