"""Twin delayed deep deterministic policy gradient, TD3 (Fujimoto et al., 2018)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.kernels.adam import tracked
from ail.learners.base import RATES, DeterministicLearner, every
from ail.networks.critics import TwinCritic
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable, clipped_adam
from ail.settings.fields import component, setting


class TD3State(NamedTuple):
    """What TD3 learns."""

    policy: Trainable
    critic: Trainable
    target_policy: Params
    target_critic: Params
    policy_metrics: Metrics
    """From the policy's latest update, to report on the batches that skip it."""


@component
class TD3(DeterministicLearner):
    """Twin delayed deep deterministic policy gradient."""

    policy_learning_rate: float = setting(
        3e-4, "Of the policy.", above=0, traced=True, study="C19", grid=RATES
    )
    critic_learning_rate: float = setting(
        3e-4, "Of the critics.", above=0, traced=True, study="C20", grid=RATES
    )
    gradient_clip: float | None = setting(
        40.0,
        "Bound on the norm of the policy's gradient.",
        above=0,
        traced=True,
        study="C22",
        grid=(40.0, None),
    )
    tau: float = setting(0.005, "Step of the targets.", above=0, most=1, traced=True)
    policy_every: int = setting(2, "Batches for each update of policy and targets.", least=1)
    target_noise: float = setting(0.2, "Spread of the target action's noise.", least=0, traced=True)
    target_noise_clip: float = setting(0.5, "Bound on that noise.", least=0, traced=True)
    n_step: int = setting(1, "Rewards summed before a target bootstraps.", least=1)
    random_start: bool = setting(
        True, "Actions are uniform until replay.start, unless the policy has been pretrained."
    )

    @property
    def starts_at_random(self) -> bool:
        """Whether uniform actions stand in for a fresh policy's until learning begins."""
        return self.random_start

    @property
    def window(self) -> int:
        """How many steps each transition of a batch spans, at most."""
        return self.n_step

    @property
    def critic(self) -> TwinCritic:
        """The critic network."""
        return TwinCritic(*self.critic_shape)

    def init(self, key: jax.Array, example: Batch, policy: Params) -> TD3State:
        """Return fresh critics around the weights `policy`."""
        critic = self.critic.init(key, example.observation, example.action)
        return TD3State(
            policy=Trainable.of(policy, clipped_adam(self.gradient_clip)),
            critic=Trainable.of(critic),
            target_policy=policy,
            target_critic=critic,
            policy_metrics={"policy_loss": jnp.zeros(())},
        )

    def critic_loss(
        self, params: Params, state: TD3State, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return ½ (Q(s, a) − r − γ min Q̄(s′, π̄(s′) + ε))², over both critics."""
        noise = self.target_noise * jax.random.normal(key, batch.action.shape)
        noise = jnp.clip(noise, -self.target_noise_clip, self.target_noise_clip)
        policy = self.policy(batch.action.shape[-1])
        next_action = policy(state.target_policy, batch.next_observation).mode() + noise
        next_action = jnp.where(batch.next_absorbing[:, None], 0, jnp.clip(next_action, -1, 1))
        next_q = self.critic(state.target_critic, batch.next_observation, next_action).min(0)
        target = batch.reward + batch.discount * next_q

        q = self.critic(params, batch.observation, batch.action)
        loss = weighted_mean(((q - target) ** 2).mean(0), batch.weight) / 2
        return loss, {"critic_loss": loss, "q": weighted_mean(q.mean(0), batch.weight)}

    def policy_loss(
        self, params: Params, state: TD3State, batch: Batch
    ) -> tuple[jax.Array, Metrics]:
        """Return −Q₁(s, π(s))."""
        action = self.policy(batch.action.shape[-1])(params, batch.observation).mode()
        q = self.critic.first(state.critic.params, batch.observation, action)
        loss = -weighted_mean(q, batch.action_weight)
        return loss, {"policy_loss": loss}

    def update(
        self, state: TD3State, batch: Batch, key: jax.Array, clock: Clock
    ) -> tuple[TD3State, Metrics]:
        """Update the critics and then, if due, the policy and every target."""
        critic, metrics = state.critic.descend(
            lambda params: self.critic_loss(params, state, batch, key),
            clock.decayed(self.critic_learning_rate, self.decay),
        )
        state = state._replace(critic=critic)

        def improve() -> TD3State:
            policy, metrics = state.policy.descend(
                lambda params: self.policy_loss(params, state, batch),
                clock.decayed(self.policy_learning_rate, self.decay),
                clipped_adam(self.gradient_clip),
            )
            targets = tracked(
                (policy.params, critic.params), (state.target_policy, state.target_critic), self.tau
            )
            return TD3State(policy, critic, targets[0], targets[1], metrics)

        state = every(self.policy_every, clock, improve, state)
        return state, {**metrics, **state.policy_metrics}
