"""A learnt reward on its own: raw transitions in, rewards out."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

from ail.agent.arrays import from_named, is_key, to_named
from ail.data.batch import Batch
from ail.data.episode import Episode
from ail.data.rows import FALLEN, NOTHING, STEP, Draw, Rows
from ail.errors import InputError
from ail.rewards.base import Context, RewardSource
from ail.saved.trained import PathLike, Trained


class Correlation(NamedTuple):
    """Pearson's coefficient between the learnt and the true reward."""

    steps: float
    episodes: float
    """Of their sums, with `after_fall` where an episode terminates."""


@dataclasses.dataclass(eq=False)
class Reward:
    """Call it on one transition, or on a batch, for the reward as it stood at the run's end.

    Any `reward.logit_shift` is left out, since that term belongs to the policy. A source that takes
    a random key is given the same one on every call, or the mean is taken over its `loaded_draws`.
    """

    trained: Trained

    def __call__(
        self, observation: Any, action: Any, next_observation: Any, terminated: Any = False
    ) -> np.ndarray:
        """Return the reward of each transition, without `after_fall`."""
        drawn, shape = self._transitions(observation, action, next_observation, terminated)
        return np.array(self._rewards(self._state, drawn)).reshape(shape)

    def _transitions(
        self, observation: Any, action: Any, next_observation: Any, terminated: Any
    ) -> tuple[Draw, tuple[int, ...]]:
        """Return raw transitions as replay would give them, and the shape of their batch."""
        policy = self.trained.policy
        seen, later = (policy.centred(policy.flat(o)) for o in (observation, next_observation))
        shape = seen.shape[:-1]
        if later.shape != seen.shape or np.shape(terminated) not in ((), shape):
            raise InputError(
                f"observations of shape {seen.shape} need successors of that shape and "
                f"`terminated` of shape {shape}, not {later.shape} and {np.shape(terminated)}."
            )
        parts = seen, policy.flat_actions(action, shape), later
        seen, action, later = (part.reshape(-1, part.shape[-1]) for part in parts)
        ends = np.where(np.broadcast_to(terminated, shape).ravel(), FALLEN, NOTHING)
        return self._draw(seen, action, np.full(len(seen), STEP), later, ends), shape

    @property
    def after_fall(self) -> float:
        """The absorbing state's return, discounted to the step that terminates."""
        config = self.trained.config
        if not config.observations.absorbing:
            return 0.0
        reward, discount = self._rewards(self._state, self._row(FALLEN)), config.learner.discount
        return float(reward[0]) * discount / (1 - discount)

    def wrap(self, env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
        """Return `env` giving this reward, and `after_fall` too when it terminates."""
        return _Rewarding(env, self)

    def correlation(self, episodes: Sequence[Episode]) -> Correlation:
        """Compare with the rewards recorded in `episodes`, which should range from bad to good."""
        if len(episodes) < 2 or any(e.rewards is None or e.actions is None for e in episodes):
            raise InputError("a correlation needs two or more episodes with actions and rewards.")
        parts: Any = (
            (e.observations[:-1], e.actions, e.observations[1:], _terminations(e), e.rewards)
            for e in episodes
        )
        *transitions, true = map(np.concatenate, zip(*parts, strict=True))
        learnt, starts = self(*transitions), np.cumsum([0, *map(len, episodes[:-1])])
        sums = np.add.reduceat([learnt + self.after_fall * transitions[3], true], starts, axis=1)
        return Correlation(float(np.corrcoef(learnt, true)[0, 1]), float(np.corrcoef(sums)[0, 1]))

    @functools.cached_property
    def _source(self) -> RewardSource:
        return self.trained.config.reward.as_stored()

    def _draw(self, seen: Any, action: Any, kind: Any, later: Any, later_kind: Any) -> Draw:
        # What replay would hold is 0, or else cannot be known here.
        unknown = self._source.needs_task_reward or self._source.collects
        stored: Any = np.full(len(seen), np.nan if unknown else 0, np.float32)
        rows = Rows(seen, action, stored, kind), Rows(later, action, stored, later_kind)
        return Draw(*rows, np.ones_like(stored))

    def _row(self, kind: int) -> Draw:
        """Return one made-up transition."""
        moments, actions, _ = self.trained.policy.scales
        seen, kinds = moments.mean[None], jnp.array([kind])
        return self._draw(seen, jnp.zeros((1, actions.task_size)), kinds, seen, kinds)

    def _batch(self, drawn: Draw) -> Batch:
        config, _, policy = self.trained
        return policy.encoding.batch(
            policy.scales, drawn, config.learner.discount, from_expert=False
        )

    @functools.cached_property
    def _rewards(self) -> Any:
        reward, key = self._source.sample_reward, jax.random.key(0)
        if (draws := self._source.loaded_draws) == 1:
            return jax.jit(lambda state, drawn: reward(state, self._batch(drawn), key))

        def mean(state: Any, drawn: Draw) -> jax.Array:
            # Each row is a batch of its own, so that its noise does not depend on its place.
            rows = jax.tree.map(lambda column: column[:, None], self._batch(drawn))
            each = jax.vmap(reward, (None, 0, None))
            keys = jax.random.split(key, draws)
            return jax.lax.map(lambda key: each(state, rows, key)[:, 0], keys).mean(0)

        return jax.jit(mean)

    @functools.cached_property
    def _state(self) -> Any:
        """The source's state with the stored weights in it."""
        source, (config, weights, policy), row = self._source, self.trained, self._row(STEP)
        # That row stands for the demonstrations, since only the weights will be read.
        context = Context(self._batch(row), row.rows, config.envs, config.time_limit or 1)
        if source.needs_policy:
            context = context._replace(policy=policy.network, policy_params=policy.params)
        fresh = jax.jit(lambda key: source.init(key, context))(jax.random.key(0))
        named = source.weights(fresh)
        if not to_named(named) or to_named(named).keys() - weights.keys():
            raise InputError(
                "that run has no discriminator, nor other stored weights that give its reward. "
                "Give one that learnt its reward."
            )
        stored = from_named(named, weights)
        state = source.with_weights(fresh, stored)
        spoilt = source.with_weights(jax.tree.map(_spoil, fresh), stored)
        if not np.array_equal(self._rewards(state, row), self._rewards(spoilt, row)):
            raise InputError(
                f"the reward of {type(source).__name__} depends on more than a transition and its "
                "stored weights. Have its `weights` return every array of its state that the "
                "reward reads, and train again."
            )
        return state


def load_reward(run: PathLike) -> Reward:
    """Return the reward that a finished run learnt: its discriminator's, or another source's."""
    reward = Reward(Trained.load(run))
    _ = reward._state  # so that a run without one is refused here, and not at the first call
    return reward


def _spoil(array: jax.Array) -> jax.Array:
    """Return other values, which would show in a reward that reads them."""
    if is_key(array):
        return array
    return array * jnp.nan if jnp.issubdtype(array.dtype, jnp.floating) else ~array


def _terminations(episode: Episode) -> np.ndarray:
    return (np.arange(len(episode)) == len(episode) - 1) & episode.terminated


class _Rewarding(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The environment's own reward goes into `info`, as `true_reward`."""

    def __init__(self, env: gymnasium.Env[Any, Any], reward: Reward) -> None:
        super().__init__(env)
        self._reward, self._last = reward, np.empty(0)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self._last = self._reward.trained.policy.flat(observation).copy()
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, true, terminated, truncated, info = self.env.step(action)
        reward = float(self._reward(self._last, action, observation, terminated))
        reward += self._reward.after_fall if terminated else 0
        self._last = self._reward.trained.policy.flat(observation).copy()
        return observation, reward, terminated, truncated, {**info, "true_reward": true}
