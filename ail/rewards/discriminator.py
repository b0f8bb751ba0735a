"""The GAIL-style discriminator (Ho and Ermon, 2016): a classifier whose logit sets the reward."""

import dataclasses
import functools
import zlib
from typing import Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from ail.data.batch import Batch, Metrics, summarise
from ail.data.clock import Clock
from ail.errors import InputError
from ail.networks.mlp import ACTIVATIONS, MLP, Params
from ail.networks.optimiser import Trainable
from ail.rewards.base import Context, RewardSource
from ail.rewards.examples import Examples, Fit
from ail.rewards.functions import AIRL, REWARD_FUNCTIONS, RewardFunction
from ail.rewards.objectives import OBJECTIVES, CrossEntropy, Objective, regularised_objective
from ail.rewards.regularisers import REGULARISERS, Regulariser, SpectralNorm
from ail.settings.fields import any_of, component, one_of, setting

_POTENTIAL = "potential_"  # starts the names of its layers, which stand beside the main network's


class DiscriminatorState(NamedTuple):
    """The network's weights before any constraint, and each regulariser's state."""

    network: Trainable
    regularisers: tuple[Any, ...]


@component
class Discriminator(RewardSource):
    """Tells the expert's transitions, labelled 1, from the policy's."""

    objective: Objective = one_of(OBJECTIVES, CrossEntropy(), "What its training minimises.")
    function: RewardFunction = one_of(
        REWARD_FUNCTIONS, AIRL(), "Turns a logit into a reward.", study="C30"
    )
    clip: float | None = setting(
        None,
        "Rewards are kept within ± this.",
        above=0,
        traced=True,
        study="C31",
        grid=(0.5, 1.0, 2.0, 5.0, 10.0, 50.0, None),
    )
    inputs: Literal["s", "sa", "ss", "sas"] = setting(
        "sa", "What it sees: the state, then the action, the next state or both.", study="C35"
    )
    depth: int = setting(1, "Hidden layers.", least=1, study="C36", grid=(1, 2, 3))
    width: int = setting(
        64, "Units in each of them.", least=1, study="C37", grid=(16, 32, 64, 128, 256, 512)
    )
    activation: str = setting("relu", "After each of them.", among=ACTIVATIONS, study="C38")
    shaping: bool = setting(False, "Add γ φ(s′) − φ(s) to the logit, for a learnt φ.", study="C39")
    logit_shift: bool = setting(
        False,
        "Subtract ln π(a | s) from the logit.",
        study="C40",
        requires={"learner.stochastic": True, "learner.needs_reward": True},
        shows_under={"learner.sampler.remembers": False},
    )
    output_scale: float = setting(
        1.0,
        "Multiplies the last layer's first weights.",
        above=0,
        traced=True,
        study="C41",
        grid=(0.001, 1.0),
    )
    learning_rate: float = setting(
        3e-5,
        "Adam's.",
        above=0,
        traced=True,
        study="C42",
        grid=(1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4),
    )
    decay: float = setting(
        0.0, "Share of that rate lost over the run, along a cosine.", least=0, most=1, traced=True
    )
    replay_capacity: int = setting(
        3_000_000,
        "Newest rows of the policy's that it trains on.",
        least=1,
        study="C43",
        grid=(300_000, 1_000_000, 3_000_000),
    )
    updates: int = setting(
        1,
        "Its updates for each of the learner's.",
        least=1,
        study="C44",
        grid=(1, 2),
        requires={"learner.sampler.replays": True, "learner.needs_reward": True},
    )
    regularisers: tuple[Regulariser, ...] = any_of(
        REGULARISERS, (SpectralNorm(),), "Any number of them, as a list.", study="C45"
    )

    frozen: str | None = setting(
        None, "A finished run whose discriminator, with its settings, is used and never updated."
    )

    @property
    def learns(self) -> bool:
        """Whether it is updated."""
        return self.frozen is None

    @property
    def needs_actions(self) -> bool:
        """Whether it looks at the expert's actions."""
        return "a" in self.inputs or self.logit_shift

    @property
    def network(self) -> nn.Module:
        """A Flax module that maps (inputs, hidden) to [row, 1]. A subclass may give its own.

        It should pass each hidden layer's output through `hidden(x, layer number)`, for dropout.
        `output_scale` acts on a layer named `output`, and shaping needs the first named `hidden_0`.
        It gets random keys from `self.make_rng("noise")`, in training and for rewards.
        """
        return MLP(self.depth, self.width, 1, self.activation)

    def init(self, key: jax.Array, context: Context) -> DiscriminatorState:
        """Return a fresh network."""
        example = context.example
        params = self._fresh(key, jnp.concatenate(self._seen(example), -1))
        if self.shaping:
            potential = self._fresh(jax.random.fold_in(key, 1), example.observation)
            if "hidden_0" not in potential:
                raise InputError(
                    "reward.shaping reads the size of an observation from the network's first "
                    f"layer. In {type(self).__name__}.network, give that layer name='hidden_0'."
                )
            params |= {_POTENTIAL + name: layer for name, layer in potential.items()}
        states = tuple(regulariser.init(params) for regulariser in self.regularisers)
        return DiscriminatorState(Trainable.of(params, self._optimiser), states)

    def examples(self, batch: Batch) -> Examples:
        """Return each row as the networks see it."""
        parts = self._seen(batch)
        if self.shaping and not self.inputs.endswith("s", 1):
            parts.append(batch.next_observation)
        inputs, label = jnp.concatenate(parts, -1), jnp.float32(batch.from_expert)
        return Examples(inputs, label, batch.weight, batch.discount, batch.log_prob)

    def logit(self, params: Params, rows: Examples, key: jax.Array | None = None) -> jax.Array:
        """Return h = g(inputs) + γ φ(s′) − φ(s) − ln π(a | s), as far as those terms are on.

        With a key, the regularisers act on the hidden layers as they do in training. Without
        one, a network that draws noise always gets the same.
        """
        main = {name: layer for name, layer in params.items() if not name.startswith(_POTENTIAL)}
        seen = len(main["hidden_0"]["kernel"]) if self.shaping else None
        logit = self._apply(main, rows.inputs[:, :seen], key)
        if self.shaping:
            potential = {n.removeprefix(_POTENTIAL): params[n] for n in params.keys() - main.keys()}
            size = len(potential["hidden_0"]["kernel"])
            key = None if key is None else jax.random.fold_in(key, self.depth)
            logit += rows.discount * self._apply(potential, rows.inputs[:, -size:], key)
            logit -= self._apply(potential, rows.inputs[:, :size], key)
        return logit - rows.log_prob if self.logit_shift else logit

    def loss(
        self,
        params: Params,
        state: DiscriminatorState,
        expert: Batch,
        policy: Batch,
        key: jax.Array,
    ) -> tuple[jax.Array, Metrics]:
        """Return the objective, with both sides weighing the same, as regularised."""
        inputs_key, expert_key, policy_key, penalty_key = jax.random.split(key, 4)
        sides = self.examples(expert), self.examples(policy)
        for regulariser in self.regularisers:
            sides = regulariser.inputs(*sides, _key_of(inputs_key, regulariser))
        params = self._constrained(params, state)
        logit = functools.partial(self.logit, params)
        logits = logit(sides[0], expert_key), logit(sides[1], policy_key)
        fit = Fit(*sides, *logits, params, logit, self.objective)

        loss = regularised_objective(fit, self.regularisers)
        metrics = {"discriminator_accuracy": fit.mean(lambda h, label: (h > 0) == (label > 0.5))}
        for regulariser in self.regularisers:
            penalty, logged = regulariser.penalty(fit, _key_of(penalty_key, regulariser))
            loss, metrics = loss + penalty, metrics | logged
        metrics |= summarise(self.function.metrics(logit(self.examples(policy))), policy.weight)
        return loss, {"discriminator_loss": loss, **metrics}

    def update(
        self, state: DiscriminatorState, expert: Batch, policy: Batch, key: jax.Array, clock: Clock
    ) -> tuple[DiscriminatorState, Metrics]:
        """Take one step down the loss."""
        network, metrics = state.network.descend(
            lambda params: self.loss(params, state, expert, policy, key),
            clock.decayed(self.learning_rate, self.decay),
            self._optimiser,
        )
        states = tuple(
            regulariser.track(tracked, network.params)
            for regulariser, tracked in zip(self.regularisers, state.regularisers, strict=True)
        )
        return DiscriminatorState(network, states), metrics

    def reward(self, state: DiscriminatorState, batch: Batch) -> jax.Array:
        """Return what the discriminator, as it is now, makes of each row."""
        params = self._constrained(state.network.params, state)
        return self._paid(self.logit(params, self.examples(batch)))

    def sample_reward(self, state: DiscriminatorState, batch: Batch, key: jax.Array) -> jax.Array:
        """Return `reward` with fresh noise for the network, unless a subclass has rewritten it."""
        if (type(self).reward, type(self).logit) != (Discriminator.reward, Discriminator.logit):
            return self.reward(state, batch)
        params = self._constrained(state.network.params, state)
        without_dropout = dataclasses.replace(self, regularisers=())
        return self._paid(without_dropout.logit(params, self.examples(batch), key))

    def weights(self, state: DiscriminatorState) -> dict[str, Params]:
        """Return the weights as they are applied, so that they give the reward on their own."""
        return {"discriminator": self._constrained(state.network.params, state)}

    def with_weights(self, state: DiscriminatorState, weights: dict[str, Params]) -> Any:
        """Return `state` with another run's weights."""
        params = weights.get("discriminator", state.network.params)
        return state._replace(network=state.network._replace(params=params))

    def as_stored(self) -> "Discriminator":
        """Return it without the regularisers, which have done their work, or the policy's term."""
        return dataclasses.replace(self, regularisers=(), logit_shift=False)

    def hidden_shape(self) -> tuple[int, int]:
        """Return the depth and width of its network."""
        return self.depth, self.width

    def _paid(self, logit: jax.Array) -> jax.Array:
        reward = self.function(logit)
        return reward if self.clip is None else jnp.clip(reward, -self.clip, self.clip)

    def _seen(self, batch: Batch) -> list[jax.Array]:
        later = {"a": batch.action, "s": batch.next_observation}
        return [batch.observation, *(later[letter] for letter in self.inputs[1:])]

    def _fresh(self, key: jax.Array, inputs: jax.Array) -> Params:
        params = dict(self.network.init(key, inputs, lambda x, layer: x)["params"])
        if "output" in params:
            params["output"] = jax.tree.map(lambda w: w * self.output_scale, params["output"])
        return params

    def _apply(self, params: Params, inputs: jax.Array, key: jax.Array | None) -> jax.Array:
        def hidden(x: jax.Array, layer: int) -> jax.Array:
            if key is not None:
                for regulariser in self.regularisers:
                    x = regulariser.hidden(x, _key_of(jax.random.fold_in(key, layer), regulariser))
            return x

        keys = {"noise": jax.random.key(0) if key is None else key}
        return jnp.asarray(self.network.apply({"params": params}, inputs, hidden, rngs=keys))[
            ..., 0
        ]

    def _constrained(self, params: Params, state: DiscriminatorState) -> Params:
        for regulariser, tracked in zip(self.regularisers, state.regularisers, strict=True):
            params = regulariser.constrain(tracked, params)
        return params

    def _optimiser(self, rate: jax.Array) -> optax.GradientTransformation:
        optimiser = optax.adam(rate)
        for regulariser in self.regularisers:
            optimiser = regulariser.optimiser(optimiser, rate)
        return optimiser


def _key_of(key: jax.Array, regulariser: Regulariser) -> jax.Array:
    """Return a key that does not depend on which other regularisers are in use."""
    return jax.random.fold_in(key, zlib.crc32(type(regulariser).__name__.encode()) >> 1)
