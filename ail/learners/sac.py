"""Soft actor-critic (Haarnoja et al., 2018), with a learnt temperature."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.learners.base import cloning_loss
from ail.networks.critics import TwinCritic
from ail.networks.mlp import ACTIVATIONS, Params
from ail.networks.optimiser import Trainable
from ail.networks.policies import GaussianPolicy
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
class SAC:
    """Soft actor-critic."""

    policy_depth: int = setting(2, "Hidden layers of the policy.", least=1, study="C1")
    policy_width: int = setting(256, "Units in each of them.", least=1, study="C2")
    critic_depth: int = setting(2, "Hidden layers of each critic.", least=1, study="C3")
    critic_width: int = setting(256, "Units in each of them.", least=1, study="C4")
    activation: str = setting("relu", "In policy and critics.", among=ACTIVATIONS, study="C5")
    layer_norm: bool = setting(False, "Normalise the critics' hidden layers.")
    discount: float = setting(0.97, "Per step.", least=0, below=1, traced=True, study="C6")
    target_entropy: float = setting(
        -0.5, "Per action dimension, in nats.", below=0.693, traced=True, study="C16"
    )
    initial_temperature: float = setting(1.0, "The entropy's first weight.", above=0, traced=True)
    learning_rate: float = setting(
        3e-4, "Of policy, critics and temperature.", above=0, traced=True, study="C17"
    )
    decay: float = setting(
        0.0, "Share of that rate lost over the run, along a cosine.", least=0, most=1, traced=True
    )
    tau: float = setting(
        0.01, "Step of the target critics.", above=0, most=1, traced=True, study="C18"
    )
    policy_every: int = setting(1, "Batches for each update of the policy.", least=1)
    cloning_weight: float = setting(
        0.0, "Of a cloning term on the batch's expert rows.", least=0, traced=True
    )

    def policy(self, action_size: int) -> GaussianPolicy:
        """Return the policy network."""
        return GaussianPolicy(action_size, self.policy_depth, self.policy_width, self.activation)

    @property
    def critic(self) -> TwinCritic:
        """The critic network."""
        return TwinCritic(self.critic_depth, self.critic_width, self.activation, self.layer_norm)

    def init(self, key: jax.Array, example: Batch) -> SACState:
        """Return fresh networks for batches shaped like `example`."""
        policy_key, critic_key = jax.random.split(key)
        policy = self.policy(example.action.shape[-1]).init(policy_key, example.observation)
        critic = self.critic.init(critic_key, example.observation, example.action)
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
        next_action, log_prob = policy(state.policy.params, batch.next_observation).sample(key)
        # Nothing is chosen in the absorbing state: the action is zero and earns no entropy.
        next_action = jnp.where(batch.next_absorbing[:, None], 0, next_action)
        log_prob = jnp.where(batch.next_absorbing, 0, log_prob)
        next_q = self.critic(state.target_critic, batch.next_observation, next_action).min(0)
        next_value = next_q - state.temperature * log_prob
        target = batch.reward + self.discount * batch.bootstrap * next_value

        q = self.critic(params, batch.observation, batch.action)
        loss = weighted_mean(((q - target) ** 2).mean(0), batch.weight) / 2
        return loss, {"critic_loss": loss, "q": weighted_mean(q.mean(0), batch.weight)}

    def policy_loss(
        self, params: Params, state: SACState, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return α ln π(a | s) − min Q(s, a) for a ~ π, plus the cloning term."""
        distribution = self.policy(batch.action.shape[-1])(params, batch.observation)
        action, log_prob = distribution.sample(key)
        q = self.critic(state.critic.params, batch.observation, action).min(0)
        cloning = cloning_loss(distribution.mode(), batch)
        loss = weighted_mean(state.temperature * log_prob - q, batch.action_weight)
        loss += self.cloning_weight * cloning
        entropy = -weighted_mean(log_prob, batch.action_weight) / action.shape[-1]
        return loss, {"policy_loss": loss, "entropy": entropy, "cloning_loss": cloning}

    def temperature_loss(
        self, log_temperature: jax.Array, entropy: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return ln α (entropy − target), with both entropies per action dimension."""
        return log_temperature * (entropy - self.target_entropy), {}

    def update(
        self, state: SACState, batch: Batch, key: jax.Array, clock: Clock
    ) -> tuple[SACState, Metrics]:
        """Update the critics and their targets, then, if due, the policy and the temperature."""
        critic_key, policy_key = jax.random.split(key)
        rate = clock.decayed(self.learning_rate, self.decay)

        critic, metrics = state.critic.descend(
            lambda params: self.critic_loss(params, state, batch, critic_key), rate
        )
        target = optax.incremental_update(critic.params, state.target_critic, self.tau)
        state = state._replace(critic=critic, target_critic=target)

        def improve() -> tuple[Trainable, Trainable, Metrics]:
            policy, metrics = state.policy.descend(
                lambda params: self.policy_loss(params, state, batch, policy_key), rate
            )
            log_temperature, _ = state.log_temperature.descend(
                lambda params: self.temperature_loss(params, metrics["entropy"]), rate
            )
            return policy, log_temperature, metrics

        def skip() -> tuple[Trainable, Trainable, Metrics]:
            return state.policy, state.log_temperature, state.policy_metrics

        if self.policy_every == 1:  # a branch would copy the policy and its optimiser's state
            policy, log_temperature, policy_metrics = improve()
        else:
            due = clock.update % self.policy_every == 0
            policy, log_temperature, policy_metrics = jax.lax.cond(due, improve, skip)
        state = SACState(policy, critic, target, log_temperature, policy_metrics)
        return state, {**metrics, **policy_metrics, "temperature": state.temperature}

    def weights(self, state: SACState) -> dict[str, Params]:
        """Return every network's weights under the name that it is stored by."""
        return {
            "policy": state.policy.params,
            "critic": state.critic.params,
            "target_critic": state.target_critic,
            "log_temperature": state.log_temperature.params,
        }
