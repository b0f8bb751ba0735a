"""Limits that an environment leaves open, learnt from playing it or from its demonstrations."""

import logging
from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.envs.names import ADROIT
from ail.envs.protocol import Environment
from ail.envs.tasks import TIME_LIMIT
from ail.errors import InputError

log = logging.getLogger(__name__)

_SHORTEST_ADROIT = 99  # D4RL's pen stops at 100 steps, of which a converted file keeps 99
_LONGEST_TRIAL = 20_000
_MARGIN = 1.1  # so that tanh can reach every demonstrated action


def time_limit_for(env: Environment, episodes: Sequence[Episode]) -> int | None:
    """Return the steps that an episode may last, or None for the environment's own limit."""
    longest = max((episode.played for episode in episodes), default=0)
    if env.name in ADROIT and _SHORTEST_ADROIT <= longest != env.own_limit:
        log.warning(
            "episodes last %d steps, as the longest demonstration does, and not %s's usual %d.",
            *(longest, env.name, env.own_limit),
        )
        return longest
    if env.own_limit:
        return None
    if found := truncation_of(env, episodes):
        log.warning(
            "%s truncates its episodes at %d steps, so that is time_limit.", env.name, found
        )
        return found
    # The expert's return and the agent's must be over as many steps.
    limit = longest if not all(e.terminated for e in episodes) else max(longest, TIME_LIMIT)
    log.warning("%s declares no time limit, so time_limit is %d.", env.name, limit)
    return limit


def truncation_of(env: Environment, episodes: Sequence[Episode]) -> int | None:
    """Return the step at which an environment truncates by itself, if it does so within reach.

    A truncation can also depend on the state, so two different episodes have to agree.
    """
    longest = max((episode.played for episode in episodes), default=0)
    reach = min(max(2 * TIME_LIMIT, 2 * longest), _LONGEST_TRIAL)
    space, random, found = env.action_space, np.random.default_rng(0), []
    for seed, noise in enumerate((0, 0.1, 1)):
        actions = np.clip(
            noise * random.uniform(-1, 1, (reach, *space.shape)), space.low, space.high
        )
        steps, ended = _steps_to_truncation(env, seed, actions)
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


def action_limit_for(env: Environment, episodes: Sequence[Episode]) -> float | None:
    """Return the bound for actions that have none, or None if all have."""
    unbounded = ~np.isfinite(env.action_space.high - env.action_space.low)
    if not unbounded.any():
        return None
    taken = [e.actions[:, unbounded] for e in episodes if e.actions is not None]
    if not (largest := max((float(np.abs(part).max()) for part in taken), default=0)):
        raise InputError(f"the actions of {env.name} have no bounds. Set action_limit.")
    limit = float(f"{_MARGIN * largest:.3g}")
    log.warning("the actions of %s have no bounds, so action_limit is %g.", env.name, limit)
    return limit
