"""Distributional deterministic policy gradient, D4PG (Barth-Maron et al., 2018)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.learners.base import LOW_RATES, DeterministicLearner
from ail.networks.critics import Critic
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable
from ail.settings.fields import component, setting


class D4PGState(NamedTuple):
    """What D4PG learns."""

    policy: Trainable
    critic: Trainable
    target_policy: Params
    target_critic: Params


@component
class D4PG(DeterministicLearner):
    """A deterministic policy, and a critic that gives a categorical distribution over returns."""

    atoms: int = setting(
        51, "Returns that the critic can predict.", least=2, study="C23", grid=(51, 101, 201, 401)
    )
    support: float = setting(
        150.0,
        "They are evenly spaced within ± this.",
        above=0,
        traced=True,
        study="C24",
        grid=(150.0, 750.0, 1500.0),
    )
    n_step: int = setting(
        5, "Rewards summed before a target bootstraps.", least=1, study="C25", grid=(1, 3, 5)
    )
    learning_rate: float = setting(
        1e-4, "Of policy and critic.", above=0, traced=True, study="C26", grid=LOW_RATES
    )
    target_every: int = setting(100, "Updates between two copies to the targets.", least=1)

    @property
    def window(self) -> int:
        """How many steps each transition of a batch spans, at most."""
        return self.n_step

    @property
    def critic(self) -> Critic:
        """The critic network, which gives a logit for each atom."""
        return Critic(*self.critic_shape, outputs=self.atoms)

    @property
    def returns(self) -> jax.Array:
        """Where the atoms lie."""
        return self.support * jnp.linspace(-1, 1, self.atoms)

    def init(self, key: jax.Array, example: Batch, policy: Params) -> D4PGState:
        """Return a fresh critic around the weights `policy`."""
        critic = self.critic.init(key, example.observation, example.action)
        return D4PGState(Trainable.of(policy), Trainable.of(critic), policy, critic)

    def project(self, returns: jax.Array, mass: jax.Array) -> jax.Array:
        """Share the mass at each return between the two atoms around it, the nearer taking more."""
        last = self.atoms - 1
        place = jnp.clip((returns / self.support + 1) / 2, 0, 1) * last

        def scattered() -> jax.Array:
            below = jnp.minimum(place.astype(jnp.int32), last - 1)
            row, upper = jnp.arange(len(mass))[:, None], mass * (place - below)
            lower = jnp.zeros_like(mass).at[row, below].add(mass - upper)
            return lower.at[row, below + 1].add(upper)

        def dense() -> jax.Array:
            shares = jnp.maximum(1 - jnp.abs(place[..., None] - jnp.arange(self.atoms)), 0)
            return (mass[..., None] * shares).sum(1)

        # The first is five times faster on a CPU, but a GPU would take its indices one at a time.
        return jax.lax.platform_dependent(cpu=scattered, default=dense)

    def critic_loss(
        self, params: Params, state: D4PGState, batch: Batch
    ) -> tuple[jax.Array, Metrics]:
        """Return the cross-entropy of Z(s, a) from the projection of r + γ Z̄(s′, π̄(s′))."""
        policy = self.policy(batch.action.shape[-1])
        next_action = policy(state.target_policy, batch.next_observation).mode()
        next_action = jnp.where(batch.next_absorbing[:, None], 0, next_action)
        mass = jax.nn.softmax(self.critic(state.target_critic, batch.next_observation, next_action))
        target = self.project(batch.reward[:, None] + batch.discount[:, None] * self.returns, mass)

        logits = self.critic(params, batch.observation, batch.action)
        loss = weighted_mean(optax.softmax_cross_entropy(logits, target), batch.weight)
        return loss, {
            "critic_loss": loss,
            "q": weighted_mean(jax.nn.softmax(logits) @ self.returns, batch.weight),
            "edge_mass": weighted_mean(target[:, 0] + target[:, -1], batch.weight),
        }

    def policy_loss(
        self, params: Params, state: D4PGState, batch: Batch
    ) -> tuple[jax.Array, Metrics]:
        """Return −E[Z(s, π(s))]."""
        action = self.policy(batch.action.shape[-1])(params, batch.observation).mode()
        mass = jax.nn.softmax(self.critic(state.critic.params, batch.observation, action))
        loss = -weighted_mean(mass @ self.returns, batch.action_weight)
        return loss, {"policy_loss": loss}

    def update(
        self, state: D4PGState, batch: Batch, key: jax.Array, clock: Clock
    ) -> tuple[D4PGState, Metrics]:
        """Update the critic and the policy, then, if due, copy both to their targets."""
        rate = clock.decayed(self.learning_rate, self.decay)
        critic, of_critic = state.critic.descend(
            lambda params: self.critic_loss(params, state, batch), rate
        )
        state = state._replace(critic=critic)
        policy, of_policy = state.policy.descend(
            lambda params: self.policy_loss(params, state, batch), rate
        )
        targets = optax.periodic_update(
            (policy.params, critic.params),
            (state.target_policy, state.target_critic),
            clock.update + 1,
            self.target_every,
        )
        return D4PGState(policy, critic, *targets), {**of_critic, **of_policy}
