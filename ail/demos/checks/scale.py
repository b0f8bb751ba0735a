"""Measure the two ends of the score: a random policy's return, and the demonstrations'."""

import collections
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ail.benchmark.score import ScoreScale
from ail.data.action_range import range_of
from ail.data.episode import Episode
from ail.data.units import action_bounds
from ail.demos.checks.limits import follows_demos
from ail.demos.checks.wholeness import RARE
from ail.envs.protocol import Environment
from ail.envs.rollout import roll_out
from ail.tasks import TASKS

log = logging.getLogger(__name__)

RANDOM_EPISODES = 50


def measure_scale(
    make_env: Callable[[], Any], episodes: Sequence[Episode], expert: float | None = None
) -> ScoreScale:
    """Measure both ends: on the whole demonstration set, and with the same random policy always."""
    with make_env() as env:
        if (task := TASKS.get(env.name)) and task.score_ends:
            return ScoreScale(task.score_ends[0], task.score_ends[1] if expert is None else expert)
        expert, remark = expert_return(episodes, env) if expert is None else (expert, "")
    if expert is None:
        log.warning("the score is left empty: %s. To have one, set demos.expert_return.", remark)
        return ScoreScale()
    if remark:
        log.warning("the expert's return %s.", remark)
    bounds = action_bounds(env, [(episode, range(len(episode))) for episode in episodes])
    space, generator = range_of(env.action_space).within(bounds), np.random.default_rng(0)

    def act(observations: np.ndarray) -> np.ndarray:
        return space.draw(generator, len(observations))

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


def expert_return(episodes: Sequence[Episode], env: Environment) -> tuple[float | None, str]:
    """Return the mean over whole episodes and what it leaves out, or None and the reason.

    A fragment's return would distort every score, and so would the mean of a biased remainder.
    """
    if any(episode.rewards is None for episode in episodes):
        return None, "the demonstrations have no rewards"
    flaws = collections.Counter(episode.flaw for episode in episodes if episode.flaw)
    if flaws.total() > RARE * len(episodes):
        ((flaw, count),) = flaws.most_common(1)
        return None, f"{count:,} of the {len(episodes):,} demonstrations {flaw}"
    time_limit = env.time_limit or env.own_limit or max(e.played for e in episodes)
    usual = env.own_limit or time_limit
    # Some tools drop each episode's last step.
    least = (min(usual, time_limit) if follows_demos(env) else time_limit) - 1
    if any(usual - 1 <= e.played < least and not e.terminated for e in episodes):
        return None, f"the demonstrations stop at {usual} steps, and time_limit is {time_limit}"

    def is_whole(episode: Episode) -> bool:
        steps = episode.played if episode.last_reward else len(episode)
        ends = episode.terminated or episode.played >= least
        return ends and steps <= max(usual, time_limit) and not episode.flaw

    whole = list(filter(is_whole, episodes))
    why = f"end neither in a termination nor at the task's limit of {time_limit} steps"
    if not whole:
        return None, f"the demonstrations {why}"
    # A recording that stops cuts its last episode short, or one of each copy of the environment.
    # People who stop at the goal would leave only their failures, and a shorter limit the falls.
    short = [e.played for e in episodes[:-1] if not (is_whole(e) or e.flaw)]
    by_chance = len(short) < len(whole) and any(e.terminated for e in whole)
    alike = len(short) > 1 and len(set(short)) == 1
    biased = len(short) > RARE * len(episodes) and not (by_chance or alike or follows_demos(env))
    if biased or max(short, default=0) >= max(episode.played for episode in whole):
        why += ", as when people stop at the goal or flags are lost"
        return None, f"{len(short)} demonstrations {why}. The others alone would mislead"
    returns = [
        e.total_reward or 0.0 if e.played <= time_limit else e.rewards[:time_limit].sum(dtype=float)
        for e in whole
        if e.rewards is not None
    ]
    left_out = len(episodes) - len(whole)
    remark = f"leaves out {left_out} episodes that {' or '.join([*flaws, why][:left_out])}"
    return float(np.mean(returns)), remark if left_out else ""
