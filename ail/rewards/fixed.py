"""Reward sources that learn nothing."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from ail.data.batch import Batch
from ail.rewards.base import RewardSource
from ail.settings.fields import component, setting


@component
class TaskReward(RewardSource):
    """The task's true reward, on which experts are trained."""

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return the rewards that the environment paid."""
        return batch.reward


@component
class ConstantReward(RewardSource):
    """A control that pays for staying alive and nothing else."""

    value: float = setting(1.0, "Paid for each step until a fall.", traced=True)

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return `value`, or 0 in the absorbing state: paid there too, a fall would be free."""
        return jnp.where(batch.absorbing, 0.0, self.value)


@component
class SQIL(RewardSource):
    """Soft Q imitation learning (Reddy et al., 2020). The batches need the expert's rows."""

    needs_demonstrations: ClassVar[bool] = True

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return 1 for the expert's steps and 0 for the policy's."""
        return jnp.float32(batch.from_expert & ~batch.absorbing)
