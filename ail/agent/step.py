"""One run's training step, as pure functions of its settings and its state."""

import functools
import itertools
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from ail.agent.arrays import with_key_types_of
from ail.agent.health import Health, in_order
from ail.agent.keys import Purpose, keys_at
from ail.agent.tally import Tally
from ail.data.actions import ActionCodec
from ail.data.batch import Batch, Metrics, summarise
from ail.data.clock import Clock
from ail.data.encoding import Encoding, Scales
from ail.data.expert import ExpertData
from ail.data.goal import Goal
from ail.data.moments import Moments
from ail.data.replay import Replay
from ail.data.rows import FALLEN, STEP, Rows
from ail.data.step import Step
from ail.kernels import XLA, Backend
from ail.learners.base import Learner
from ail.learners.inverse import InverseModel
from ail.learners.pretraining import PretrainSettings
from ail.networks.chunks import ChunkedPolicy
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable
from ail.networks.policies import PolicyNetwork, TanhNormal
from ail.rewards.base import Context, RewardSource
from ail.samplers.base import Pool
from ail.samplers.settings import ReplaySettings
from ail.settings.fields import component, static

_HOLD = 24  # steps for which an environment keeps a random discrete action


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
    """The policy's state in each environment's episode."""
    inverse_model: Any = ()
    pretraining_tally: Any = None
    """Only where pretraining is logged, since its metrics have other names."""


OF_PRETRAINING = ["cloning", "pretraining_tally"]
"""The fields of a `State` that nothing else uses."""


class Due(NamedTuple):
    """What one call is to do: updates `first` to `last`, exclusive, of the run's `total`."""

    step: jax.typing.ArrayLike
    first: jax.typing.ArrayLike
    last: jax.typing.ArrayLike
    total: jax.typing.ArrayLike


class _Update(NamedTuple):
    """What one update leaves."""

    learner: Any
    reward: Any
    metrics: Metrics
    watched: Metrics
    """The metrics and a sample of each network, in the order that a NaN would spread."""
    inverse_model: Any


