"""Play a policy on the true reward, to evaluate it or to record it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from ail.data.episode import Episode
from ail.envs.rollout import RollOut, roll_out
from ail.training.keys import Purpose, keys_at, reset_seeds
from ail.training.policy import Policy

_SAMPLES = {"sample": 1, "mean": 5}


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
) -> Evaluation:
    """Play the policy. Later evaluations start from other states than a run's own."""
    purpose = Purpose.EVALUATION_RESETS if during_run else Purpose.ROLL_OUT_RESETS
    act: Callable[[np.ndarray], np.ndarray] = policy.act
    if action != "mode":
        act = _sampler(policy, seed, Purpose.EVALUATION_ACTIONS, _SAMPLES[action])
    runs = _play(make_env, act, reset_seeds(seed, purpose, policy.step, episodes))
    ends = [(r.total_reward, len(r.rewards), r.fell, r.succeeded) for r in runs]
    returns, lengths, falls, successes = np.array(ends, float).T
    mean = float(returns.mean())
    return Evaluation(
        mean_return=mean,
        return_deviation=float(returns.std()),
        length=float(lengths.mean()),
        falls=int(falls.sum()),
        score=policy.score_scale.score(mean),
        success=None if np.isnan(successes).all() else float(np.mean(successes == 1)),
    )


def record(policy: Policy, make_env: Callable[[], Any], episodes: int, seed: int) -> list[Episode]:
    """Return the first `episodes` roll-outs of the stochastic policy, whatever becomes of them."""
    sample = _sampler(policy, seed, Purpose.ROLL_OUT_ACTIONS, 1)
    seeds = reset_seeds(seed, Purpose.ROLL_OUT_RESETS, 0, episodes)
    return [run.to_episode() for run in _play(make_env, sample, seeds)]


def _sampler(
    policy: Policy, seed: int, purpose: Purpose, samples: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that gives the mean of `samples` actions, drawn anew on each call."""
    steps, key_at = itertools.count(), jax.jit(lambda step: keys_at(seed, step)[purpose])

    def sample(observations: np.ndarray) -> np.ndarray:
        copies = np.broadcast_to(observations, (samples, *observations.shape))
        return policy.act(copies, key_at(next(steps))).mean(0)

    return sample


def _play(
    make_env: Callable[[], Any], act: Callable[[np.ndarray], np.ndarray], seeds: Sequence[int]
) -> Iterator[RollOut]:
    return roll_out(make_env, lambda observations: finite(act(observations), "action"), seeds)


def finite(values: Any, name: str) -> np.ndarray:
    """Return `values` on the host, or raise `FloatingPointError` if any is NaN or infinite."""
    array = np.asarray(values)
    if not np.isfinite(array).all():
        raise FloatingPointError(f"{name} is not finite")
    return array
