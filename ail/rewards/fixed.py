"""Reward sources that learn nothing."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from ail.data.batch import Batch
from ail.errors import InputError
from ail.rewards.base import RewardSource
from ail.settings.fields import component, setting


@component
class TaskReward(RewardSource):
    """The task's true reward, on which experts are trained."""

    needs_task_reward: ClassVar[bool] = True

    def check_batches(self, *, with_expert_rows: bool) -> None:
        """Refuse the expert's rows, which carry no reward."""
        if with_expert_rows:
            raise InputError(
                "the expert's rows carry no reward, so they cannot join batches on the task's "
                "reward. Set replay.policy_per_expert=none."
            )

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return the rewards that the environment gave."""
        return batch.reward


@component
class NoReward(RewardSource):
    """Stands in a run whose learner needs no reward source."""

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return zeros."""
        return jnp.zeros_like(batch.reward)


@component
class ConstantReward(RewardSource):
    """A control that rewards staying alive and nothing else."""

    value: float = setting(
        1.0, "The reward of each step until the episode terminates.", traced=True
    )

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return `value`, or 0 in the absorbing state, or else terminating would be free."""
        return jnp.where(batch.absorbing, 0.0, self.value)


@component
class SQIL(RewardSource):
    """Soft Q imitation learning (Reddy et al., 2020). The batches need the expert's rows."""

    needs_demonstrations: ClassVar[bool] = True

    value: float = setting(
        1.0,
        "The reward of each of the expert's steps.",
        above=0,
        traced=True,
        shows_under={"replay.policy_per_expert": 1},
    )

    def check_batches(self, *, with_expert_rows: bool) -> None:
        """Refuse batches in which every reward would be 0."""
        if not with_expert_rows:
            raise InputError(
                "sqil rewards only the expert's rows, and no batch has any. Set "
                "replay.policy_per_expert=1, with a learner other than ppo."
            )

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return `value` for the expert's steps and 0 for the policy's."""
        return jnp.where(batch.from_expert & ~batch.absorbing, self.value, 0.0)