@component
class Agent:
    """A learner, a reward source and the demonstrations, and how batches pass between them."""

    learner: Learner
    reward: RewardSource
    encoding: Encoding
    expert: ExpertData | None
    seed: jax.typing.ArrayLike
    actions: ActionCodec
    replay: ReplaySettings
    pretraining: PretrainSettings
    replay_shape: tuple[int, int, int] = static()
    """Environments, rows for each, and columns of a raw observation."""
    time_limit: int = static()
    backend: Backend = static(XLA)
    """What does its arithmetic, once `population` has compiled it."""
    inverse_model: InverseModel = InverseModel()
    moments: Moments | None = None
    """Those of the observations, where the host has measured them."""
    goal: Goal | None = None
    chunk: int = static(1)

    @property
    def policy(self) -> PolicyNetwork:
        """The policy network."""
        head = self.learner.policy(self.chunk * self.actions.size)
        return head if self.chunk == 1 else ChunkedPolicy(head, self.chunk, self.actions.size)

    def init(self) -> State:
        """Return the state before any training."""
        state = self.untallied()
        if self.pretraining.eval_every:
            _, metrics = jax.eval_shape(Agent._update_offline, self, state, _start())
            state = state._replace(pretraining_tally=Tally.empty(metrics))
        return state._replace(tally=Tally.empty(self._outline(state).metrics))

    def untallied(self) -> State:
        """Return that state without room for the metrics, which takes tracing an update."""
        keys = keys_at(self.seed, 0)
        demonstrations = self._demonstrations()
        moments = Moments.empty(self.replay_shape[2])
        # A pretrained policy's online statistics start as the expert's, to keep its inputs' scale.
        kind = self.encoding.normalisation
        if demonstrations and (kind == "fixed" or (kind == "online" and self.pretraining.steps)):
            moments = moments.add(demonstrations.observation, demonstrations.kind == STEP)
        scales = Scales(self.moments or moments, self.actions, self.goal)
        replay = Replay.empty(*self.replay_shape, self.actions.task_size)
        state = State(None, None, Trainable.of(()), scales, replay, Tally.empty([]))

        example = self._example(state)
        policy_key, _ = jax.random.split(keys[Purpose.INIT_LEARNER])
        if self.learner.needs_expert_actions:
            shown = self._pool(state, keys).expert_chunks()
            with jax.default_matmul_precision("float32"):
                params = self.learner.fit_policy(policy_key, shown, self.chunk)
        else:
            params = self.policy.init(policy_key, example.observation)
        state = self._start_from(state, Trainable.of(params))
        state = state._replace(memory=self._initial_memory(state), reward=self.fresh_reward(state))
        if self.inverse_model.enabled:
            key = jax.random.fold_in(keys[Purpose.INVERSE_MODEL], 0)
            state = state._replace(inverse_model=self.inverse_model.init(key, example))
        return state

    def fresh_reward(self, state: State) -> Any:
        """Return the reward source's first state, given the policy that `state` has."""
        envs = self.replay_shape[0]
        context = Context(self._example(state), self._demonstrations(), envs, self.time_limit)
        context = context._replace(actions=self.actions)
        if self.reward.needs_policy:
            params = state.learner.policy.params
            context = context._replace(policy=self.policy, policy_params=params)
        return self.reward.init(keys_at(self.seed, 0)[Purpose.INIT_REWARD], context)

    def pretrain(self, state: State, first: int, last: int) -> State:
        """Make updates `first` to `last`, exclusive, of those that fall due without steps."""
        turn = self.pretraining.steps - int(self.learner.warm_up_share * self.pretraining.steps)
        if turn == self.pretraining.steps:
            return self._learn_offline(state, first, last, turn)
        until = jnp.minimum(last, turn)
        state = jax.lax.cond(
            first < turn, lambda: self._learn_offline(state, first, until, turn), lambda: state
        )
        return self._warm_up(state, jnp.maximum(first, turn), last)

    def act(
        self, state: State, policy: Params, observation: jax.Array, step: jax.typing.ArrayLike
    ) -> tuple[State, jax.Array]:
        """Return the state with a new memory, and an action for each environment in its units."""
        features = self.encoding.observe(state.scales, observation)
        key = keys_at(self.seed, step)[Purpose.ACT]
        action, memory = self.policy.select_action(policy, state.memory, features, key)
        if self.learner.starts_at_random and not self.pretraining.steps:
            uniform = jax.random.uniform(key, action.shape, minval=-1)
            action = jnp.where(jnp.less(step, self.replay.start), uniform, action)
        if self.actions.nvec and self.expert is None and self.learner.sampler.replays:
            # Actions drawn afresh at every step mostly cancel out, and never find a distant reward.
            # So until learning begins, every other environment keeps its key for a while.
            envs = self.replay_shape[0]
            key = keys_at(self.seed, step - jnp.remainder(step, envs * _HOLD))[Purpose.ACT]
            held, _ = self.policy.select_action(policy, state.memory, features, key)
            holds = jnp.less(step, self.replay.start) & (np.arange(envs) % 2 == 0)
            action = jnp.where(holds[:, None], held, action)
        return state._replace(memory=memory), state.scales.actions.decode(action)

    def collect(
        self, state: State, policy: Params, step: Step, observation: jax.Array, due: Due
    ) -> tuple[State, jax.Array]:
        """Do what `advance` does when no update is due. It needs no learner in `state`."""
        return self.act(self._store(state, step), policy, observation, due.step)

    def advance(
        self, state: State, step: Step, observation: jax.Array, due: Due
    ) -> tuple[State, jax.Array, Health]:
        """Store `step`, make the updates that are due, and choose actions for `observation`."""
        state, health = self.learn(self._store(state, step), due)
        return *self.act(state, state.learner.policy.params, observation, due.step), health

    def learn(self, state: State, due: Due) -> tuple[State, Health]:
        """Make the updates that are due."""

        # Replay stays out of what the loop carries, so that no update can copy it.
        def update(number: jax.Array, carried: tuple[Any, ...]) -> tuple[Any, ...]:
            learnt, tally, health = carried
            clock = Clock(jnp.int32(number), jnp.float32(number / due.total))
            new = self._update(_for_update(state._replace(**learnt)), clock)
            return _learnt(new), tally.add(new.metrics), health.after(new.watched)

        healthy = Health(jnp.int32(-1), tuple(self._outline(state).watched))
        learnt, tally, health = jax.lax.fori_loop(
            due.first, due.last, update, (_learnt(state), state.tally, healthy)
        )
        return state._replace(**learnt, tally=tally), health

    def cut(self, state: State, streams: np.ndarray) -> State:
        """Truncate the episodes in progress in the marked environments, as a resume may have to."""
        return state._replace(
            replay=state.replay.cut(streams),
            memory=self._forget(state, streams),
            reward=self.reward.cut(state.reward, streams),
        )

    def weights(self, state: State) -> dict[str, Params]:
        """Return every network's weights under the name that it is stored by."""
        return {**self.learner.weights(state.learner), **self.reward.weights(state.reward)}

    @functools.partial(jax.jit, inline=True)  # so that `init` and `learn` share one trace of it
    def _update(self, state: State, clock: Clock) -> _Update:
        keys = keys_at(self.seed, clock.update)
        of_reward: Metrics = {}
        of_model: Metrics = {}
        if self.inverse_model.enabled:
            drawn = state.replay.sample(keys[Purpose.INVERSE_MODEL], self.replay.batch_size)
            rows = self._pool(state, keys).moves(drawn)
            model, of_model = self.inverse_model.update(state.inverse_model, rows)
            state = state._replace(inverse_model=model)
        if self.reward.learns:
            reward, of_reward = self._update_reward(state, keys, clock)
            state = state._replace(reward=reward)
        batch, steps = self.learner_batch(state, keys)
        learner, learnt = self.learner.update(state.learner, batch, keys[Purpose.LEARNER], clock)
        learner = with_key_types_of(state.learner, learner)
        names = ("reward_mean", "reward_min", "reward_max") if self.learner.needs_reward else ()
        of_learner = summarise(dict.fromkeys(names, steps.reward), steps.weight) | learnt
        watched = in_order(of_model | of_reward, self.reward.weights(state.reward))
        watched |= in_order(of_learner, self.learner.weights(learner))
        metrics = of_model | of_reward | of_learner
        return _Update(learner, state.reward, metrics, watched, state.inverse_model)

    def _outline(self, state: State) -> _Update:
        """Return the shapes and names of what an update leaves, without making one."""
        return jax.eval_shape(Agent._update, self, _for_update(state), _start())

    def _store(self, state: State, step: Step) -> State:
        if not self.reward.needs_task_reward:  # here, so that no part of the agent can find it
            step = step._replace(reward=cast(Any, jnp.zeros_like(step.reward)))
        reward, step = self.reward.collect(state.reward, step)
        scales, memory = state.scales, self._forget(state, step.ended)
        if self.encoding.normalisation == "online":
            moments = scales.moments.add(jnp.asarray(step.observation), jnp.asarray(step.taken))
            scales = scales._replace(moments=moments)
        replay = state.replay.insert(step)
        return state._replace(reward=reward, replay=replay, scales=scales, memory=memory)

    def _initial_memory(self, state: State) -> Any:
        observations = jnp.zeros_like(state.replay.rows.observation[:, 0])
        return self.policy.initial_state(self.encoding.observe(state.scales, observations))

    def _forget(self, state: State, ended: np.ndarray) -> Any:
        """Return the memory, with that of the marked environments as an episode starts."""
        memories = self._initial_memory(state), state.memory
        return jax.tree.map(lambda new, old: jnp.where(ended, new.T, old.T).T, *memories)

    def _demonstrations(self) -> Rows | None:
        if self.expert is None:
            return None
        rows = self.expert.take(jnp.arange(len(self.expert.used))).rows
        return rows._replace(action=self.actions.clip(rows.action))

    def _learn_offline(self, state: State, first: Any, last: Any, total: int) -> State:
        field = "learner" if self.learner.learns_offline else "cloning"

        def update(number: jax.Array, carried: tuple[Any, ...]) -> tuple[Any, ...]:
            learnt, tally = carried
            clock = Clock(jnp.int32(number), jnp.float32(number / total))
            new, metrics = self._update_offline(state._replace(**{field: learnt}), clock)
            return with_key_types_of(learnt, new), tally and tally.add(metrics)

        carried = getattr(state, field), state.pretraining_tally
        learnt, tally = jax.lax.fori_loop(first, last, update, carried)
        state = state._replace(**{field: learnt}, pretraining_tally=tally)
        if not self.learner.learns_offline:
            state = self._start_from(state, learnt)
        if self.reward.needs_policy:
            state = state._replace(reward=self.fresh_reward(state))
        return state

    def _update_offline(self, state: State, clock: Clock) -> tuple[Any, Metrics]:
        """Return an offline learner's next state, or else the clone after one more step."""
        keys, size = keys_at(self.seed, clock.update), self.pretraining.batch_size
        pool, key = self._pool(state, keys), keys[Purpose.PRETRAIN_LOSS]
        rows = self.learner.sampler.cloning_batch(pool, keys[Purpose.PRETRAIN], size)
        if self.learner.learns_offline:
            return self.learner.update(state.learner, rows, key, clock)

        def loss(params: Params) -> tuple[jax.Array, Metrics]:
            value = self.learner.cloning_loss(params, rows, key)
            return value, {"cloning_loss": value}

        rate = clock.decayed(self.pretraining.learning_rate, self.pretraining.decay)
        return state.cloning.descend(loss, rate)

    def _warm_up(self, state: State, first: Any, last: Any) -> State:
        def warm_up(step: jax.Array, learner: Any) -> Any:
            keys = keys_at(self.seed, step)
            batch, later = self.learner.sampler.warm_up_batch(
                self._pool(state, keys), keys[Purpose.PRETRAIN], self.pretraining.batch_size
            )
            guess = self.policy(state.cloning.params, batch.next_observation).mode()
            ended, shown = batch.absorbing | (later.kind == FALLEN), later.kind == STEP
            action = jnp.where(shown[:, None], state.scales.actions.encode(later.action), guess)
            action = jnp.where(ended[:, None], 0, action)
            new = self.learner.warm_up(learner, batch, action, keys[Purpose.PRETRAIN_LOSS])
            return with_key_types_of(learner, new)

        return state._replace(learner=jax.lax.fori_loop(first, last, warm_up, state.learner))

    def _start_from(self, state: State, cloning: Trainable) -> State:
        """Return `state` with a fresh learner, targets and all, around the cloned policy."""
        _, key = jax.random.split(keys_at(self.seed, 0)[Purpose.INIT_LEARNER])
        example = self._example(state)
        example = example._replace(action=jnp.tile(example.action, self.chunk))
        learner = self.learner.init(key, example, cloning.params)
        return state._replace(learner=learner, cloning=cloning)

    def _update_reward(self, state: State, keys: jax.Array, clock: Clock) -> tuple[Any, Metrics]:
        pool, size = self._pool(state, keys), self.replay.batch_size
        capacity = self.reward.replay_capacity or self.replay.capacity

        def update(reward: Any, keys: tuple[jax.Array, ...]) -> tuple[Any, Metrics]:
            expert = pool.expert_batch(keys[0], size, held=True)
            policy = pool.encode(state.replay.sample(keys[1], size, capacity))
            expert, policy = self._with_log_prob(state, expert), self._with_log_prob(state, policy)
            new, metrics = self.reward.update(reward, expert, policy, keys[2], clock)
            return with_key_types_of(reward, new), metrics

        purposes = Purpose.REWARD_EXPERT_ROWS, Purpose.REWARD_POLICY_ROWS, Purpose.REWARD
        count = self.learner.sampler.reward_updates(self.reward.updates)
        if count == 1:
            return update(state.reward, tuple(keys[purpose] for purpose in purposes))
        each = tuple(jax.random.split(keys[purpose], count) for purpose in purposes)
        reward, metrics = jax.lax.scan(update, state.reward, each)
        return reward, summarise(metrics)

    def learner_batch(self, state: State, keys: jax.Array) -> tuple[Batch, Batch]:
        """Return the learner's batch, and the single steps whose rewards it starts with."""
        rows = keys[Purpose.LEARNER_POLICY_ROWS], keys[Purpose.LEARNER_EXPERT_ROWS]
        return self.learner.sampler.draw(self._pool(state, keys), self.replay, *rows)

    def _pool(self, state: State, keys: jax.Array) -> Pool:
        calls = itertools.count()  # a sampler may relabel a batch in parts

        def relabel(batch: Batch) -> Batch:
            key = jax.random.fold_in(keys[Purpose.RELABEL], next(calls))
            batch = self._with_log_prob(state, batch)
            return batch._replace(reward=self.reward.sample_reward(state.reward, batch, key))

        discount = self.learner.discount
        pool = Pool(state.replay, self.expert, self.encoding, state.scales, discount, relabel)
        pool = pool._replace(chunk=self.chunk)
        if not self.inverse_model.enabled:
            return pool
        infer = functools.partial(self.inverse_model.label, state.inverse_model.params)
        return pool._replace(infer_actions=infer)

    def _with_log_prob(self, state: State, batch: Batch) -> Batch:
        if not (self.reward.logit_shift and self.learner.stochastic):
            return batch
        policy = cast(TanhNormal, self.policy(state.learner.policy.params, batch.observation))
        return batch._replace(log_prob=jnp.where(batch.absorbing, 0, policy.log_prob(batch.action)))

    def _example(self, state: State) -> Batch:
        drawn = state.replay.sample(jax.random.key(0), 1)
        return self.encoding.batch(state.scales, drawn, self.learner.discount, from_expert=False)


def _start() -> Clock:
    return Clock(jnp.int32(0), jnp.float32(0))


def _learnt(source: State | _Update) -> dict[str, Any]:
    """Return the fields of a state that an update changes."""
    return {name: getattr(source, name) for name in ("learner", "reward", "inverse_model")}


def _for_update(state: State) -> State:
    """Return `state` without the fields that an update does not read."""
    return state._replace(**dict.fromkeys([*OF_PRETRAINING, "tally", "memory"], cast(Any, None)))
