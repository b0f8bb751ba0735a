"""Coherent soft imitation learning, CSIL (Watson et al., 2023).

Clone the expert, take the clone's log-likelihood as the reward, and improve the clone on it.
"""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from ail.extend import (
    MLP,
    Batch,
    Clock,
    Context,
    CustomPolicy,
    Metrics,
    Params,
    RewardSource,
    SoftQLearner,
    TanhNormal,
    Trainable,
    component,
    setting,
    static,
    weighted_mean,
)

LARGEST_REWARD = 6.45
"""The authors' bound on the reward, which follows from the least spread that the policy allows."""


def triangle(x: jax.Array) -> jax.Array:
    """Return a triangle wave in phase with sin x, whose mean square is about 1."""
    wave = jnp.pi / 2 - jnp.abs((x + jnp.pi / 2) % (2 * jnp.pi) - jnp.pi)
    return wave * jnp.pi / (2 * jnp.sqrt(2))


@component
class StationaryPolicy(CustomPolicy):
    """Linear in periodic features, so that far from the data it returns to a wide prior."""

    action_size: int = setting(1, "Values in an action.", least=1)
    depth: int = setting(2, "As the learner's.", least=1)
    width: int = setting(256, "As the learner's.", least=1)
    activation: str = setting("elu", "As the learner's.")
    bottleneck: int = setting(12, "As the learner's.", least=1)
    frequencies: int = setting(128, "As the learner's.", least=1)

    @property
    def _torso(self) -> MLP:
        return MLP(self.depth, self.width, self.bottleneck, self.activation)

    def init(self, key: jax.Array, observation: jax.Array) -> Params:
        """Return weights under which every state has the prior."""
        torso_key, key = jax.random.split(key)
        features = 2 * self.frequencies
        return {
            "torso": self._torso.init(torso_key, observation)["params"],
            "log_scale": jnp.full(self.bottleneck, -5.0, jnp.float32),
            "frequencies": jax.random.normal(key, (self.bottleneck, self.frequencies)),
            "mean": jnp.zeros((features, self.action_size)),
            "cholesky": jnp.zeros((features, self.action_size, features)),
        }

    def features(self, params: Params, observation: jax.Array) -> jax.Array:
        """Return f = [tri(u + π/4), tri(u − π/4)] / √(their number), for u = (z ⊙ exp ℓ) W."""
        z = jnp.asarray(self._torso.apply({"params": params["torso"]}, observation))
        u = (z * jnp.exp(params["log_scale"])) @ params["frequencies"]
        waves = jnp.concatenate([triangle(u + jnp.pi / 4), triangle(u - jnp.pi / 4)], -1)
        return waves / jnp.sqrt(waves.shape[-1])

    def head(self, params: Params, features: jax.Array) -> TanhNormal:
        """Return μ = f M and σ_j = √0.75 tanh √(1e-5 + ‖L_jᵀ f‖²)."""
        raw = params["cholesky"]  # [row, j, column] of each L_j, with logarithms on the diagonal
        below = jnp.tri(len(raw), k=-1, dtype=bool)[:, None]
        projected = jnp.tensordot(features, jnp.where(below, raw, 0), 1)
        each = jnp.arange(len(raw))  # `jnp.diagonal` would make its gradient a serial scatter
        diagonal = jnp.asarray(raw).at[each, :, each].get(unique_indices=True)
        projected += features[..., None, :] * jnp.exp(diagonal.T)
        spread = jnp.sqrt(1e-5 + (projected**2).sum(-1))
        return TanhNormal(features @ params["mean"], jnp.sqrt(0.75) * jnp.tanh(spread))

    def __call__(self, params: Params, observation: jax.Array) -> TanhNormal:
        """Return the distribution over actions at an encoded observation."""
        return self.head(params, self.features(params, observation))


@component
class CoherentState:
    """The reward's model q(a | s): the policy's network, with weights of its own."""

    network: Any = static()
    model: Trainable


@component
class CoherentReward(RewardSource):
    """The log-ratio of a cloned policy to the uniform one, for each action dimension."""

    needs_demonstrations: ClassVar[bool] = True
    needs_policy: ClassVar[bool] = True
    needs_density: ClassVar[bool] = True
    takes_discrete_actions: ClassVar[bool] = False

    learning_rate: float = setting(
        1e-3, "Adam's, as the model is refined online. 0 keeps the clone.", least=0, traced=True
    )
    offset: float = setting(
        0.0, f"Taken off each reward. At {LARGEST_REWARD}, surviving earns nothing.", traced=True
    )

    def init(self, key: jax.Array, context: Context) -> CoherentState:
        """Start the model from the cloned policy."""
        return CoherentState(network=context.policy, model=Trainable.of(context.policy_params))

    def log_ratio(self, params: Params, state: CoherentState, batch: Batch) -> jax.Array:
        """Return r(s, a) = (ln q(a | s) + n ln 2) / n, for n action dimensions."""
        log_prob = state.network(params, batch.observation).log_prob(batch.action)
        return log_prob / batch.action.shape[-1] + jnp.log(2)

    def loss(
        self, params: Params, state: CoherentState, expert: Batch, policy: Batch
    ) -> tuple[jax.Array, Metrics]:
        """Return −r on the expert's rows + r − 1 + exp(−max(r, −5)) on the policy's."""
        of_expert = weighted_mean(self.log_ratio(params, state, expert), expert.action_weight)
        r = self.log_ratio(params, state, policy)
        divergence = weighted_mean(r - 1 + jnp.exp(-jnp.maximum(r, -5)), policy.action_weight)
        loss = divergence - of_expert
        return loss, {
            "reward_loss": loss,
            "expert_reward": of_expert,
            "policy_reward": weighted_mean(r, policy.action_weight),
        }

    def update(
        self, state: CoherentState, expert: Batch, policy: Batch, key: jax.Array, clock: Clock
    ) -> tuple[CoherentState, Metrics]:
        """Take one step down the loss."""
        model, metrics = state.model.descend(
            lambda params: self.loss(params, state, expert, policy), self.learning_rate
        )
        return dataclasses.replace(state, model=model), metrics

    def reward(self, state: CoherentState, batch: Batch) -> jax.Array:
        """Return r − `offset`, or 0 in the absorbing state, where no action is chosen."""
        reward = self.log_ratio(state.model.params, state, batch) - self.offset
        return jnp.where(batch.absorbing, 0, reward)


