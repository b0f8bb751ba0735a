"""Proximal policy optimisation, PPO (Schulman et al., 2017), with generalised advantages."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, Metrics, flatten, summarise, weighted_mean
from ail.data.clock import Clock
from ail.data.replay import ROWS_A_STEP
from ail.learners.base import LOW_RATES, OnPolicyLearner
from ail.networks.critics import Critic
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable, clipped_adam
from ail.samplers.fragments import Fragments
from ail.settings.fields import component, setting


class PPOState(NamedTuple):
    """What PPO learns."""

    policy: Trainable
    critic: Trainable


class Experience(NamedTuple):
    """Steps, as the networks judged them before an update began."""

    observation: jax.Array
    action: jax.Array
    log_prob: jax.Array
    advantage: jax.Array
    target: jax.Array
    weight: jax.Array


@component
class PPO(OnPolicyLearner):
    """Proximal policy optimisation."""

    takes_discrete_actions: ClassVar[bool] = True

    epochs: int = setting(5, "Passes over each batch.", least=1, study="C10", grid=(2, 5, 10, 20))
    minibatches: int = setting(
        32, "Gradient steps in each pass.", least=1, study="C11", grid=(8, 16, 32, 64)
    )
    clip: float = setting(
        0.2,
        "A probability ratio gains nothing beyond 1 ± this.",
        above=0,
        traced=True,
        study="C12",
        grid=(0.1, 0.2, 0.3),
    )
    entropy_cost: float = setting(
        0.003,
        "Weight of the entropy bonus.",
        least=0,
        traced=True,
        study="C13",
        grid=(0.0, 0.001, 0.003, 0.01, 0.03, 0.1),
    )
    learning_rate: float = setting(
        3e-4, "Of policy and critic.", above=0, traced=True, study="C14", grid=LOW_RATES
    )
    gae_lambda: float = setting(
        0.95,
        "Decay of later errors in an advantage.",
        least=0,
        most=1,
        traced=True,
        study="C15",
        grid=(0.8, 0.9, 0.95, 0.99),
    )
    gradient_clip: float | None = setting(
        0.5, "Bound on the norm of each network's gradient.", above=0, traced=True
    )

    @property
    def gradient_steps(self) -> int:
        """How many each update takes."""
        return self.epochs * self.minibatches

    @property
    def sampler(self) -> Fragments:
        """How its rows are drawn, and when."""
        return Fragments(self.unroll, self.gradient_steps, self.minibatches)

    @property
    def critic(self) -> Critic:
        """The critic network."""
        return Critic(*self.critic_shape, output_scale=0.01)

    def value(self, params: Params, observation: jax.Array) -> jax.Array:
        """Return V(s). The network gives a reward per step, so its scale suits any discount."""
        return self.critic(params, observation)[..., 0] / (1 - self.discount)

    def init(self, key: jax.Array, example: Batch, policy: Params) -> PPOState:
        """Return a fresh critic around the weights `policy`."""
        adam, critic = clipped_adam(self.gradient_clip), self.critic.init(key, example.observation)
        return PPOState(Trainable.of(policy, adam), Trainable.of(critic, adam))

    def judge(self, state: PPOState, fragments: Batch) -> Experience:
        """Return each step with its advantage, Aₜ = δₜ + γ λ Aₜ₊₁, shaped [fragment, step, ...]."""
        batch: Batch = jax.tree.map(lambda column: column[:, :-1], fragments)
        value = self.value(state.critic.params, batch.observation)
        next_value = jnp.where(
            batch.next_absorbing,
            fragments.reward[:, 1:] / (1 - self.discount),  # the next row is that state's
            self.value(state.critic.params, batch.next_observation),
        )
        error = batch.reward + batch.discount * next_value - value

        # A row without a step parts any two episodes, so no advantage passes between them.
        def back(later: jax.Array, row: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
            error, discount, is_step = row
            advantage = jnp.where(is_step, error + discount * self.gae_lambda * later, 0)
            return advantage, advantage

        rows = error.T, batch.discount.T, batch.action_weight.T > 0
        advantage = jax.lax.scan(back, jnp.zeros(len(error)), rows, reverse=True)[1].T
        distribution = self.policy(batch.action.shape[-1])(state.policy.params, batch.observation)
        return Experience(
            observation=batch.observation,
            action=batch.action,
            log_prob=distribution.log_prob(batch.action),
            advantage=advantage,
            target=value + advantage,
            weight=batch.action_weight,
        )

    def critic_loss(self, params: Params, rows: Experience) -> tuple[jax.Array, Metrics]:
        """Return ½ (V(s) − target)²."""
        value = self.value(params, rows.observation)
        loss = weighted_mean((value - rows.target) ** 2, rows.weight) / 2
        return loss, {"critic_loss": loss, "value": weighted_mean(value, rows.weight)}

    def policy_loss(
        self, params: Params, rows: Experience, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return −min(ρ A, clip(ρ) A) less the entropy bonus, with ρ = π(a | s) / π_old(a | s)."""
        distribution = self.policy(rows.action.shape[-1])(params, rows.observation)
        log_ratio = distribution.log_prob(rows.action) - rows.log_prob
        ratio = jnp.exp(jnp.where(rows.weight > 0, log_ratio, 0))
        clipped = jnp.clip(ratio, 1 - self.clip, 1 + self.clip)
        gain = jnp.minimum(ratio * rows.advantage, clipped * rows.advantage)
        entropy = -weighted_mean(distribution.expectation(key)[1], rows.weight)
        loss = -weighted_mean(gain, rows.weight) - self.entropy_cost * entropy
        return loss, {
            "policy_loss": loss,
            "entropy": entropy / (len(self.nvec) or rows.action.shape[-1]),
            "clipped_share": weighted_mean(ratio != clipped, rows.weight),
            "kl": weighted_mean(ratio - 1 - log_ratio, rows.weight),
        }

    def update(
        self, state: PPOState, batch: Batch, key: jax.Array, clock: Clock
    ) -> tuple[PPOState, Metrics]:
        """Make `epochs` passes over the batch's steps, in shuffled minibatches."""
        rate, adam = clock.decayed(self.learning_rate, self.decay), clipped_adam(self.gradient_clip)
        rows = flatten(self.judge(state, batch))
        centred = rows.advantage - weighted_mean(rows.advantage, rows.weight)
        spread = jnp.sqrt(weighted_mean(centred**2, rows.weight))
        rows = rows._replace(advantage=centred / (spread + 1e-8))

        def step(state: PPOState, given: tuple[jax.Array, jax.Array]) -> tuple[PPOState, Metrics]:
            picks, key = given
            some = jax.tree.map(lambda column: column[picks], rows)
            policy, of_policy = state.policy.descend(
                lambda params: self.policy_loss(params, some, key), rate, adam
            )
            critic, of_critic = state.critic.descend(
                lambda params: self.critic_loss(params, some), rate, adam
            )
            return PPOState(policy, critic), {**of_policy, **of_critic}

        order_key, entropy_key = jax.random.split(key)
        steps = jnp.argsort(rows.weight == 0)[: len(rows.weight) // ROWS_A_STEP]
        orders = jnp.tile(steps, (self.epochs, 1))
        orders = jax.random.permutation(order_key, orders, axis=1, independent=True)
        size = len(steps) // self.minibatches
        picks = orders[:, : size * self.minibatches].reshape(self.gradient_steps, size)
        keys = jax.random.split(entropy_key, self.gradient_steps)
        state, metrics = jax.lax.scan(step, state, (picks, keys))
        return state, summarise(metrics)
