"""A control that learns nothing: it repeats what was done at the nearest demonstrated state."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, Metrics
from ail.data.clock import Clock
from ail.learners.base import Learner
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable
from ail.networks.policies import NearestPolicy
from ail.settings.fields import component


class NearestState(NamedTuple):
    """The demonstrations, which are the policy's weights."""

    policy: Trainable


@component
class Nearest(Learner):
    """The nearest neighbour, by the distance between encoded observations."""

    stochastic: ClassVar[bool] = False
    takes_discrete_actions: ClassVar[bool] = True
    needs_reward: ClassVar[bool] = False
    needs_expert_actions: ClassVar[bool] = True
    learns_offline: ClassVar[bool] = True

    def policy(self, action_size: int) -> NearestPolicy:
        """Return the policy network."""
        return NearestPolicy()

    def fit_policy(self, key: jax.Array, shown: Batch, chunk: int) -> Params:
        """Return the rows to look up."""
        used = jnp.float32(shown.action_weight > 0)
        return {"observations": shown.observation, "actions": shown.action, "used": used}

    def init(self, key: jax.Array, example: Batch, policy: Params) -> NearestState:
        """Return those rows, with no optimiser."""
        return NearestState(Trainable(policy, ()))

    def update(self, state: Any, batch: Batch, key: jax.Array, clock: Clock) -> tuple[Any, Metrics]:
        """Change nothing."""
        return state, {}
