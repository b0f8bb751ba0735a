"""One run's training step, as pure functions of its settings and its state."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, Metrics, join, weighted_mean
from ail.data.clock import Clock
from ail.data.encoding import Encoding, Scales
from ail.data.expert import ExpertData
from ail.data.moments import Moments
from ail.data.replay import Replay
from ail.data.rows import STEP
from ail.data.step import Step
from ail.learners.base import Learner, cloning_loss
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable
from ail.networks.policies import GaussianPolicy
from ail.rewards.base import RewardSource
from ail.settings.fields import component, static
from ail.training.keys import Purpose, keys_at
from ail.training.sections import PretrainSettings, ReplaySettings
from ail.training.tally import Tally


class State(NamedTuple):
    """All that training changes on the device."""

    learner: Any
    reward: Any
    cloning: Trainable
    """The policy as pretraining left it, with an optimiser of its own."""
    scales: Scales
    replay: Replay
    tally: Tally


class Due(NamedTuple):
    """What one call is to do: updates `first` to `last`, exclusive, of the run's `total`."""

    step: jax.typing.ArrayLike
    first: jax.typing.ArrayLike
    last: jax.typing.ArrayLike
    total: jax.typing.ArrayLike


@component
class Agent:
    """A learner, a reward source and the demonstrations, and how batches pass between them."""

    learner: Learner
    reward: RewardSource
    encoding: Encoding
    expert: ExpertData | None
    seed: jax.typing.ArrayLike
    action_low: jax.Array
    action_high: jax.Array
    replay: ReplaySettings
    pretraining: PretrainSettings
    replay_shape: tuple[int, int, int] = static()
    """Environments, rows for each, and columns of a raw observation."""

    @property
    def policy(self) -> GaussianPolicy:
        """The policy network."""
        return self.learner.policy(len(self.action_low))

    def init(self) -> State:
        """Return the state before any training."""
        keys = keys_at(self.seed, 0)
        moments = Moments.empty(self.replay_shape[-1])
        if self.encoding.normalisation == "fixed":
            assert self.expert is not None
            rows = self.expert.take(jnp.arange(len(self.expert.used))).rows
            moments = moments.add(rows.observation, rows.kind == STEP)
        scales = Scales(moments, self.action_low, self.action_high)
        replay = Replay.empty(*self.replay_shape, len(self.action_low))
        example = self.encoding.batch(scales, replay.sample(keys[0], 1), from_expert=False)
        learner = self.learner.init(keys[Purpose.INIT_LEARNER], example)
        reward = self.reward.init(keys[Purpose.INIT_REWARD], example)
        state = State(learner, reward, learner.policy, scales, replay, Tally.empty([]))
        _, _, metrics = jax.eval_shape(self.update, state, Clock(jnp.int32(0), jnp.float32(0)))
        return state._replace(tally=Tally.empty(metrics))

    def pretrain(self, state: State, first: int, last: int) -> State:
        """Run steps `first` to `last`, exclusive, of cloning the expert's actions."""

        def clone(step: jax.Array, policy: Trainable) -> Trainable:
            key = keys_at(self.seed, step)[Purpose.PRETRAIN]
            batch = self._expert_batch(state, key, self.pretraining.batch_size)
            return policy.descend(
                lambda params: (
                    cloning_loss(self.policy(params, batch.observation).mode(), batch),
                    {},
                ),
                self.pretraining.learning_rate,
            )[0]

        cloning = jax.lax.fori_loop(first, last, clone, state.cloning)
        learner = state.learner._replace(policy=Trainable.of(cloning.params))
        return state._replace(learner=learner, cloning=cloning)

    def act(self, state: State, observation: jax.Array, step: jax.typing.ArrayLike) -> jax.Array:
        """Sample an action for each environment, in the task's units."""
        features = self.encoding.observe(state.scales, observation)
        distribution = self.policy(state.learner.policy.params, features)
        return state.scales.to_task(distribution.sample(keys_at(self.seed, step)[Purpose.ACT])[0])

    def advance(
        self, state: State, step: Step, observation: jax.Array, due: Due
    ) -> tuple[State, jax.Array]:
        """Store `step`, make the updates that are due, and choose actions for `observation`."""
        state = state._replace(replay=state.replay.insert(step))
        if self.encoding.normalisation == "online":
            moments = state.scales.moments.add(
                jnp.asarray(step.observation), jnp.asarray(step.taken)
            )
            state = state._replace(scales=state.scales._replace(moments=moments))

        # Replay stays out of what the loop carries, so that no update can copy it.
        def update(number: jax.Array, carried: tuple[Any, Any, Tally]) -> tuple[Any, Any, Tally]:
            learner, reward, tally = carried
            learner, reward, metrics = self.update(
                state._replace(learner=learner, reward=reward), Clock(number, number / due.total)
            )
            return learner, reward, tally.add(metrics)

        learner, reward, tally = jax.lax.fori_loop(
            due.first, due.last, update, (state.learner, state.reward, state.tally)
        )
        state = state._replace(learner=learner, reward=reward, tally=tally)
        return state, self.act(state, observation, due.step)

    def update(self, state: State, clock: Clock) -> tuple[Any, Any, Metrics]:
        """Update the reward source, relabel a fresh batch with it, and update the learner."""
        keys = keys_at(self.seed, clock.update)
        size, expert_rows = self.replay.batch_size, self.replay.expert_rows
        reward = state.reward
        metrics: Metrics = {}
        if self.reward.learns:
            reward, metrics = self.reward.update(
                reward,
                self._expert_batch(state, keys[Purpose.REWARD_EXPERT_ROWS], size),
                self._policy_batch(state, keys[Purpose.REWARD_POLICY_ROWS], size),
                keys[Purpose.REWARD],
                clock,
            )

        batch = self._policy_batch(state, keys[Purpose.LEARNER_POLICY_ROWS], size - expert_rows)
        if expert_rows:
            key = keys[Purpose.LEARNER_EXPERT_ROWS]
            batch = join(batch, self._expert_batch(state, key, expert_rows))
        batch = batch._replace(reward=self.reward.reward(reward, batch))
        learner, learnt = self.learner.update(state.learner, batch, keys[Purpose.LEARNER], clock)
        return learner, reward, {**metrics, **_reward_metrics(batch), **learnt}

    def weights(self, state: State) -> dict[str, Params]:
        """Return every network's weights under the name that it is stored by."""
        return {**self.learner.weights(state.learner), **self.reward.weights(state.reward)}

    def _expert_batch(self, state: State, key: jax.Array, size: int) -> Batch:
        assert self.expert is not None
        return self.encoding.batch(state.scales, self.expert.sample(key, size), from_expert=True)

    def _policy_batch(self, state: State, key: jax.Array, size: int) -> Batch:
        return self.encoding.batch(state.scales, state.replay.sample(key, size), from_expert=False)


def _reward_metrics(batch: Batch) -> Metrics:
    mean = weighted_mean(batch.reward, batch.weight)
    rewards = jnp.where(batch.weight > 0, batch.reward, mean)
    return {"reward_mean": mean, "reward_min": rewards.min(), "reward_max": rewards.max()}
