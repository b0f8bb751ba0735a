"""What learners and reward sources see."""

from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp

T = TypeVar("T")
Metrics = dict[str, jax.Array]


class Batch(NamedTuple):
    """Encoded transitions: normalised observations, and actions in [-1, 1] or one-hot."""

    observation: jax.Array
    action: jax.Array
    reward: jax.Array
    next_observation: jax.Array
    discount: jax.Array
    """What the successor's value counts for: γ, or 0 on termination with no absorbing state."""
    absorbing: jax.Array
    next_absorbing: jax.Array
    weight: jax.Array
    """Each row's weight in a loss, which is 0 for a row that is no transition."""
    from_expert: jax.Array
    log_prob: jax.Array
    """Of the action under the current policy, for a reward source that asks; otherwise 0."""

    @property
    def action_weight(self) -> jax.Array:
        """Each row's weight in a loss on the policy, which has no say in the absorbing state."""
        return self.weight * ~self.absorbing

    @property
    def expert_weight(self) -> jax.Array:
        """Each row's weight in a mean over the expert's rows alone."""
        return self.weight * self.from_expert

    @property
    def policy_weight(self) -> jax.Array:
        """Each row's weight in a mean over the policy's rows alone."""
        return self.weight * ~self.from_expert


def join(*batches: T) -> T:
    """Return the rows of all the batches."""
    return jax.tree.map(lambda *columns: jnp.concatenate(columns), *batches)


def flatten(rows: T) -> T:
    """Merge the first two axes of every array in `rows`."""
    return jax.tree.map(lambda column: jax.lax.collapse(column, 0, 2), rows)


def fold(windows: Batch) -> Batch:
    """Turn each window, [window, step, ...], into one transition over its steps that have weight.

    The reward is their discounted sum, so each step must have been given its own first.
    """
    first = jax.tree.map(lambda column: column[:, 0], windows)
    counts = windows.weight > 0
    discounts = jnp.cumprod(jnp.where(counts, windows.discount, 1), axis=1)
    later = jnp.where(counts[:, 1:], discounts[:, :-1] * windows.reward[:, 1:], 0)
    last = jnp.arange(len(counts)), jnp.maximum(counts.sum(1) - 1, 0)
    return first._replace(
        reward=first.reward + later.sum(1),
        next_observation=windows.next_observation[last],
        next_absorbing=windows.next_absorbing[last],
        discount=discounts[:, -1],
    )


def chunked(windows: Batch, length: int) -> Batch:
    """Do what `fold` does, and give each row its first `length` actions side by side.

    Past an episode's end, its last action is repeated.
    """
    last = jnp.maximum((windows.action_weight > 0).sum(1, keepdims=True) - 1, 0)
    steps = jnp.minimum(jnp.arange(length), last)[..., None]
    actions = jnp.take_along_axis(windows.action, steps, 1)
    return fold(windows)._replace(action=actions.reshape(len(actions), -1))


def weighted_mean(values: jax.Array, weight: jax.Array) -> jax.Array:
    """Return the weighted mean of `values`, or 0 where nothing has weight."""
    total = weight.sum()
    return (values * weight).sum() / jnp.where(total > 0, total, 1)


def summarise(metrics: Metrics, weight: jax.Array | None = None) -> Metrics:
    """Return each array's mean, or its extreme where its name ends in `_min` or `_max`."""

    def one(name: str, values: jax.Array) -> jax.Array:
        counts = jnp.ones(values.shape) if weight is None else weight
        mean = weighted_mean(values, counts)
        counted = jnp.where(counts > 0, values, mean)
        if name.endswith("_min"):
            return counted.min()
        return counted.max() if name.endswith("_max") else mean

    return {name: one(name, values) for name, values in metrics.items()}
