"""Limits that an environment leaves open, learnt from playing it or from its demonstrations."""

import logging
from collections.abc import Sequence

import numpy as np

from ail.data.action_range import range_of
from ail.data.episode import Episode
from ail.demos.checks.replayer import clipped
from ail.envs.protocol import Environment
from ail.tasks import TASKS, limit_from_demos

log = logging.getLogger(__name__)

_USUAL_LIMIT, _LONGEST_TRIAL = 1000, 20_000


def follows_demos(env: Environment) -> bool:
    """Whether a task lasts as long as its longest demonstration, as people take their time."""
    return env.name in TASKS and TASKS[env.name].limit_follows_demos_from is not None


def time_limit_for(env: Environment, episodes: Sequence[Episode]) -> int | None:
    """Return the steps that an episode may last, or None for the environment's own limit."""
    longest = max((episode.played for episode in episodes), default=0)
    if limit := limit_from_demos(env.name, longest):
        why = "episodes of %s last as long as the longest demonstration"
    elif limit := truncation_of(env, episodes):
        why = "%s truncates its episodes by itself"
    elif not (limit := env.own_limit):
        # The expert's return and the agent's must be over as many steps.
        limit = max(longest, _USUAL_LIMIT) if all(e.terminated for e in episodes) else longest
        why = "%s declares no time limit"
    if limit == env.own_limit:
        return None
    log.warning("%s, so time_limit is %d.", why % env.name, limit)
    return limit


def truncation_of(env: Environment, episodes: Sequence[Episode]) -> int | None:
    """Return the step at which an environment truncates by itself, if it does so within reach.

    Wrappers can make that sooner than it declares. A truncation can also depend on the state, so
    two different episodes have to agree.
    """
    longest = max((episode.played for episode in episodes), default=0)
    if env.name in TASKS or (env.own_limit and longest + 1 >= env.own_limit):
        return None
    reach = longest + 1 if env.own_limit else min(2 * max(_USUAL_LIMIT, longest), _LONGEST_TRIAL)
    shape = reach, len(range_of(env.action_space).low)
    random, found = np.random.default_rng(0), []
    for seed, noise in enumerate((0, 0.1, 1)):
        steps, ended = _steps_to_truncation(
            env, seed, clipped(noise * random.uniform(-1, 1, shape), env)
        )
        if steps is None and not ended:
            return None
        found += [steps] if steps else []
        if found and found.count(max(found)) > 1:
            return max(found)
    return None


def _steps_to_truncation(
    env: Environment, seed: int, actions: np.ndarray
) -> tuple[int | None, bool]:
    """Play on through any termination, which a clock mostly outlasts. Also say if there was one."""
    env.reset(seed=seed)
    ended = False
    for step, action in enumerate(actions, 1):
        try:
            _, _, terminated, truncated, _ = env.step(action)
        except Exception:
            if ended:  # it may refuse to go on
                break
            raise
        if truncated:
            return step, ended
        ended |= terminated
    return None, ended
