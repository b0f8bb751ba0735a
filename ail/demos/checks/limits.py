"""Limits that an environment leaves open, taken from its demonstrations."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from ail.data.episode import Episode
from ail.envs.names import ADROIT
from ail.envs.tasks import TIME_LIMIT
from ail.errors import InputError

log = logging.getLogger(__name__)

_SHORTEST_ADROIT = 99  # D4RL's pen stops at 100 steps, of which a converted file keeps 99
_MARGIN = 1.1  # so that tanh can reach every demonstrated action


def time_limit_for(env: Any, episodes: Sequence[Episode]) -> int | None:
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
    # The expert's return and the agent's must be over as many steps.
    limit = longest if not all(own.terminated for own in episodes) else max(longest, TIME_LIMIT)
    log.warning("%s declares no time limit, so time_limit is %d.", env.name, limit)
    return limit


def action_limit_for(env: Any, episodes: Sequence[Episode]) -> float | None:
    """Return the bound for actions that have none, or None if all have."""
    unbounded = ~np.isfinite(env.action_space.high - env.action_space.low)
    if not unbounded.any():
        return None
    taken = [own.actions[:, unbounded] for own in episodes if own.actions is not None]
    if not (largest := max((float(np.abs(own).max()) for own in taken), default=0)):
        raise InputError(f"the actions of {env.name} have no bounds. Set action_limit.")
    limit = float(f"{_MARGIN * largest:.3g}")
    log.warning("the actions of %s have no bounds, so action_limit is %g.", env.name, limit)
    return limit
