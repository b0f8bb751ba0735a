"""An actor and one soft critic at a fixed temperature. A subclass writes the critic's loss."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.kernels.adam import tracked
from ail.learners.base import StochasticLearner, cloning_error
from ail.networks.critics import Critic, DuelingCritic
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable
from ail.settings.fields import component, setting


class SoftQState(NamedTuple):
    """What a `SoftQLearner` learns. A subclass may use a named tuple with more fields."""

    policy: Trainable
    critic: Trainable
    target_critic: Params


@component
class SoftQLearner(StochasticLearner):
    """A learner whose policy maximises V(s) = Q(s, ã) − α ln π(ã | s), for ã ~ π."""

    takes_discrete_actions: ClassVar[bool] = True

    temperature: float = setting(0.01, "α, which is not learnt.", least=0, traced=True)
    policy_learning_rate: float = setting(3e-5, "Of the policy.", above=0, traced=True)
    critic_learning_rate: float = setting(3e-4, "Of the critic.", above=0, traced=True)
    tau: float = setting(0.005, "Step of the target critic.", above=0, most=1, traced=True)
    policy_start: int = setting(
        0, "Updates of the critic before the policy first moves.", least=0, below=2**31, traced=True
    )
    cloning_weight: float = setting(
        0.0, "Of a behaviour cloning term on the batch's expert rows.", least=0, traced=True
    )

    @property
    def _critic(self) -> Critic | DuelingCritic:
        return (DuelingCritic if self.nvec else Critic)(*self.critic_shape)

    def critic(self, params: Params, observation: jax.Array, action: jax.Array) -> jax.Array:
        """Return Q(s, a) for each row."""
        return self._critic(params, observation, action)[..., 0]

    def init(self, key: jax.Array, example: Batch, policy: Params) -> Any:
        """Return a fresh critic around the weights `policy`."""
        critic = self._critic.init(key, example.observation, example.action)
        return SoftQState(Trainable.of(policy), Trainable.of(critic), critic)

    def sample(
        self, state: Any, observation: jax.Array, action_size: int, key: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Return ã ~ π(s), and ln π(ã | s), which α weighs. For discrete actions, their means."""
        return self.policy(action_size)(state.policy.params, observation).expectation(key)

    def value(self, critic: Params, state: Any, batch: Batch, key: jax.Array) -> jax.Array:
        """Return V(s) for each row, from one sample and the weights `critic`."""
        action, log_prob = self.sample(state, batch.observation, batch.action.shape[-1], key)
        # Nothing is chosen in the absorbing state: the action is zero and earns no entropy.
        action = jnp.where(batch.absorbing[:, None], 0, action)
        log_prob = jnp.where(batch.absorbing, 0, log_prob)
        return self.critic(critic, batch.observation, action) - self.temperature * log_prob

    def next_value(self, state: Any, batch: Batch, key: jax.Array) -> jax.Array:
        """Return V̄(s′) for each row, from the target critic."""
        later = batch._replace(observation=batch.next_observation, absorbing=batch.next_absorbing)
        return self.value(state.target_critic, state, later, key)

    def critic_loss(
        self, params: Params, state: Any, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return the loss of the critic with the weights `params`, and values to log."""
        raise NotImplementedError

    def policy_loss(
        self, params: Params, state: Any, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return −V(s) over the expert's rows and the policy's, plus the cloning term."""
        state = state._replace(policy=state.policy._replace(params=params))
        value = self.value(state.critic.params, state, batch, key)
        distribution = self.policy(batch.action.shape[-1])(params, batch.observation)
        loss = self.cloning_weight * cloning_error(distribution, batch)
        loss -= weighted_mean(value, batch.action_weight)
        return loss, {"policy_loss": loss}

    def with_critic(self, state: Any, critic: Trainable) -> Any:
        """Return `state` with that critic, and with its target moved towards it."""
        target = tracked(critic.params, state.target_critic, self.tau)
        return state._replace(critic=critic, target_critic=target)

    def update(self, state: Any, batch: Batch, key: jax.Array, clock: Clock) -> tuple[Any, Metrics]:
        """Update the critic and its target, then the policy."""
        critic_key, policy_key = jax.random.split(key)
        critic, of_critic = state.critic.descend(
            lambda params: self.critic_loss(params, state, batch, critic_key),
            clock.decayed(self.critic_learning_rate, self.decay),
        )
        state = self.with_critic(state, critic)
        started = clock.update >= self.policy_start
        policy, of_policy = state.policy.descend(
            lambda params: self.policy_loss(params, state, batch, policy_key),
            clock.decayed(self.policy_learning_rate, self.decay) * started,
        )
        return state._replace(policy=policy), of_critic | of_policy
