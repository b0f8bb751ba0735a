"""What a discriminator is trained on, in the form that regularisers read and change."""

from collections.abc import Callable
from typing import NamedTuple

import jax

from ail.data.batch import weighted_mean
from ail.networks.mlp import Params


def cross_entropy(logit: jax.Array, label: jax.Array) -> jax.Array:
    """Return −label ln D − (1 − label) ln(1 − D), for D = sigmoid(logit)."""
    return label * jax.nn.softplus(-logit) + (1 - label) * jax.nn.softplus(logit)


class Examples(NamedTuple):
    """Labelled rows."""

    inputs: jax.Array
    """All that the networks see, side by side: observation, action, successor, as far as used."""
    label: jax.Array
    """1 for the expert's, 0 for the policy's."""
    weight: jax.Array
    discount: jax.Array
    log_prob: jax.Array

    def blend(self, other: "Examples", share: jax.Array) -> "Examples":
        """Return `share` of each row plus the rest of `other`'s; weightless if either row is."""
        blended = jax.tree.map(lambda a, b: (share * a.T + (1 - share) * b.T).T, self, other)
        return blended._replace(weight=blended.weight * (self.weight * other.weight > 0))


class Fit(NamedTuple):
    """A discriminator in the middle of an update. Gradients flow through all but the rows."""

    expert: Examples
    policy: Examples
    expert_logit: jax.Array
    policy_logit: jax.Array
    params: Params
    logit: Callable[[Examples, jax.Array], jax.Array]
    """Applies it to other rows, as in training, given a random key."""
    objective: Callable[[jax.Array, jax.Array], jax.Array] = cross_entropy
    """The run's `reward.objective`, which gives each row's loss from its logit and label."""

    def mean(self, of: Callable[[jax.Array, jax.Array], jax.Array]) -> jax.Array:
        """Return the mean of `of(logit, label)`, with both sides weighing the same."""
        expert = weighted_mean(of(self.expert_logit, self.expert.label), self.expert.weight)
        policy = weighted_mean(of(self.policy_logit, self.policy.label), self.policy.weight)
        return (expert + policy) / 2
