"""Soft actor-critic (Haarnoja et al., 2018), with a learnt temperature."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.kernels.adam import tracked
from ail.learners.base import RATES, StochasticLearner, cloning_error, every
from ail.networks.critics import DuelingTwinCritic, TwinCritic
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable
from ail.settings.fields import component, setting


class SACState(NamedTuple):
    """What SAC learns."""

    policy: Trainable
    critic: Trainable
    target_critic: Params
    log_temperature: Trainable
    policy_metrics: Metrics
    """From the policy's latest update, to report on the batches that skip it."""

    @property
    def temperature(self) -> jax.Array:
        """The weight of the entropy bonus."""
        return jnp.exp(self.log_temperature.params)


@component
class SAC(StochasticLearner):
    """Soft actor-critic."""

    takes_discrete_actions: ClassVar[bool] = True

    target_entropy: float = setting(
        -0.5,
        "Per action dimension, in nats. For discrete actions, exp(this) / 2 of the most there is.",
        below=0.693,
        traced=True,
        study="C16",
        grid=(-2.0, -1.0, -0.5, 0.0),
    )
    initial_temperature: float = setting(1.0, "The entropy's first weight.", above=0, traced=True)
    learning_rate: float = setting(
        3e-4, "Of policy, critics and temperature.", above=0, traced=True, study="C17", grid=RATES
    )
    tau: float = setting(
        0.01,
        "Step of the target critics.",
        above=0,
        most=1,
        traced=True,
        study="C18",
        grid=(0.001, 0.003, 0.01, 0.03),
    )
    n_step: int = setting(1, "Rewards summed before a target bootstraps.", least=1)
    policy_every: int = setting(1, "Batches for each update of the policy.", least=1)
    cloning_weight: float = setting(
        0.0, "Of a behaviour cloning term on the batch's expert rows.", least=0, traced=True
    )

    @property
    def window(self) -> int:
        """How many steps each transition of a batch spans, at most."""
        return self.n_step

    @property
    def critic(self) -> TwinCritic | DuelingTwinCritic:
        """The critic network."""
        return (DuelingTwinCritic if self.nvec else TwinCritic)(*self.critic_shape)

    @property
    def _wanted_entropy(self) -> jax.Array | float:
        if not self.nvec:
            return self.target_entropy
        # This is the share of [-1, 1] that a uniform policy of that entropy would cover.
        return jnp.exp(self.target_entropy) / 2 * np.log(self.nvec).mean()

    def init(self, key: jax.Array, example: Batch, policy: Params) -> SACState:
        """Return fresh critics around the weights `policy`."""
        critic = self.critic.init(key, example.observation, example.action)
        return SACState(
            policy=Trainable.of(policy),
            critic=Trainable.of(critic),
            target_critic=critic,
            log_temperature=Trainable.of(jnp.log(jnp.float32(self.initial_temperature))),
            policy_metrics=dict.fromkeys(("policy_loss", "entropy", "cloning_loss"), jnp.zeros(())),
        )

    def critic_loss(
        self, params: Params, state: SACState, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return ½ (Q(s, a) − r − γ [min Q̄(s′, a′) − α ln π(a′ | s′)])², over both critics."""
        policy = self.policy(batch.action.shape[-1])
        next_action, log_prob = policy(state.policy.params, batch.next_observation).expectation(key)
        if self.nvec:  # whose entropy is never negative, and would pay for putting off a goal
            log_prob += len(self.nvec) * self._wanted_entropy
        # Nothing is chosen in the absorbing state: the action is zero and earns no entropy.
        next_action = jnp.where(batch.next_absorbing[:, None], 0, next_action)
        log_prob = jnp.where(batch.next_absorbing, 0, log_prob)
        next_q = self.critic(state.target_critic, batch.next_observation, next_action).min(0)
        next_value = next_q - state.temperature * log_prob
        target = batch.reward + batch.discount * next_value

        q = self.critic(params, batch.observation, batch.action)
        loss = weighted_mean(((q - target) ** 2).mean(0), batch.weight) / 2
        return loss, {"critic_loss": loss, "q": weighted_mean(q.mean(0), batch.weight)}

    def policy_loss(
        self, params: Params, state: SACState, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return α ln π(a | s) − min Q(s, a) for a ~ π, plus the cloning term."""
        distribution = self.policy(batch.action.shape[-1])(params, batch.observation)
        action, log_prob = distribution.expectation(key)
        q = self.critic(state.critic.params, batch.observation, action).min(0)
        cloning = cloning_error(distribution, batch)
        loss = weighted_mean(state.temperature * log_prob - q, batch.action_weight)
        loss += self.cloning_weight * cloning
        columns = len(self.nvec) or action.shape[-1]
        entropy = -weighted_mean(log_prob, batch.action_weight) / columns
        return loss, {"policy_loss": loss, "entropy": entropy, "cloning_loss": cloning}

    def temperature_loss(
        self, log_temperature: jax.Array, entropy: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return ln α (entropy − target), with both entropies per action dimension."""
        return log_temperature * (entropy - self._wanted_entropy), {}

    def update(
        self, state: SACState, batch: Batch, key: jax.Array, clock: Clock
    ) -> tuple[SACState, Metrics]:
        """Update the critics and their targets, then, if due, the policy and the temperature."""
        critic_key, policy_key = jax.random.split(key)
        rate = clock.decayed(self.learning_rate, self.decay)

        critic, metrics = state.critic.descend(
            lambda params: self.critic_loss(params, state, batch, critic_key), rate
        )
        target = tracked(critic.params, state.target_critic, self.tau)
        state = state._replace(critic=critic, target_critic=target)

        def improve() -> tuple[Trainable, Trainable, Metrics]:
            policy, metrics = state.policy.descend(
                lambda params: self.policy_loss(params, state, batch, policy_key), rate
            )
            log_temperature, _ = state.log_temperature.descend(
                lambda params: self.temperature_loss(params, metrics["entropy"]), rate
            )
            return policy, log_temperature, metrics

        kept = state.policy, state.log_temperature, state.policy_metrics
        policy, log_temperature, policy_metrics = every(self.policy_every, clock, improve, kept)
        state = SACState(policy, critic, target, log_temperature, policy_metrics)
        return state, {**metrics, **policy_metrics, "temperature": state.temperature}
