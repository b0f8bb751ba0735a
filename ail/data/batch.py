"""What learners and reward sources see."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

Metrics = dict[str, jax.Array]


class Batch(NamedTuple):
    """Encoded transitions: normalised observations, and actions in [-1, 1]."""

    observation: jax.Array
    action: jax.Array
    reward: jax.Array
    next_observation: jax.Array
    bootstrap: jax.Array
    """Whether value flows back from the successor: all but a fall with no absorbing state."""
    absorbing: jax.Array
    next_absorbing: jax.Array
    weight: jax.Array
    """Each row's weight in a loss, which is 0 for a row that is no transition."""
    from_expert: jax.Array

    @property
    def action_weight(self) -> jax.Array:
        """Each row's weight in a loss on the policy, which has no say in the absorbing state."""
        return self.weight * ~self.absorbing


def join(first: Batch, second: Batch) -> Batch:
    """Return the rows of both batches."""
    return jax.tree.map(lambda *columns: jnp.concatenate(columns), first, second)


def weighted_mean(values: jax.Array, weight: jax.Array) -> jax.Array:
    """Return the weighted mean of `values`, or 0 where nothing has weight."""
    total = weight.sum()
    return (values * weight).sum() / jnp.where(total > 0, total, 1)
