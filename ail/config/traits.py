"""What can be seen of a task without its name or its reward, for the rules to go by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ail.data.actions import codec_of
from ail.data.episode import Episode
from ail.envs.protocol import Environment

_TRIALS, _LONGEST_TRIAL = 3, 500
_MOST_ROWS = 25_000
_WIDE = 64  # columns, above which the networks' first layers are a large part of the work
_HEAVY_TAILS = 10  # kurtosis, where a normal distribution has 3
_EXPLAINED = 1 / 3  # of a column's variance


class Traits(NamedTuple):
    """Of an environment and a source of demonstrations."""

    actions: int
    columns: int
    """The leading columns of an observation that are worth seeing."""
    all_columns: int
    spread: float
    """The median standard deviation of those that change, or 0 with no demonstrations."""
    heavy_tails: float
    """The share of those whose values have heavy tails."""
    has_actions: bool
    terminates: bool
    """Whether it falls, or random actions or a demonstration end an episode."""
    falls: bool
    """Whether an episode ends even if nothing is done, as when a body has to balance."""


def traits_of(env: Environment, episodes: Sequence[Episode]) -> Traits:
    """Measure a task, playing it a little. The run's seed and the episodes' order play no part."""
    actions, (size,) = codec_of(env).task_size, env.observation_space.shape
    falls = _ends(env, reach=0)
    terminates = falls or _ends(env, reach=1) or any(e.terminated for e in episodes)
    columns, spread, heavy_tails = _observed(episodes, size) if episodes else (size, 0, 0)
    has_actions = all(episode.actions is not None for episode in episodes)
    return Traits(actions, columns, size, spread, heavy_tails, has_actions, terminates, falls)


def _ends(env: Environment, reach: float) -> bool:
    """Whether any of a few episodes terminates under random actions."""
    actions, generator = codec_of(env), np.random.default_rng(0)
    for seed in range(_TRIALS):
        env.reset(seed=seed)
        for _ in range(min(env.time_limit or _LONGEST_TRIAL, _LONGEST_TRIAL)):
            terminated, truncated = env.step(actions.random(generator, reach=reach))[2:4]
            if terminated:
                return True
            if truncated:
                break
    return False


def _observed(episodes: Sequence[Episode], size: int) -> tuple[int, float, float]:
    """Return the traits `columns`, `spread` and `heavy_tails`."""
    episodes = sorted(episodes, key=lambda episode: episode.digest)
    stride = -(-sum(map(len, episodes)) // _MOST_ROWS)
    rows = np.concatenate(
        [e.observations[::stride].astype(np.float32) for e in episodes], dtype=float
    )
    mean, deviation = rows.mean(0), rows.std(0)
    changes = deviation > 1e-6 * np.maximum(1, np.abs(mean))
    standard = (rows - mean) / np.where(changes, deviation, np.inf)
    heavy = np.square(np.square(standard)).mean(0) > _HEAVY_TAILS

    # After positions and velocities, simulators append columns such as inertias and contact forces.
    columns = int(changes.argmin())
    if size > _WIDE and columns:
        # A goal is fixed for an episode, and the expert's pose may well give it away.
        moves = np.any([(e.observations != e.observations[0]).any(0) for e in episodes], axis=0)
        spare = ~changes | (moves & (heavy | _follows(standard, columns)))
        columns = columns if spare[columns:].all() else size
    else:
        columns = size
    if not (seen := changes & (np.arange(size) < columns)).any():
        return columns, 0, 0
    return columns, float(np.median(deviation[seen])), float(heavy[seen].mean())


def _follows(standard: np.ndarray, count: int) -> np.ndarray:
    """Return which columns a linear function of the first `count` explains well enough."""
    leading = standard[:, :count]
    if len(standard) < 10 * count:  # so few rows would explain anything
        return np.zeros(standard.shape[1], bool)
    left = standard - leading @ np.linalg.solve(
        leading.T @ leading + 1e-6 * np.eye(count), leading.T @ standard
    )
    return 1 - left.var(0) > _EXPLAINED
