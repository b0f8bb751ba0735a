"""Clone with a flow, then improve on the clone by choosing among its samples and learning those."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, Metrics, join, weighted_mean
from ail.data.clock import Clock
from ail.kernels.adam import tracked
from ail.learners.base import Learner
from ail.networks.critics import Critic
from ail.networks.flow import Basis, FlowPolicy
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable
from ail.samplers.steering import Steering, SteeringBatch
from ail.settings.fields import component, setting

_MEASURING = 50  # the first updates, whose batches hold the clone's own steps
_WARM_UP = 0.03  # the share of the updates in which the flow waits for the critics
_GAP_RATE = 0.005
_FULL_GAP = 0.1  # at which all of `noise` is used
_VALUE_RANGE = 10  # the critic's output where every reward is 1


class SteerState(NamedTuple):
    """What `Steer` learns. The policy's optimiser has a state for its flow and its advantage."""

    policy: Trainable
    critic: Trainable
    target_critic: Params
    clone_gap: jax.Array
    gap: jax.Array


@component
class Steer(Learner):
    """Its critic is V(s), and the advantage of a chunk is a network of the policy's."""

    stochastic: ClassVar[bool] = False
    critic_takes_actions: ClassVar[bool] = False
    needs_expert_actions: ClassVar[bool] = True
    passes: ClassVar[tuple[int, int]] = (10, 6)

    policy_depth: int = setting(3, "Hidden layers of the flow.", least=1)
    layer_norm: bool = setting(True, "Normalise the hidden layers of V.")
    components: int = setting(24, "The most principal components of a chunk.", least=1)
    euler_steps: int = setting(5, "From noise to a sample.", least=1, most=100)
    candidates: int = setting(8, "Samples that each choice is among.", least=1, most=256)
    noise: float = setting(
        0.3, "The most that is added to explore, in the chunks' spreads.", least=0, traced=True
    )
    expectile: float = setting(0.7, "Of the returns that V learns.", above=0, below=1, traced=True)
    learning_rate: float = setting(1e-3, "Of V and the advantage.", above=0, traced=True)
    flow_learning_rate: float = setting(3e-4, "Of the flow, after cloning.", least=0, traced=True)
    tau: float = setting(0.02, "Step of the target V.", above=0, most=1, traced=True)
    tolerance: float | None = setting(
        1.5,
        "The clone acts in its place while its gap is over this many times the clone's.",
        least=0,
        traced=True,
    )

    @property
    def sampler(self) -> Steering:
        """How its rows are drawn, and when."""
        return Steering()

    @property
    def critic_function(self) -> Callable[..., jax.Array]:
        """What `ail.load_network` calls with the critic's weights and observations."""
        return self.value

    def policy(self, action_size: int) -> FlowPolicy:
        """Return the policy network."""
        shapes = self.policy_depth, self.policy_width, self.critic_depth, self.critic_width
        sampling = self.activation, self.euler_steps, self.candidates
        return FlowPolicy(min(action_size, self.components), *shapes, *sampling)

    def fit_policy(self, key: jax.Array, shown: Batch, chunk: int) -> Params:
        """Return the policy's first weights."""
        return self.policy(shown.action.shape[-1]).fitted(key, shown, chunk)

    def init(self, key: jax.Array, example: Batch, policy: Params) -> SteerState:
        """Return a fresh critic beside the weights `policy`."""
        adam = {name: Trainable.of(policy[name]).adam for name in ("flow", "advantage")}
        critic, gaps = self._critic.init(key, example.observation), jnp.zeros(2)
        return SteerState(Trainable(policy, adam), Trainable.of(critic), critic, *gaps)

    def value(self, params: Params, observation: jax.Array) -> jax.Array:
        """Return V(s)."""
        return self._critic(params, observation)[..., 0] / (_VALUE_RANGE * (1 - self.discount))

    def cloning_loss(self, params: Params, batch: Batch, key: jax.Array) -> jax.Array:
        """Return the flow-matching loss."""
        basis = Basis(**jax.lax.stop_gradient(params["basis"]))
        point = basis.encode(batch.observation, batch.action)
        policy = self.policy(batch.action.shape[-1])
        return policy.loss(params["flow"], batch.observation, point, batch.action_weight, key)

    def critic_loss(
        self, params: Params, target: Params, batch: Batch
    ) -> tuple[jax.Array, Metrics]:
        """Return the expectile loss of u = r + γ V̄(s′) − V(s), and u among the metrics."""
        value = self.value(params, batch.observation)
        error = batch.reward + batch.discount * self.value(target, batch.next_observation) - value
        side = jnp.where(error > 0, self.expectile, 1 - self.expectile)
        loss = weighted_mean(side * error**2, batch.weight)
        return loss, {"critic_loss": loss, "v": weighted_mean(value, batch.weight), "error": error}

    def update(self, state: Any, batch: Any, key: jax.Array, clock: Clock) -> tuple[Any, Metrics]:
        """Update V and the advantage, and teach the flow the best of the agent's chunks."""
        played, shown, _ = batch
        params, adam = state.policy
        policy, weight = self.policy(played.action.shape[-1]), played.action_weight
        rate = clock.decayed(self.learning_rate, self.decay)

        critic, metrics = state.critic.descend(
            lambda new: self.critic_loss(new, state.target_critic, played), rate
        )
        target = tracked(critic.params, state.target_critic, self.tau)
        error = metrics.pop("error")
        error -= weighted_mean(error, weight)
        worth = jnp.clip(error / (jnp.sqrt(weighted_mean(error**2, weight)) + 1e-8), -4, 4)
        point = Basis(**params["basis"]).encode(played.observation, played.action)

        def advantage_loss(new: Params) -> tuple[jax.Array, Metrics]:
            guess = policy.advantage(new, played.observation, point)[:, 0]
            loss = weighted_mean((guess - worth) ** 2, weight)
            return loss, {"advantage_loss": loss}

        _, best = jax.lax.top_k(jnp.where(weight > 0, worth, -jnp.inf), len(shown.weight))
        state, new = self._watch(state, batch, clock)
        own = played._replace(weight=played.weight * (0.5 + 1.5 * _need(state.clone_gap)))
        taught = join(jax.tree.map(lambda column: column[best], own), shown)

        def flow_loss(new: Params) -> tuple[jax.Array, Metrics]:
            loss = self.cloning_loss(params | {"flow": new}, taught, key)
            return loss, {"flow_loss": loss}

        flow_rate = clock.decayed(self.flow_learning_rate, self.decay) * (clock.progress > _WARM_UP)
        steps = {"flow": (flow_loss, flow_rate), "advantage": (advantage_loss, rate)}
        adam = dict(adam)
        for name, step in steps.items():
            (new[name], adam[name]), logged = Trainable(params[name], adam[name]).descend(*step)
            metrics |= logged
        metrics |= {"gap": state.gap, "clone_gap": state.clone_gap, "fall_back": new["fall_back"]}
        learnt = Trainable(params | new, adam), critic, target
        return SteerState(*learnt, state.clone_gap, state.gap), metrics

    @property
    def _critic(self) -> Critic:
        shape = self.critic_depth, -(-self.critic_width // 2), self.activation, self.layer_norm
        return Critic(*shape, output_scale=0.1)

    def _watch(
        self, state: SteerState, batch: SteeringBatch, clock: Clock
    ) -> tuple[SteerState, Params]:
        """Track the gap to the demonstrations, and return the policy's entries that go by it."""
        played, _, visited = batch
        found = energy_gap(
            played.observation, played.policy_weight, visited.observation, visited.weight
        )
        measuring = clock.update < _MEASURING
        step = jnp.where(measuring, 1 / (clock.update + 1), _GAP_RATE)
        gap = state.gap + step * (found - state.gap)
        clone_gap = jnp.where(measuring, gap, state.clone_gap)
        params, need = state.policy.params, _need(clone_gap)
        worse = self.tolerance is not None and gap > self.tolerance * jnp.maximum(clone_gap, 0)
        return state._replace(clone_gap=clone_gap, gap=gap), {
            "clone": jax.lax.cond(
                clock.update == 0, lambda: params["flow"], lambda: params["clone"]
            ),
            "fall_back": jnp.float32(worse),
            "dither": 0.04 + 0.12 * (1 - need),
            "noise": ~measuring * self.noise * jnp.maximum(need, 0.5) * (1 - clock.progress),
        }


def _need(clone_gap: jax.Array) -> jax.Array:
    """A clone with a small gap has little to find far from the demonstrations, and much to lose."""
    return jnp.clip(clone_gap / _FULL_GAP, 0, 1)


def energy_gap(x: jax.Array, x_weight: jax.Array, y: jax.Array, y_weight: jax.Array) -> jax.Array:
    """Return the energy distance of two samples over twice their mean distance, from 0 to 1.

    It has nothing to train, so it cannot learn the demonstrations by heart as a discriminator can.
    """

    def apart(a: jax.Array, b: jax.Array, weight: jax.Array) -> jax.Array:
        squares = (a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T
        return weighted_mean(jnp.sqrt(jnp.maximum(squares, 0)), weight)

    sides = (x, x_weight), (y, y_weight)
    within = sum(apart(z, z, jnp.outer(w, w) * (1 - jnp.eye(len(w)))) for z, w in sides) / 2
    between = apart(x, y, jnp.outer(x_weight, y_weight))
    return (between - within) / jnp.where(between > 0, between, jnp.inf)
