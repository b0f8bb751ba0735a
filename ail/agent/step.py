"""One run's training step, as pure functions of its settings and its state."""

import dataclasses
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp

from ail.agent.keys import Purpose, keys_at
from ail.agent.tally import Tally
from ail.config.sections import PretrainSettings, ReplaySettings
from ail.data.batch import Batch, Metrics, flatten, fold, join, summarise
from ail.data.clock import Clock
from ail.data.encoding import Encoding, Scales
from ail.data.expert import ExpertData
from ail.data.history import draw_sequences, with_history, without_repeats
from ail.data.moments import Moments
from ail.data.replay import Replay
from ail.data.rows import STEP, Draw
from ail.data.step import Step
from ail.learners.base import Learner, OnPolicyLearner, cloning_loss
from ail.learners.recurrent import RecurrentSAC
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable
from ail.networks.policies import PolicyNetwork, TanhNormal
from ail.networks.recurrent import blank_state, forget, step_policy
from ail.rewards.base import Context, RewardSource
from ail.settings.fields import component, static


class State(NamedTuple):
    """All that training changes on the device."""

    learner: Any
    reward: Any
    cloning: Trainable
    """The policy as pretraining left it, with an optimiser of its own."""
    scales: Scales
    replay: Replay
    tally: Tally
    memory: Any = ()
    """What a recurrent policy remembers of each environment's episode."""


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
    time_limit: int = static()

    @property
    def policy(self) -> PolicyNetwork:
        """The policy network."""
        return self.learner.policy(len(self.action_low))

    def init(self) -> State:
        """Return the state before any training."""
        keys = keys_at(self.seed, 0)
        envs, _, columns = self.replay_shape
        shown = self.expert and self.expert.take(jnp.arange(len(self.expert.used))).rows
        moments = Moments.empty(columns)
        # After cloning, online statistics start as the expert's, so that inputs keep their scale.
        kind = self.encoding.normalisation
        if shown and (kind == "fixed" or (kind == "online" and self.pretraining.steps)):
            moments = moments.add(shown.observation, shown.kind == STEP)
        scales = Scales(moments, self.action_low, self.action_high)
        replay = Replay.empty(*self.replay_shape, len(self.action_low))
        state = State(None, None, Trainable.of(()), scales, replay, Tally.empty([]))

        example = self._example(state)
        policy_key, _ = jax.random.split(keys[Purpose.INIT_LEARNER])
        state = self._start_from(
            state, Trainable.of(self.policy.init(policy_key, example.observation))
        )
        features = self.encoding.observe(scales, jnp.zeros((envs, columns)))
        state = state._replace(memory=blank_state(self.policy, features))
        context = Context(example, shown, envs, self.time_limit)
        state = state._replace(reward=self.reward.init(keys[Purpose.INIT_REWARD], context))
        _, _, metrics = jax.eval_shape(self.update, state, Clock(jnp.int32(0), jnp.float32(0)))
        return state._replace(tally=Tally.empty(metrics))

    def pretrain(self, state: State, first: int, last: int) -> State:
        """Run steps `first` to `last`, exclusive, of cloning the expert's actions."""

        def clone(step: jax.Array, policy: Trainable) -> Trainable:
            key = keys_at(self.seed, step)[Purpose.PRETRAIN]
            batch = self._cloning_batch(state, key)
            return policy.descend(
                lambda params: (
                    cloning_loss(self.policy(params, batch.observation).mode(), batch),
                    {},
                ),
                self.pretraining.learning_rate,
            )[0]

        return self._start_from(state, jax.lax.fori_loop(first, last, clone, state.cloning))

    def act(
        self, state: State, policy: Params, observation: jax.Array, step: jax.typing.ArrayLike
    ) -> tuple[State, jax.Array]:
        """Return the state with a new memory, and an action for each environment in its units."""
        features = self.encoding.observe(state.scales, observation)
        memory, distribution = step_policy(self.policy, policy, state.memory, features)
        action = distribution.draw(keys_at(self.seed, step)[Purpose.ACT])
        return state._replace(memory=memory), state.scales.to_task(action)

    def collect(
        self, state: State, policy: Params, step: Step, observation: jax.Array, due: Due
    ) -> tuple[State, jax.Array]:
        """Do what `advance` does when no update is due. It needs no learner in `state`."""
        return self.act(self._store(state, step), policy, observation, due.step)

    def advance(
        self, state: State, step: Step, observation: jax.Array, due: Due
    ) -> tuple[State, jax.Array]:
        """Store `step`, make the updates that are due, and choose actions for `observation`."""
        state = self._store(state, step)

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
        return self.act(state, learner.policy.params, observation, due.step)

    def update(self, state: State, clock: Clock) -> tuple[Any, Any, Metrics]:
        """Update the reward source, relabel a fresh batch with it, and update the learner."""
        keys = keys_at(self.seed, clock.update)
        metrics: Metrics = {}
        if self.reward.learns:
            reward, metrics = self._update_reward(state, keys, clock)
            state = state._replace(reward=reward)
        batch, paid = self._learner_batch(state, keys)
        learner, learnt = self.learner.update(state.learner, batch, keys[Purpose.LEARNER], clock)
        rewards = dict.fromkeys(("reward_mean", "reward_min", "reward_max"), paid.reward)
        return learner, state.reward, {**metrics, **summarise(rewards, paid.weight), **learnt}

    def weights(self, state: State) -> dict[str, Params]:
        """Return every network's weights under the name that it is stored by."""
        return {**self.learner.weights(state.learner), **self.reward.weights(state.reward)}

    def _store(self, state: State, step: Step) -> State:
        paying, step = self.reward.collect(state.reward, step)
        scales, memory = state.scales, forget(state.memory, step.ended)
        if self.encoding.normalisation == "online":
            moments = scales.moments.add(jnp.asarray(step.observation), jnp.asarray(step.taken))
            scales = scales._replace(moments=moments)
        replay = state.replay.insert(step)
        return state._replace(reward=paying, replay=replay, scales=scales, memory=memory)

    def _start_from(self, state: State, cloning: Trainable) -> State:
        """Return `state` with a fresh learner, targets and all, around the cloned policy."""
        _, key = jax.random.split(keys_at(self.seed, 0)[Purpose.INIT_LEARNER])
        learner = self.learner.init(key, self._example(state), cloning.params)
        return state._replace(learner=learner, cloning=cloning)

    def _update_reward(self, state: State, keys: jax.Array, clock: Clock) -> tuple[Any, Metrics]:
        size = self.replay.batch_size
        capacity = self.reward.replay_capacity or self.replay.capacity

        def update(reward: Any, keys: tuple[jax.Array, ...]) -> tuple[Any, Metrics]:
            expert = self._expert_batch(state, keys[0], size)
            policy = self._encode(state, state.replay.sample(keys[1], size, capacity))
            expert, policy = self._with_log_prob(state, expert), self._with_log_prob(state, policy)
            return self.reward.update(reward, expert, policy, keys[2], clock)

        purposes = Purpose.REWARD_EXPERT_ROWS, Purpose.REWARD_POLICY_ROWS, Purpose.REWARD
        count = self.reward.updates
        if isinstance(self.learner, OnPolicyLearner):
            count = self.learner.gradient_steps
        if count == 1:
            return update(state.reward, tuple(keys[purpose] for purpose in purposes))
        each = tuple(jax.random.split(keys[purpose], count) for purpose in purposes)
        reward, metrics = jax.lax.scan(update, state.reward, each)
        return reward, summarise(metrics)

    def _learner_batch(self, state: State, keys: jax.Array) -> tuple[Batch, Batch]:
        """Return the learner's batch, and the single steps whose rewards it starts with."""
        replay, learner = self.replay, self.learner
        if isinstance(learner, OnPolicyLearner):
            drawn = state.replay.latest(replay.fragments(self.replay_shape[0]), learner.unroll)
            fragments = self._relabel_each(state, self._encode(state, drawn))
            return fragments, jax.tree.map(lambda column: column[:, :-1], fragments)

        if learner.remembers:
            return self._sequence_batch(state, keys)

        key, size = keys[Purpose.LEARNER_POLICY_ROWS], replay.batch_size - replay.expert_rows
        shown = []
        if replay.expert_rows:
            shown = [
                self._expert_batch(state, keys[Purpose.LEARNER_EXPERT_ROWS], replay.expert_rows)
            ]
        if learner.window == 1:
            own = self._encode(state, state.replay.sample(key, size, replay.capacity))
            batch = self._relabel(state, join(own, *shown))
            return batch, batch
        # The expert's rows stay single steps, since those that follow them were not selected.
        drawn = state.replay.sample(key, size, replay.capacity, learner.window)
        windows = self._relabel_each(state, self._encode(state, drawn))
        shown = [self._relabel(state, batch) for batch in shown]
        firsts = jax.tree.map(lambda column: column[:, 0], windows)
        return join(fold(windows), *shown), join(firsts, *shown)

    def _sequence_batch(self, state: State, keys: jax.Array) -> tuple[Batch, Batch]:
        """Do the same for a learner with memory, whose rows come in sequences."""
        replay, learner = self.replay, cast(RecurrentSAC, self.learner)
        shape = learner.burn_in, learner.sequence + learner.window - 1
        count = -(-(replay.batch_size - replay.expert_rows) // learner.sequence)
        places = state.replay.places(keys[Purpose.LEARNER_POLICY_ROWS], count, replay.capacity)
        drawn = draw_sequences(state.replay.rows, *places, *shape)
        windows = self._encode(state, drawn.windows)
        if self.expert and replay.expert_rows:
            # Only one row of an expert's sequence was selected, so it counts for them all.
            count = -(-replay.expert_rows // learner.sequence)
            shown = self.expert.sample_sequences(keys[Purpose.LEARNER_EXPERT_ROWS], count, *shape)
            batch = self._encode(state, shown.windows, from_expert=True)
            windows = join(windows, batch._replace(weight=batch.weight * learner.sequence))
            drawn = join(drawn, shown)
        windows = self._relabel_each(state, windows)
        earlier = self.encoding.observe(state.scales, drawn.earlier)
        batch = with_history(windows, earlier, drawn.same_episode, learner.window)
        return batch, flatten(without_repeats(windows))

    def _cloning_batch(self, state: State, key: jax.Array) -> Batch:
        size = self.pretraining.batch_size
        if not (self.learner.remembers and self.expert):
            return self._expert_batch(state, key, size)
        drawn = self.expert.sample_sequences(key, size, cast(RecurrentSAC, self.learner).burn_in, 1)
        windows = self._encode(state, drawn.windows, from_expert=True)
        earlier = self.encoding.observe(state.scales, drawn.earlier)
        batch = with_history(windows, earlier, drawn.same_episode, 1)
        # With one row to a sequence, a cell learns only if the gradient reaches the earlier ones.
        return batch._replace(
            observation=dataclasses.replace(cast(Any, batch.observation), burn_in=0)
        )

    def _relabel(self, state: State, batch: Batch) -> Batch:
        batch = self._with_log_prob(state, batch)
        return batch._replace(reward=self.reward.reward(state.reward, batch))

    def _relabel_each(self, state: State, windows: Batch) -> Batch:
        reward = self._relabel(state, flatten(windows)).reward
        return windows._replace(reward=reward.reshape(windows.weight.shape))

    def _with_log_prob(self, state: State, batch: Batch) -> Batch:
        if not (self.reward.logit_shift and self.learner.stochastic):
            return batch
        policy = cast(TanhNormal, self.policy(state.learner.policy.params, batch.observation))
        return batch._replace(log_prob=jnp.where(batch.absorbing, 0, policy.log_prob(batch.action)))

    def _example(self, state: State) -> Batch:
        return self._encode(state, state.replay.sample(jax.random.key(0), 1))

    def _expert_batch(self, state: State, key: jax.Array, size: int) -> Batch:
        assert self.expert is not None
        return self._encode(state, self.expert.sample(key, size), from_expert=True)

    def _encode(self, state: State, drawn: Draw, *, from_expert: bool = False) -> Batch:
        discount = self.learner.discount
        return self.encoding.batch(state.scales, drawn, discount, from_expert=from_expert)
