"""Play a policy on the true reward, to evaluate it or to record it."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from ail.agent.keys import Purpose, keys_at, reset_seeds
from ail.data.clock import MAX_STEPS
from ail.data.episode import Episode
from ail.envs.rollout import RollOut, roll_out
from ail.errors import Divergence
from ail.saved.policy import Player, Policy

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
    success_at_end: float | None
    """The share that were at the goal on their last step."""

    def successes(self) -> dict[str, float | None]:
        """Return those two by name, or nothing where the environment has no goal."""
        named = {"success": self.success, "success_at_end": self.success_at_end}
        return {} if self.success is None else named


def fresh_seeds(policy: Policy, seed: int, episodes: int) -> list[int]:
    """Return starts that no run has evaluated on, and that no recording has begun from."""
    # Recordings use step 0, so a policy that took no steps gets one that no run reaches.
    return reset_seeds(seed, Purpose.ROLL_OUT_RESETS, policy.step_count or MAX_STEPS + 1, episodes)


def play(
    policy: Policy, make_env: Callable[[], Any], seeds: list[int], seed: int, action: str = "mode"
) -> Iterator[RollOut]:
    """Yield an episode from each of `seeds`. `action` is as `eval.action`, drawn by `seed`."""
    samples = _SAMPLES[action]
    player = Player(policy, _keys(seed, Purpose.EVALUATION_ACTIONS) if samples else None)

    def act(observations: np.ndarray) -> np.ndarray:
        copies = np.broadcast_to(observations, (samples or 1, *observations.shape))
        return policy.scales.actions.average(finite(player(copies), "action"))

    return roll_out(make_env, act, seeds, player.begin)


def evaluate(policy: Policy, make_env: Callable[[], Any], episodes: int, seed: int) -> Evaluation:
    """Return how the policy does from fresh starts."""
    return summarise(policy, play(policy, make_env, fresh_seeds(policy, seed, episodes), seed))


def summarise(policy: Policy, runs: Iterable[RollOut]) -> Evaluation:
    """Return how the policy did in `runs`."""
    ends = [(r.total_reward, len(r.rewards), r.fell, r.succeeded, r.succeeded_at_end) for r in runs]
    returns, lengths, terminated, successes, at_end = np.array(ends, float).T
    has_goal = not np.isnan(successes).all()
    mean = float(returns.mean())
    return Evaluation(
        mean_return=mean,
        return_deviation=float(returns.std()),
        length=float(lengths.mean()),
        falls=int(terminated.sum()),
        score=policy.score_scale.score(mean),
        success=float(np.mean(successes == 1)) if has_goal else None,
        success_at_end=float(np.mean(at_end == 1)) if has_goal else None,
    )


def record(policy: Policy, make_env: Callable[[], Any], episodes: int, seed: int) -> list[Episode]:
    """Return the first `episodes` roll-outs of the stochastic policy, whatever becomes of them."""
    player = Player(policy, _keys(seed, Purpose.ROLL_OUT_ACTIONS))
    return _recorded(make_env, player, player.begin, episodes, seed)


def record_spoilt(policy: Policy, episodes: int, seed: int) -> list[Episode]:
    """Return episodes from good to bad: of n, episode k acts at random in (k / n)² of its steps."""
    player, generator = Player(policy), np.random.default_rng(seed)

    def act(observations: np.ndarray) -> np.ndarray:
        count = len(observations)
        spoilt = generator.random(count) < (np.arange(count) / count) ** 2
        random = policy.in_task_units(policy.scales.actions.random(generator, count))
        return np.where(spoilt[:, None], random, player(observations))

    return _recorded(policy.make_env, act, player.begin, episodes, seed)


def _recorded(make_env: Any, act: Any, begin: Any, episodes: int, seed: int) -> list[Episode]:
    seeds = reset_seeds(seed, Purpose.ROLL_OUT_RESETS, 0, episodes)
    runs = roll_out(make_env, lambda seen: finite(act(seen), "action"), seeds, begin)
    return [run.to_episode() for run in runs]


def _keys(seed: int, purpose: Purpose) -> Iterator[jax.Array]:
    return map(jax.jit(lambda step: keys_at(seed, step)[purpose]), itertools.count())


def finite(values: Any, name: str) -> np.ndarray:
    """Return `values` on the host, or raise `Divergence` if any is NaN or infinite."""
    array = np.asarray(values)
    if not np.isfinite(array).all():
        raise Divergence(f"{name} is not finite")
    return array
