"""Measure the two ends of the score: a random policy's return, and the demonstrations'."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ail.benchmark.score import ScoreScale
from ail.data.episode import Episode
from ail.envs.names import ADROIT
from ail.envs.rollout import roll_out

log = logging.getLogger(__name__)

RANDOM_EPISODES = 50
_REMEDY = "To have one, set demos.expert_return."


def measure_scale(
    make_env: Callable[[], Any], episodes: Sequence[Episode], expert: float | None = None
) -> ScoreScale:
    """Measure both ends: on the whole demonstration set, and with the same random policy always."""
    with make_env() as env:
        if expert is None:
            expert = _expert_return(episodes, env)
    if expert is None:
        return ScoreScale()
    space, generator = env.action_space, np.random.default_rng(0)

    def act(observations: np.ndarray) -> np.ndarray:
        return generator.uniform(space.low, space.high, (len(observations), *space.shape))

    returns = [run.total_reward for run in roll_out(make_env, act, range(RANDOM_EPISODES))]
    random = float(np.mean(returns))
    if not expert - random > max(float(np.std(returns)), 0.05 * abs(random)):
        log.warning(
            "the score is left empty: the expert's return, %.1f, is not clearly above a random "
            "policy's, %.1f.",
            *(expert, random),
        )
        return ScoreScale()
    return ScoreScale(random, expert)


def _expert_return(episodes: Sequence[Episode], env: Any) -> float | None:
    """Return the mean over whole episodes: a fragment's return would inflate every score."""
    if any(episode.rewards is None for episode in episodes):
        log.warning("the score is left empty: the demonstrations have no rewards. %s", _REMEDY)
        return None
    time_limit = env.time_limit
    own = getattr(env, "own_limit", None) or time_limit
    # People's Adroit episodes last as long as they took. A file without final observations leaves
    # any episode one step short of the limit.
    least = (min(own, time_limit) if getattr(env, "name", "") in ADROIT else time_limit) - 1
    if any(own - 1 <= len(e) < least and not e.terminated for e in episodes):
        why = f"stop at {own} steps, and time_limit is {time_limit}"
        log.warning("the score is left empty: the demonstrations %s. %s", why, _REMEDY)
        return None
    whole = [
        e.total_reward or 0.0 if e.played <= time_limit else e.rewards[:time_limit].sum(dtype=float)
        for e in episodes
        if e.rewards is not None
        and len(e) <= max(own, time_limit)
        and (e.terminated or len(e) >= least)
    ]
    why = f"end neither in a fall nor at the task's limit of {time_limit} steps"
    if not whole:
        log.warning("the score is left empty: the demonstrations %s. %s", why, _REMEDY)
        return None
    if len(whole) < len(episodes):
        left_out = len(episodes) - len(whole)
        log.warning("the expert's return leaves out %d episodes that %s.", left_out, why)
    return float(np.mean(whole))
