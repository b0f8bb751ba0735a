"""Describe demonstrations to a person."""

from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.selection import digest


def summarise(episodes: Sequence[Episode]) -> str:
    """Return a few aligned lines on the episodes' number, returns, lengths and shapes."""
    lengths = [len(episode) for episode in episodes]
    returns = [episode.total_reward for episode in episodes if episode.total_reward is not None]
    ended = sum(episode.terminated for episode in episodes)
    observations = episodes[0].observations
    facts = {
        "episodes": f"{len(episodes):,}, of which {ended:,} terminate",
        "transitions": f"{sum(lengths):,}",
        "return": _spread(returns) if returns else "not recorded",
        "length": _spread(lengths),
        "observation": f"{observations.shape[1:]} {observations.dtype}",
        "action": _actions(episodes),
        "sha256": digest(episodes),
    }
    return "\n".join(f"{name:<12} {fact}" for name, fact in facts.items())


def _actions(episodes: Sequence[Episode]) -> str:
    taken = [episode.actions for episode in episodes if episode.actions is not None]
    if not taken or not taken[0].size:
        return "not recorded"
    low, high = min(part.min() for part in taken), max(part.max() for part in taken)
    return f"{taken[0].shape[1:]} {taken[0].dtype}, from {low:.3g} to {high:.3g}"


def _spread(values: Sequence[float]) -> str:
    more = 2 * (max(map(abs, values)) < 10 and any(value % 1 for value in values))
    return (
        f"mean {np.mean(values):,.{1 + more}f}, standard deviation {np.std(values):,.{1 + more}f}, "
        f"from {min(values):,.{more}f} to {max(values):,.{more}f}"
    )
