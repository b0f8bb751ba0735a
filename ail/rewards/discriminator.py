"""The GAIL-style discriminator (Ho and Ermon, 2016): a classifier whose logit sets the reward."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.networks.mlp import ACTIVATIONS, MLP, Params
from ail.networks.optimiser import Trainable
from ail.rewards.base import RewardSource
from ail.rewards.functions import REWARD_FUNCTIONS
from ail.rewards.regularisers import REGULARISERS, Regulariser, SpectralNorm
from ail.settings.fields import any_of, component, setting


class DiscriminatorState(NamedTuple):
    """The network's weights before any constraint, and each regulariser's state."""

    network: Trainable
    regularisers: tuple[Any, ...]


@component
class Discriminator(RewardSource):
    """Tells the expert's (observation, action) pairs, labelled 1, from the policy's."""

    learns: ClassVar[bool] = True

    function: str = setting(
        "airl", "Turns a logit into a reward.", among=REWARD_FUNCTIONS, study="C30"
    )
    depth: int = setting(1, "Hidden layers.", least=1, study="C36")
    width: int = setting(64, "Units in each of them.", least=1, study="C37")
    activation: str = setting("relu", "After each of them.", among=ACTIVATIONS, study="C38")
    learning_rate: float = setting(3e-5, "Adam's.", above=0, traced=True, study="C42")
    decay: float = setting(
        0.0, "Share of that rate lost over the run, along a cosine.", least=0, most=1, traced=True
    )
    regularisers: tuple[Regulariser, ...] = any_of(REGULARISERS, (SpectralNorm(),))

    @property
    def _mlp(self) -> MLP:
        return MLP(self.depth, self.width, 1, self.activation)

    def init(self, key: jax.Array, example: Batch) -> DiscriminatorState:
        """Return a fresh network for batches shaped like `example`."""
        params = self._mlp.init(key, self.inputs(example))["params"]
        states = tuple(regulariser.init(params) for regulariser in self.regularisers)
        return DiscriminatorState(Trainable.of(params), states)

    def inputs(self, batch: Batch) -> jax.Array:
        """Return what the network sees of each row."""
        return jnp.concatenate([batch.observation, batch.action], -1)

    def loss(
        self,
        params: Params,
        state: DiscriminatorState,
        expert: Batch,
        policy: Batch,
        key: jax.Array,
    ) -> tuple[jax.Array, Metrics]:
        """Return the cross-entropy, with both sides weighing the same, plus the penalties."""
        params = self._constrained(params, state)
        x_expert, x_policy = self.inputs(expert), self.inputs(policy)
        h_expert, h_policy = self._logit(params, x_expert), self._logit(params, x_policy)

        def mean(of_expert: jax.Array, of_policy: jax.Array) -> jax.Array:
            return (
                weighted_mean(of_expert, expert.weight) + weighted_mean(of_policy, policy.weight)
            ) / 2

        loss = mean(jax.nn.softplus(-h_expert), jax.nn.softplus(h_policy))
        for regulariser in self.regularisers:
            penalty = regulariser.penalty(lambda x: self._logit(params, x), x_expert, x_policy, key)
            loss += weighted_mean(penalty, expert.weight * policy.weight)
        accuracy = mean(h_expert > 0, h_policy <= 0)
        return loss, {"discriminator_loss": loss, "discriminator_accuracy": accuracy}

    def update(
        self, state: DiscriminatorState, expert: Batch, policy: Batch, key: jax.Array, clock: Clock
    ) -> tuple[DiscriminatorState, Metrics]:
        """Take one step down the loss."""
        network, metrics = state.network.descend(
            lambda params: self.loss(params, state, expert, policy, key),
            clock.decayed(self.learning_rate, self.decay),
        )
        states = tuple(
            regulariser.track(own, network.params)
            for regulariser, own in zip(self.regularisers, state.regularisers, strict=True)
        )
        return DiscriminatorState(network, states), metrics

    def reward(self, state: DiscriminatorState, batch: Batch) -> jax.Array:
        """Return what the discriminator, as it is now, makes of each row."""
        params = self._constrained(state.network.params, state)
        return REWARD_FUNCTIONS[self.function](self._logit(params, self.inputs(batch)))

    def weights(self, state: DiscriminatorState) -> dict[str, Params]:
        """Return the weights as they are applied, so that they give the reward on their own."""
        return {"discriminator": self._constrained(state.network.params, state)}

    def _constrained(self, params: Params, state: DiscriminatorState) -> Params:
        for regulariser, own in zip(self.regularisers, state.regularisers, strict=True):
            params = regulariser.constrain(own, params)
        return params

    def _logit(self, params: Params, inputs: jax.Array) -> jax.Array:
        return jnp.asarray(self._mlp.apply({"params": params}, inputs))[..., 0]
