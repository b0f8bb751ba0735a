"""What the training step asks of a learner, and the cloning loss that any of them can use."""

from typing import Any, Protocol

import jax

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.networks.mlp import Params
from ail.networks.policies import GaussianPolicy


class Learner(Protocol):
    """A component that improves a policy from batches, and never asks where they came from.

    Its state is a named tuple whose `policy` field is a `Trainable`.
    """

    def policy(self, action_size: int) -> GaussianPolicy:
        """Return the policy network."""

    def init(self, key: jax.Array, example: Batch) -> Any:
        """Return a fresh state for batches shaped like `example`."""

    def update(self, state: Any, batch: Batch, key: jax.Array, clock: Clock) -> tuple[Any, Metrics]:
        """Learn from one batch. The metrics have the same names on every call."""

    def weights(self, state: Any) -> dict[str, Params]:
        """Return every network's weights under the name that it is stored by."""


def cloning_loss(action: jax.Array, batch: Batch) -> jax.Array:
    """Return the mean squared error between `action` and the actions of the expert's rows."""
    error = ((action - batch.action) ** 2).mean(-1)
    return weighted_mean(error, batch.action_weight * batch.from_expert)