class CSILState(NamedTuple):
    """What CSIL learns, and the clone π₀ that it keeps the policy near."""

    policy: Trainable
    critic: Trainable
    target_critic: Params
    prior: Params


@component
class CSIL(SoftQLearner):
    """Soft policy iteration from a clone, with the KL divergence from it in place of entropy."""

    needs_expert_rows: ClassVar[bool] = True

    bottleneck: int = setting(12, "Outputs of the policy's MLP.", least=1)
    frequencies: int = setting(128, "Each gives the policy two periodic features.", least=1)
    critic_pretraining: float = setting(
        1 / 6, "Share of pretrain.steps that trains the critic, at the end.", least=0, below=1
    )
    critic_pretraining_rate: float = setting(1e-4, "Adam's, in those steps.", above=0, traced=True)
    slope_penalty: float = setting(
        1.0, "Weight of ‖∇ₐQ‖ at the expert's actions in the critic's loss.", least=0, traced=True
    )

    @property
    def warm_up_share(self) -> float:
        """The share of `pretrain.steps` that goes to `warm_up`."""
        return self.critic_pretraining

    def policy(self, action_size: int) -> Any:
        """Return the policy network."""
        return StationaryPolicy(
            action_size=action_size,
            depth=self.policy_depth,
            width=self.policy_width,
            activation=self.activation,
            bottleneck=self.bottleneck,
            frequencies=self.frequencies,
        )

    def init(self, key: jax.Array, example: Batch, policy: Params) -> CSILState:
        """Return a fresh critic, with the weights `policy` as both the policy and its prior."""
        return CSILState(**super().init(key, example, policy)._asdict(), prior=policy)

    def cloning_loss(self, params: Params, batch: Batch, key: jax.Array) -> jax.Array:
        """Return the mode's squared error + a negative log-likelihood that trains σ alone."""
        network = self.policy(batch.action.shape[-1])
        features = network.features(params, batch.observation)
        fitted = network.head(params, features)
        error = ((fitted.mode() - batch.action) ** 2).mean(-1)
        scale = network.head(params, jax.lax.stop_gradient(features)).scale
        log_prob = TanhNormal(jax.lax.stop_gradient(fitted.loc), scale).log_prob(batch.action)
        return weighted_mean(error - log_prob, batch.action_weight)

    def warm_up(
        self, state: CSILState, batch: Batch, next_action: jax.Array, key: jax.Array
    ) -> CSILState:
        """Take a step of SARSA on the expert's rows."""
        next_q = self.critic(state.target_critic, batch.next_observation, next_action)
        critic, _ = state.critic.descend(
            lambda params: self.bellman_loss(params, batch, next_q), self.critic_pretraining_rate
        )
        return self.with_critic(state, critic)

    def sample(
        self, state: CSILState, observation: jax.Array, action_size: int, key: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Return ã ~ π(s), and ln π(ã | s) − ln π₀(ã | s)."""
        network = self.policy(action_size)
        policy, prior = (network(p, observation) for p in (state.policy.params, state.prior))
        # Tanh's slope cancels in the ratio, so it is that of the two normal distributions.
        raw = policy.loc + policy.scale * jax.random.normal(key, policy.loc.shape)
        log_ratio = jax.scipy.stats.norm.logpdf(raw, *policy)
        log_ratio -= jax.scipy.stats.norm.logpdf(raw, *prior)
        return jnp.tanh(raw), log_ratio.sum(-1)

    def bellman_loss(
        self, params: Params, batch: Batch, next_value: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return (Q(s, a) − r − γ `next_value`)² + √(mean of ‖∇ₐQ‖² on the expert's rows)."""
        q, pull_back = jax.vjp(lambda a: self.critic(params, batch.observation, a), batch.action)
        (slope,) = pull_back(jnp.ones_like(q))
        # The constant keeps the root's own gradient finite where the slope is zero.
        norm = jnp.sqrt(weighted_mean((slope**2).sum(-1), batch.expert_weight) + 1e-8)
        error = q - batch.reward - batch.discount * next_value
        loss = weighted_mean(error**2, batch.weight) + self.slope_penalty * norm
        return loss, {"critic_loss": loss, "q": weighted_mean(q, batch.weight), "q_slope": norm}

    def critic_loss(
        self, params: Params, state: CSILState, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Metrics]:
        """Return the Bellman loss, with V̄(s′) capped at the largest return."""
        cap = LARGEST_REWARD / (1 - self.discount)
        return self.bellman_loss(
            params, batch, jnp.minimum(self.next_value(state, batch, key), cap)
        )

    def weights(self, state: CSILState) -> dict[str, Params]:
        """Return the networks' weights, the prior's included."""
        return super().weights(state) | {"prior": state.prior}
