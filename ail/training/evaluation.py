"""Play a policy on the true reward, to evaluate it or to record it."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import numpy as np

from ail.agent.keys import Purpose, keys_at, reset_seeds
from ail.data.episode import Episode
from ail.envs.rollout import RollOut, roll_out
from ail.errors import Divergence
from ail.saved.policy import Policy

_SAMPLES = {"mode": 0, "sample": 1, "mean": 5}


class Evaluation(NamedTuple):
    """Means over the episodes, and how they varied."""

    mean_return: float
    return_deviation: float
    length: float
    falls: int
    score: float | None
    success: float | None
    """The share of episodes that reached the goal, where the environment has one."""


def evaluate(
    policy: Policy,
    make_env: Callable[[], Any],
    episodes: int,
    seed: int,
    *,
    during_run: bool,
    action: str = "mode",
    watch: Callable[[RollOut], RollOut] = lambda episode: episode,
) -> Evaluation:
    """Play the policy. Later evaluations start from other states than a run's own.

    Each episode passes through `watch`.
    """
    purpose = Purpose.EVALUATION_RESETS if during_run else Purpose.ROLL_OUT_RESETS
    player = _Player(policy, seed, Purpose.EVALUATION_ACTIONS, _SAMPLES[action])
    seeds = reset_seeds(seed, purpose, policy.step_count, episodes)
    return summarise(policy, map(watch, roll_out(make_env, player, seeds, player.begin)))


def summarise(policy: Policy, runs: Iterable[RollOut]) -> Evaluation:
    """Return how the policy did in `runs`."""
    ends = [(r.total_reward, len(r.rewards), r.fell, r.succeeded) for r in runs]
    returns, lengths, terminated, successes = np.array(ends, float).T
    mean = float(returns.mean())
    return Evaluation(
        mean_return=mean,
        return_deviation=float(returns.std()),
        length=float(lengths.mean()),
        falls=int(terminated.sum()),
        score=policy.score_scale.score(mean),
        success=None if np.isnan(successes).all() else float(np.mean(successes == 1)),
    )


def record(policy: Policy, make_env: Callable[[], Any], episodes: int, seed: int) -> list[Episode]:
    """Return the first `episodes` roll-outs of the stochastic policy, whatever becomes of them."""
    player = _Player(policy, seed, Purpose.ROLL_OUT_ACTIONS, 1)
    seeds = reset_seeds(seed, Purpose.ROLL_OUT_RESETS, 0, episodes)
    return [run.to_episode() for run in roll_out(make_env, player, seeds, player.begin)]


def record_spoilt(policy: Policy, episodes: int, seed: int) -> list[Episode]:
    """Return episodes from good to bad: of n, episode k acts at random in (k / n)² of its steps."""
    player, random = _Player(policy, seed, Purpose.ROLL_OUT_ACTIONS, 0), np.random.default_rng(seed)
    low, high = np.array([policy.scales.action_low, policy.scales.action_high])

    def act(observations: np.ndarray) -> np.ndarray:
        actions = player(observations)
        spoilt = random.random(len(actions)) < (np.arange(len(actions)) / len(actions)) ** 2
        return np.where(spoilt[:, None], random.uniform(low, high, actions.shape), actions)

    seeds = reset_seeds(seed, Purpose.ROLL_OUT_RESETS, 0, episodes)
    return [run.to_episode() for run in roll_out(policy.make_env, act, seeds, player.begin)]


class _Player:
    """Gives a batch the policy's mode, or the mean of `samples` actions drawn anew on each call."""

    def __init__(self, policy: Policy, seed: int, purpose: Purpose, samples: int) -> None:
        self._policy, self._samples, self._state = policy, samples, None
        key_at = jax.jit(lambda step: keys_at(seed, step)[purpose])
        self._keys = map(key_at, itertools.count()) if samples else itertools.repeat(None)

    def begin(self) -> None:
        self._state = None

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        copies = np.broadcast_to(observations, (self._samples or 1, *observations.shape))
        state = (
            self._policy.initial_state(*copies.shape[:2]) if self._state is None else self._state
        )
        actions, self._state = self._policy.act(copies, state, next(self._keys))
        return finite(actions.mean(0), "action")


def finite(values: Any, name: str) -> np.ndarray:
    """Return `values` on the host, or raise `Divergence` if any is NaN or infinite."""
    array = np.asarray(values)
    if not np.isfinite(array).all():
        raise Divergence(f"{name} is not finite")
    return array
