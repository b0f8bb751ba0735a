"""A learnt reward on its own: raw transitions in, rewards out."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np

from ail.data.episode import Episode
from ail.data.rows import FALLEN, NOTHING, STEP, Draw, Rows
from ail.errors import InputError
from ail.networks.optimiser import Trainable
from ail.rewards.discriminator import DiscriminatorState
from ail.saved.trained import PathLike, Trained


class Correlation(NamedTuple):
    """Pearson's coefficient between the learnt and the true reward."""

    steps: float
    episodes: float
    """Of their sums, with `after_fall` where an episode terminates."""


@dataclasses.dataclass(frozen=True, eq=False)
class Reward:
    """Call it on one transition, or on a batch, for the reward as it stood at the run's end.

    Any `reward.logit_shift` is left out, since that term belongs to the policy.
    """

    trained: Trained

    def __call__(
        self, observation: Any, action: Any, next_observation: Any, terminated: Any = False
    ) -> np.ndarray:
        """Return the reward of each transition, without `after_fall`."""
        policy = self.trained.policy
        seen, later = policy.flat(observation), policy.flat(next_observation)
        shape = seen.shape[:-1]
        if later.shape != seen.shape or np.shape(terminated) not in ((), shape):
            raise InputError(
                f"observations of shape {seen.shape} need successors of that shape and "
                f"`terminated` of shape {shape}, not {later.shape} and {np.shape(terminated)}."
            )
        parts = seen, policy.flat_actions(action, shape), later
        seen, action, later = (part.reshape(-1, part.shape[-1]) for part in parts)
        ends = np.where(np.broadcast_to(terminated, shape).ravel(), FALLEN, NOTHING)
        reward = self._rewards(seen, action, np.full(len(seen), STEP), later, ends)
        return np.array(reward).reshape(shape)

    @functools.cached_property
    def after_fall(self) -> float:
        """The absorbing state's return, discounted to the step that terminates."""
        config, scales = self.trained.config, self.trained.policy.scales
        if not config.observations.absorbing:
            return 0.0
        seen, fallen, discount = (
            scales.moments.mean[None],
            np.array([FALLEN]),
            config.learner.discount,
        )
        reward = self._rewards(seen, scales.action_low[None], fallen, seen, fallen)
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
    def _rewards(self) -> Any:
        trained, source = self.trained, self.trained.discriminator()
        state = DiscriminatorState(Trainable(trained.params("discriminator"), ()), ())
        policy, discount = trained.policy, trained.config.learner.discount

        @jax.jit
        def rewards(seen: Any, action: Any, kind: Any, later: Any, later_kind: Any) -> jax.Array:
            unused = jnp.zeros(len(seen))
            rows = Rows(seen, action, unused, kind), Rows(later, action, unused, later_kind)
            batch = policy.encoding.batch(
                policy.scales, Draw(*rows, unused), discount, from_expert=False
            )
            return source.reward(state, batch)

        return rewards


def load_reward(run: PathLike) -> Reward:
    """Return the reward that a finished run's discriminator gives."""
    trained = Trained.load(run)
    trained.discriminator()
    return Reward(trained)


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
